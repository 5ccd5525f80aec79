"""Ending on a signal without losing what is being written."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signals() -> contextlib.AbstractContextManager[None]:
    """Within this, SIGTERM and SIGHUP unwind the program as Ctrl-C does."""

    def leave(number: int, frame: FrameType | None) -> None:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    return _handled_by(leave)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that comes within this takes effect at its end."""
    came: list[int] = []
    try:
        with _handled_by(lambda number, frame: came.append(number)):
            yield
    finally:
        if came:
            signal.raise_signal(came[0])


@contextlib.contextmanager
def _handled_by(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    heeded = [number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN]  # nohup
    if threading.current_thread() is not threading.main_thread():
        heeded = []  # Only the main thread is interrupted.
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
