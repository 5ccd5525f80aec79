"""Policies that any agent can take. A policy scores the candidates; the best legal one is taken."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook
from look_around_ros.errors import InputError, unknown
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import locate
from look_around_ros.geometry.spaces import LATTICE, Space, ViewgridSpace
from look_around_ros.settings.choices import POLICIES, refuse_peeking

Policy = Callable[[Any, Outlook], Tensor]
"""From an agent's state and the outlook to scores [B, C]."""


def one_view(state: Any, outlook: Outlook) -> Tensor:
    """Never moves."""
    return torch.full_like(outlook.ways, -torch.inf)


def random(state: Any, outlook: Outlook) -> Tensor:
    """Takes every legal move with the same chance."""
    return outlook.ways.log() + outlook.dice.gumbel(outlook.ways.shape[1])


@dataclass(frozen=True)
class LargeAction:
    """Makes the same move every time, as far as the limits allow."""

    pan_deg: float
    tilt_deg: float

    def __call__(self, state: Any, outlook: Outlook) -> Tensor:
        pan, tilt = outlook.visited[:, -1].unbind(-1)
        pan, tilt = pan + math.radians(self.pan_deg), tilt + math.radians(self.tilt_deg)
        return -outlook.space.separation(torch.stack([pan, tilt], -1))


@dataclass(frozen=True)
class Fixed:
    """Follows the route whose first tilt is nearest its own, with pans counted from its own."""

    routes: Tensor
    """[R, T, 2] poses, the start included."""

    def __call__(self, state: Any, outlook: Outlook) -> Tensor:
        start = outlook.visited[:, 0]
        routes = self.routes.to(start.device)
        return follow(routes[(start[:, 1:] - routes[:, 0, 1]).abs().argmin(1)], outlook)


def follow(routes: Tensor, outlook: Outlook) -> Tensor:
    """Head for the next pose of `routes` [B, T, 2], and after their end for the widest gap."""
    step = outlook.visited.shape[1]
    if step < routes.shape[1]:
        pan = routes[:, step, 0] - routes[:, 0, 0] + outlook.visited[:, 0, 0]
        scores = -outlook.space.separation(torch.stack([pan, routes[:, step, 1]], -1))
    else:
        scores = outlook.space.separation(outlook.visited).amin(1) * outlook.space.poses[:, 1].cos()
    return scores.masked_fill(outlook.revisits(), -torch.inf)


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
    space = outlook.space
    wanted = torch.ones_like(outlook.ways, dtype=torch.bool)
    if not isinstance(space, ViewgridSpace):
        wanted = torch.zeros_like(wanted).index_fill(1, _covering(space), True)
    seconds = space.seconds(outlook.visited[:, -1])
    unseen = wanted & ~outlook.revisits()
    # On a grid, the way to the last unseen views may lead over seen ones.
    hops = (
        space.seconds(space.poses)[None].masked_fill(~unseen[:, None], torch.inf).amin(-1)
        if isinstance(space, ViewgridSpace)
        else torch.where(unseen, 0, torch.inf)
    )
    return -(seconds + 100 * hops + 1e-2 * space.poses[:, 1].abs())


@functools.lru_cache(maxsize=1)
def _covering(space: Space) -> Tensor:
    """Candidates, picked greedily, whose views together hold all that any candidate sees."""
    lens = dataclasses.replace(
        space.lens,
        half_width=0.92 * space.lens.half_width,
        half_height=0.92 * space.lens.half_height,
    )
    angles = sphere.pixel_angles(64, space.device)
    views = torch.cat(
        [(locate(some, lens, *angles)[1] > 0).flatten(1) for some in space.poses.split(128)]
    ).float()
    unseen, picks = (views.amax(0).view(64, -1) * angles[1].cos()).flatten(), []
    while unseen.any():
        picks.append((views @ unseen).argmax())
        unseen = unseen * (1 - views[picks[-1]])
    return torch.stack(picks)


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


def make_policy(name: str, agent: Agent[Any], space: Space) -> Policy:
    """The policy called `name`, for `agent` in `space`. It cannot be one that peeks."""
    if name not in POLICIES:
        raise unknown("policy", name, POLICIES)
    refuse_peeking(name)
    plan = agent.plans.get(f"{space.name}/{name}")
    if name == "large-action":
        return LargeAction(*plan or (90.0, 0.0))
    if name == "fixed":
        if plan is None:
            raise InputError(f"these weights hold no fixed pattern for the {space.name}")
        return Fixed(torch.tensor(plan).deg2rad())
    plain: dict[str, Policy] = {
        "one-view": one_view,
        "random": random,
        "sweep": sweep,
        "even": even,
        "cover": cover,
    }
    return plain.get(name, agent.score)
