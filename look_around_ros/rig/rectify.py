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


def _inner_rectangle(filled: Any) -> tuple[int, int, int, int]:
    """Top, bottom, left and right of the largest filled rectangle round the centre."""
    middle = _PROBE // 2
    runs = [half.cumprod(1).sum(1) for half in (filled[:, middle::-1], filled[:, middle:])]
    # How far a rectangle can reach to each side, by the rows that it takes above and below.
    left, right = (
        np.minimum(
            np.minimum.accumulate(run[middle::-1])[:, None], np.minimum.accumulate(run[middle:])
        )
        for run in runs
    )
    rows = np.arange(middle + 1)
    areas = (left + right) * (rows[:, None] + rows + 1)
    up, down = map(int, np.unravel_index(areas.argmax(), areas.shape))
    return (
        middle - up,
        middle + down + 1,
        middle + 1 - int(left[up, down]),
        middle + int(right[up, down]),
    )
