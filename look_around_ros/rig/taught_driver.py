"""An arm's motion among taught viewpoints. Every command goes through the gate."""

import math
from collections.abc import Callable

from look_around_ros.errors import Fault
from look_around_ros.rig.approach import Approach
from look_around_ros.rig.command import Command
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.gate import MotionGate
from look_around_ros.rig.route import Route
from look_around_ros.rig.stretch import Angles, distance
from look_around_ros.settings.motion import ENDLESS_HEAD, Head, Pose, Range
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.viewpoints import ALIKE, Viewpoints


class TaughtDriver(Driver):
    """Its poses are the viewpoints' turns and elevations. It comes to rest at each on its way."""

    def __init__(
        self, rig: Rig, head: Head, send: Callable[[Command], None], viewpoints: Viewpoints
    ) -> None:
        super().__init__(rig, head, send)
        self._viewpoints = viewpoints
        self._at = ""
        """The viewpoint at which the arm is, or to which it is going."""
        self._onward: list[str] = []
        every = [viewpoints.angles(name) for name in viewpoints.taught]
        self._limits = {
            joint: Range.from_radians(min(a[joint] for a in every), max(a[joint] for a in every))
            for joint in rig.joints
        }
        # A reading is never taken for another turn: a joint that is a turn off is not there.
        self._placed = True

    def move(self, step: int, displacement: Pose, now: float, route: Route | None = None) -> None:
        if route:
            raise Fault("refused a route: an arm moves only between taught viewpoints")
        super().move(step, displacement, now)

    def tick(self, now: float) -> Pose | None:
        if super().tick(now) is None:
            return None
        self.arrival = self._viewpoints.taught[self._at].pose
        return self.arrival

    def _arm(self, now: float) -> bool:
        joints = self.joints
        if not (joints.fresh(now) and joints.at_rest(self._approach.progressed)):
            return False
        self._at = viewpoint_at(self._viewpoints, joints.angles, self.rig.tolerance)
        self._gate = MotionGate(self.rig, self._limits, self.head, joints, self._send)
        self._target, self._on_course = self._gate.goal, now
        return True

    def _displaced(self, displacement: Pose) -> Angles:
        taught = self._viewpoints.taught
        start = taught[self._at].pose
        wanted = Pose(start.pan + displacement.pan, start.tilt + displacement.tilt)
        name = min(taught, key=lambda name: ENDLESS_HEAD.distance(taught[name].pose, wanted))
        if ENDLESS_HEAD.distance(taught[name].pose, wanted) > ALIKE / 3:
            raise Fault(
                "refused a move to turn {:.1f}, elevation {:.1f}: it was not taught".format(
                    *wanted.degrees()
                )
            )
        if (way := self._viewpoints.ways_from(self._at).get(name)) is None:
            raise Fault(f"refused to go from {self._at} to {name}: no allowed moves lead there")
        self._at, *self._onward = way or [name]
        return self._viewpoints.angles(self._at)

    def _advance(self, motion: MotionGate, now: float) -> bool:
        there = super()._advance(motion, now)
        if there and self._onward:
            self._at = self._onward.pop(0)
            self._target = self._viewpoints.angles(self._at)
            self._approach = Approach(self.rig, self.head.speed, now)
            return False
        return there

    def _within_reach(self, angles: Angles) -> Angles:
        return angles


def viewpoint_at(viewpoints: Viewpoints, angles: Angles, tolerance_deg: float) -> str:
    """Its name. Raises Fault if the arm is at none."""
    name = min(viewpoints.taught, key=lambda name: distance(viewpoints.angles(name), angles))
    taught = viewpoints.angles(name)
    joint = max(taught, key=lambda joint: abs(taught[joint] - angles[joint]))
    if (off := math.degrees(abs(taught[joint] - angles[joint]))) > tolerance_deg:
        raise Fault(
            f"the arm is at no taught viewpoint: the nearest is {name}, and {joint} is {off:.1f} "
            "degrees from it. Move it there first"
        )
    return name
