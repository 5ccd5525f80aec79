"""A painted object before a backdrop."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from look_around_ros.geometry import object_views
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.motion import Pose
from look_around_ros.worlds.images import read_image
from look_around_ros.worlds.meshes import Mesh

FOV = (39.3, object_views.FOV_DEG)
"""A 4:3 camera whose central square is the agent's view."""
_PAINT = np.array([90, 170, 255], np.float32)
_RAYS = 192


def painted(mesh: Mesh, pose: Pose, size: int) -> Pixels:
    """[size, size, 4] whose alpha marks the object."""
    shades = mesh.render(*pose, size)[..., None]
    return np.dstack([shades * _PAINT, np.where(shades > 0, 255, 0)]).astype(np.uint8)


class ObjectRenderer:
    """The object fills the largest central square of the picture."""

    def __init__(self, mesh: Mesh | None, backdrop: Path | None) -> None:
        self.mesh = mesh
        self._photograph = (
            read_image(backdrop).convert("RGB") if backdrop else Image.new("RGB", (1, 1))
        )
        self._empty = np.zeros((0, 0, 3), np.uint8)

    def __call__(self, pose: Pose, lens: Lens, size: tuple[int, int]) -> Pixels:
        if self._empty.shape[:2] != size:
            self._empty = np.array(ImageOps.fit(self._photograph, size[::-1]))
        pixels, side = self._empty.copy(), min(size)
        if self.mesh:
            thing = cv2.resize(painted(self.mesh, pose, _RAYS), (side, side))
            middle = pixels[(size[0] - side) // 2 :, (size[1] - side) // 2 :][:side, :side]
            uncovered = cv2.merge([255 - thing[..., 3]] * 3)
            middle[:] = cv2.add(
                cv2.multiply(middle, uncovered, scale=1 / 255), thing[..., :3].copy()
            )
        return pixels
