"""Leaving ROS is a program's last step, and has a deadline.

Some builds of Fast DDS spin for ever when a process leaves just as it hears of another's coming or
going. By then everything must be saved and reported.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator

_SECONDS = 3
"""Less than the 5 s that `ros2 launch` waits."""
_CLOCK_MONOTONIC, _SIGEV_THREAD = 1, 2
_last_steps: list[Callable[[], None]] = []


def do_last(step: Callable[[], None]) -> None:
    _last_steps.append(step)


def run_to_end(main: Callable[[], int]) -> int:
    """Run `main`, then the last steps. If those hang, the process exits with `main`'s status."""
    status = 1
    try:
        status = main()
        return status
    finally:
        while _last_steps:
            with _deadline(status):
                _last_steps.pop()()


@contextlib.contextmanager
def _deadline(status: int) -> Iterator[None]:
    """A timer of the C library calls `_exit`, since the stuck call holds Python's global lock."""
    from ctypes import CDLL, Structure, byref, c_char, c_int, c_long, c_void_p, cast

    class Event(Structure):  # struct sigevent
        _fields_ = (
            ("value", c_void_p),
            ("signal", c_int),
            ("notify", c_int),
            ("function", c_void_p),
            ("rest", c_char * 48),
        )

    with contextlib.suppress(OSError):  # The reader of a pipe may be gone.
        sys.stdout.flush()
    library, timer = CDLL("librt.so.1"), c_void_p()
    event = Event(status, 0, _SIGEV_THREAD, cast(library._exit, c_void_p))
    if library.timer_create(_CLOCK_MONOTONIC, byref(event), byref(timer)):
        yield  # The system has no timer to spare.
        return
    library.timer_settime(timer, 0, (c_long * 4)(0, 0, _SECONDS, 0), None)
    try:
        yield
    finally:
        library.timer_delete(timer)
