"""Where a head is to go, and when it is to be there."""

from dataclasses import dataclass
from typing import NamedTuple

from look_around_ros.errors import Fault
from look_around_ros.settings.motion import Head, Pose


class Waypoint(NamedTuple):
    seconds: float
    """Since the route's start."""
    pose: Pose


@dataclass(frozen=True)
class Route:
    """Timed poses within a head's limits and speed. A stop-and-go move is a route of one point."""

    start: Pose
    waypoints: tuple[Waypoint, ...]

    @classmethod
    def direct(cls, head: Head, start: Pose, end: Pose) -> "Route":
        """Straight to `end` at the head's speed. Raises Fault if that is outside the limits."""
        if not head.holds(*end):
            where = "pan {:.1f}, tilt {:.1f}".format(*end.degrees())
            raise Fault(f"refused a move to {where}: outside the limits")
        return cls(start, (Waypoint(float(head.distance(start, end) / head.speed), end),))

    @property
    def end(self) -> Pose:
        return self.waypoints[-1].pose

    @property
    def seconds(self) -> float:
        return self.waypoints[-1].seconds
