"""A rig's limits: those of its settings, narrowed by those of its URDF."""

import math
from xml.etree import ElementTree

from look_around_ros.errors import InputError, describe
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Axis, Rig

_STEADYING_AND_CAPTURE = 0.15
"""Seconds that a glimpse takes on a real rig, besides motion, settling and latency."""


def resolve_head(rig: Rig, urdf: str | None) -> Head:
    """Raises InputError where a joint's limits are given nowhere."""
    try:
        joints = ElementTree.fromstring(urdf.strip()).findall("joint") if urdf else []
    except ElementTree.ParseError as error:
        raise InputError(f"{rig.description_topic} is not a URDF: {describe(error)}") from error
    by_name = {joint.get("name"): joint for joint in joints}
    fixed = math.radians(rig.fixed_tilt or 0)
    ranges, speed = {"tilt": Range(fixed, fixed)}, math.radians(rig.speed)
    for name, axis, limits in zip(
        ("pan", "tilt"), rig.axes, (rig.pan_limits, rig.tilt_limits), strict=False
    ):
        known = [Range.from_degrees(*limits)] if limits else []
        known += [Range()] * (name == "pan" and rig.pan_continuous)
        if (joint := by_name.get(axis.joint)) is not None:
            known += _ranges(joint, axis)
            speed = min(
                [
                    speed,
                    *(v for tag in joint.findall("limit") if (v := _number(tag, "velocity")) > 0),
                ]
            )
        if not known:
            raise InputError(
                f"joint {axis.joint} has no limits: set {name}_limits, or publish a URDF that "
                f"holds it on {rig.description_topic}"
            )
        ranges[name] = Range(max(r.low for r in known), min(r.high for r in known))
        if ranges[name].low > ranges[name].high:
            raise InputError(f"{name}_limits lie outside the URDF's limits for {axis.joint}")
    return Head(
        ranges["pan"], ranges["tilt"], speed, rig.settle + rig.latency + _STEADYING_AND_CAPTURE
    )


def _ranges(joint: ElementTree.Element, axis: Axis) -> list[Range]:
    if joint.get("type") == "continuous":
        return [Range()]
    if joint.get("type") != "revolute":
        raise InputError(f"the URDF's joint {axis.joint} is {joint.get('type')}, so it cannot turn")
    ends = [(_number(tag, "lower"), _number(tag, "upper")) for tag in joint.findall("limit")]
    for tag in joint.findall("safety_controller[@soft_lower_limit][@soft_upper_limit]"):
        ends.append((_number(tag, "soft_lower_limit"), _number(tag, "soft_upper_limit")))
    return [Range(*sorted(map(axis.to_pose, pair))) for pair in ends]


def _number(tag: ElementTree.Element, attribute: str) -> float:
    try:
        return float(tag.get(attribute, 0))
    except ValueError as error:
        raise InputError(f"the URDF's {attribute} is {tag.get(attribute)!r}: run xacro") from error
