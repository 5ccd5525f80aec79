"""A painted object before a backdrop."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from look_around_ros.geometry import object_views
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.motion import Pose
from look_around_ros.worlds import gltf
from look_around_ros.worlds.images import read_image
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.paint import PLAIN

_RAYS = 192


def _painted(mesh: Mesh, pose: Pose, size: int) -> Pixels:
    """[size, size, 4] whose alpha marks the object."""
    shades = mesh.render(*pose, size)[..., None]
    return np.dstack([shades * PLAIN, np.where(shades > 0, 255, 0)]).astype(np.uint8)


class MeshCamera:
    """Frames of a mesh in its own colours. Of the formats, only glTF is sure to be in metres."""

    def __init__(self, path: Path, up: str | None = None) -> None:
        self.mesh = Mesh(path, up, painted=True)
        self._in_metres = path.suffix.lower() in gltf.SUFFIXES

    def __call__(
        self, pose: Pose, size: tuple[int, int] = (384, 384), depth: bool = False
    ) -> Frame:
        """The object fills the picture's central square, whose side is the height."""
        mesh, (side, width) = self.mesh, size
        axes = object_views.axes(*pose)
        hits = mesh.hits(axes, side)
        where = hits.pixels // side, hits.pixels % side + (width - side) // 2
        pixels, mask = np.zeros((*size, 3), np.uint8), np.zeros(size, np.uint8)
        pixels[where], mask[where] = mesh.colours(hits) * mesh.shades(axes)[hits.faces, None], 255
        half = object_views.LENS.half_height
        frame = Frame(pixels, pose, Lens(half * width / side, half), mask=mask, base_frame="object")
        if not self._in_metres:
            return frame
        depths = np.zeros(size, np.float32)
        depths[where] = hits.depths * mesh.radius
        x, y, z = (mesh.centre - axes[2] * (object_views.DISTANCE * mesh.radius)).tolist()
        return dataclasses.replace(frame, position=(x, y, z), depth=depths if depth else None)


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
            thing = cv2.resize(_painted(self.mesh, pose, _RAYS), (side, side))
            middle = pixels[(size[0] - side) // 2 :, (size[1] - side) // 2 :][:side, :side]
            uncovered = cv2.merge([255 - thing[..., 3]] * 3)
            middle[:] = cv2.add(
                cv2.multiply(middle, uncovered, scale=1 / 255), thing[..., :3].copy()
            )
        return pixels
