"""A rig's limits: those of its settings, narrowed by those of its URDF."""

import contextlib
import math
from pathlib import Path
from typing import NamedTuple

from look_around_ros.errors import InputError
from look_around_ros.rig.mounting import ASKEW, find_mount, rise, settings_fit
from look_around_ros.rig.transforms import Transforms
from look_around_ros.rig.turntable_mounting import check_turntable
from look_around_ros.rig.urdf import Urdf, axis, link, vector
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Axis, Rig
from look_around_ros.settings.viewpoints import Viewpoints

_PLANNED_ELEVATIONS = (15.0, 75.0)


class OtherReading(NamedTuple):
    """Limits that are meant for the camera, as the head's own angles."""

    low: float
    high: float
    remedy: str
    """The settings by which they would be read so."""

    def explanation(self, name: str) -> str:
        return (
            f"going by the URDF, {name}_limits may be meant for the joint or for the camera, so "
            f"the head keeps within both: set {self.remedy} if they are for the camera"
        )


def resolve_head(rig: Rig, description: str | None) -> Head:
    """Raises InputError where a joint's limits are given nowhere, or the URDF cannot be obeyed."""
    urdf, fixed = Urdf(description, rig.description_topic), math.radians(rig.fixed_tilt or 0)
    if rig.is_arm:
        return _arm_head(rig, urdf)
    ranges = {"tilt": Range(fixed, fixed)}
    if rig.looks_at.camera_turns:
        _check_neck(rig, urdf)
    else:
        check_turntable(rig, urdf)
    doubts = unclear_limits(rig, urdf)
    for name, own in zip(("pan", "tilt"), rig.axes, strict=False):
        ranges[name] = _travel(name, own, rig, urdf, doubts.get(name))
    speed = min(math.radians(rig.speed), *(urdf.speed(own.joint) for own in rig.axes))
    return Head(ranges["pan"], ranges["tilt"], speed, rig.pause, math.radians(rig.acceleration))


def hard_stops(rig: Rig, description: str | None) -> dict[str, Range]:
    """The angles that each joint can have at all, where the URDF tells."""
    urdf = Urdf(description, rig.description_topic)
    stops = {name: urdf.stops(name) for name in rig.joints}
    return {name: Range.from_radians(*bounds) for name, bounds in stops.items() if bounds}


def unclear_limits(rig: Rig, urdf: Urdf) -> dict[str, OtherReading]:
    """Limits that may be meant for the joint or for the camera, where the URDF makes these differ.

    A stated sign or offset settles it. Otherwise the head keeps within both readings.
    """
    tree, mount = Transforms(), None
    if (rig.pan_limits or rig.tilt_limits) and rig.looks_at.camera_turns and rig.poses == "robot":
        tree.describe(urdf)
        with contextlib.suppress(InputError):  # The camera node knows more, and says so.
            mount = find_mount(rig, tree)
    if mount is None or settings_fit(rig, mount.neck):
        return {}
    neck, found = mount.neck, {}
    for name, rate in (("pan", neck.pan_axis[2]), ("tilt", rise(neck)))[: len(rig.axes)]:
        sign, ahead, remedies = 1, 0.0, []
        if rate < -0.5 and not rig.states(f"{name}_sign"):
            sign, remedies = -1, [f"{name}_sign to -1"]
        pitched = name == "tilt" and mount.link == rig.camera_frame and abs(neck.aim.tilt) > ASKEW
        if pitched and abs(rate) > 0.5 and not rig.states("tilt_offset"):
            ahead = neck.aim.tilt
            offset = -sign * rig.tilt_sign * math.degrees(ahead)
            remedies.append(f"tilt_offset to {offset:.1f}")
        if limits := getattr(rig, f"{name}_limits"):
            given = [math.radians(end) for end in limits]
            low, high = sorted(sign * (end - ahead) for end in given)
            if low > given[0] + 1e-6 or high < given[1] - 1e-6:
                found[name] = OtherReading(low, high, " and ".join(remedies))
    return found


def _arm_head(rig: Rig, urdf: Urdf) -> Head:
    """In the camera's turn and elevation. Each viewpoint must be within the URDF's limits."""
    speed = min(math.radians(rig.speed), *map(urdf.speed, rig.joints))
    if rig.viewpoints is None:
        fixed = None if rig.fixed_tilt is None else (rig.fixed_tilt, rig.fixed_tilt)
        pan = Range.from_degrees(*rig.pan_limits) if rig.pan_limits else Range()
        tilt = Range.from_degrees(*fixed or rig.tilt_limits or _PLANNED_ELEVATIONS)
        return Head(pan, tilt, speed, rig.pause)
    viewpoints = Viewpoints.read(Path(rig.viewpoints).expanduser(), rig.joints)
    for joint in rig.joints:
        for low, high in urdf.travel(joint):
            for name in viewpoints.taught:
                if not low <= viewpoints.angles(name)[joint] <= high:
                    raise InputError(f"at viewpoint {name}, {joint} is outside the URDF's limits")
    return Head(speed=speed, pause=rig.pause)


def _check_neck(rig: Rig, urdf: Urdf) -> None:
    joints = [urdf.joints[own.joint] for own in rig.axes if own.joint in urdf.joints]
    chains = [urdf.chain(link(joint, "child")) for joint in joints if link(joint, "child")]
    if len(chains) < len(rig.axes) or rig.poses != "robot":
        return
    if not all(joint in max(chains, key=len) for joint in joints):
        raise InputError(
            f"in the URDF, neither of the joints {rig.pan_joint} and {rig.tilt_joint} carries the "
            "other, so no camera turns with both"
        )
    for joint in (*max(chains, key=len), *urdf.chain(rig.camera_frame)):
        vector(joint, "origin", "xyz"), vector(joint, "origin", "rpy")
        if joint.get("type") != "fixed":
            axis(joint)


def _travel(name: str, axis: Axis, rig: Rig, urdf: Urdf, other: OtherReading | None) -> Range:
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
    if other:
        low, high = max(low, other.low), min(high, other.high)
        if low >= high:
            raise InputError(
                f"going by the URDF, {name}_limits may be meant for joint {axis.joint} or for the "
                f"camera, and no angle is safe either way: set {other.remedy}, and give them for "
                "the camera"
            )
    return Range.from_radians(low, high)
