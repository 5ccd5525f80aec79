"""A keyframe on a small panorama, where colours are evened out and seams are chosen."""

import math
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.stitching.colours import lift
from look_around_ros.stitching.keyframe import Keyframe, shrunk
from look_around_ros.stitching.optics import Floats, Optics

_EDGE = np.linspace(-1, 1, 9)
_BORDER = np.array([(a, b) for side in (-1, 1) for t in _EDGE for a, b in ((t, side), (side, t))])
_PADDING = 3
UNSEEN = np.float32(1e6)
"""The cost of a pixel that a frame does not show."""


def locate(
    frame: Keyframe, optics: Optics, rows: Floats, columns: Floats, height: int
) -> tuple[Floats, Floats]:
    """[h, w] x and y, from -1 to 1 within the frame, of some pixels of a panorama of `height`."""
    pan, tilt = math.pi * (1 - (columns + 0.5) / height), math.pi * (0.5 - (rows + 0.5) / height)
    level = (frame.attitude[:2].T @ (np.cos(pan), np.sin(pan))).astype(np.float32)[:, None]
    cos, sin = (part.astype(np.float32)[:, None] for part in (np.cos(tilt), np.sin(tilt)))
    x, y, ahead = level * cos + frame.attitude[2].astype(np.float32)[:, None, None] * sin
    ahead, lens = np.maximum(ahead, 1e-3), frame.lens
    x, y = optics.bend(x / ahead, y / ahead, frame.spin.tolist(), 1.1 * frame.radius)
    return (x - lens.centre_x) / lens.half_width, (y - lens.centre_y) / lens.half_height


def pixel_map(x: Floats, y: Floats, size: Any) -> Floats:
    """For `cv2.remap`, from what `locate` returns."""
    pairs = zip((x, y), size[1::-1], strict=True)
    return cv2.merge([(part.clip(-8, 8) + 1) * (length / 2) - 0.5 for part, length in pairs])


class Footprint:
    """The part of a panorama of `height` round a frame."""

    def __init__(self, frame: Keyframe, optics: Optics, height: int) -> None:
        self.frame = frame
        self.rows, self.columns = _window(frame, optics, height)
        """The columns run on across the seam at 180 degrees."""
        rows = np.arange(self.rows.start, self.rows.stop)
        self.x, self.y = locate(frame, optics, rows, self.columns, height)
        lens, pixel = frame.lens, math.pi / height
        wide, high = (
            (1 - abs(part)) * (half / (1 + half**2) / pixel)
            for part, half in ((self.x, lens.half_width), (self.y, lens.half_height))
        )
        self.margin = np.minimum(wide, high)
        """Pixels to the frame's nearest edge, negative outside it."""

    @property
    def window(self) -> tuple[slice, Any]:
        first, last = self.columns[[0, -1]]
        return self.rows, slice(first, last + 1) if first < last else self.columns


class Layer(Footprint):
    def __init__(self, frame: Keyframe, optics: Optics, vignetting: Floats, height: int) -> None:
        super().__init__(frame, optics, height)
        side = math.ceil(1.2 * max(frame.lens.size_matching(height)))
        source = shrunk(frame.small if side <= max(frame.small.shape) else frame.pixels, side)
        places = pixel_map(self.x, self.y, source.shape)
        self.raw = optical.remap(source, places, cv2.INTER_LINEAR)
        """[h, w, 3] as the camera gave them."""
        off_centre = frame.off_centre(self.x.clip(-1, 1), self.y.clip(-1, 1))
        self.gains = np.exp(lift(off_centre, vignetting) + frame.gains.astype(np.float32))
        """[h, w, 3]."""
        cost = np.sqrt(off_centre) + 20 * (2 - self.margin).clip(0) + min(frame.flaws, 10)
        self.cost = np.where(self.margin > -1, cost, UNSEEN)
        """[h, w] low where this frame is a good one to show."""
        self.is_outvoted: Floats = np.zeros(cost.shape, bool)

    @property
    def colours(self) -> Floats:
        return self.raw * self.gains


def _window(frame: Keyframe, optics: Optics, height: int) -> tuple[slice, Floats]:
    lens, per_radian = frame.lens, height / math.pi
    x, y = (_BORDER * (lens.half_width, lens.half_height) + (lens.centre_x, lens.centre_y)).T
    border = frame.attitude @ (*optics.straighten(x, y, frame.spin), np.ones(len(x)))
    tilts = np.arctan2(border[2], np.hypot(border[0], border[1]))
    top, bottom = (math.pi / 2 - np.array([tilts.max(), tilts.min()])) * per_radian
    pans = np.sort(np.arctan2(border[1], border[0]))
    gaps = np.diff(pans, append=pans[0] + math.tau)
    span = (math.tau - gaps.max()) * per_radian
    left = (math.pi - pans[gaps.argmax()]) * per_radian
    padding = _PADDING + 0.01 * (bottom - top)
    sideways = padding / max(math.cos(abs(tilts).max()), 1e-3)
    if gaps.max() < 0.9 * math.pi:  # It holds a pole, or comes close to one.
        top, bottom = (0, bottom) if tilts.mean() > 0 else (top, height)
        sideways = height
    count = min(math.ceil(span + 2 * sideways), 2 * height)
    rows = slice(max(int(top - padding), 0), min(math.ceil(bottom + padding), height))
    return rows, (math.floor(left + (span - count) / 2) + np.arange(count)) % (2 * height)
