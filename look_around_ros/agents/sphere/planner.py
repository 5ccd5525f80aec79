"""Plans the rest of an episode on the forecast, and scores the first move of the plan."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.base import Outlook
from look_around_ros.agents.sphere.forecast import Forecast
from look_around_ros.agents.sphere.network import CELLS
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import footprints, locate, pixel_rays
from look_around_ros.geometry.spaces import Space

HORIZON = 5
"""Views planned ahead."""
BEAM = 12
"""Routes kept when the order of the views matters."""
PRICE = 0.5
MODE = 1
_NEVER = 1e9


class Planner:
    """Holds, for one space, the share of the error that a view at each candidate would leave."""

    def __init__(self, forecast: Forecast, space: Space) -> None:
        self.space = space
        self._leaves = _coarsen(forecast(footprints(space.poses, space.lens, CELLS)))
        ways = space.ways(space.poses)
        self._free = bool(ways.all())
        self._hops = space.seconds(space.poses).masked_fill(ways == 0, _NEVER)
        pan, tilt = pixel_rays(space.poses, space.lens, (6, 8))
        self._probes = pan.flatten(1), tilt.flatten(1)

    def scores(self, error: Tensor, outlook: Outlook) -> Tensor:
        """[B, C] from the parts of the expected `error` [B, parts, H, W]; -inf where useless."""
        error = _coarsen(error * sphere.solid_angles(CELLS, error.device))
        error = error / error.sum(1, keepdim=True).clamp(min=1e-12)
        allowed = (outlook.ways > 0) & ~outlook.revisits()
        depth = min(outlook.glimpses_left, HORIZON)
        if self._free and outlook.seconds_left is None:
            scores = self._as_a_set(error, allowed, depth)
        else:
            scores = self._as_a_route(error, allowed, depth, outlook)
        return scores.masked_fill(~allowed, -torch.inf)

    def _left(self, error: Tensor) -> Tensor:
        """[..., C] what would be left of `error` [..., N] after a view at each candidate."""
        return error @ self._leaves.T

    def _as_a_set(self, error: Tensor, allowed: Tensor, depth: int) -> Tensor:
        """Pick views one by one, then let each move to where it best suits the others."""
        barred = ~allowed * _NEVER
        views = error.new_ones(len(error), depth, error.shape[1])
        picks = error.new_zeros(len(error), depth, dtype=torch.long)
        for slot in [*range(depth)] * (1 if depth == 1 else 2 + (MODE >= 10)):
            views[:, slot] = 1
            picks[:, slot] = (self._left(error * views.prod(1)) + barred).argmin(1)
            views[:, slot] = self._leaves[picks[:, slot]]
        alone = (error[:, None] * views).sum(-1)
        m = MODE % 10
        first = [
            alone.argmin(1),
            alone.argmax(1),
            (alone.argmin(1) * 0),
            (error[:, None] * views)[..., 512:].sum(-1).argmin(1),
            self.space.poses[picks][..., 1].abs().argmax(1),
            self.space.poses[picks][..., 1].argmax(1),
        ][m]
        views[torch.arange(len(views)), first] = 1
        return 1 - self._left(error * views.prod(1))

    def _as_a_route(self, error: Tensor, allowed: Tensor, depth: int, outlook: Outlook) -> Tensor:
        """Beam search over routes, with time at a price and under its limit."""
        rows = torch.arange(len(error), device=error.device)[:, None]
        count = len(self._leaves)
        left = self._left(error)
        spent = self.space.seconds(outlook.visited[:, -1]).masked_fill(~allowed, _NEVER)
        limit = torch.full_like(left[:, :1], _NEVER / 2)
        price = torch.zeros_like(limit)
        if outlook.seconds_left is not None:
            limit = outlook.seconds_left[:, None]
            price = PRICE * ((1 - left) / spent).amax(1, keepdim=True)
        first = torch.arange(count, device=error.device).expand_as(left)
        scores = -left - 1
        remains = error[:, None]
        for step in range(depth):
            cost = (left + price * spent).masked_fill(spent > limit, _NEVER)
            last = step == depth - 1 and depth < outlook.glimpses_left
            worth = (-cost if False else -left).masked_fill(spent > limit, -_NEVER)
            scores = scores.scatter_reduce(1, first, worth, "amax")
            if step == depth - 1:
                break
            kept = self._diverse(cost, count)
            views = kept % count
            remains = remains[rows, kept // count] * self._leaves[views]
            left = self._left(remains).flatten(1)
            spent = (spent[rows, kept][..., None] + self._hops[views]).flatten(1)
            first = first[rows, kept].repeat_interleave(count, 1)
        return 1 + scores

    def _diverse(self, cost: Tensor, count: int) -> Tensor:
        """The best routes, among those that end better than they would one candidate along."""
        if self._free:
            rowsn = len(self.space.poses[:, 1].unique())
            table = cost.view(len(cost), -1, count // rowsn, rowsn)
            peak = -F.max_pool2d(-table, 3, 1, 1) == table
            cost = cost + (~peak).flatten(1) * 0.05
        return cost.topk(min(BEAM, cost.shape[1]), largest=False).indices


def _coarsen(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 2).flatten(1)
