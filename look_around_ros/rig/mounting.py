"""Whether a rig is built as its settings say, going by the axes in its URDF.

Frames are placed as if an upright pan axis carried a level tilt axis, which carries the camera.
A URDF that says otherwise is refused. A setting that the user has changed is believed over it.
"""

import math
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.rig.urdf import Urdf, link, number
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.subjects import OBJECT, SCENE, Subject

Array = NDArray[np.float64]
_ASKEW_DEG = 5.0
"""A smaller angle is taken for a calibration, not for another build."""
_ASKEW = math.sin(math.radians(_ASKEW_DEG))


class _Turntable:
    """A tilt, if there is one, carries the pan, which carries the object."""

    def check_order(self, urdf: Urdf, pan: Element, tilt: Element) -> None:
        _refuse_reversed(urdf, carrier=tilt, carried=pan)

    def fitting_settings(
        self, rig: Rig, urdf: Urdf, pan: Element, tilt: Element | None
    ) -> list[dict[str, float]]:
        return _pan_settings(_upward(rig, urdf, pan))


class _Head:
    """The pan carries a tilt, if there is one, which carries the camera."""

    def check_order(self, urdf: Urdf, pan: Element, tilt: Element) -> None:
        _refuse_reversed(urdf, carrier=pan, carried=tilt)
        if pan not in urdf.chain(link(tilt, "parent")):
            raise InputError(
                f"in the URDF, joint {pan.get('name')} does not carry joint {tilt.get('name')}"
            )

    def fitting_settings(
        self, rig: Rig, urdf: Urdf, pan: Element, tilt: Element | None
    ) -> list[dict[str, float]]:
        upward = _upward(rig, urdf, pan)
        if tilt is None:
            return _pan_settings(upward)
        return _head_settings(rig, urdf, pan, tilt, upward)


_BUILDS: dict[Subject, _Head | _Turntable] = {SCENE: _Head(), OBJECT: _Turntable()}


def check_mounting(rig: Rig, urdf: Urdf) -> None:
    """Raises InputError, with the settings that would fit if there are any."""
    joints = [urdf.joints[axis.joint] for axis in rig.axes if axis.joint in urdf.joints]
    if len(joints) < len(rig.axes) or not all(link(joint, "child") for joint in joints):
        return
    build, pan = _BUILDS[rig.looks_at], joints[0]
    tilt = joints[1] if len(joints) > 1 else None
    if tilt is not None:
        build.check_order(urdf, pan, tilt)
    fits = build.fitting_settings(rig, urdf, pan, tilt)
    if fits and all(_contradicted(rig, settings) for settings in fits):
        changes = " and ".join(f"{k} to {v:g}" for k, v in _contradicted(rig, fits[0]).items())
        names = " and ".join(axis.joint for axis in rig.axes)
        raise InputError(
            f"going by the URDF's axis of {names}, frames would be misplaced: set {changes}, "
            "and mind that limits are given after sign and offset"
        )


def _refuse_reversed(urdf: Urdf, carrier: Element, carried: Element) -> None:
    names = carrier.get("name"), carried.get("name")
    if carried in urdf.chain(link(carrier, "parent")):
        raise InputError(
            f"in the URDF, joint {names[1]} carries joint {names[0]}. Frames can be placed only "
            f"if {names[0]} carries {names[1]}"
        )


def _pan_settings(upward: int) -> list[dict[str, float]]:
    return [{"pan_sign": upward}] if upward else []


def _upward(rig: Rig, urdf: Urdf, pan: Element) -> int:
    """1 if the pan's axis points up in the base, -1 if down, and 0 if neither or unknown."""
    base = urdf.chain(rig.base_frame)
    chain = [joint for joint in urdf.chain(link(pan, "child")) if joint not in base]
    if pan not in chain or any(j.get("type") in ("revolute", "continuous") for j in chain[:-1]):
        return 0
    height = (_rotation(chain, rig) @ _axis(pan))[2]
    return int(np.sign(height)) if abs(height) > math.sqrt(0.5) else 0


