"""Joins the image, lens and pose of a glimpse on their common stamp."""

from typing import Any, NamedTuple

from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.protocol import read_pose, stamp_ns

PARTS = ("glimpse", "glimpse/camera_info", "glimpse/pose")
_MOST_PENDING = 8


class StampedFrame(NamedTuple):
    stamp_ns: int
    frame: Frame


class GlimpseParts:
    def __init__(self) -> None:
        self._pending: dict[int, dict[str, Any]] = {}

    def add(self, part: str, message: Any) -> StampedFrame | None:
        """The glimpse, once this message completes it."""
        stamp = stamp_ns(message)
        parts = self._pending.setdefault(stamp, {})
        parts[part] = message
        if len(self._pending) > _MOST_PENDING:
            del self._pending[next(iter(self._pending))]
        if len(parts) < len(PARTS):
            return None
        del self._pending[stamp]
        image, info, pose = (parts[name] for name in PARTS)
        lens = Lens.from_matrix(info.k, (info.height, info.width))
        pixels, base_frame = decode(image, alpha=True), pose.header.frame_id
        return StampedFrame(stamp, Frame(pixels, read_pose(pose), lens, base_frame=base_frame))
