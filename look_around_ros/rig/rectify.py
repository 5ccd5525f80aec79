"""Turns a real camera's images into those of an upright pinhole."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.optical import Array
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.frame import Pixels

_WIDEST = math.tan(math.radians(60))
"""No pinhole picture is worth having beyond 120 degrees."""
_PROBE = 601
_CELLS = 40
"""Across a picture: how many of its rays are worked out when it is freed of a skew."""
_LEAST_SKEW = 0.4
"""Pixels. Less is not worth the softening that any resampling brings."""


def rectify(pixels: Pixels, calibration: Calibration, roll_deg: float) -> tuple[Pixels, Lens]:
    """The largest upright rectangle that the image fills, and its lens."""
    optics = Optics(calibration, roll_deg)
    if optics.only_turned:
        return np.ascontiguousarray(np.rot90(pixels, -round(roll_deg / 90))), optics.view[0]
    lens, maps = _remapping(calibration, roll_deg)
    return np.asarray(
        cv2.remap(pixels, maps[0], maps[1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE),
        np.uint8,
    ), lens


@dataclass(frozen=True)
class Optics:
    """Between a sensor's pixels and rays in the upright optical frame.

    A `skew` is the rotation vector by which the camera turned from the top row's exposure to the
    bottom row's. Rays are then as the camera stood for the middle row.
    """

    calibration: Calibration
    roll_deg: float

    @property
    def only_turned(self) -> bool:
        return not self.calibration.distortion and not self.roll_deg % 90

    @functools.cached_property
    def view(self) -> tuple[Lens, tuple[int, int]]:
        """The lens and the size of the upright picture."""
        if not self.only_turned:
            lens, maps = _remapping(self.calibration, self.roll_deg)
            return lens, maps[0].shape
        lens, size = self.calibration.lens, self.calibration.size
        for _ in range(round(self.roll_deg / 90) % 4):
            lens = Lens(lens.half_height, lens.half_width, -lens.centre_y, lens.centre_x)
            size = size[1], size[0]
        return lens, size

    @functools.cached_property
    def narrowest(self) -> float:
        """Radians across the picture's shorter side."""
        return math.radians(min(self.view[0].fov_deg))

    @property
    def focal(self) -> float:
        """Pixels to a radian, at the centre."""
        return self.calibration.size[1] / self.calibration.lens.half_width / 2

    def rows(self, points: Array) -> Array:
        """[N, 1] from -0.5 at the sensor's top to 0.5 at its bottom."""
        return (points[:, 1:] + 0.5) / self.calibration.size[0] - 0.5

    def rays(self, points: Array, skew: Array | None = None) -> Array:
        """[N, 3] unit vectors through the pixels `points` [N, 2]."""
        flat = self._library.undistortPoints(points[:, None].astype(float), *self._intrinsics)
        rays = np.column_stack([flat[:, 0], np.ones(len(points))]) @ self._roll.T
        if skew is not None:
            rays = rays + self.rows(points) * (rays @ optical.crossing(skew).T)
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    def points(self, rays: Array, skew: Array) -> Array:
        """[N, 2] the pixels that saw `rays` [N, 3]."""
        points, drift = self._project(rays), rays @ optical.crossing(skew).T
        for _ in range(2):
            points = self._project(rays - self.rows(points).clip(-1, 1) * drift)
        return points

    def upright(self, pixels: Pixels, skew: Array, blur: float) -> tuple[Pixels, Lens]:
        """As `rectify`, and free of the skew: the largest rectangle that all rows saw.

        Its corners may stand out by the radians of `blur`, within which no detail is left anyway.
        """
        lens, size = self.view
        along = np.linspace(0, 1, 5)
        sides = [[(end, at), (at, end)] for end in (0, 1) for at in along]
        rim = np.reshape(sides, (-1, 2)) * (size[1] - 1, size[0] - 1)
        rays = optical.rays(rim, lens, size)
        drift = self.rows(self._project(rays)) * (rays @ optical.crossing(skew).T)
        shifts = optical.pixels_of(rays + drift, lens, size) - rim
        if np.abs(shifts).max() < _LEAST_SKEW:
            return rectify(pixels, self.calibration, self.roll_deg)
        across = shifts.reshape(2, len(along), 2, 2).diagonal(0, 2, 3)
        inwards = np.array([across[0].max(0), -across[1].min(0)])
        inwards -= inwards.clip(0, blur * self.focal)
        (left, top), (right, bottom) = np.ceil(inwards - 0.5).astype(int).tolist()
        k, size = lens.matrix(size), (size[0] - top - bottom, size[1] - left - right)
        if not all(0.5 < new / old < 2 for new, old in zip(size, self.view[1], strict=True)):
            raise InputError("the camera turns too fast for its rolling shutter")
        k[2], k[5] = k[2] - left, k[5] - top
        cell = max(2, max(size) // _CELLS)
        lens = Lens.from_matrix(k, size)
        grid = np.dstack(np.meshgrid(*(optical.sparse_points(n, cell) for n in size[::-1])))
        where = self.points(optical.rays(grid.reshape(-1, 2), lens, size), skew)
        where = optical.filled_in(where.reshape(grid.shape), cell, size)
        return optical.remap(pixels, where, cv2.INTER_CUBIC), lens

    def _project(self, rays: Array) -> Array:
        own, calibration = rays @ self._roll, self.calibration
        if not calibration.distortion:
            return optical.pixels_of(own, calibration.lens, calibration.size)
        still = np.zeros(3)
        return np.asarray(
            self._library.projectPoints(own[:, None], still, still, *self._intrinsics)[0][:, 0]
        )

    @property
    def _library(self) -> Any:
        fisheye = self.calibration.model == "equidistant" and self.calibration.distortion
        return cv2.fisheye if fisheye else cv2

    @functools.cached_property
    def _intrinsics(self) -> tuple[Array, Array]:
        matrix = np.reshape(self.calibration.lens.matrix(self.calibration.size), (3, 3))
        return matrix, np.array(self.calibration.distortion or (0.0,) * 4)

    @functools.cached_property
    def _roll(self) -> Array:
        return optical.rotation(np.array([0.0, 0.0, math.radians(self.roll_deg)]))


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
