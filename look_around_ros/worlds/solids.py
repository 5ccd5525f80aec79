"""A mesh as signed distances on a grid, from which an agent can learn shapes.

Meshes are seldom closed, so inside is whatever no camera can see through.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry import object_views
from look_around_ros.geometry.object_views import DISTANCE, REACH, SIZE
from look_around_ros.worlds.meshes import Mesh

_PIXELS = 80
_MOST_POINTS = 16_000
_POINT_GAP = 0.012
_POSES = [(0.0, math.pi / 2), (0.0, -math.pi / 2)] + [
    (math.radians(turn), math.radians(tilt))
    for tilt, first, step in ((0, 0, 90), (35, 45, 90), (-35, 45, 90), (65, 0, 120), (-65, 60, 120))
    for turn in range(first, 360, step)
]


def solid(mesh: Mesh) -> NDArray[np.uint8]:
    """Bytes in `object_views.SOLID`."""
    from scipy.spatial import cKDTree

    within, centres, cameras = _grid()
    votes, seen = np.zeros(len(centres), np.uint8), []
    for axes, pixels, depths in cameras:
        seen.append(hits := mesh.hits(axes, _PIXELS))
        nearest = np.full(_PIXELS**2, np.inf, np.float32)
        nearest[hits.pixels] = hits.depths
        votes += nearest[pixels] > depths
    points, faces = (
        np.concatenate(part) for part in zip(*((h.points, h.faces) for h in seen), strict=True)
    )
    distances = np.full(SIZE**3, REACH)
    if len(points):
        step = len(points) // _MOST_POINTS + 1
        points, faces = points[::step], faces[::step]
        tree = cKDTree(points, 32, compact_nodes=False, balanced_tree=False)
        apart, index = tree.query(centres, eps=0.05, distance_upper_bound=REACH + _POINT_GAP)
        index = index.clip(max=len(points) - 1)
        to_plane = np.abs(((centres - points[index]) * mesh.normals[faces[index]]).sum(1))
        apart = np.maximum(to_plane, apart - _POINT_GAP).clip(max=REACH)
        distances[within] = np.where(votes > 1, apart, -apart)
    return (distances * (127 / REACH) + 128).round().astype(np.uint8).reshape(object_views.SOLID)


_Camera = tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]


@functools.cache
def _grid() -> tuple[NDArray[np.bool_], NDArray[np.float32], list[_Camera]]:
    """The voxels near the ball, their centres, and their pixel and depth in each camera."""
    steps = ((np.arange(SIZE) + 0.5) * 2 / SIZE - 1).astype(np.float32)
    centres = np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), -1).reshape(-1, 3)
    within = np.linalg.norm(centres, axis=1) < 1 + REACH
    cameras = []
    for pose in _POSES:
        axes = object_views.axes(*pose)
        ahead = centres[within] @ axes.T + np.array([0, 0, DISTANCE], np.float32)
        places = ahead[:, :2] / ahead[:, 2:] / object_views.LENS.half_width
        column, row = ((places + 1) * _PIXELS / 2).astype(int).clip(0, _PIXELS - 1).T
        cameras.append((axes, row * _PIXELS + column, ahead[:, 2]))
    return within, centres[within], cameras
