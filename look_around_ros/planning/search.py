"""Proposes routes that differ in kind, by a beam search on a rough form of the agent's forecast."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.geometry.aiming import aim
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import footprints
from look_around_ros.planning.kinematics import Array, Kinematics
from look_around_ros.planning.sight import Sight

_TILTS = 37
_PLACE = math.radians(25)
"""Of the routes that end in one place of this size, going the same way, only the best goes on."""


class Search:
    """A route is taken to leave, in each cell, the least that any one of its views would."""

    def __init__(self, error: Tensor, spared: Callable[[Tensor], Tensor], sight: Sight) -> None:
        """`error` [parts, H, 2H] is weighted by what each cell counts for."""
        self._neck, self._columns = sight.neck, error.shape[-1]
        leaves = _leaves(spared, sight.upright, error.shape[-2])
        cells = F.avg_pool2d(error, 2).flatten(1)
        self._left = leaves[0] * cells[0]
        """[views, cells] the error that each view of a lattice would leave."""
        for part, errors in zip(leaves[1:], cells[1:], strict=True):
            self._left.addcmul_(part, errors)

    def routes(
        self,
        motion: Kinematics,
        passed: Array,
        velocity: Array,
        ticks: int,
        turn_every: int,
        width: int,
    ) -> Array:
        """[K, ticks, 2] velocities, the best first. They go on from the last of `passed` [T, 2]."""
        left = self._left[self._nearest(passed)].amin(0, keepdim=True)
        # Each axis goes back, stands or goes on. They are stepped apart, and then paired.
        speeds = np.array([[-1.0], [0.0], [1.0]]) * motion.speed
        options = ((0, 1, 2) if free else (1,) for free in motion.high > motion.low)
        moves, axes = np.array(list(itertools.product(*options))), np.arange(2)
        poses, velocities, routes = passed[-1:], velocity[None], np.zeros((1, 0, 2))
        place = min(_PLACE, 2 * turn_every * motion.speed * motion.tick)
        for first in range(0, ticks, turn_every):
            poses, velocities, legs = poses[:, None], velocities[:, None], []
            for tick in range(first, min(first + turn_every, ticks)):
                velocities = motion.next_velocity(poses, velocities, speeds, ticks - tick)
                poses = poses + velocities * motion.tick
                legs.append(velocities)
            poses, velocities = (a[:, moves, axes].reshape(-1, 2) for a in (poses, velocities))
            views = self._left.index_select(0, self._nearest(poses))
            views = views.view(len(left), len(moves), -1)
            left = torch.minimum(views, left[:, None], out=views).flatten(0, 1)
            order = left.sum(1).numpy().argsort(kind="stable")
            kinds = (poses % math.tau // place) @ (9, 9000) + np.sign(velocities.round(6)) @ (1, 3)
            kept = order[np.sort(np.unique(kinds[order], return_index=True)[1])[:width]]
            parents, taken = np.divmod(kept, len(moves))
            leg = np.stack(legs, -1)[parents[:, None], moves[taken], axes].swapaxes(1, 2)
            routes = np.concatenate([routes[parents], leg], 1)
            poses, velocities = poses[kept], velocities[kept]
            left = left.index_select(0, torch.from_numpy(kept))
        return routes

    def _nearest(self, poses: Array) -> Tensor:
        if self._neck:
            poses = aim(self._neck, torch.from_numpy(poses)).numpy()
        pan, tilt = poses[:, 0], (poses[:, 1] + math.pi / 2) % math.tau
        over_the_top = tilt > math.pi
        columns = np.rint((pan / math.tau + over_the_top / 2) * self._columns) % self._columns
        rows = np.rint(np.minimum(tilt, math.tau - tilt) * ((_TILTS - 1) / math.pi))
        return torch.from_numpy((columns * _TILTS + rows).astype(int))


def crossings(motion: Kinematics, pose: Array, velocity: Array, ticks: int, view: Array) -> Array:
    """[K, ticks, 2] routes that go some way towards one limit of the pan, and then cross over.

    A search misses them, since they pay only at their end. `view` is a frame's extent.
    """
    rests = (0.0, 0.5, 1.2)  # Views of travel for which the tilt stays at each end.
    kinds = np.array(list(itertools.product((-1, 1), (-1, 1), (0.3, 0.6, 1.0), rests)))
    ways, first_share, insets = kinds[:, :2], kinds[:, 2], np.array([0.3 * view[0], 0.0])
    patience = np.outer(kinds[:, 3], (0, view[0] / (motion.speed * motion.tick)))
    middle = (motion.low + motion.high) / 2
    ends = np.maximum(np.minimum((motion.high - motion.low) / 2, math.tau) - insets, 0)
    turns = middle + ways * ends
    turns[:, 0] = pose[0] + first_share * (turns[:, 0] - pose[0])
    poses, velocities, routes = pose + 0 * ways, velocity + 0 * ways, []
    waited = np.zeros_like(ways)
    for tick in range(ticks):
        waited = np.where((turns - poses) * ways < 1e-6, waited + 1, 0)
        there = waited > patience
        ways = np.where(there, -ways, ways)
        turns = np.where(there, middle + ways * ends, turns)
        wanted = ways * motion.stoppable((turns - poses) * ways)
        velocities = motion.next_velocity(poses, velocities, wanted, ticks - tick)
        poses = poses + velocities * motion.tick
        routes.append(velocities)
    return np.stack(routes, 1)


@functools.lru_cache(maxsize=1)
def _leaves(spared: Callable[[Tensor], Tensor], lens: Lens, height: int) -> Tensor:
    """[parts, views, cells] for views one column apart, in cells of twice the size."""
    tilts = torch.linspace(-math.pi / 2, math.pi / 2, _TILTS)
    held = footprints(torch.stack([0 * tilts, tilts], 1), lens, height)
    ahead = (spared(held) * (1 - held)[:, None]).transpose(0, 1)
    halves = [F.avg_pool2d(ahead.roll(-turn, -1), 2) for turn in (0, 1)]
    turned = [halves[turn % 2].roll(-(turn // 2), -1) for turn in range(2 * height)]
    return torch.stack(turned, 1).flatten(1, 2).flatten(2)
