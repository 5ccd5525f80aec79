"""Small views of an object in a ball of radius 1, and the grid of voxels round that ball."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.geometry import object_views
from look_around_ros.geometry.object_views import DISTANCE, SIZE
from look_around_ros.geometry.sphere import pixel_centres

VOXEL = 2 / SIZE
SKIN = 0.25
"""Voxels from the surface that count as occupied, so that a sheet is not lost between two."""


@dataclass(frozen=True)
class BallViews:
    """V views of each of B objects."""

    images: Tensor
    """[B, V, 2, 32, 32] the grey object on black, and how much of each pixel it covers."""
    axes: Tensor
    """[B, V, 3, 3] each camera's right, down and forward."""
    eyes: Tensor
    """[B, V, 3] the cameras' positions."""
    spans: Tensor
    """[B, V] half a picture's side, one unit ahead of its camera."""
    plain: Tensor
    """[B, V] 1 if the object has one colour and is lit from the camera, as a set's objects are."""

    @classmethod
    def of_set(cls, greys: Tensor, poses: Tensor) -> "BallViews":
        """From a set's views [B, V, 32, 32] and their turn and elevation [B, V, 2]."""
        axes, ones = axes_of(poses), torch.ones_like(poses[..., 0])
        images = torch.stack([greys, coverage_of(greys)], 2)
        spans = ones * object_views.LENS.half_width
        return cls(images, axes, axes[..., 2, :] * -DISTANCE, spans, ones)

    def joined(self, other: "BallViews") -> "BallViews":
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return BallViews(*(torch.cat(pair, 1) for pair in pairs))

    def rows(self, some: slice) -> "BallViews":
        return BallViews(*(getattr(self, field.name)[some] for field in fields(self)))

    def project(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Where `points` [B or 1, N, 3] fall: [B, V, N, 2] from -1 to 1, and depths [B, V, N]."""
        ahead = self.axes @ points.mT[:, None] - self.axes @ self.eyes[..., None]
        depths = ahead[:, :, 2].clamp(min=0.1)
        return (ahead[:, :, :2] / (depths * self.spans[..., None])[:, :, None]).mT, depths


def axes_of(poses: Tensor) -> Tensor:
    """`object_views.axes` [..., 3, 3] of turns and elevations [..., 2]."""
    turn, elevation = poses.unbind(-1)
    right = torch.stack([turn.sin(), turn.cos(), torch.zeros_like(turn)], -1)
    level = elevation.cos()
    forward = -torch.stack([turn.cos() * level, -turn.sin() * level, elevation.sin()], -1)
    return torch.stack([right, torch.linalg.cross(forward, right), forward], -2)


def coverage_of(greys: Tensor) -> Tensor:
    """How much of each pixel of `greys` [B, V, h, w] is object, judged by the pixels inside it."""
    inner = (_around(greys, torch.minimum) > 0).to(greys.dtype)
    count = _around(inner, torch.add)
    shades = torch.where(
        count > 0,
        _around(greys * inner, torch.add) / count.clamp(min=1),
        _around(greys, torch.maximum).clamp(min=0.3),
    )
    return (greys / shades.clamp(min=0.2)).clamp(max=1).maximum(inner)


def _around(maps: Tensor, join: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Each pixel joined with its eight neighbours."""
    padded = F.pad(maps, (1, 1, 1, 1))
    rows = join(join(padded[..., :-2, :], padded[..., 1:-1, :]), padded[..., 2:, :])
    return join(join(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def outline_distances(coverage: Tensor, reach: int = 5) -> Tensor:
    """Pixels from the outline of `coverage` [..., h, w], negative inside and at most `reach`."""
    both = torch.stack([coverage, 1 - coverage])
    apart = torch.where(both > 0.02, 0.5 - both, float(reach))
    for _ in range(reach):
        padded = F.pad(apart, (1, 1, 1, 1), value=reach)
        beside = padded[..., :-2].minimum(padded[..., 2:])
        straight = beside[..., 1:-1, :].minimum(padded[..., :-2, 1:-1])
        straight = straight.minimum(padded[..., 2:, 1:-1])
        aslant = beside[..., :-2, :].minimum(beside[..., 2:, :])
        apart = apart.minimum(straight + 1).minimum(aslant + math.sqrt(2))
    return torch.where(coverage > 0.98, -apart[1], apart[0])


@functools.cache
def voxel_centres(size: int, device: torch.device) -> Tensor:
    """[size^3, 3] of a grid that is indexed by x, y and z."""
    steps = pixel_centres(size, device)
    return torch.cartesian_prod(steps, steps, steps)


def sample_grid(grids: Tensor, points: Tensor) -> Tensor:
    """[B, C, N] of `grids` [B, C, x, y, z] at `points` [B, N, 3], the border being continued."""
    places = points.flip(-1)[:, None, None]
    return F.grid_sample(grids, places, padding_mode="border", align_corners=False)[:, :, 0, 0]


def sample_views(maps: Tensor, places: Tensor) -> Tensor:
    """[B, V, C, N] of `maps` [B, V, C, h, w] at `places` [B, V, N, 2]."""
    values = F.grid_sample(
        maps.flatten(0, 1), places.flatten(0, 1)[:, None], "bilinear", "border", False
    )
    return values[:, :, 0].unflatten(0, maps.shape[:2])
