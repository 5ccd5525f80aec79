"""What one update practises on: some views of each object, and the truth about the rest."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.volume.blocks import Blocks
from look_around_ros.agents.volume.drawing import GRID
from look_around_ros.agents.volume.vessels import Vessels
from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry import ball
from look_around_ros.geometry.ball import VOXEL, BallViews
from look_around_ros.geometry.object_views import SIZE

_COUNTS = (1, 2, 2, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 6, 8, 12)
_TARGETS = 6
_STEP = math.radians(30)


class ObjectLesson(Protocol):
    rng: BatchRandom

    def known_views(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        """The known views [B, N, 32, 32] nearest to `poses` [B, N, 2], and their own poses."""

    def solids(self) -> Tensor:
        """[B, 32, 32, 32] signed distances in the ball's radii, or NaN if the set holds none."""


@dataclass(frozen=True)
class Practice:
    views: BallViews
    distances: Tensor
    """[B, 32, 32, 32] in voxels, or NaN."""
    cells: Tensor
    """[B, T] of the viewgrid. There are none if the object is not in the ball's middle."""
    truth: Tensor
    """[B, T, 32, 32] their views."""
    counted: Tensor
    """[B, T] whether each is known, and was not among the views."""


def practice(lesson: ObjectLesson, photographic: float, made_up: float) -> Practice:
    """A share of the updates are `photographic`, and a share of each batch are `made_up`."""
    rng = lesson.rng
    count, real = rng.shared.choice(_COUNTS), rng.shared.random() < photographic
    off_centre = real and rng.shared.random() < 0.7
    targets = 0 if off_centre else _TARGETS
    cells = rng.uniform(targets, high=GRID.cells).long().clamp(max=GRID.cells - 1)
    route = _scattered(rng, count) if real or count > 4 else _walk(rng, count)
    wanted = torch.cat([route, GRID.poses(rng.device)[cells]], 1)
    greys, poses = lesson.known_views(wanted)
    distances = lesson.solids()
    made = int(made_up * rng.rows + rng.shared.random())
    hollow = int(made * (0.7 if real else 0.15) + rng.shared.random())
    for kind, rows in ((Vessels, slice(0, hollow)), (Blocks, slice(hollow, made))):
        if rows.stop > rows.start:
            shapes = kind(rng, rows)
            greys[rows], distances[rows] = shapes.views(poses[rows]), shapes.distances()

    for axis, chance in ((0, 0.5), (1, 0.25)):  # Mirrored, and turned over.
        flipped = (rng.uniform() < chance)[:, None]
        poses[..., axis] *= torch.where(flipped, -1, 1)
        greys = torch.where(flipped[..., None, None], greys.flip(-1 - axis), greys)
        distances = torch.where(flipped[..., None, None], distances.flip(2 + axis), distances)

    # The agent does not know which way the object faces: azimuths count from the first view's.
    turn, shift, scale = poses[:, 0, 0].clone(), torch.zeros_like(rng.uniform(1, 3)), 1.0
    if off_centre:
        turn += rng.uniform(high=math.tau)
    poses[..., 0] -= turn[:, None]
    views = BallViews.of_set(greys[:, :count], poses[:, :count])
    if off_centre:
        shift, scale = rng.normal(1, 3) * 0.05, rng.shared.uniform(0.92, 1.2)
        views = dataclasses.replace(views, eyes=(views.eyes - shift) / scale)
    if real:
        views = _photographed(views, rng)
    x, y, z = (ball.voxel_centres(SIZE, rng.device) * scale + shift).unbind(-1)
    cos, sin = turn.cos()[:, None], turn.sin()[:, None]
    points = torch.stack([x * cos + y * sin, y * cos - x * sin, z], -1)
    distances = ball.sample_grid(distances[:, None], points).view_as(distances) / (scale * VOXEL)
    shown = GRID.shown(poses)
    counted = (shown[:, count:] & ~shown[:, :count].any(1, keepdim=True)).any(2)
    return Practice(views, distances, GRID.nearest(poses[:, count:]), greys[:, count:], counted)


def _walk(rng: BatchRandom, count: int) -> Tensor:
    """[B, count, 2] moves as long as the viewgrid allows, or nearly; or round a turntable."""
    turns = torch.where(rng.uniform(count) < 0.8, 2.0, 1.0).cumsum(1) + rng.integers(12)[:, None]
    rows = [rng.integers(7) - 3.0]
    for _ in range(count - 1):
        move = rng.integers(7).sub(3).clamp(-2, 2)
        move = torch.where((rows[-1] + move).abs() > 2, -move.abs() * rows[-1].sign(), move)
        rows.append(rows[-1] + move)
    walk = torch.stack([turns, torch.stack(rows, 1)], -1) * _STEP
    return torch.where(rng.uniform(1, 1) < 0.85, walk, _scattered(rng, count))


def _scattered(rng: BatchRandom, count: int) -> Tensor:
    """[B, count, 2] at any elevation, all at one as on a turntable, or level but for one."""
    order = torch.arange(count, device=rng.device)
    even = (order + rng.uniform(count) * rng.uniform(1)) * (math.tau / count)
    turns = even * torch.where(rng.uniform(1) < 0.3, 0.6, 1.0) + rng.uniform(1, high=math.tau)
    anywhere, ring = rng.uniform(count, low=-1).asin(), rng.uniform(1, low=-0.1, high=1.0)
    telling = torch.where(order == count // 2, rng.uniform(1, low=0.9, high=1.7), anywhere / 4)
    kind = rng.uniform(1)
    tilts = torch.where(kind < 0.25, ring, torch.where(kind < 0.6, telling, anywhere))
    return torch.stack([turns, tilts], -1)


def _photographed(views: BallViews, rng: BatchRandom) -> BallViews:
    """With blotches for paint and with other light, so that shading tells less of the shape."""
    greys, coverage = views.images.unbind(2)
    count = greys.shape[1]
    shades = (greys / coverage.clamp(min=0.05)).clamp(0.05, 1)
    shades = shades ** (rng.uniform(1, 1, 1, low=0.15, high=1.5))
    for size, strength in ((2, 0.25), (6, 0.3), (16, 0.25)):
        noise = F.interpolate(rng.normal(count, size, size), SIZE, mode="bilinear")
        shades = shades * (noise * strength * rng.uniform(1, 1, 1, low=-0.7).relu()).exp()
    brightest = (shades * (coverage > 0.5)).amax((2, 3), keepdim=True).clamp(min=0.2)
    images = torch.stack([(shades / brightest).clamp(max=1) * coverage, coverage], 2)
    return dataclasses.replace(views, images=images, plain=torch.zeros_like(views.plain))
