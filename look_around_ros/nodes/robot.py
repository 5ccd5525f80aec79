"""What a node hears of the robot: its URDF, TF and odometry."""

import importlib
import importlib.util
import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.topics import RESULT
from look_around_ros.rig.layout import Layout
from look_around_ros.rig.transforms import ODOMETRY, TF, Transforms
from look_around_ros.rig.urdf import Urdf

STATIC = QoSProfile(depth=100, reliability=RESULT.reliability, durability=RESULT.durability)
MOTION = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_PATIENCE = 2.0
"""Seconds for which a source that should be there is waited for."""
_TF_ROUND = 0.3
"""Seconds in which all of TF's publishers have spoken."""


def message_class(kind: str) -> Any:
    """None if its package is not installed: ROS's wheels lack tf2_msgs."""
    package, _, name = kind.split("/")
    if importlib.util.find_spec(package) is None:
        return None
    return getattr(importlib.import_module(f"{package}.msg"), name)


def offered(node: GraphNode, topic: str, kind: str) -> int:
    """The number of its publishers, if they can be heard."""
    offers = node.publishers_of(topic) if node.is_published(topic) else ()
    count = sum(info.topic_type == kind for info in offers)
    return count if count and message_class(kind) else 0


class RobotFeed:
    """Fills `transforms`. While idle it listens only briefly, when a publisher comes or goes."""

    def __init__(self, node: GraphNode) -> None:
        self._node, rig = node, node.rig
        self.transforms = Transforms()
        self._streams: dict[str, tuple[str, Callable[[Any, float, float], None]]] = {
            rig.tf_topic: (TF, self.transforms.hear_tf),
            rig.odom_topic: (ODOMETRY, self.transforms.hear_odometry),
        }
        self._static_topic = f"{rig.tf_topic}_static"
        self._offers: dict[str, int] = {}
        self._subscriptions: dict[str, Any] = {}
        self._heard: set[str] = set()
        self._since = self._until = -math.inf
        self._had_odometry = self._has_urdf = False
        self._urdf_error = ""
        node.create_subscription(String, node.topic(rig.description_topic), self._on_urdf, RESULT)
        self._tf_since: float | None = None
        """When the present subscription to TF brought its first message."""
        node.poll(self._poll)
        if node.graph.options.autostart:
            self.listen()

    def listen(self, seconds: float = math.inf) -> None:
        """Anew, so that a source that has gone since is not waited for in vain."""
        self._had_odometry = bool(self.transforms.odometry_frames)
        self.transforms.forget_motion()
        self._since, self._until = self._node.rig_time(), time.monotonic() + seconds
        self._heard -= self._streams.keys()
        self._poll()

    def rest(self) -> None:
        self._until, self._tf_since = -math.inf, None
        for topic in self._streams.keys() & self._subscriptions.keys():
            self._node.destroy_subscription(self._subscriptions.pop(topic))

    def not_ready_reason(self) -> str:
        topic = self._node.rig.description_topic
        offers = () if self._has_urdf else self._node.publishers_of(topic)
        if any(info.qos_profile.durability == RESULT.durability for info in offers):
            return f"the URDF on {topic} has not arrived yet"
        return self._urdf_error

    def awaited(self) -> str:
        """Why the robot's frames may not all be known yet."""
        now = self._node.rig_time()
        if now - self._since > _PATIENCE:
            return ""
        for topic in self._subscriptions.keys() - self._heard:
            return f"nothing has come on {topic} yet"
        if self.transforms.odometry_frames:
            return ""
        if self._had_odometry or (self._tf_since is not None and now - self._tf_since < _TF_ROUND):
            return "odometry may still come"
        return ""

    def deafness(self) -> str:
        """What is lost for want of a package."""
        rig = self._node.rig
        for topic, kind in ((rig.odom_topic, ODOMETRY), (rig.tf_topic, TF)):
            unheard = self._node.is_published(topic) and message_class(kind) is None
            if unheard and not self.transforms.odometry_frames:
                package = kind.partition("/")[0]
                return f"{topic} cannot be read, so a base's motion is unknown: install {package}"
        return ""

    def loose_odometry(self, layout: Layout) -> str:
        """What is lost because the odometry is not joined to the head."""
        frames = self.transforms.odometry_frames
        if layout.follows_base or not frames or not self._node.rig.looks_at.camera_turns:
            return ""
        return (
            f"results are in {layout.fixed_frame}, not in {min(frames)}, so a base's motion is not "
            "accounted for: join the two in the URDF or in TF, or leave out fixed_frame"
        )

    def _poll(self) -> None:
        node = self._node
        kinds = {self._static_topic: TF} | {t: kind for t, (kind, _) in self._streams.items()}
        offers = {topic: offered(node, topic, kind) for topic, kind in kinds.items()}
        changed, self._offers = offers != self._offers, offers
        if changed and any(offers.values()) and self._until < math.inf:
            self.listen(_PATIENCE)
        elif time.monotonic() > self._until:
            self.rest()
        else:
            for topic in {t for t, count in offers.items() if count} - self._subscriptions.keys():
                qos = MOTION if topic in self._streams else STATIC
                self._subscriptions[topic] = node.create_subscription(
                    message_class(kinds[topic]), node.topic(topic), self._hearer(topic), qos
                )

    def _hearer(self, topic: str) -> Callable[[Any], None]:
        def hear(message: Any) -> None:
            now = self._node.rig_time()
            self._heard.add(topic)
            if topic == self._node.rig.tf_topic and self._tf_since is None:
                self._tf_since = now
            if topic in self._streams:
                self._streams[topic][1](message, now, self._node.now_ns() / 1e9)
            else:
                self.transforms.hear_static(message)

        return hear

    def _on_urdf(self, message: String) -> None:
        self._has_urdf, self._urdf_error = True, ""
        try:
            self.transforms.describe(Urdf(message.data, self._node.rig.description_topic))
        except InputError as error:
            self._urdf_error = str(error)
