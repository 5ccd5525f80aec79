"""Finding running graphs and calling them from outside, for `start`, `stop` and `status`."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from look_around_ros.errors import InputError, describe
from look_around_ros.exiting import do_last
from look_around_ros.rig.peers import Heartbeat, Peers

_LINGER = 0.5
"""Seconds after one graph is discovered in which any other is too."""
_TURN = 0.02


class Remote:
    """One graph, as its heartbeats and services show it."""

    def __init__(self, node: Any, namespace: str) -> None:
        self.namespace, home = namespace, namespace.rstrip("/")
        self.peers = Peers("", ["policy"], time.monotonic())
        self._stop = node.create_client(Trigger, f"{home}/look_around/stop")
        self._start = node.create_client(SetParametersAtomically, f"{home}/look_around/start_with")
        qos = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(
            DiagnosticStatus, f"{home}/look_around/health", self._on_health, qos
        )

    @property
    def answers(self) -> bool:
        """Whether its policy node is there."""
        return bool(self._stop.service_is_ready())

    @property
    def can_be_started(self) -> bool:
        return self.answers and "policy" in self.peers.latest and self._start.service_is_ready()

    @property
    def silent(self) -> bool:
        now = time.monotonic()
        self.peers.tick(now)
        return bool(self.peers.silent(now))

    def fact(self, name: str) -> str:
        return self.peers.value("policy", name)

    def start(self, values: Mapping[str, Any]) -> Any:
        """Returns a future, as `stop` does."""
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        return self._start.call_async(SetParametersAtomically.Request(parameters=parameters))

    def stop(self) -> Any:
        return self._stop.call_async(Trigger.Request())

    def _on_health(self, status: Any) -> None:
        values = {pair.key: pair.value for pair in status.values}
        failed = status.level == DiagnosticStatus.ERROR
        self.peers.hear(Heartbeat(failed, status.message, values, time.monotonic()))


class Finder:
    """Finds every graph, or the one in `namespace`, which may be a simulated one under /sim."""

    def __init__(self, node: Any, executor: Any, namespace: str | None, topic: str) -> None:
        """A graph is known by its publisher of `topic`, which is under look_around/."""
        self.node, self._executor, self._topic = node, executor, f"/look_around/{topic}"
        self._wanted = None if namespace is None else "/" + namespace.strip("/")
        self._remotes: dict[str, Remote] = {}

    def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(timeout_sec=_TURN)
        return True

    def find(self, counts: Callable[[Remote], bool], seconds: float) -> list[Remote]:
        """The graphs that count. Raises InputError if there is none within `seconds`."""

        def found() -> list[Remote]:
            return list(filter(counts, self._discovered()))

        if not self.until(found, seconds):
            raise InputError(self._none_found())
        self.until(lambda: self._wanted in [remote.namespace for remote in found()], _LINGER)
        if remotes := found():
            return [remote for remote in remotes if remote.namespace == self._wanted] or remotes
        raise InputError(self._none_found())

    def _discovered(self) -> list[Remote]:
        wanted = self._wanted
        for namespace in self._namespaces():
            meant = wanted is None or namespace in (wanted, f"/sim{wanted}".rstrip("/"))
            if meant and namespace not in self._remotes:
                self._remotes[namespace] = Remote(self.node, namespace)
        return [self._remotes[namespace] for namespace in sorted(self._remotes)]

    def _namespaces(self) -> list[str]:
        topics = (name for name, _ in self.node.get_topic_names_and_types())
        heard = (t for t in topics if t.endswith(self._topic) and self.node.count_publishers(t))
        return sorted(topic.removesuffix(self._topic) or "/" for topic in heard)

    def _none_found(self) -> str:
        if self._remotes:
            return f"policy_node does not answer in {', '.join(self._remotes)}"
        if others := self._namespaces():
            return f"no graph runs in {self._wanted}, only in {', '.join(others)}"
        domain = self.node.context.get_domain_id()
        return f"found no running graph: is its ROS_DOMAIN_ID {domain}, as here?"


@contextlib.contextmanager
def finder(namespace: str | None, topic: str = "health") -> Iterator[Finder]:
    """ROS's own signal handlers would end the context before a last `stop` had gone out."""
    context = rclpy.Context()
    try:
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS cannot start: {describe(error)}") from error
    quiet = {"enable_rosout": False, "start_parameter_services": False}
    node = rclpy.create_node(f"_look_around_{os.getpid()}", context=context, **quiet)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def leave() -> None:
        node.destroy_node()
        context.try_shutdown()

    try:
        yield Finder(node, executor, namespace, topic)
    finally:
        executor.shutdown(0)
        for subscription in list(node.subscriptions):  # `view` goes on for as long as RViz.
            node.destroy_subscription(subscription)
        do_last(leave)
