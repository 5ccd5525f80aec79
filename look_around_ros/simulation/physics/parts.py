"""A user's mesh as textured parts that MuJoCo can draw."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.worlds import meshes as mesh_files

_FITS, _REFITTED = (0.02, 0.3), 0.17
"""A mesh whose longest side is not between the first two, in metres, is scaled to the third."""
_MOST_FACES, _MOST_PARTS = 500_000, 200
_FINEST_TEXTURE = 1024
_PAINT = (90, 170, 255)


class Part(NamedTuple):
    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]
    picture: NDArray[np.uint8]
    texels: NDArray[np.float64]
    """[N, 2] places in the picture, from its top left."""
    texel_faces: NDArray[np.int64]


def read_parts(path: Path, up: str | None) -> list[Part]:
    """Z up, with the origin in the middle of the foot. Each face shows from both sides."""
    meshes = mesh_files.read_coloured(path, up)
    if sum(len(mesh.faces) for mesh in meshes) > _MOST_FACES or len(meshes) > _MOST_PARTS:
        raise InputError(
            f"{path} has over {_MOST_FACES:,} faces or {_MOST_PARTS} parts: simplify the mesh"
        )
    corners = np.concatenate([mesh.triangles for mesh in meshes])
    low, high = corners.min((0, 1)), corners.max((0, 1))
    if not (high > low).any():
        raise InputError(f"{path} has no face with any area")
    longest, foot = (high - low).max(), np.append((low + high)[:2] / 2, low[2])
    scale = 1 if _FITS[0] <= longest <= _FITS[1] else _REFITTED / longest
    parts = []
    for mesh in meshes:
        used, faces = np.unique(mesh.faces, return_inverse=True)
        vertices, faces = (mesh.vertices[used] - foot) * scale, faces.reshape(-1, 3)
        picture, texels, texel_faces = _colours(mesh)
        parts.append(
            Part(
                np.vstack([vertices, vertices]),
                np.vstack([faces, faces[:, ::-1] + len(vertices)]),
                picture,
                texels,
                np.vstack([texel_faces, texel_faces[:, ::-1]]),
            )
        )
    return parts


def _colours(mesh: Any) -> tuple[NDArray[np.uint8], NDArray[np.float64], NDArray[np.int64]]:
    """The mesh's own texture, or else a picture with one pixel for each face."""
    count, visual = len(mesh.faces), mesh.visual
    if visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image is not None and visual.uv is not None:
            image = image.convert("RGB")
            image.thumbnail((_FINEST_TEXTURE, _FINEST_TEXTURE))
            return np.asarray(image), visual.uv * (1, -1) + (0, 1), mesh.faces
        colours = material.main_color[:3]
    else:
        colours = visual.face_colors[:, :3] if visual.defined else _PAINT
    side = 4 * math.ceil(math.sqrt(count) / 4)
    picture = np.zeros((side * side, 3), np.uint8)
    picture[:count] = colours
    rows, columns = np.divmod(np.arange(count), side)
    texels = (np.column_stack([columns, rows]) + 0.5) / side
    return picture.reshape(side, side, 3), texels, np.arange(count).repeat(3).reshape(-1, 3)
