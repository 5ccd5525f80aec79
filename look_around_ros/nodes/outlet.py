"""A topic whose messages are made only for a subscriber, however late that comes."""

import threading
from collections.abc import Callable
from typing import Any

from look_around_ros.nodes.base import GraphNode


class Outlet:
    """The executor asks whether it `is_wanted`, and another thread may `send`."""

    def __init__(self, node: GraphNode, name: str) -> None:
        self._node, self._name = node, name
        self._publisher = node.publisher(name)
        self._lock = threading.Lock()
        self._has_latched = False
        self.is_stale = False
        """Whether there is something newer to show than was sent."""

    def is_wanted(self) -> bool:
        with self._lock:
            if not self.is_stale:
                return False
            if self._publisher.get_subscription_count():
                return True
            if self._has_latched:  # The next subscriber would take the old message for the latest.
                self._node.destroy_publisher(self._publisher)
                self._publisher, self._has_latched = self._node.publisher(self._name), False
            return False

    def send(self, make: Callable[[], Any]) -> None:
        with self._lock:
            self.is_stale = False
        self._publisher.publish(make())
        self._has_latched = True
