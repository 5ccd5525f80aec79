"""What a camera sees in a panorama. It needs no torch, so that a simulator starts quickly."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.motion import Pose, wrap
from look_around_ros.worlds.scene_files import MOST_HEIGHT, read_panorama

_NEAR_POLE, _RAYS_POLE_TO_POLE = math.radians(80), 256
_BAND_PIXELS, _LEAST_BAND_CELLS = 80_000, 4


class PanoramaRenderer:
    def __init__(self, path: Path) -> None:
        pixels = read_panorama(path, MOST_HEIGHT)[..., :3]
        self._height = len(pixels)
        beyond_poles = np.roll(pixels[[0, -1]], self._height, axis=1)
        self._padded = np.concatenate([beyond_poles[:1], pixels, beyond_poles[1:]])

    def __call__(self, pose: Pose, lens: Lens, size: tuple[int, int]) -> Pixels:
        """Each pixel is the mean over its area, if that holds several of the panorama's."""
        samples = max(1, math.ceil(self._height / lens.panorama_height(size) - 0.2))
        view = sampled(
            self._padded, Pose(*map(float, pose)), lens, (samples * size[0], samples * size[1])
        )
        if samples == 1:
            return view
        return np.asarray(cv2.resize(view, size[::-1], interpolation=cv2.INTER_AREA), np.uint8)


def sampled(padded: Pixels, pose: Pose, lens: Lens, size: tuple[int, int]) -> Pixels:
    """From a panorama with a row beyond each pole. Away from those, few rays are worked out.

    It goes in bands, whose maps stay in the processor's cache.
    """
    view, height = np.empty((*size, 3), np.uint8), len(padded) - 2
    sparsest = max(1, round(lens.panorama_height(size) / _RAYS_POLE_TO_POLE))
    rows = sparsest * max(_LEAST_BAND_CELLS, _BAND_PIXELS // (size[1] * sparsest))

    def on_plane(pixels: Any, axis: int) -> Any:
        half, centre = ((lens.half_height, lens.centre_y), (lens.half_width, lens.centre_x))[axis]
        return ((2 * np.float32(pixels) + 1) / size[axis] - 1) * float(half) + float(centre)

    for top in range(0, size[0], rows):
        band = view[top : top + rows]
        tilts = pose.tilt - np.arctan(on_plane(np.array([top, top + len(band)]), 0))
        cell = 1 if np.abs(tilts).max() > _NEAR_POLE else sparsest
        down = on_plane(top + optical.sparse_points(len(band), cell), 0)[:, None]
        right = on_plane(optical.sparse_points(size[1], cell), 1)
        where = optical.filled_in(_places(pose, right, down, height), cell, (len(band), size[1]))
        band[:] = optical.remap(padded, where, cv2.INTER_LINEAR, cv2.BORDER_WRAP)
    return view


def _places(pose: Pose, right: Any, down: Any, height: int) -> Any:
    """[h, w, 2] where the rays through these points, one unit ahead, meet the padded panorama."""
    cos, sin = math.cos(pose.tilt), math.sin(pose.tilt)
    ahead, up = cos + down * sin, sin - down * cos
    pan = np.arctan2(-right, ahead) + wrap(pose.pan)
    tilt = np.arctan2(up, np.sqrt(ahead**2 + right**2))
    columns, rows = (1 - pan / math.pi) * height, (0.5 - tilt / math.pi) * height
    return cv2.merge([columns - 0.5, rows + 0.5])
