"""Joins the image, lens and pose of a glimpse on their common stamp."""

from typing import Any

from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.protocol import Tag, read_pose, stamp_ns

PARTS = ("glimpse", "glimpse/camera_info", "glimpse/pose")
_MOST_PENDING = 8


class GlimpseParts:
    def __init__(self) -> None:
        self._pending: dict[int, dict[str, Any]] = {}

    def add(self, part: str, message: Any) -> tuple[Tag, Frame] | None:
        """The glimpse, once this message completes it. Its tag holds its stamp."""
        stamp = stamp_ns(message)
        parts = self._pending.setdefault(stamp, {})
        parts[part] = message
        if len(self._pending) > _MOST_PENDING:
            del self._pending[next(iter(self._pending))]
        if len(parts) < len(PARTS):
            return None
        del self._pending[stamp]
        image, info, state = (parts[name] for name in PARTS)
        tag, pose = read_pose(state)
        lens = Lens.from_matrix(info.k, (info.height, info.width))
        return Tag(tag.episode, tag.step, stamp), Frame(decode(image, alpha=True), pose, lens)
