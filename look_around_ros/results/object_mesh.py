"""An object's surface as files: object.glb, a picture of it, and its place in episode.json."""

import math
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import object_views
from look_around_ros.memory.surface import Surface
from look_around_ros.results import pictures
from look_around_ros.rig.frame import Pixels

MESH, PICTURE = "object.glb", "object.png"
_TO_GLTF = [1, 2, 0]
"""glTF has x to the left, y up and z to the front."""
_SIDES = ((0, 20), (90, 20), (180, 20), (270, 20), (45, 80), (45, -50))
_TILE = 256
_SEEN, _GUESSED = (215, 215, 215), (255, 140, 40)


def mesh_files(surface: Surface) -> dict[str, bytes]:
    return {MESH: glb(surface), PICTURE: pictures.png(sides(surface))}


def mesh_facts(surface: Surface, base_frame: str) -> dict[str, Any]:
    """In the object's frame, whose z is up."""
    box, (low, high) = surface.box, surface.bounds
    return {
        "mesh": MESH,
        "unit": _unit(surface),
        "frame": base_frame if surface.in_metres else None,
        "bounds": {"min": _short(low), "max": _short(high), "size": _short(high - low)},
        "box": {
            "size": _short(box.size),
            "position": _short(box.centre),
            "orientation": _short([0, 0, math.sin(box.yaw / 2), math.cos(box.yaw / 2)]),
        },
        "views": surface.views,
        "seen": round(float(surface.seen.mean()), 3),
    }


def glb(surface: Surface) -> bytes:
    """One closed mesh. The attribute _SEEN is 1 for a vertex that was seen and 0 for a guess."""
    import trimesh

    mesh = trimesh.Trimesh(
        surface.vertices[:, _TO_GLTF],
        surface.faces,
        vertex_normals=surface.normals[:, _TO_GLTF],
        vertex_colors=np.column_stack([surface.colours, np.where(surface.seen, 255, 128)]),
        vertex_attributes={"_SEEN": surface.seen.astype(np.float32)},
        metadata={"unit": _unit(surface)},
        process=False,
    )
    scene = trimesh.Scene()
    scene.add_geometry(mesh, "object", "object")
    return bytes(trimesh.exchange.gltf.export_glb(scene, True))


def sides(surface: Surface) -> Pixels:
    """From six sides: in colour above, and below as a shape whose guessed surface is orange."""
    centred = surface.vertices - surface.bounds.mean(0)
    centred = centred / np.linalg.norm(centred, axis=1).max()
    edges = np.linalg.norm(np.diff(centred[surface.faces[::50, :2]], axis=1), axis=2)
    side = int(np.clip(1.3 / np.median(edges), 16, _TILE))  # So that vertices leave no gaps.
    paint, columns = np.where(surface.seen[:, None], _SEEN, _GUESSED), []
    for degrees in _SIDES:
        axes = object_views.axes(*np.radians(degrees))
        x, y, depths = axes @ centred.T
        front = np.flatnonzero((facing := -surface.normals @ axes[2]) > -0.2)
        order = front[np.argsort(-depths[front])]
        rows, across = (((each[order] * 0.97 + 1) * side / 2).astype(int) for each in (y, x))
        tiles = np.full((2, side, side, 3), 40, np.uint8)
        tiles[0, rows, across] = surface.colours[order]
        tiles[1, rows, across] = paint[order] * (0.25 + 0.75 * facing[order, None].clip(0))
        columns.append(cv2.resize(np.vstack(list(tiles)), (_TILE, 2 * _TILE)))
    return np.asarray(np.hstack(columns), np.uint8)


def _unit(surface: Surface) -> str:
    return "m" if surface.in_metres else "unknown"


def _short(values: Any) -> list[float]:
    return [round(float(value), 6) for value in values]
