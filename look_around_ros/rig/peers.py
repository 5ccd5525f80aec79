"""What one node knows of the others from their heartbeats. Times are on a steady clock."""

from dataclasses import dataclass

from look_around_ros.rig.pauses import LONGEST_TICK, Pauses

SILENCE = 2.0
"""Seconds without a heartbeat after which a node counts as dead."""
_SILENCES = {"sim": 10.0}
"""Its frames crowd out its heartbeats, and like hardware it is missed first by its feedback."""
_LONGEST_IDLE_TICK = 0.8
"""Seconds. It is longer than the time between an idle policy node's heartbeats."""
_DISCOVERY = 10.0
"""Seconds allowed for a node's first heartbeat to reach a new subscription."""


@dataclass(frozen=True)
class Heartbeat:
    failed: bool
    message: str
    values: dict[str, str]
    heard: float


class Peers:
    """The latest heartbeat of each node, by role."""

    def __init__(self, own_role: str, roles: list[str], now: float) -> None:
        self._own_role, self.roles = own_role, [role for role in roles if role != own_role]
        self.latest: dict[str, Heartbeat] = {}
        self._boots: dict[str, str] = {}
        self._pauses, self._suspended = Pauses(), 0.0
        self._awake_since = now

    def hear(self, beat: Heartbeat) -> None:
        self.latest[beat.values.get("role", "")] = beat

    def tick(self, now: float) -> None:
        """Heartbeats get lost while we are paused, so a silence counts only from the last pause."""
        if pause := self._pauses.since_last_call(now):
            self._awake_since, self._suspended = now, max(self._suspended, pause)

    def begin_episode(self, now: float) -> None:
        """Restarts and pauses until now are forgiven, as is the slow pace of idle heartbeats."""
        self.tick(now)
        self._boots.clear()
        self._awake_since = now
        self._suspended, self._pauses.longest_tick = 0.0, LONGEST_TICK

    def rest(self) -> None:
        """Until an episode begins, one `tick` for each of this node's heartbeats is enough."""
        self._pauses.longest_tick = _LONGEST_IDLE_TICK

    def unheard(self) -> list[str]:
        return [role for role in self.roles if role not in self.latest]

    def silent(self, now: float) -> list[str]:
        """Of the nodes that have been heard, with the longest silence first."""
        heard = sorted((self.latest[r].heard, r) for r in self.roles if r in self.latest)
        return [
            role
            for time, role in heard
            if now - max(time, self._awake_since) > _SILENCES.get(role, SILENCE)
        ]

    def value(self, role: str, key: str) -> str:
        return self.latest[role].values.get(key, "") if role in self.latest else ""

    def trouble(self, episode: str, now: float) -> str | None:
        """Why `episode` cannot go on. Ask, or call `tick`, at least five times a second."""
        self.tick(now)
        if self._suspended > SILENCE:
            return f"{self._own_role}_node was suspended for {self._suspended:.1f} s"
        beats = {role: self.latest[role] for role in self.roles if role in self.latest}
        for role in beats:
            if self._boots.setdefault(role, self.value(role, "boot")) != self.value(role, "boot"):
                return f"{role}_node was restarted, or runs twice"
        for role, beat in beats.items():
            if beat.failed and self.value(role, "episode") == episode:
                return beat.message
        lost = self.silent(now) or (self.unheard() if now - self._awake_since > _DISCOVERY else [])
        return f"{lost[0]}_node has gone silent" if lost else None
