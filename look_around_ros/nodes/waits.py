"""Letting a service wait for something without blocking the executor."""

import time
from collections.abc import Callable

from rclpy.task import Future

from look_around_ros.nodes.base import GraphNode

_PERIOD = 0.1


class Waits:
    def __init__(self, node: GraphNode) -> None:
        self._pending: list[tuple[Callable[[], bool], float, Future]] = []
        self._timer = node.every(_PERIOD, self.check)
        self._timer.cancel()

    async def until(self, condition: Callable[[], bool], most_seconds: float) -> None:
        if not condition():
            done = Future()
            self._pending.append((condition, time.monotonic() + most_seconds, done))
            self._timer.reset()
            await done

    def check(self) -> None:
        """Call it when a condition may have changed, to answer sooner."""
        for wait in list(self._pending):
            condition, deadline, done = wait
            if condition() or time.monotonic() > deadline:
                self._pending.remove(wait)
                done.set_result(None)
        if not self._pending:
            self._timer.cancel()
