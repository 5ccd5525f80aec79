"""Where a head may point and how long it takes to get there. Radians and seconds.

The arithmetic takes floats, arrays and tensors alike, so planners and nodes share it.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from look_around_ros.errors import InputError

_ROUNDING = 1e-5


class Pose(NamedTuple):
    """Pan is positive to the left and tilt is positive up."""

    pan: float
    tilt: float

    @classmethod
    def from_degrees(cls, pan: float, tilt: float) -> "Pose":
        return cls(math.radians(pan), math.radians(tilt))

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
    unit_known: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """Without it, bounds beyond two turns are refused: they can only have been meant as degrees."""

    def __post_init__(self) -> None:
        if not self.low <= self.high or math.isinf(self.low) != math.isinf(self.high):
            raise InputError(f"a range needs a low and then a high bound, not {self!r}")
        self.refuse_degrees(2 * math.tau)

    @classmethod
    def from_degrees(cls, low: float, high: float) -> "Range":
        return cls.from_radians(math.radians(low), math.radians(high))

    @classmethod
    def from_radians(cls, low: float, high: float) -> "Range":
        """For any number of turns."""
        return cls(low, high, unit_known=True)

    def refuse_degrees(self, most_radians: float) -> None:
        if not (self.unit_known or self.continuous) and max(-self.low, self.high) > most_radians:
            bounds = f"({self.low:g}, {self.high:g})"
            raise InputError(
                f"Range{bounds} is in radians: for degrees, write Range.from_degrees{bounds}"
            )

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
    acceleration: float = math.radians(240)
    """Of each axis, along a continuous route."""

    def __post_init__(self) -> None:
        if not (isinstance(self.pan, Range) and isinstance(self.tilt, Range)):
            raise InputError("Head takes two Ranges: for pairs of degrees, use Head.from_degrees")
        self.tilt.refuse_degrees(math.pi + _ROUNDING)

    @classmethod
    def from_degrees(
        cls,
        pan: tuple[float, float] | None,
        tilt: tuple[float, float],
        speed: float = 60.0,
        pause: float = 0.5,
        acceleration: float = 240.0,
    ) -> "Head":
        """Limits as (low, high), and degrees a second. A `pan` of None turns without end."""
        if not (speed > 0 and pause >= 0):
            raise InputError(f"a head needs a positive speed and pause, not {speed} and {pause}")
        if not acceleration > 0:
            raise InputError(f"a head needs a positive acceleration, not {acceleration}")
        pan_range = Range(unit_known=True) if pan is None else Range.from_degrees(*pan)
        tilt_range = Range.from_degrees(*tilt)
        return cls(pan_range, tilt_range, math.radians(speed), pause, math.radians(acceleration))

    def axes_without_limits(self) -> list[str]:
        """Those that were left as the benchmark has them. An endless pan has to be stated."""
        unstated = {
            "pan": self.pan.continuous and not self.pan.unit_known,
            "tilt": self.tilt.continuous or self.tilt is Head.tilt,
        }
        return [axis for axis, lacks in unstated.items() if lacks]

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


ENDLESS_HEAD = Head(Range(), Range())
"""Both axes wrap, so it holds every pose, and its distances leave whole turns out."""
