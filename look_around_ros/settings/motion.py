"""Where a head may point and how long it takes to get there. Radians and seconds.

The arithmetic takes floats, arrays and tensors alike, so planners and nodes share it.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

_ROUNDING = 1e-5


class Pose(NamedTuple):
    """Pan is positive to the left and tilt is positive up."""

    pan: float
    tilt: float

    def degrees(self) -> tuple[float, float]:
        return math.degrees(self.pan), math.degrees(self.tilt)


def wrap(angle: Any) -> Any:
    """The equivalent angle in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


@dataclass(frozen=True)
class Range:
    """The travel of one joint. Only a continuous joint, which has no bounds, wraps."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def from_degrees(cls, low: float, high: float) -> "Range":
        return cls(math.radians(low), math.radians(high))

    @property
    def continuous(self) -> bool:
        return math.isinf(self.high - self.low)

    def __str__(self) -> str:
        return (
            "continuous"
            if self.continuous
            else f"{math.degrees(self.low):.1f} to {math.degrees(self.high):.1f}"
        )

    def holds(self, angle: Any) -> Any:
        return (angle >= self.low - _ROUNDING) & (angle <= self.high + _ROUNDING)

    def clamp(self, angle: float) -> float:
        return min(max(angle, self.low), self.high)

    def travel(self, start: Any, end: Any) -> Any:
        """The signed displacement that takes the joint from `start` to `end`."""
        return wrap(end - start) if self.continuous else end - start


@dataclass(frozen=True)
class Head:
    """A head's limits and timing. The default is the benchmark's, which reaches everywhere."""

    pan: Range = Range()
    tilt: Range = Range(-math.pi / 2, math.pi / 2)
    speed: float = math.radians(60)
    pause: float = 0.5
    """From the end of a motion to the glimpse."""

    def holds(self, pan: Any, tilt: Any) -> Any:
        return self.pan.holds(pan) & self.tilt.holds(tilt)

    def clamp(self, pose: Pose) -> Pose:
        return Pose(self.pan.clamp(pose.pan), self.tilt.clamp(pose.tilt))

    def move(self, start: Any, end: Any) -> Pose:
        """The displacement between two (pan, tilt) pairs."""
        return Pose(self.pan.travel(start[0], end[0]), self.tilt.travel(start[1], end[1]))

    def distance(self, start: Any, end: Any) -> Any:
        """The travel of the axis that moves further."""
        pan, tilt = map(abs, self.move(start, end))
        return (pan + tilt + abs(pan - tilt)) / 2

    def seconds(self, start: Any, end: Any) -> Any:
        """From leaving `start` to a glimpse at `end`."""
        return self.distance(start, end) / self.speed + self.pause
