"""From silhouettes, depth and a guess to the distance from an object's surface, on a fine grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.geometry.camera import Plane
from look_around_ros.memory.bounds import Ball
from look_around_ros.memory.placed import PlacedView
from look_around_ros.memory.silhouette import sample

_SEARCH = 36
_STRIDE = 4
"""Only near the surface is every voxel looked at, and elsewhere every fourth."""
_VIEWS_TO_DOUBT_HOLES = 6
_VIEWS_TO_DOUBT_ONE = 24
_TRUNCATION = 3
"""Voxels behind a depth reading that count as the object."""
_MOST_CHECKED = 12
_DIAGONAL = 0.87
"""No point is further than this many voxels from a voxel's centre."""


class Guess(Protocol):
    def distances(self, points: Tensor) -> Tensor:
        """[N] how surely `points` [3, N] lie outside the object, as a distance."""


@dataclass(frozen=True)
class Grid:
    distances: Tensor
    """[x, y, z] in voxels, negative inside."""
    corner: Tensor
    """[3, 1] where the first voxel is."""
    voxel: float

    def where(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers [N] and the points [3, N] of the `chosen` voxels."""
        places = chosen.nonzero().T
        numbers = (places[0] * chosen.shape[1] + places[1]) * chosen.shape[2] + places[2]
        return numbers, (places * self.voxel + self.corner).contiguous()


class Carver:
    def __init__(self, views: Sequence[PlacedView], ball: Ball, support: Plane | None) -> None:
        self._views, self._ball, self._support = views, ball, support
        self._radii = 1.35 if all(view.is_whole for view in views) else 2.0
        self._checked = views[:: math.ceil(len(views) / _MOST_CHECKED)]

    def _hull(self, points: Tensor, step: float) -> tuple[Tensor, Tensor]:
        """[N] the distance to what no view carves, and to what at most one does."""
        count = len(self._views)
        first, second, filled = (torch.full_like(points[0], -math.inf) for _ in range(3))
        shown = torch.zeros_like(first)
        for view in self._views:
            outlines, known = view.distances(points)
            shown += (outlines[0] < step) & (known > 0)
            outside = outlines.minimum(known)
            second = second.maximum(first.minimum(outside[0]))
            first, filled = first.maximum(outside[0]), filled.maximum(outside[-1])
        if count >= _VIEWS_TO_DOUBT_HOLES:  # A highlight makes a hole in one mask only.
            first = second if count >= _VIEWS_TO_DOUBT_ONE else filled.maximum(second)
        centre = points.new_tensor(self._ball.centre)[:, None]
        limit = (points - centre).square_().sum(0).sqrt_() - self._radii * self._ball.radius
        if plane := self._support:
            height = points.new_tensor(plane.normal) @ points - np.dot(plane.normal, plane.point)
            limit = limit.maximum(-height)
        # What no view carves because hardly any shows it is not the object.
        unseen = shown < min(count, max(2, count / 4))
        limit = torch.where(unseen, limit.clamp(min=step), limit)
        return first.maximum(limit), second.maximum(limit)

    def carve(self, cells: int, guess: Guess | None) -> Grid | None:
        """With about `cells` voxels along the longest side. None if the views leave nothing."""
        inside, step = self.rough(_SEARCH, _DIAGONAL)
        if not inside.numel():
            return None
        low, high = inside.amin(1, keepdim=True) - step, inside.amax(1, keepdim=True) + step
        longest = (high - low).max().item()
        voxel = max(longest - 3 * step, longest / 1.25) / cells
        counts = ((high - low)[:, 0] / (_STRIDE * voxel)).ceil().int().add(1).tolist()
        coarse = self._filled(counts, low, _STRIDE * voxel).distances[None, None] * _STRIDE
        size = [(count - 1) * _STRIDE + 1 for count in counts]
        fine = F.interpolate(coarse, size, mode="trilinear", align_corners=True)[0, 0]
        grid = Grid(fine, low, voxel)
        self._fill(grid, fine.abs() < _STRIDE - 0.01, _STRIDE * voxel)
        if guess or any(view.depth is not None for view in self._views):
            self._hollow(grid, guess)
        return grid

    def rough(self, count: int, margin: float) -> tuple[Tensor, float]:
        """The points [3, N] within `margin` steps of the hull, of `count` a side, and their step.

        Parts that only a few views show are left out.
        """
        from scipy import ndimage

        reach = self._radii * self._ball.radius
        corner = torch.from_numpy(self._ball.centre[:, None] - reach).float()
        grid = self._filled(3 * [count], corner, 2 * reach / (count - 1))
        inside = grid.distances < margin
        points, labels = grid.where(inside)[1], torch.from_numpy(ndimage.label(inside.numpy())[0])
        if labels.max() < 2:
            return points, grid.voxel
        shown = torch.stack([view.distances(points)[1] > 0 for view in self._views]).sum(0)
        main = labels[inside][shown >= 0.8 * shown.max()]
        return points[:, torch.isin(labels[inside], main)], grid.voxel

    def _filled(self, counts: list[int], corner: Tensor, voxel: float) -> Grid:
        grid = Grid(torch.empty(counts), corner, voxel)
        self._fill(grid, torch.ones(counts, dtype=torch.bool), voxel)
        return grid

    def _fill(self, grid: Grid, chosen: Tensor, step: float) -> None:
        """Give the `chosen` voxels their distances from the hull.

        What one view carved comes back where two others would show something that is not there.
        That is how a thin part outlives a flaw in one mask.
        """
        from scipy import ndimage

        numbers, points = grid.where(chosen)
        strict, lenient = (each / grid.voxel for each in self._hull(points, step))
        doubtful = (lenient < _DIAGONAL).nonzero()[:, 0]
        if len(self._views) > 2 and len(doubtful):
            lacking = self._lacking(points[:, doubtful], strict[doubtful] < 1.5, grid.voxel)
            if lacking.any():
                back = torch.zeros_like(chosen)
                back.view(-1)[numbers[doubtful[lacking]]] = True
                joined = torch.from_numpy(ndimage.maximum_filter(back.numpy(), 7))
                strict = torch.where(joined.view(-1)[numbers], lenient, strict)
        grid.distances.view(-1)[numbers] = strict

    def _lacking(self, points: Tensor, kept: Tensor, voxel: float) -> Tensor:
        """[N] the `points` that two silhouettes show, with none that is `kept` on the same ray."""
        wanted = torch.zeros(len(kept))
        for view in self._checked:
            rays, count = view.bins(points, 1.5 * voxel)
            explained = torch.zeros(count, dtype=torch.bool).index_fill_(0, rays[kept], True)
            lacking = (~explained[rays]).nonzero()[:, 0]
            if len(lacking):
                outlines, known = view.distances(points[:, lacking])
                wanted[lacking] += (outlines[0] < voxel / 2) & (known > 0)
        return wanted >= 2

    def _hollow(self, grid: Grid, guess: Guess | None) -> None:
        """Cut what depth shows to be free and, where there is no reading, what the guess does."""
        from scipy import ndimage

        numbers, points = grid.where(grid.distances < 1.5)
        hull = grid.distances.view(-1)[numbers]
        total, readings = torch.zeros_like(hull), torch.zeros_like(hull)
        for view in self._views:
            if view.depth is not None:
                places, depths = view.project(points)
                places = view.silhouette.in_window(places)
                read = sample(torch.from_numpy(view.depth)[None], places, "nearest")[0]
                ahead = (read - depths) / grid.voxel
                # Behind a thin wall a reading is wrong, so there it counts for less.
                weight = (1 + ahead / _TRUNCATION).clamp_(0, 1) * (read > 0)
                total += weight * ahead.clamp_(max=_TRUNCATION)
                readings += weight
        cut = hull
        if guess and len(hull):
            guessed, growth = guess.distances(points) / grid.voxel, torch.zeros_like(grid.distances)
            growth.view(-1)[numbers] = guessed - self._filling(points, hull, guessed, grid.voxel)
            # Ray by ray, the growth would leave the surface pitted.
            even = ndimage.uniform_filter(ndimage.maximum_filter(growth.numpy(), 3), 3)
            cut = hull.maximum(guessed - torch.from_numpy(even).view(-1)[numbers])
        measured = hull.maximum(total / readings.clamp(min=1e-6))
        grid.distances.view(-1)[numbers] = torch.where(readings > 0.05, measured, cut)

    def _filling(self, points: Tensor, hull: Tensor, guess: Tensor, voxel: float) -> Tensor:
        """The `guess`, grown where its part within the `hull` would not fill a silhouette."""
        # Deep within a silhouette a ray must meet some thickness, or thin walls would get holes.
        for view in self._checked:
            rays, count = view.bins(points, 1.2 * voxel)
            if not view.is_whole:
                rays[view.known(view.project(points)[0]) < 0] = count
            deepest, least = (
                hull.new_full((count + 1,), math.inf).scatter_reduce_(0, rays, each, "amin")
                for each in (hull, hull.maximum(guess))
            )
            deepest[count] = 0
            guess = guess - ((least - deepest.clamp(min=-1)).relu() * (deepest < 0))[rays]
        return guess
