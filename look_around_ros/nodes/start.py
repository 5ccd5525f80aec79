"""start_node: `autostart` and `once`. It calls `start` one time, so no restart can repeat it."""

import os
import time
from typing import Any

from std_srvs.srv import Trigger

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.claim import ANOTHER_GRAPH
from look_around_ros.nodes.health import WATCH_PERIOD, heartbeat
from look_around_ros.nodes.process import GRAPH_ID
from look_around_ros.rig import protocol
from look_around_ros.rig.peers import Peers
from look_around_ros.sequencer.supervisor import WAITING_FOR_NODES
from look_around_ros.settings.graph import Graph

_PATIENCE_WITH_NODES, _PATIENCE_WITH_RIG = 120.0, 15.0
_NO_POLICY = WAITING_FOR_NODES + "policy_node"


class StartNode(GraphNode):
    """It goes by the heartbeats of its own graph, never by what another has left latched."""

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("start", graph, **options)
        self._client = self.create_client(Trigger, self.topic("look_around/start"))
        self._call: Any = None
        self._began = self._nodes_up = time.monotonic()
        self._peers = Peers(self.role, self.graph.nodes, self._began)
        self._another_graph = False
        self._health = self.listen("health", self._on_health)
        self._ticks = self.every(WATCH_PERIOD, self._tick)

    def _on_health(self, status: Any) -> None:
        beat = heartbeat(status)
        if os.environ.get(GRAPH_ID, "") in ("", beat.values.get("graph")):
            self._peers.hear(beat)
        elif beat.values.get("role") == "policy":  # A lone sim_node may stand in for hardware.
            self._another_graph = True

    def _tick(self) -> None:
        options, peers, now = self.graph.options, self._peers, time.monotonic()
        peers.tick(now)
        status = peers.value("policy", "status") or protocol.IDLE
        if status == protocol.IDLE:
            if self._another_graph:
                raise InputError(ANOTHER_GRAPH)
            if options.autostart:
                self._try_to_start(now)
        elif not options.once:
            self._ticks.cancel()
            self.destroy_subscription(self._health)
        elif status != protocol.RUNNING or "policy" in peers.silent(now):
            self._exit_once_saved(status, now)

    def _try_to_start(self, now: float) -> None:
        # Until the policy node has been heard to be idle, a `stop` may already have been called.
        heard = "policy" in self._peers.latest
        obstacle = self._peers.value("policy", "obstacle") if heard else _NO_POLICY
        if self._call and self._call.done():
            if self._call.result().success:
                return
            obstacle, self._call = self._call.result().message, None
        if obstacle.startswith(WAITING_FOR_NODES):
            self._nodes_up = now
        if now - self._began > _PATIENCE_WITH_NODES or now - self._nodes_up > _PATIENCE_WITH_RIG:
            raise InputError(f"cannot start: {obstacle or 'policy_node does not answer'}")
        if heard and not self._call and self._client.service_is_ready():
            if self.count_publishers(self.topic("look_around/episode")) > 1:
                return  # The other graph would take the call too.
            self._call = self._client.call_async(Trigger.Request())

    def _exit_once_saved(self, status: str, now: float) -> None:
        peers = self._peers
        episode = peers.value("policy", "episode")
        alive = set(peers.latest) - set(peers.silent(now))
        writers = {"reconstruction", "recorder"} & alive
        joined = [role for role in writers if peers.value(role, "episode") == episode]
        if not episode or all(peers.value(role, "closed") == episode for role in joined):
            failed = status in (protocol.FAULT, protocol.RUNNING)
            self.exit_status = int(failed or any(peers.latest[role].failed for role in writers))
