"""Which turn a reading means. Some joints report 0 to 360 degrees, and some count every turn."""

import math

from look_around_ros.errors import Fault
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Rig

_ONE_TURN = Range(-math.pi - STILL, math.tau + STILL)
"""A joint that reports an angle outside this is counting its turns."""
_CLEARANCE = math.radians(1)
_REMEDY = "move it inside first"


def joint_limits(rig: Rig, head: Head) -> dict[str, Range]:
    """The head's limits in joint angles."""
    travels = zip(rig.axes, (head.pan, head.tilt), strict=False)
    return {axis.joint: axis.to_joint_range(travel) for axis, travel in travels}


def place(joints: JointTracker, limits: dict[str, Range], stops: dict[str, Range]) -> None:
    """Decide which turn each reading means. Raises Fault if the head is outside its limits.

    `stops` are the URDF's limits. A reading between them is an angle that the joint can have.
    """
    tolerance = math.radians(joints.rig.tolerance)
    for name, travel in limits.items():
        reported = joints.reported[name]
        meanings = [reported]
        possible = name in stops and _outside(reported, stops[name]) <= STILL
        if _ONE_TURN.holds(reported) and not possible and _outside(reported, travel) > STILL:
            meanings += [reported - math.tau, reported + math.tau]
        inside = [angle for angle in meanings if _outside(angle, travel) <= tolerance]
        if len(inside) > 1:
            doubt = f"which could be either end of {travel}"
            raise Fault(f"{_where(name, reported)}, {doubt}: {_REMEDY}")
        joints.place(name, inside[0] if inside else reported)
    refuse_outside(joints, limits)


def doubtful(joints: JointTracker, limits: dict[str, Range], stops: dict[str, Range]) -> list[str]:
    """Of placed joints, those whose turn is only a guess."""

    def guessed(name: str) -> bool:
        reported = joints.reported[name]
        if name in limits and not limits[name].continuous:
            return joints.shifted(name)
        possible = name in stops and stops[name].holds(reported)
        return math.pi + STILL < reported <= _ONE_TURN.high and not possible

    return list(filter(guessed, joints.rig.joints))


def refuse_outside(joints: JointTracker, limits: dict[str, Range]) -> None:
    """Raises Fault if a placed joint is outside its limits."""
    for name, travel in limits.items():
        if _outside(joints.angles[name], travel) > math.radians(joints.rig.tolerance):
            raise Fault(
                f"{_where(name, joints.angles[name])}, outside its limits of {travel}: {_REMEDY}"
            )


def unambiguous(name: str, travel: Range, joints: JointTracker) -> Range:
    """The part of a joint's `travel` in which `place` can tell, at the next start, where it is."""
    wraps = joints.wraps(name)
    margin = _CLEARANCE + (math.radians(joints.rig.tolerance) if wraps else 0)
    overlap = travel.high - travel.low - math.tau
    if travel.continuous or not joints.rig.feedback or overlap < -margin:
        return travel
    if overlap <= _CLEARANCE:
        return Range.from_radians(travel.low + margin, travel.high - margin)
    if wraps:
        raise Fault(
            f"joint {name} reports its angle within one turn, but its limits are {travel}: "
            "narrow them to one turn"
        )
    return travel


def _where(name: str, angle: float) -> str:
    return f"joint {name} is at {math.degrees(angle):.1f} degrees"


def _outside(angle: float, travel: Range) -> float:
    return abs(angle - travel.clamp(angle))
