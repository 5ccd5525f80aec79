"""What the joint states say, and whether to believe them. Times are on a steady clock."""

import math
from collections import deque
from collections.abc import Iterable

from look_around_ros.settings.motion import Pose, Range, wrap
from look_around_ros.settings.rig import Rig

STILL = math.radians(0.3)
"""A joint that stays within this is at rest: a few ticks of a servo's encoder."""
_JUMP = math.radians(3)
_FLICKER_MEMORY = 3.0


class _Joint:
    def __init__(self, angle: float, now: float, play: float) -> None:
        self.angle = self.before = self.anchor = angle
        self.slack, self._slacks = 0.0, Range(-play / 2, play / 2)
        """How far the gears' output trails the encoder."""
        self.heard = self.still_since = now
        self.moving_until = -math.inf

    def update(self, angle: float, now: float) -> bool:
        """Returns whether the previous reading jumped away and this one straight back."""
        away = abs(wrap(self.angle - self.before))
        flickered = away > _JUMP and abs(wrap(angle - self.before)) < away / 2
        if abs(wrap(angle - self.anchor)) > STILL:
            self.anchor, self.still_since, self.moving_until = angle, now, self.heard
        self.slack = self._slacks.clamp(self.slack + wrap(angle - self.angle))
        self.before, self.angle, self.heard = self.angle, angle, now
        return flickered


class JointTracker:
    """Merges messages by joint name, each joint with its own time. Velocities are not trusted."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._joints: dict[str, _Joint] = {}
        self._play = {
            a.joint: math.radians(b) for a, b in zip(rig.axes, rig.backlash, strict=False)
        }
        self._flickers: deque[float] = deque(maxlen=2)
        self.other_names: set[str] = set()

    def update(self, names: Iterable[str], angles: Iterable[float], now: float) -> None:
        flickered = False
        for name, angle in zip(names, angles, strict=False):
            if name not in self.rig.joints:
                self.other_names.add(name)
            elif not math.isfinite(angle) or angle == self.rig.failed_reading:
                continue
            elif name in self._joints:
                flickered |= self._joints[name].update(float(angle), now)
            else:
                self._joints[name] = _Joint(float(angle), now, self._play.get(name, 0.0))
        if flickered:
            self._flickers.append(now)

    @property
    def missing(self) -> list[str]:
        return [name for name in self.rig.joints if name not in self._joints]

    @property
    def angles(self) -> dict[str, float]:
        return {name: joint.angle for name, joint in self._joints.items()}

    @property
    def pose(self) -> Pose:
        return self.rig.pose(self.angles)

    @property
    def gaze(self) -> Pose:
        """Where the camera points: `pose`, less the backlash."""
        return self.rig.pose({name: j.angle - j.slack for name, j in self._joints.items()})

    @property
    def heard(self) -> float:
        """When the joint that was heard longest ago was heard."""
        return -math.inf if self.missing else min(j.heard for j in self._joints.values())

    @property
    def still_since(self) -> float:
        """From then until `heard`, no joint moved."""
        return math.inf if self.missing else max(j.still_since for j in self._joints.values())

    @property
    def moving_until(self) -> float:
        """The last reading that showed a joint away from where it now rests."""
        return max((joint.moving_until for joint in self._joints.values()), default=-math.inf)

    def at_rest(self, since: float = -math.inf) -> bool:
        """Whether readings later than `since` show every joint still for the settling time."""
        return self.heard - max(self.still_since, since) >= max(self.rig.settle, 0.1)

    def flickering(self, now: float) -> bool:
        return len(self._flickers) == 2 and now - self._flickers[0] < _FLICKER_MEMORY

    def doubted(self, now: float) -> bool:
        """Whether the latest readings are old, or have lately jumped about even once."""
        jumped = any(now - flicker < _FLICKER_MEMORY for flicker in self._flickers)
        return jumped or now - self.heard > self.rig.timeout / 2

    def complaint(self, now: float) -> str | None:
        """Why the readings cannot be trusted."""
        topic = self.rig.joint_states_topic
        if self.missing:
            others = (
                f", which has {', '.join(sorted(self.other_names))}" if self.other_names else ""
            )
            return f"no angle for joint {', '.join(self.missing)} on {topic}{others}"
        if self.flickering(now):
            return f"the angles on {topic} flicker, as when two nodes publish one joint"
        if now - self.heard > self.rig.timeout:
            return f"feedback lost: no angles on {topic} for {now - self.heard:.1f} s"
        return None
