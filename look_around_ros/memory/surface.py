"""An object's closed, coloured surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from look_around_ros.geometry.neck import Array
from look_around_ros.memory.carving import Grid
from look_around_ros.memory.placed import PlacedView
from look_around_ros.memory.silhouette import Floats
from look_around_ros.rig.frame import Pixels

_SMALLEST_PART = 0.002
"""Of the whole's volume."""
_GRAZING = 0.1
"""The least cosine between a surface's normal and a ray that shows its colour."""
_DONORS = 4000


@dataclass(frozen=True)
class Box:
    """The upright box of least volume."""

    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    """Its length, its width and its height."""
    yaw: float
    """Radians from x to its length, anticlockwise from above."""


@dataclass(frozen=True)
class Surface:
    """In the object's frame, whose z is up."""

    vertices: Floats
    """[V, 3]."""
    faces: NDArray[np.int32]
    """[F, 3] anticlockwise from outside."""
    normals: Floats
    colours: Pixels
    """[V, 3] as photographed, or those of the nearest vertices that were."""
    seen: NDArray[np.bool_]
    """[V] whether a camera had a clear view of it."""
    in_metres: bool
    views: int
    """How many it was made from."""

    @property
    def bounds(self) -> Array:
        """[2, 3] the least and the greatest x, y and z."""
        return np.array([self.vertices.min(0), self.vertices.max(0)], float)

    @property
    def box(self) -> Box:
        (low, high), scale = self.bounds, 1000 / np.ptp(self.bounds, axis=0).max()
        plan = ((self.vertices[:, :2] - low[:2]) * scale).astype(np.float32)
        corners = cv2.boxPoints(cv2.minAreaRect(plan)) / scale + low[:2]
        width, length = sorted(np.diff(corners[:3], axis=0), key=np.linalg.norm)
        x, y = corners.mean(0).tolist()
        return Box(
            (x, y, float(low[2] + high[2]) / 2),
            (float(np.hypot(*length)), float(np.hypot(*width)), float(high[2] - low[2])),
            float((np.arctan2(length[1], length[0]) + np.pi / 2) % np.pi - np.pi / 2),
        )


def surface_of(grid: Grid, views: Sequence[PlacedView]) -> Surface | None:
    """None if nothing in the grid is inside."""
    from skimage.measure import marching_cubes

    distances = _tidied(np.pad(grid.distances.clamp(-2, 2).numpy(), 1, constant_values=2))
    if distances.min() > 0:
        return None
    places, faces, normals, _ = marching_cubes(distances, 0.0)
    vertices = ((places - 1) * grid.voxel + grid.corner.numpy().T).astype(np.float32)
    normals = np.ascontiguousarray(-normals, np.float32)
    colours, seen = colours_of(vertices, normals, views, grid.voxel)
    return Surface(
        vertices,
        np.ascontiguousarray(faces),
        normals,
        colours,
        seen,
        views[0].in_metres,
        len(views),
    )


def _tidied(distances: Floats) -> Floats:
    """Without specks and sealed hollows, and with no voxel so near zero that vertices coincide."""
    from scipy import ndimage

    inside = distances < 0
    labels, count = ndimage.label(inside, np.ones((3, 3, 3)))
    if count > 1:
        sizes = np.bincount(labels[inside])
        inside &= (sizes >= _SMALLEST_PART * sizes.sum())[labels]
    labels = ndimage.label(~inside)[0]
    sizes = np.maximum(np.abs(distances), np.float32(0.02))
    return np.where(labels == labels[0, 0, 0], sizes, -sizes)


def colours_of(
    vertices: Floats, normals: Floats, views: Sequence[PlacedView], voxel: float
) -> tuple[Pixels, NDArray[np.bool_]]:
    """Each vertex takes its colour mostly from the view that faces it most squarely."""
    from scipy.spatial import cKDTree

    points, outward = (torch.from_numpy(each).T.contiguous() for each in (vertices, normals))
    total, weights = torch.zeros_like(points), torch.zeros_like(points[0])
    for view in views:
        (places, depths), (rays, count) = view.project(points), view.bins(points, 1.5 * voxel)
        nearest = depths.new_full((count,), torch.inf).scatter_reduce_(0, rays, depths, "amin")
        towards = points.new_tensor(view.camera.position)[:, None] - points
        facing = (towards * outward).sum(0) / towards.square().sum(0).sqrt()
        clear = depths - nearest[rays] < voxel * (1.5 + 1.5 / facing.clamp(min=0.25))
        silhouette = view.silhouette
        maps = torch.from_numpy(np.dstack([silhouette.pixels, silhouette.mask])).permute(2, 0, 1)
        sampled = silhouette.sample(maps.float(), places)
        within = (sampled[3] > 127) & (places.abs().amax(0) < 1)
        # At the outline a pixel holds some of the backdrop.
        inward = (silhouette.to_outlines(places)[0] * -silhouette.size[1] / 8).clamp(0.05, 1)
        weight = facing**8 * inward**2 * (clear & within & (facing > _GRAZING))
        total, weights = total + sampled[:3] * weight, weights + weight
    seen = (weights > 0).numpy()
    colours = (total / weights.clamp(min=1e-30)).T.numpy()
    if not seen.any():
        colours[:] = 128
    elif not seen.all():
        donors = np.flatnonzero(seen)[:: seen.sum() // _DONORS + 1]
        some = list(range(1, min(8, len(donors)) + 1))
        nearby = cKDTree(vertices[donors]).query(vertices[~seen], some, eps=0.3)[1]
        colours[~seen] = colours[donors][nearby].mean(1)
    return colours.round().clip(0, 255).astype(np.uint8, order="C"), seen
