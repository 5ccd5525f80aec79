"""Turns a real camera's images into those of an upright pinhole."""

import functools
import math
from typing import Any

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.frame import Pixels

_WIDEST = math.tan(math.radians(60))
"""No pinhole picture is worth having beyond 120 degrees."""
_PROBE = 601


def rectify(pixels: Pixels, calibration: Calibration, roll_deg: float) -> tuple[Pixels, Lens]:
    """The largest upright rectangle that the image fills, and its lens."""
    turns, lens = roll_deg / 90, calibration.lens
    if not calibration.distortion and turns == round(turns):
        for _ in range(round(turns) % 4):
            lens = Lens(lens.half_height, lens.half_width, -lens.centre_y, lens.centre_x)
        return np.ascontiguousarray(np.rot90(pixels, -round(turns))), lens
    lens, maps = _remapping(calibration, roll_deg)
    return np.asarray(
        cv2.remap(pixels, maps[0], maps[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        np.uint8,
    ), lens


@functools.lru_cache(maxsize=2)
def _remapping(calibration: Calibration, roll_deg: float) -> tuple[Lens, Any]:
    own = calibration.lens
    span = min(_WIDEST, 2 * max(own.half_width, own.half_height))
    x, y = _maps(calibration, roll_deg, Lens(span, span), (_PROBE, _PROBE))
    height, width = calibration.size
    (xy, xx), (yy, yx) = np.gradient(x), np.gradient(y)
    # Far out a polynomial folds back into the image, mirrored: that part is not seen.
    filled = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1) & (xx * yy > xy * yx)
    top, bottom, left, right = _inner_rectangle(filled)
    cell = 2 * span / _PROBE
    middle = ((left + right - _PROBE) * cell / 2, (top + bottom - _PROBE) * cell / 2)
    lens = Lens((right - left) * cell / 2, (bottom - top) * cell / 2, *middle)
    size = lens.size_matching(own.panorama_height(calibration.size))
    if min(size) < 16:
        raise InputError(
            "the lens's distortion coefficients leave no usable picture: calibrate again"
        )
    return lens, _maps(calibration, roll_deg, lens, size)


def _maps(calibration: Calibration, roll_deg: float, lens: Lens, size: tuple[int, int]) -> Any:
    """For each pixel of an upright image through `lens`, where the camera saw it."""
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    library: Any = cv2.fisheye if calibration.model == "equidistant" else cv2
    return library.initUndistortRectifyMap(
        np.reshape(calibration.lens.matrix(calibration.size), (3, 3)),
        np.array(calibration.distortion or (0.0,) * 4),
        np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]),
        np.reshape(lens.matrix(size), (3, 3)),
        size[::-1],
        cv2.CV_32FC1,
    )


def _inner_rectangle(filled: Any) -> list[int]:
    """Top, bottom, left and right, grown from the centre a side at a time while all is filled."""
    sides = [_PROBE // 2, _PROBE // 2 + 1] * 2
    growing = True
    while growing:
        growing = False
        for side, step in enumerate((-1, 1, -1, 1)):
            top, bottom, left, right = (end + step * (i == side) for i, end in enumerate(sides))
            if 0 <= sides[side] + step <= _PROBE and filled[top:bottom, left:right].all():
                sides, growing = [top, bottom, left, right], True
    return sides