def _head_settings(
    rig: Rig, urdf: Urdf, pan: Element, tilt: Element, upward: int
) -> list[dict[str, float]]:
    """The settings that fit, best first. A camera upside down is like two flipped signs."""
    head = urdf.chain(link(tilt, "child"))
    mount = head[head.index(pan) + 1 :]
    pan_axis, tilt_axis = _rotation(mount, rig).T @ _axis(pan), _axis(tilt)
    if abs(pan_axis @ tilt_axis) > _ASKEW:
        raise InputError(
            f"in the URDF, the axis of {rig.tilt_joint} is not at right angles to that of "
            f"{rig.pan_joint}, so frames cannot be placed"
        )
    camera = urdf.chain(rig.camera_frame)
    if tilt not in camera or "optical" not in rig.camera_frame:
        # By REP 103 a link's x is forward, but only if it lies across both axes can it be so.
        turn = float(np.cross(tilt_axis, [1.0, 0.0, 0.0]) @ pan_axis)
        signs = {"tilt_sign": upward * int(np.sign(turn))} if abs(turn) > 1 - _ASKEW else {}
        return [{"pan_sign": upward, **signs}] if upward else []
    right, _, forward = _rotation(camera[len(head) :], rig).T
    if abs(forward @ tilt_axis) > _ASKEW:
        raise InputError(
            f"in the URDF, {rig.camera_frame} does not look across the axis of {rig.tilt_joint}, "
            "so frames cannot be placed"
        )
    fits = []
    for tilt_sign in (1, -1):
        level = tilt_sign * tilt_axis
        pan_sign = 1 if np.cross(level, forward) @ pan_axis > 0 else -1
        elevation = math.asin(np.clip(pan_sign * pan_axis @ forward, -1, 1))
        roll = math.atan2(np.cross(level, right) @ forward, level @ right)
        fits.append(
            {
                "pan_sign": pan_sign,
                "tilt_sign": tilt_sign,
                "tilt_offset": round(rig.tilt_offset - tilt_sign * math.degrees(elevation), 1),
                "camera_roll": round(math.degrees(roll), 1),
            }
        )
    return sorted(fits, key=lambda fit: (fit["pan_sign"] != upward, abs(fit["camera_roll"])))


def _contradicted(rig: Rig, settings: dict[str, float] | dict[str, int]) -> dict[str, float]:
    """Those of the URDF's `settings` that differ from a default which the rig has kept."""
    return {
        name: value
        for name, value in settings.items()
        if getattr(rig, name) == getattr(Rig, name)
        and abs(value - getattr(rig, name)) > (0 if name.endswith("sign") else _ASKEW_DEG)
    }


def _rotation(joints: list[Element], rig: Rig) -> Array:
    """From the last joint's child to the first one's parent, at pan 0 and tilt 0."""
    angles, rotation = {axis.joint: axis.offset for axis in rig.axes}, np.eye(3)
    for joint in joints:
        turns = list(np.diag(_vector(joint, "origin", "rpy", "0 0 0"))[::-1])
        if joint.get("name") in angles:
            turns.append(_axis(joint) * angles[joint.attrib["name"]])
        for turn in turns:
            rotation = rotation @ cv2.Rodrigues(turn)[0]
    return rotation


def _axis(joint: Element) -> Array:
    axis = _vector(joint, "axis", "xyz", "1 0 0")
    if not axis.any():
        raise InputError(f"the URDF's axis of {joint.get('name')} is zero")
    return axis / np.linalg.norm(axis)


def _vector(joint: Element, tag: str, attribute: str, default: str) -> Array:
    text = next((element.get(attribute, default) for element in joint.findall(tag)), default)
    parts = [number(part) for part in text.split()]
    if len(parts) != 3:
        raise InputError(f"the URDF's {tag} of {joint.get('name')} has {attribute} {text!r}")
    return np.array(parts)
