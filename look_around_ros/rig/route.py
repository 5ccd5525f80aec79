"""Where a head is to go, and when it is to be there."""

import bisect
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from look_around_ros.errors import Fault
from look_around_ros.settings.motion import Head, Pose

STEP = 0.1
"""Seconds between the waypoints of a continuous route."""
MOST_WAYPOINTS = 1200
_SLACK = 1.001
"""For a planner's rounding."""


class Waypoint(NamedTuple):
    seconds: float
    """Since the route's start."""
    pose: Pose


@dataclass(frozen=True)
class Route:
    """Timed poses within a head's limits, speed and acceleration, from rest to rest.

    The head goes straight from one to the next. A stop-and-go move is a route of one point. Along
    a longer one, pan is never wrapped.
    """

    start: Pose
    waypoints: tuple[Waypoint, ...]

    @classmethod
    def direct(cls, head: Head, start: Pose, end: Pose) -> "Route":
        """Straight to `end` at the head's speed. Raises Fault if that is outside the limits."""
        _refuse_outside(head, end)
        return cls(start, (Waypoint(float(head.distance(start, end) / head.speed), end),))

    @classmethod
    def through(cls, poses: Iterable[Iterable[float]]) -> "Route":
        """From the first of `poses`, and at each of the others one `STEP` later."""
        start, *later = (Pose(*map(float, pose)) for pose in poses)
        return cls(start, tuple(Waypoint(n * STEP, pose) for n, pose in enumerate(later, 1)))

    @property
    def continuous(self) -> bool:
        return len(self.waypoints) > 1

    @property
    def end(self) -> Pose:
        return self.waypoints[-1].pose

    @property
    def seconds(self) -> float:
        return self.waypoints[-1].seconds

    @cached_property
    def poses(self) -> tuple[Pose, ...]:
        """The start, and then each waypoint's."""
        return (self.start, *(waypoint.pose for waypoint in self.waypoints))

    @cached_property
    def times(self) -> tuple[float, ...]:
        """Of the `poses`."""
        return (0.0, *(waypoint.seconds for waypoint in self.waypoints))

    def at(self, seconds: float) -> Pose:
        if seconds <= 0 or seconds >= self.seconds:
            return self.start if seconds <= 0 else self.end
        after = bisect.bisect_right(self.times, seconds)
        share = (seconds - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        pairs = zip(self.poses[after - 1], self.poses[after], strict=True)
        return Pose(*(earlier + share * (later - earlier) for earlier, later in pairs))

    def shared_seconds(self, other: "Route") -> float:
        """For how long the two are the same route."""
        pairs = zip(self.waypoints, other.waypoints, strict=False)
        shared = list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        return shared[-1][0].seconds if shared and self.start == other.start else 0.0

    def check(self, head: Head) -> None:
        """Raises Fault unless `head` can follow this continuous route.

        The start is as measured, so it may lie just outside the limits.
        """
        if not 1 < len(self.waypoints) <= MOST_WAYPOINTS:
            raise Fault(f"refused a route of {len(self.waypoints)} points: 2 to {MOST_WAYPOINTS}")
        if any(not abs(time - n * STEP) < 1e-6 for n, time in enumerate(self.times)):
            raise Fault(f"refused a route whose points are not {STEP} s apart")
        if not all(math.isfinite(angle) for pose in self.poses for angle in pose):
            raise Fault("refused a route with an angle that is not a number")
        for pose in self.poses[1:]:
            _refuse_outside(head, pose)
        for angles in zip(head.clamp(self.start), *self.poses[1:], strict=True):
            speeds = [0.0, *((b - a) / STEP for a, b in itertools.pairwise(angles)), 0.0]
            if max(map(abs, speeds)) > head.speed * _SLACK:
                raise Fault("refused a route that is faster than the head's speed")
            changes = (abs(b - a) for a, b in itertools.pairwise(speeds))
            if max(changes) > head.acceleration * STEP * _SLACK:
                raise Fault("refused a route that needs more than the head's acceleration")


def _refuse_outside(head: Head, pose: Pose) -> None:
    if not head.holds(*pose):
        where = "pan {:.1f}, tilt {:.1f}".format(*pose.degrees())
        raise Fault(f"refused a move to {where}: outside the limits")
