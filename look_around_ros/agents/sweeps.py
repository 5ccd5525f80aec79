"""Policies that go round in order, whatever they see."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Outlook
from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import locate
from look_around_ros.geometry.spaces import LATTICE, Space, ViewgridSpace

_OVERLAPPING, _WANTED = 0.92, 0.8
"""Shares of a view: what `cover` counts as seen, and what it counts as within reach."""


def sweep(state: Any, outlook: Outlook) -> Tensor:
    """Steps of one view along the horizon, then along the rows above and below it in turn."""
    space = outlook.space
    stops = _sweep_stops(space)[None].repeat(len(outlook.visited), 1, 1)
    if space.head.pan.continuous:
        stops[..., 0] += outlook.visited[:, :1, 0]
    to_stops = space.separation(stops)
    done = to_stops.masked_fill(~outlook.revisits()[:, None], torch.inf).amin(-1) < LATTICE * 0.75
    wanted = to_stops[torch.arange(len(stops)), done.int().argmin(1)]
    return (-wanted).masked_fill(done.all(1, keepdim=True) | outlook.revisits(), -torch.inf)


def even(state: Any, outlook: Outlook) -> Tensor:
    """Spaces the budget's glimpses evenly round a turn, at the first one's tilt."""
    step = outlook.visited.shape[1]
    pan, tilt = outlook.visited[:, 0].unbind(-1)
    wanted = torch.stack([pan + math.tau * step / (step + outlook.glimpses_left), tilt], -1)
    return (-outlook.space.separation(wanted)).masked_fill(outlook.revisits(), -torch.inf)


def cover(state: Any, outlook: Outlook) -> Tensor:
    """Visits all that the head reaches, in overlapping views, the nearest first."""
    space, unvisited = outlook.space, ~outlook.revisits()
    seconds = space.seconds(outlook.visited[:, -1])
    if isinstance(space, ViewgridSpace):  # The way to the last cells may lead over seen ones.
        onward = space.seconds(space.poses).masked_fill(~unvisited[:, None], torch.inf).amin(-1)
        return -seconds - 100 * onward
    return (-seconds).masked_fill(~(unvisited & _covering(space)), -torch.inf)


@functools.lru_cache(maxsize=1)
def _covering(space: Space) -> Tensor:
    """[C] candidates, picked greedily, whose views together hold all that is within reach."""
    angles, lens = sphere.pixel_angles(64, space.device), space.lens

    def inside(share: float) -> Tensor:
        inner = Lens(
            share * lens.half_width, share * lens.half_height, lens.centre_x, lens.centre_y
        )
        return torch.cat([locate(some, inner, *angles)[1] > 0 for some in space.poses.split(128)])

    views = inside(_OVERLAPPING).flatten(1).float()
    unseen = (inside(_WANTED).any(0) * angles[1].cos()).flatten()
    picked = torch.zeros_like(views[:, 0], dtype=torch.bool)
    while unseen.any():
        best = (views @ unseen).argmax()
        picked[best], unseen = True, unseen * (1 - views[best])
    return picked


def _sweep_stops(space: Space) -> Tensor:
    """[N, 2] in order. On a continuous joint, pans count from the start."""
    if isinstance(space, ViewgridSpace):
        high, wide = space.grid.spacing
    else:
        wide, high = (
            max(1, (math.radians(f) + 1e-4) // LATTICE) * LATTICE for f in space.lens.fov_deg
        )
    rows = math.floor(math.pi / 2 / high + 0.5)
    tilts = [0.0] + [
        side * min(row * high, math.pi / 2) for row in range(1, rows + 1) for side in (1, -1)
    ]
    pans = [column * wide for column in range(math.ceil(math.tau / wide - 1e-4))]
    if not space.head.pan.continuous:
        low, end = space.poses[:, 0].min().item(), space.poses[:, 0].max().item()
        pans = [low + pan for pan in pans if low + pan < end] + [end]
    stops = [
        (pan, tilt)
        for row, tilt in enumerate(dict.fromkeys(map(space.head.tilt.clamp, tilts)))
        for pan in (pans[::-1] if row % 2 and not space.head.pan.continuous else pans)
    ]
    return torch.tensor(stops, device=space.device)
