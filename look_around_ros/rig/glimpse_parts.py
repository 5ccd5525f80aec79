"""Joins the image, lens and placement of a frame on their common stamp."""

import math
from typing import Any, NamedTuple

from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim, Neck
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.layers import decode_depth, decode_mask
from look_around_ros.rig.protocol import read_pose, stamp_ns
from look_around_ros.rig.staging import Staging
from look_around_ros.settings.motion import Pose

Parts = tuple[str, str, str]
PARTS: Parts = ("glimpse", "glimpse/camera_info", "glimpse/placement")
PLAIN_PARTS: Parts = ("glimpse", "glimpse/camera_info", "glimpse/pose")
"""With pan and tilt alone, as bags up to release 0.3 have them."""
FRAME_PARTS: Parts = ("frame", "frame/camera_info", "frame/placement")
"""Of a frame on the way."""
LAYERS = {"depth": "glimpse/depth", "hidden": "glimpse/hidden"}
"""Further parts of a glimpse of an object, by the name with which its placement announces each."""
GLIMPSE_TOPICS = (*PARTS, *LAYERS.values(), "glimpse/pose", "glimpse/camera_pose")
_POSITION = ("x", "y", "z")
_NECK = (
    *("head_pan", "head_tilt"),
    *(f"{joint}_axis_{part}" for joint in ("pan", "tilt") for part in _POSITION),
    "tilt_carries_pan",
)
_MOST_PENDING = 64
"""After one lost fragment, DDS holds back images for up to 3 s, while their small parts come."""


class StampedFrame(NamedTuple):
    stamp_ns: int
    frame: Frame


def placement_values(frame: Frame) -> dict[str, float]:
    """All that places a frame, as the names and positions of a JointState."""
    values = frame.aim._asdict() | {"blur": frame.blur}
    values |= {name: True for name in LAYERS if getattr(frame, name) is not None}
    values |= frame.staging.values() if frame.staging else {}
    if frame.position:
        values |= zip(_POSITION, frame.position, strict=True)
    if neck := frame.neck:
        numbers = *neck.pose, *neck.pan_axis, *neck.tilt_axis, neck.tilt_carries_pan
        values |= zip(_NECK, numbers, strict=True)
    return {name: float(value) for name, value in values.items()}


def _placement(message: Any) -> dict[str, Any]:
    """Those fields of a Frame."""
    values, pose = dict(zip(message.name, message.position, strict=False)), read_pose(message)
    if not all(map(math.isfinite, values.values())):
        raise InputError("a frame's placement holds a value that is not a number")
    fields: dict[str, Any] = {name: float(values.get(name, 0)) for name in ("roll", "blur")}
    if values.keys() >= set(_POSITION):
        fields["position"] = tuple(float(values[name]) for name in _POSITION)
    if values.keys() >= set(_NECK):
        n: Any = tuple(float(values[name]) for name in _NECK)
        fields["neck"] = Neck(Pose(*n[:2]), Aim(*pose, fields["roll"]), n[2:5], n[5:8], bool(n[8]))
    return fields | {
        "staging": Staging.of_values(values),
        "pose": pose,
        "base_frame": message.header.frame_id,
    }


class GlimpseParts:
    def __init__(self, parts: Parts = PARTS) -> None:
        self._parts = parts
        self._pending: dict[int, dict[str, Any]] = {}

    def add(self, part: str, message: Any) -> StampedFrame | None:
        """The frame, once this message completes it."""
        stamp = stamp_ns(message)
        parts = self._pending.setdefault(stamp, {})
        parts[part] = message
        if len(self._pending) > _MOST_PENDING:
            del self._pending[next(iter(self._pending))]
        if not all(name in parts for name in self._parts):
            return None
        image, info, placement = (parts[name] for name in self._parts)
        layers = {name: parts.get(LAYERS[name]) for name in LAYERS.keys() & set(placement.name)}
        if any(message is None for message in layers.values()):
            return None
        del self._pending[stamp]
        fields = _placement(placement)
        if "depth" in layers:
            fields["depth"] = decode_depth(layers["depth"])
        if "hidden" in layers:
            fields["hidden"] = decode_mask(layers["hidden"]) > 0
        lens = Lens.from_matrix(info.k, (info.height, info.width))
        return StampedFrame(stamp, Frame(decode(image, alpha=True), lens=lens, **fields))
