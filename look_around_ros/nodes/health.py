"""Heartbeats: each node reports its health, and watches that of the others."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.rig.protocol import STOPPED
from look_around_ros.settings.graph import Graph

PERIOD = 0.5
SILENCE = 2.0
"""Seconds without a heartbeat after which a node counts as dead."""


@dataclass(frozen=True)
class Heartbeat:
    failed: bool
    message: str
    values: dict[str, str]
    heard: float


class Peers:
    """The latest heartbeat of each node, by role."""

    def __init__(self, roles: list[str]) -> None:
        self.roles = roles
        self.latest: dict[str, Heartbeat] = {}
        self._boots: dict[str, str] = {}
        self._since = time.monotonic()

    def hear(self, status: DiagnosticStatus) -> None:
        values = {pair.key: pair.value for pair in status.values}
        failed = status.level == DiagnosticStatus.ERROR
        self.latest[values.get("role", "")] = Heartbeat(
            failed, status.message, values, time.monotonic()
        )

    def silent(self) -> list[str]:
        cutoff = time.monotonic() - SILENCE
        return [r for r in self.roles if r not in self.latest or self.latest[r].heard < cutoff]

    def value(self, role: str, key: str) -> str:
        return self.latest[role].values.get(key, "") if role in self.latest else ""

    def trouble(self, episode: str) -> str | None:
        """Why `episode` cannot go on."""
        beats = {role: self.latest[role] for role in self.roles if role in self.latest}
        for role in beats:
            if self._boots.setdefault(role, self.value(role, "boot")) != self.value(role, "boot"):
                return f"{role}_node was restarted, or runs twice"
        for role, beat in beats.items():
            if beat.failed and self.value(role, "episode") == episode:
                return beat.message
        if time.monotonic() - self._since < SILENCE + PERIOD:
            return None  # Too early to have heard from everyone.
        return next((f"{role}_node has gone silent" for role in self.silent()), None)

    def stopped(self, episode: str) -> bool:
        return (self.value("policy", "episode"), self.value("policy", "status")) == (
            episode,
            STOPPED,
        )

    def forget_boots(self) -> None:
        self._boots.clear()


class ReportingNode(GraphNode):
    """A node with a heartbeat on `look_around/health`, and the same report on `/diagnostics`."""

    def __init__(self, role: str, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(role, graph, **options)
        self.episode = ""
        """The latest episode that this node has joined."""
        self.fault = ""
        """What ended it, until the next one begins."""
        self.facts: dict[str, str] = {}
        self._boot = secrets.token_hex(4)
        self._health = self.publisher("health")
        self._diagnostics = self.create_publisher(DiagnosticArray, self.topic("/diagnostics"), 10)
        self.every(PERIOD, self.report)

    def obstacle(self) -> str:
        """Why this node could not take part in an episode now."""
        return ""

    def warning(self) -> str:
        """What the engineer should know, though it stops nothing."""
        return ""

    def report(self) -> None:
        obstacle, warning = self.obstacle(), self.warning()
        if self.now_ns() == 0:
            warning = "use_sim_time is set, but nothing publishes /clock"
        level = DiagnosticStatus.WARN if obstacle or warning else DiagnosticStatus.OK
        values = {
            "role": self.role,
            "boot": self._boot,
            "episode": self.episode,
            "obstacle": obstacle,
        }
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self.fault else level,
            name=f"look_around: {self.get_fully_qualified_name()}",
            message=self.fault or obstacle or warning or "ok",
            hardware_id=self.graph.options.rig or "sim",
            values=[KeyValue(key=k, value=v) for k, v in (values | self.facts).items()],
        )
        self._health.publish(status)
        self._diagnostics.publish(
            DiagnosticArray(header=messages.header(self.now_ns(), ""), status=[status])
        )
