"""What a camera sees in a panorama."""

import math
from pathlib import Path

import cv2
import numpy as np
import torch

from look_around_ros.geometry import optical, sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import ray_angles
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.motion import Pose, wrap
from look_around_ros.worlds.panorama import PanoramaWorld

_NEAR_POLE, _RAYS_POLE_TO_POLE = math.radians(80), 256


class PanoramaRenderer:
    def __init__(self, path: Path) -> None:
        self._world = PanoramaWorld.read(path)
        self._padded = np.ascontiguousarray(to_bytes(sphere.pad(self._world.pixels)[0])[:, 1:-1])

    def __call__(self, pose: Pose, lens: Lens, size: tuple[int, int]) -> Pixels:
        if lens.panorama_height(size) < self._world.height:
            return to_bytes(self._world.glimpse(torch.tensor([pose]).float(), lens, size).image[0])
        return _enlarged(self._padded, Pose(*map(float, pose)), lens, size)


def _enlarged(padded: Pixels, pose: Pose, lens: Lens, size: tuple[int, int]) -> Pixels:
    """A view that is finer than its panorama, cheaply: only some of its rays are worked out.

    The panorama is `padded` with a row beyond each pole.
    """
    reach = math.atan(abs(lens.centre_y) + lens.half_height)
    near_pole = abs(pose.tilt) + reach > _NEAR_POLE
    cell = 1 if near_pole else max(1, round(lens.panorama_height(size) / _RAYS_POLE_TO_POLE))
    y, x = (torch.tensor((2 * optical.sparse_points(n, cell) + 1) / n - 1).float() for n in size)
    pan, tilt = ray_angles(torch.tensor([0.0, pose.tilt]), lens, x, y[:, None])
    height = len(padded) - 2
    columns = (1 - (pan + wrap(pose.pan)) / math.pi) * height - 0.5
    where = torch.stack([columns, (0.5 - tilt / math.pi) * height + 0.5], -1).numpy()
    where = optical.filled_in(where, cell, size)
    return optical.remap(padded, where, cv2.INTER_LINEAR, cv2.BORDER_WRAP)
