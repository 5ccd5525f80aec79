"""Heartbeats: each node reports its health, for the others to watch."""

import math
import os
import random
import secrets
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.serialization import serialize_message

from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.process import GRAPH_ID
from look_around_ros.rig.peers import Heartbeat
from look_around_ros.settings.graph import Graph

WATCH_PERIOD = 0.1
_IDLE_PERIOD, _BUSY_PERIOD = 0.5, 0.25
_CALM_PERIOD, _CALM_AFTER = 0.8, 5.0
"""Seconds. One lost heartbeat is still no silence."""


def heartbeat(status: DiagnosticStatus) -> Heartbeat:
    values = {pair.key: pair.value for pair in status.values}
    failed = status.level == DiagnosticStatus.ERROR
    return Heartbeat(failed, status.message, values, time.monotonic())


class ReportingNode(GraphNode):
    """A node with a heartbeat on `look_around/health`, and the same report on `/diagnostics`."""

    calms_down = True
    """Whether it beats more slowly while it is ready and has nothing new to say."""

    def __init__(self, role: str, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(role, graph, **options)
        self.episode = ""
        """The latest episode that this node has joined."""
        self.fault = ""
        """What ended it, until the next one begins."""
        self.facts: dict[str, str] = {}
        self.boot = secrets.token_hex(4)
        self._health = self.publisher("health")
        self._diagnostics = self.create_publisher(DiagnosticArray, self.topic("/diagnostics"), 10)
        self._beats = self.every(0.0, self._on_first_turn)
        self._chores: list[Callable[[], None]] = []
        self._said: object = None
        self._calm_from = math.inf
        self._status, self._serialized = DiagnosticStatus(), b""

    @property
    def running(self) -> bool:
        """Whether this node takes part in an episode now."""
        raise NotImplementedError

    def not_ready_reason(self) -> str:
        """Why this node could not take part in an episode now."""
        return ""

    def warning(self) -> str:
        """What the engineer should know, though it stops nothing."""
        return ""

    def live_facts(self) -> dict[str, str]:
        """Those that are worked out anew for each report."""
        return {}

    def beat(self) -> None:
        """Now, and from now on at the pace that fits."""
        self._next_beat()
        self._beats.reset()

    def poll(self, chore: Callable[[], None]) -> None:
        """Before each beat, since waking is most of what an idle node costs."""
        self._chores.append(chore)

    def _on_first_turn(self) -> None:
        self._beats.callback = self._timed_beat
        self.beat()

    def _timed_beat(self) -> None:
        for chore in self._chores:
            chore()
        self._next_beat()

    def _next_beat(self) -> None:
        """Beats are uneven, so that a listener that is paused in a rhythm cannot miss them all."""
        self.report()
        idle = _CALM_PERIOD if time.monotonic() > self._calm_from else _IDLE_PERIOD
        period = (_BUSY_PERIOD if self.running else idle) * random.uniform(0.6, 1.2)
        self._beats.timer_period_ns = round(period * 1e9)

    def report(self) -> None:
        obstacle, warning = self.not_ready_reason(), self.warning()
        if self.now_ns() == 0:
            warning = "use_sim_time is set, but nothing publishes /clock"
        level = DiagnosticStatus.WARN if obstacle or warning else DiagnosticStatus.OK
        values = {
            "role": self.role,
            "boot": self.boot,
            "graph": os.environ.get(GRAPH_ID, ""),
            "episode": self.episode,
            "obstacle": obstacle,
            **self.live_facts(),
        }
        level = DiagnosticStatus.ERROR if self.fault else level
        said = level, self.fault or obstacle or warning or "ok", values | self.facts
        if said != self._said:
            self._said, self._status = said, self._as_status(*said)
            self._serialized = serialize_message(self._status)
            may_calm = self.calms_down and not obstacle
            self._calm_from = time.monotonic() + _CALM_AFTER if may_calm else math.inf
        self._health.publish(self._serialized)
        if self._diagnostics.get_subscription_count():
            header = messages.header(self.now_ns(), "")
            self._diagnostics.publish(DiagnosticArray(header=header, status=[self._status]))

    def _as_status(self, level: bytes, message: str, values: dict[str, str]) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=level,
            name=f"look_around: {self.get_fully_qualified_name()}",
            message=message,
            hardware_id=self.graph.options.rig or "sim",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
