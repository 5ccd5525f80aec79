"""Does for `autostart` what a person at the table would."""

from typing import Any

from std_srvs.srv import Trigger

from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.health import heartbeat
from look_around_ros.simulation.physics.world import THE_OBJECT, World


class Hand:
    """If the camera node asks for the empty scene, it takes the object away for that picture."""

    def __init__(self, node: Follower, world: World) -> None:
        self._node, self._world = node, world
        self._client = node.create_client(Trigger, node.topic("look_around/background"))
        self._health = node.listen("health", self._on_health)
        self._call: Any = None

    def _on_health(self, status: Any) -> None:
        asked = "look_around/background" in heartbeat(status).values.get("obstacle", "")
        if self._node.episode:
            self._node.destroy_subscription(self._health)
        elif asked and not self._call and self._client.service_is_ready():
            self._world.set_present(THE_OBJECT, False)
            self._call = self._client.call_async(Trigger.Request())
            self._call.add_done_callback(self._put_back)

    def _put_back(self, call: Any) -> None:
        self._world.set_present(THE_OBJECT, True)
        if not call.result().success:
            self._call = None
