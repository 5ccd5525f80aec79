"""The head's limits, as a node learns them."""

from std_msgs.msg import String

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.topics import RESULT
from look_around_ros.rig.limits import OtherReading, hard_stops, resolve_head, unclear_limits
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import Head, Range


class Limits:
    def __init__(self, node: GraphNode) -> None:
        self._node = node
        self._urdf: str | None = None
        self._known: tuple[str | None, Head] | None = None
        node.create_subscription(
            String, node.topic(node.rig.description_topic), self._on_urdf, RESULT
        )

    def head(self) -> Head:
        """Raises InputError while the limits are not known."""
        rig = self._node.rig
        if self._urdf is None:
            offers = self._node.publishers_of(rig.description_topic)
            if any(info.qos_profile.durability == RESULT.durability for info in offers):
                raise InputError(f"the URDF on {rig.description_topic} has not arrived yet")
        if self._known is None or self._known[0] is not self._urdf:
            self._known = self._urdf, resolve_head(rig, self._urdf)
            if self._node.role == "policy":
                for name, other in self.unclear().items():
                    self._node.get_logger().warning(other.explanation(name))
        return self._known[1]

    def stops(self) -> dict[str, Range]:
        return hard_stops(self._node.rig, self._urdf)

    def unclear(self) -> dict[str, OtherReading]:
        rig = self._node.rig
        return unclear_limits(rig, Urdf(self._urdf, rig.description_topic))

    def not_ready_reason(self) -> str:
        try:
            self.head()
        except InputError as error:
            return str(error)
        return ""

    def _on_urdf(self, message: String) -> None:
        self._urdf = message.data
