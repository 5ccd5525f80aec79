"""Noticing at once, and without polling, that a process of nodes is to end."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Ending:
    """It is due after a signal, or once a pipe of `lifelines` is closed. Then it calls `wake`.

    rclpy's own handlers would end the context before the hold had gone out, so these are ours.
    They stay after the block, so that a second signal cannot cut the closing short.
    """

    def __init__(self, lifelines: Sequence[int], wake: Callable[[], None]) -> None:
        self.is_due = False
        self._lifelines, self._wake = lifelines, wake
        self._signalled, self._writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> "Ending":
        signal.set_wakeup_fd(self._writer)
        for number in SIGNALS:
            signal.signal(number, self._note)
        self._watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        signal.set_wakeup_fd(-1)
        os.write(self._writer, bytes([signal.SIGTERM]))
        self._watcher.join()
        os.close(self._writer)
        os.close(self._signalled)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.is_due = True

    def _watch(self) -> None:
        """Python runs a handler only once the executor's wait is over."""
        pipes = [self._signalled, *self._lifelines]
        while wait(pipes) == [self._signalled]:
            if os.read(self._signalled, 1)[0] in SIGNALS:  # An agent may handle others.
                break
        self.is_due = True
        self._wake()
