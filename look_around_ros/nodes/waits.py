"""Letting a service wait for something without blocking the executor."""

import math
import time
from collections.abc import Callable

from rclpy.task import Future


class Waits:
    def __init__(self) -> None:
        self._pending: list[tuple[Callable[[], bool], float, Future]] = []

    async def until(self, condition: Callable[[], bool], most_seconds: float = math.inf) -> None:
        if not condition():
            done = Future()
            self._pending.append((condition, time.monotonic() + most_seconds, done))
            await done

    def check(self) -> None:
        """Call it several times a second, and when a condition may have changed."""
        for wait in list(self._pending):
            condition, deadline, done = wait
            if condition() or time.monotonic() > deadline:
                self._pending.remove(wait)
                done.set_result(None)
