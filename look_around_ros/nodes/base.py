"""What every node shares: its settings, its names, and subscriptions that fit any publisher."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import JointState

from look_around_ros.errors import InputError, describe
from look_around_ros.nodes.parameters import refuse_retyped
from look_around_ros.nodes.topics import HEARTBEAT, TOPICS
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.rig_clock import RigClock
from look_around_ros.settings.graph import FIELDS, Graph
from look_around_ros.settings.roles import own_settings

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_POLL_PERIOD = 0.25


class GraphNode(Node):
    """Takes its settings from ROS parameters, unless it is given a `graph`.

    It declares only its own, and passes over those of other nodes, so one file can serve them all.
    """

    def __init__(self, role: str, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(
            f"{role}_node", automatically_declare_parameters_from_overrides=True, **options
        )
        self.role = role
        self.exit_status: int | None = None
        """Setting this ends the process."""
        given = {
            name: parameter.value
            for name, parameter in self.get_parameters_by_prefix("").items()
            if not name.startswith(_ROS_OWN)
        }
        refuse_retyped(given)
        self.given = set(given)
        self.graph = graph or Graph.build(given)
        self.rig = self.graph.rig
        self._remapped = functools.cache(lambda name: self.resolve_topic_name(self.topic(name)))
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._rig_clock, self._clock_lock = RigClock(time.monotonic()), threading.Lock()
        for name in given:
            self.undeclare_parameter(name)
        for name, value in own_settings(role, self.graph.values()).items():
            about = ParameterDescriptor(description=FIELDS[name].metadata["about"], read_only=True)
            value = list(value) if isinstance(value, tuple) else value
            self.declare_parameter(name, value, about, ignore_override=True)

    def topic(self, name: str) -> str:
        """The full name. In simulation every name is under /sim, absolute ones too."""
        home = self.graph.namespace(self.get_namespace()).rstrip("/")
        if self.graph.simulation or not name.startswith("/"):
            name = f"{home}/{name.lstrip('/')}"
        try:
            resolved: str = self.resolve_topic_name(name)
        except (NameValidationException, RuntimeError) as error:
            raise InputError(f"{name!r} is not a valid topic name") from error
        if self.graph.simulation and not resolved.startswith("/sim/"):
            raise InputError(f"{name} is remapped to {resolved}, but a simulation stays under /sim")
        return name

    def publisher(self, name: str) -> Any:
        """For one of `TOPICS`."""
        kind, qos = TOPICS[name]
        return self.create_publisher(kind, self.topic(f"look_around/{name}"), qos)

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Without rclpy's watchers of QoS, each of which slows every turn of the executor.

        The subscriber's side of a mismatch still hears of it.
        """
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, **{"event_callbacks": quiet} | options)

    def listen(self, name: str, callback: Callable[[Any], None], **options: Any) -> Any:
        """To one of `TOPICS`. A message that breaks the protocol is logged and dropped."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except InputError as error:
                self.complain(f"ignored a message on {name}: {describe(error)}")

        kind, qos = TOPICS[name]
        return self._subscribe_quietly(kind, f"look_around/{name}", guarded, qos, **options)

    def _subscribe_quietly(self, kind: Any, name: str, *arguments: Any, **options: Any) -> Any:
        """Where QoS cannot mismatch, or the publisher would hear of it."""
        options["event_callbacks"] = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, self.topic(name), *arguments, **options)

    def follow(
        self, kind: Any, name: str, callback: Callable[[Any], None], depth: int, **options: Any
    ) -> Any:
        """Subscribe to a topic of the rig, as reliably and durably as all its publishers allow."""
        offered = [info.qos_profile for info in self.publishers_of(name)]
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        if offered and all(q.reliability == ReliabilityPolicy.RELIABLE for q in offered):
            qos.reliability = ReliabilityPolicy.RELIABLE
        if offered and all(q.durability == DurabilityPolicy.TRANSIENT_LOCAL for q in offered):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return self.create_subscription(kind, self.topic(name), callback, qos, **options)

    def follow_joints(self, callback: Callable[[Any], None], **options: Any) -> Any:
        """Best effort fits every publisher, and a lost reading never holds up the next."""
        name = self.rig.joint_states_topic
        return self._subscribe_quietly(JointState, name, callback, HEARTBEAT, **options)

    def lens_source(self) -> LensSource:
        """For the image topic as it is remapped, which may be to rectified frames."""
        remapped = self._remapped(self.rig.image_topic)
        return LensSource(dataclasses.replace(self.rig, image_topic=remapped))

    def is_published(self, name: str) -> bool:
        return bool(self.count_publishers(self._remapped(name)))

    def publishers_of(self, name: str) -> list[Any]:
        return list(self.get_publishers_info_by_topic(self._remapped(name)))

    def publisher_names(self, name: str) -> str:
        return ", ".join(
            f"{info.node_namespace.rstrip('/')}/{info.node_name}"
            for info in self.publishers_of(name)
        )

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which runs even when simulated time does not."""
        return self.create_timer(seconds, callback, clock=self._steady)

    def poll(self, chore: Callable[[], None]) -> None:
        """Do it once to four times a second, for ever."""
        self.every(_POLL_PERIOD, chore)

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def rig_time(self) -> float:
        """Steady seconds as the rig lives them: a simulator's own, under `use_sim_time`."""
        if not self.get_clock().ros_time_is_active:
            return time.monotonic()
        with self._clock_lock:
            return self._rig_clock.read(time.monotonic(), self.now_ns() / 1e9)

    def complain(self, text: str) -> None:
        self.get_logger().warning(
            text, throttle_duration_sec=5.0, throttle_time_source_type=self._steady
        )

    def close(self) -> None:
        """Called once before shutdown, while messages can still go out."""
