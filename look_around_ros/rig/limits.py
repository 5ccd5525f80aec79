"""A rig's limits: those of its settings, narrowed by those of its URDF."""

import math

from look_around_ros.errors import InputError
from look_around_ros.rig.mounting import check_mounting
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Axis, Rig


def resolve_head(rig: Rig, description: str | None) -> Head:
    """Raises InputError where a joint's limits are given nowhere, or the URDF cannot be obeyed."""
    urdf, fixed = Urdf(description, rig.description_topic), math.radians(rig.fixed_tilt or 0)
    ranges = {"tilt": Range(fixed, fixed)}
    for name, axis in zip(("pan", "tilt"), rig.axes, strict=False):
        ranges[name] = _travel(name, axis, rig, urdf)
    check_mounting(rig, urdf)
    speed = min(math.radians(rig.speed), *(urdf.speed(axis.joint) for axis in rig.axes))
    return Head(ranges["pan"], ranges["tilt"], speed, rig.pause, math.radians(rig.acceleration))


def hard_stops(rig: Rig, description: str | None) -> dict[str, Range]:
    """The angles that each joint can have at all, where the URDF tells."""
    urdf = Urdf(description, rig.description_topic)
    stops = {name: urdf.stops(name) for name in rig.joints}
    return {name: Range.from_radians(*bounds) for name, bounds in stops.items() if bounds}


def _travel(name: str, axis: Axis, rig: Rig, urdf: Urdf) -> Range:
    known = [sorted(map(axis.to_pose, bounds)) for bounds in urdf.travel(axis.joint)]
    if limits := getattr(rig, f"{name}_limits"):
        known.append([math.radians(end) for end in limits])
    if name == "pan" and rig.pan_continuous:
        known.append([-math.inf, math.inf])
    if not known:
        raise InputError(
            f"joint {axis.joint} has no limits: set {name}_limits, or publish a URDF that "
            f"holds it on {rig.description_topic}"
        )
    low, high = max(low for low, _ in known), min(high for _, high in known)
    if math.isinf(low) != math.isinf(high):
        raise InputError(f"the URDF limits {axis.joint} on one side only: set {name}_limits")
    if low > high:
        whose = f"{name}_limits and the URDF's limits" if limits else "the URDF's limits"
        raise InputError(f"{whose} for {axis.joint} have no angle in common")
    return Range.from_radians(low, high)
