"""Meshes as shaded views, by ray casting: no display and no GPU."""

import functools
import importlib.util
import logging
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError, MissingExtraError, describe, needs_extra, unknown
from look_around_ros.geometry import object_views
from look_around_ros.settings.file_kinds import UP_BY_MESH_SUFFIX
from look_around_ros.worlds import gltf, raster

SUFFIXES = tuple(UP_BY_MESH_SUFFIX)
MOST_BYTES = 2 * 10**9
_AXES_BY_UP = {"z": [0, 1, 2], "y": [2, 0, 1], "x": [1, 2, 0]}
_DISTANCE = 1 / math.sin(math.radians(object_views.FOV_DEG) / 2)
_AMBIENT = 0.2
_SAMPLES = 3


class Mesh:
    """Centred on its bounding box, Z up, and scaled to just fit the view however it turns."""

    def __init__(self, path: Path, up: str | None = None) -> None:
        vertices, faces = _read(path)
        vertices = vertices[:, _AXES_BY_UP[up or _own_up(path)]]
        corners = vertices[faces]
        corners -= (corners.min((0, 1)) + corners.max((0, 1))) / 2
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        if not (areas := np.linalg.norm(normals, axis=1, keepdims=True)).any():
            raise InputError(f"{path} has no face with any area")
        # The last row is for rays that miss.
        self._normals = np.vstack([normals / areas.clip(1e-300), np.zeros(3)]).astype(np.float32)
        corners /= np.linalg.norm(corners, axis=2).max()
        self._corners, self._scene = corners.astype(np.float32), None
        if importlib.util.find_spec("embreex"):  # It has no wheel for Arm.
            from embreex import mesh_construction, rtcore_scene

            self._scene = rtcore_scene.EmbreeScene()
            mesh_construction.TriangleMesh(self._scene, self._corners)

    def render(self, turn: float, elevation: float, size: int) -> NDArray[np.float32]:
        """[size, size] brightness, lit from the camera. It is 0 where there is no object."""
        azimuth = -turn
        outward = np.array([math.cos(azimuth), math.sin(azimuth), 0.0])
        right = np.array([-outward[1], outward[0], 0.0])
        towards_camera = outward * math.cos(elevation) + [0, 0, math.sin(elevation)]
        axes = np.array([right, np.cross(right, towards_camera), -towards_camera], np.float32)
        inside, rays = _rays(size)
        if self._scene is None:
            ahead = self._corners @ axes.T + np.array([0, 0, _DISTANCE], np.float32)
            faces = raster.nearest_faces(ahead, object_views.LENS.half_width, size)[inside]
        else:
            origins = np.tile(axes[2] * np.float32(-_DISTANCE), (len(rays), 1))
            faces = self._scene.run(origins, rays @ axes)
        shades = _AMBIENT + (1 - _AMBIENT) * np.abs(self._normals @ axes[2])
        shades[-1] = 0
        image = np.zeros((size, size), np.float32)
        image[inside] = shades[faces]
        return image

    def views(self) -> NDArray[np.uint8]:
        """All of `object_views.SHAPE`, antialiased."""
        size = object_views.SIZE
        fine = np.stack([self.render(*pose, size * _SAMPLES) for pose in object_views.cell_poses()])
        rows = fine.reshape(-1, size, _SAMPLES, size * _SAMPLES).sum(2)
        views = (rows.reshape(len(fine), -1, _SAMPLES) @ np.ones(_SAMPLES)) * (255 / _SAMPLES**2)
        return np.pad(views.round().astype(np.uint8), [(0, 0), (0, 1)], constant_values=255)


@functools.cache
def _rays(size: int) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """The pixels that can show the object, and their rays: right, down and forward."""
    steps = (np.arange(size) + 0.5) * 2 / size - 1
    x, y = np.meshgrid(steps, steps)
    inside, half = x**2 + y**2 <= 1, object_views.LENS.half_width
    rays = np.stack([x[inside] * half, y[inside] * half, np.ones(inside.sum())], 1)
    return inside, rays.astype(np.float32)


def _read(path: Path) -> tuple[Any, Any]:
    if path.suffix.lower() not in SUFFIXES:
        raise unknown(f"mesh format of {path}:", path.suffix, SUFFIXES)
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} has more than {MOST_BYTES:,} bytes: simplify the mesh")
    with needs_extra("meshes"):
        import trimesh

        if path.suffix.lower() == ".dae":
            import collada  # noqa: F401  Without it, trimesh fails as if the file were broken.
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        is_gltf = path.suffix.lower() in gltf.SUFFIXES
        source = gltf.plain_source(path) if is_gltf else {"file_obj": path}
        mesh: Any = trimesh.load(**source, force="mesh", process=False, skip_materials=True)
        vertices, faces = np.array(mesh.vertices, np.float64), np.array(mesh.faces)
        sound = len(faces) > 0 and np.isfinite(vertices[faces]).all()
    except (InputError, MissingExtraError):
        raise
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise InputError(f"cannot read {path} as a mesh: {describe(error)}") from error
    if not sound:
        raise InputError(f"{path} has no faces, or has corners that are not finite")
    return vertices, faces


def _own_up(path: Path) -> str:
    suffix = path.suffix.lower()
    stated = re.search(rb"<up_axis>\s*([XYZ])_UP", path.read_bytes()) if suffix == ".dae" else None
    return stated[1].decode().lower() if stated else UP_BY_MESH_SUFFIX[suffix]
