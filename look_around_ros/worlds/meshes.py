"""Meshes as shaded views, by ray casting: no display and no GPU."""

import functools
import importlib.util
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError, MissingExtraError, describe, needs_extra, unknown
from look_around_ros.geometry import object_views
from look_around_ros.geometry.object_views import DISTANCE
from look_around_ros.settings.file_kinds import UP_BY_MESH_SUFFIX
from look_around_ros.worlds import gltf, raster
from look_around_ros.worlds.paint import PLAIN, Paint

SUFFIXES = tuple(UP_BY_MESH_SUFFIX)
MOST_BYTES = 2 * 10**9
_AXES_BY_UP = {"z": [0, 1, 2], "y": [2, 0, 1], "x": [1, 2, 0]}
_AMBIENT = 0.2
_SAMPLES = 3


class Hits(NamedTuple):
    pixels: NDArray[np.int64]
    """Counted row by row."""
    faces: NDArray[np.int64]
    depths: NDArray[np.float32]
    points: NDArray[np.float32]


class Mesh:
    """Centred on its bounding box, Z up, and scaled to just fit the view however it turns."""

    def __init__(self, path: Path, up: str | None = None, painted: bool = False) -> None:
        parts = read_coloured(path, up) if painted else _load(path, coloured=False)
        self.paint = Paint(parts) if painted else None
        corners = np.concatenate([_corners(part) for part in parts])
        if not painted:
            corners = corners[..., _AXES_BY_UP[up or _own_up(path)]]
        self.centre = (corners.min((0, 1)) + corners.max((0, 1))) / 2
        corners -= self.centre
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        if not (areas := np.linalg.norm(normals, axis=1, keepdims=True)).any():
            raise InputError(f"{path} has no face with any area")
        self.normals = np.vstack([normals / areas.clip(1e-300), np.zeros(3)]).astype(np.float32)
        """[faces + 1, 3]. The last row is for rays that miss."""
        self.radius = float(np.linalg.norm(corners, axis=2).max())
        """Like `centre`, in the file's own unit."""
        self.corners, self._scene = (corners / self.radius).astype(np.float32), None
        if importlib.util.find_spec("embreex"):  # It has no wheel for Arm.
            from embreex import mesh_construction, rtcore_scene

            self._scene = rtcore_scene.EmbreeScene()
            mesh_construction.TriangleMesh(self._scene, self.corners)

    def render(self, turn: float, elevation: float, size: int) -> NDArray[np.float32]:
        """[size, size] brightness, lit from the camera. It is 0 where there is no object."""
        axes = object_views.axes(turn, elevation)
        image = np.zeros((size, size), np.float32)
        image[_rays(size)[0]] = self.shades(axes)[self._faces(axes, size)]
        return image

    def shades(self, axes: NDArray[np.float32]) -> NDArray[np.float32]:
        """[faces + 1] the brightness of each face, seen by a camera with these `axes`."""
        shades = _AMBIENT + (1 - _AMBIENT) * np.abs(self.normals @ axes[2])
        shades[-1] = 0
        return shades

    def hits(self, axes: NDArray[np.float32], size: int) -> Hits:
        """What the pixels of a view of `size` show, for those that show the object."""
        (inside, rays), faces = _rays(size), self._faces(axes, size)
        hit = faces >= 0
        faces, rays, eye = faces[hit], rays[hit] @ axes, axes[2] * np.float32(-DISTANCE)
        normals = self.normals[faces]
        slopes = (rays * normals).sum(1)
        heights = ((self.corners[faces, 0] - eye) * normals).sum(1)
        depths = (heights / np.where(slopes == 0, 1, slopes)).clip(DISTANCE - 1, DISTANCE + 1)
        return Hits(np.flatnonzero(inside)[hit], faces, depths, eye + rays * depths[:, None])

    def colours(self, hits: Hits) -> NDArray[np.float32]:
        """[N, 3] from 0 to 255, before any light falls on them."""
        if self.paint is None:
            return np.broadcast_to(PLAIN, (len(hits.faces), 3))
        spokes = self.corners[hits.faces] - hits.points[:, None]
        areas = np.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]])
        weights = np.einsum("nck,nk->nc", areas, self.normals[hits.faces]).clip(1e-20)
        return self.paint.colours(hits.faces, weights / weights.sum(1, keepdims=True))

    def _faces(self, axes: NDArray[np.float32], size: int) -> NDArray[np.int64]:
        """The face that each of `_rays` meets, or -1."""
        inside, rays = _rays(size)
        if self._scene is None:
            ahead = self.corners @ axes.T + np.array([0, 0, DISTANCE], np.float32)
            return raster.nearest_faces(ahead, object_views.LENS.half_width, size)[inside]
        origins = np.tile(axes[2] * np.float32(-DISTANCE), (len(rays), 1))
        return self._scene.run(origins, rays @ axes)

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


def read_coloured(path: Path, up: str | None = None) -> list[Any]:
    """A trimesh for each of its materials, Z up and in the file's own unit."""
    try:
        meshes = _load(path, coloured=True)
    except InputError:  # A texture that cannot be read does not spoil the shape.
        meshes = _load(path, coloured=False)
    for mesh in meshes:
        mesh.vertices = mesh.vertices[:, _AXES_BY_UP[up or _own_up(path)]]
    return meshes


def _corners(mesh: Any) -> NDArray[np.float64]:
    return np.array(mesh.vertices, np.float64)[np.array(mesh.faces)]


def _load(path: Path, coloured: bool) -> list[Any]:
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
        kind = "scene" if coloured else "mesh"
        loaded: Any = trimesh.load(**source, force=kind, process=False, skip_materials=not coloured)
        parts = loaded.dump() if coloured else [loaded]
        meshes: list[Any] = [part for part in parts if len(getattr(part, "faces", ()))]
        sound = meshes and all(np.isfinite(_corners(mesh)).all() for mesh in meshes)
    except (InputError, MissingExtraError):
        raise
    except Exception as error:  # Each of trimesh's readers fails in its own way.
        raise InputError(f"cannot read {path} as a mesh: {describe(error)}") from error
    if not sound:
        raise InputError(f"{path} has no faces, or has corners that are not finite")
    return meshes


def _own_up(path: Path) -> str:
    suffix = path.suffix.lower()
    stated = re.search(rb"<up_axis>\s*([XYZ])_UP", path.read_bytes()) if suffix == ".dae" else None
    return stated[1].decode().lower() if stated else UP_BY_MESH_SUFFIX[suffix]
