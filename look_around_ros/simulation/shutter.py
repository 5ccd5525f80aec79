"""What an exposure and a rolling shutter make of a camera's motion."""

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.simulation import SimSettings

Renderer = Callable[[Pose, Lens, tuple[int, int]], Pixels]
"""What an upright pinhole camera sees."""
Past = Callable[[float], Any]
"""Where the camera pointed so many seconds ago: a Pose, or an Aim if the renderer takes those."""
_CELL = 16
"""Pixels between the points at which the skew is worked out."""
_WIDEST_MARGIN = 0.25


class Shutter:
    """The sensor's last row has just been exposed, and its first `sim_readout` earlier."""

    def __init__(
        self,
        settings: SimSettings,
        path: Past,
        speed: float,
        lens: Lens,
        size: tuple[int, int],
        where: Any = None,
    ) -> None:
        """`where` [H, W, 2] has each of the sensor's pixels in the view of `lens` and `size`."""
        self._exposure, self._readout = settings.sim_exposure, settings.sim_readout
        self._path, self._middle = path, (self._exposure + self._readout) / 2
        self._view = lens, size
        self._sharpens = where is None and self._readout > 0
        """Whether only a moving picture is resampled. Cubic weights undo a pixel of streak."""
        stretch = 1 + max(lens.half_width, lens.half_height) ** 2
        focal = size[1] / lens.half_width / 2
        margin = math.ceil(min(1.5 * speed * self._middle * stretch, _WIDEST_MARGIN) * focal)
        self._size = size[0] + 2 * margin, size[1] + 2 * margin
        k = lens.matrix(size)
        k[2], k[5] = k[2] + margin, k[5] + margin
        self._lens = Lens.from_matrix(k, self._size)
        self._where = (optical.pixel_grid(size) if where is None else where) + np.float32(margin)
        cells = [max(2, count // _CELL) for count in self._where.shape[1::-1]]
        self._cells = cv2.resize(self._where, cells)
        self._rays = optical.rays(self._cells, self._lens, self._size)

    def moving(self) -> bool:
        return len({self._path(share * self._middle) for share in range(3)}) > 1

    def turning(self, render: Renderer) -> Pixels:
        """A camera that turns on the spot needs only one view, a little wider than its own."""
        pixels: Any = render(self._path(self._middle), self._lens, self._size)
        ends = (self._attitude(side * self._exposure / 2) for side in (-1, 1))
        step, k = optical.turn(*ends), np.reshape(self._lens.matrix(self._size), (3, 3))
        smeared = np.zeros(3)
        while np.linalg.norm(step) * k[0, 0] > 2:  # Each pass doubles the number of instants.
            step = step / 2
            warp = k @ optical.rotation(step) @ np.linalg.inv(k)
            flags, edge = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            later = cv2.warpPerspective(pixels, warp, self._size[::-1], None, flags, edge)
            pixels, smeared = cv2.addWeighted(pixels, 0.5, later, 0.5, 0), smeared + step / 2
        if (length := float(np.linalg.norm(step)) * k[0, 0]) > 0.3:
            if self._sharpens and not smeared.any():
                step = step * math.hypot(length, 1) / length
            pixels = cv2.filter2D(pixels, -1, _short_streak(step[1] * k[0, 0], -step[0] * k[1, 1]))
        view, rows = self._attitude(0.0) @ optical.rotation(smeared), len(self._rays)
        times = ((np.arange(rows) + 0.5) / rows - 0.5) * self._readout
        turns = np.stack([self._attitude(time).T @ view for time in times])
        skew = optical.pixels_of(self._rays @ turns, self._lens, self._size) - self._cells
        where = self._where + cv2.resize(skew.astype(np.float32), self._where.shape[1::-1])
        mixing = cv2.INTER_LINEAR if smeared.any() else cv2.INTER_CUBIC  # Linear adds some blur.
        return optical.remap(pixels, where, mixing)

    def circling(self, render: Renderer) -> Pixels:
        """An object that turns is rendered at three instants, which each row mixes in its way."""
        instants = np.array([-2, 0, 2]) / 3 * self._middle
        rows = np.linspace(-0.5, 0.5, len(self._where)) * self._readout
        weights = np.maximum(
            self._exposure / 2 + self._middle / 3 - abs(rows - instants[:, None]), 0
        )
        weights = ((weights + 1e-9) / (weights + 1e-9).sum(0)).astype(np.float32)
        views = (render(self._path(self._middle - time), *self._view) for time in instants)
        seen = (optical.remap(view, self._where, cv2.INTER_LINEAR) for view in views)
        mixed = sum(
            weight[:, None, None] * view for weight, view in zip(weights, seen, strict=True)
        )
        return np.asarray(np.round(mixed), np.uint8)

    def _attitude(self, after_middle: float) -> optical.Array:
        return optical.attitude(*self._path(self._middle - after_middle))


def _short_streak(x: float, y: float) -> optical.Array:
    """[3, 3] a kernel that spreads a point as far as a streak of a pixel or two does."""
    same, slope, bend = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])
    second = x * x * np.outer(same, bend) + y * y * np.outer(bend, same)
    return np.outer(same, same) + (second + 2 * x * y * np.outer(slope, slope)) / 24
