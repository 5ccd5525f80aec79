"""start_node: `autostart` and `once`. It calls `start` one time, so no restart can repeat it."""

import time
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.health import Peers
from look_around_ros.nodes.policy import WAITING_FOR_NODES
from look_around_ros.rig import protocol
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.settings.graph import Graph

_PATIENCE_WITH_NODES, _PATIENCE_WITH_RIG = 120.0, 15.0


class StartNode(GraphNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("start", graph, **options)
        self._client = self.create_client(Trigger, self.topic("look_around/start"))
        self._state: EpisodeState | None = None
        self._call: Any = None
        self._began = self._nodes_up = time.monotonic()
        self._obstacle = WAITING_FOR_NODES + "policy_node"
        self._peers = Peers(self.graph.nodes)
        self.listen("episode", self._on_episode)
        if self.graph.options.once:
            self.listen("health", self._peers.hear)
        self._ticks = self.every(0.1, self._tick)

    def _on_episode(self, message: String) -> None:
        self._state = EpisodeState.decode(message.data)

    def _tick(self) -> None:
        options, state = self.graph.options, self._state
        if state is None or state.status == protocol.IDLE:
            if options.autostart:
                self._try_to_start()
        elif not options.once:
            self._ticks.cancel()
        elif state.status != protocol.RUNNING or "policy" in self._peers.silent():
            self._exit_once_saved(state)

    def _try_to_start(self) -> None:
        now = time.monotonic()
        if self._call and self._call.done():
            if self._call.result().success:
                return
            self._obstacle, self._call = self._call.result().message, None
        if self._obstacle.startswith(WAITING_FOR_NODES):
            self._nodes_up = now
        if now - self._began > _PATIENCE_WITH_NODES or now - self._nodes_up > _PATIENCE_WITH_RIG:
            raise InputError(f"cannot start: {self._obstacle}")
        # Until the policy node has been heard to be idle, a `stop` may already have been called.
        if self._state and not self._call and self._client.service_is_ready():
            self._call = self._client.call_async(Trigger.Request())

    def _exit_once_saved(self, state: EpisodeState) -> None:
        peers = self._peers
        writers = {"reconstruction", "recorder"} & set(peers.roles) - set(peers.silent())
        if not state.episode or all(
            peers.value(role, "closed") == state.episode for role in writers
        ):
            failed = state.status in (protocol.FAULT, protocol.RUNNING) or any(
                peers.latest[r].failed for r in writers
            )
            self.exit_status = int(failed)
