"""Plans the route that leaves the least error, as an agent forecasts it. It runs on the CPU."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from look_around_ros.agents.base import Prospect
from look_around_ros.geometry import sphere
from look_around_ros.planning.descent import Descent
from look_around_ros.planning.kinematics import Array, Kinematics
from look_around_ros.planning.search import Search, crossings
from look_around_ros.planning.sight import Sight
from look_around_ros.rig.route import STEP
from look_around_ros.settings.motion import Head

_TICK_TRAVEL = math.radians(6)
"""A slow head is planned in ticks of this much travel."""
_WHOLE, _AHEAD = 100, 60
"""A budget of so many ticks is planned to its end, and a longer one so many ticks ahead."""
_FARTHEST, _FEWEST = math.radians(720), 30
"""A fast head's plan ends after this much travel, but not before so many ticks."""
_NARROWEST = math.tan(math.radians(6))
"""Half of the smallest view that the forecast resolves. A smaller one is planned as that large."""
_RATE = 0.4


@dataclass(frozen=True)
class Effort:
    legs: tuple[float, ...]
    """Degrees of travel between turns, for each of a few searches."""
    width: int
    """Routes that a search keeps."""
    rounds: tuple[tuple[int, int], ...]
    """How many of the best routes descent improves, and by how many steps, in each round."""


FIRST = Effort((30, 36, 42), 80, ((10, 4), (3, 14)))
REVISION = Effort((30, 42), 64, ((6, 3), (2, 10)))


def plan_tour(
    prospect: Prospect,
    weights: Tensor | float,
    sight: Sight,
    head: Head,
    passed: Array,
    velocity: Array,
    steps_left: float,
    present: Array,
    effort: Effort,
) -> list[Array]:
    """The wanted velocities [T, 2] of a few routes, a `STEP` apart, the best first.

    They go on from the last of `passed` [N, 2], whose frames are yet to come. `present` [M, 2] is
    how the route goes on so far, and `weights` [H, 2H] how much each cell matters.
    """
    steps = max(1, min(round(_TICK_TRAVEL / (head.speed * STEP)), int(min(steps_left, 1e6)) // 4))
    motion = Kinematics(head, steps * STEP)
    travel = motion.speed * motion.tick
    ticks = int(steps_left // steps) if steps_left < (_WHOLE + 1) * steps else _AHEAD
    ticks = min(ticks, max(_FEWEST, int(_FARTHEST / travel)))
    sight = sight.scaled(max(1.0, _NARROWEST / min(sight.lens.half_width, sight.lens.half_height)))

    height = prospect.error.shape[-2]
    error = prospect.error[0] * sphere.solid_angles(height) * weights
    error, unseen = error / error.sum().clamp(min=1e-20), prospect.unseen[0]

    def left(seen: Tensor) -> Tensor:
        return ((prospect.spared(seen * unseen) * error).sum(1) * (1 - seen)).sum((1, 2))

    def descent(views_apart: float) -> Descent:
        stride = round(views_apart * math.radians(min(sight.lens.fov_deg)) / travel)
        return Descent(left, height, sight, motion, passed, velocity, max(1, min(ticks, stride)))

    search, rough = Search(error, prospect.spared, sight), descent(0.4)
    legs = {max(1, min(round(math.radians(leg) / travel), ticks // 2)) for leg in effort.legs}
    # The very best of a search differ only in their ends, so some lesser ones go on too.
    found = [search.routes(motion, passed, velocity, ticks, n, effort.width)[:36:4] for n in legs]
    if not head.pan.continuous:
        view = np.radians(sight.upright.fov_deg)
        found.append(crossings(motion, passed[-1], velocity, ticks, view))
    routes = torch.from_numpy(np.concatenate(found)).float()
    errors = rough.errors(routes)
    if len(present):
        onward = np.concatenate([present, np.zeros((1, 2))])
        kept = onward[np.minimum(np.arange(ticks) * steps + steps // 2, len(present))]
        routes = torch.cat([torch.from_numpy(kept).float()[None], routes])
        errors = torch.cat([errors.new_zeros(1), errors])
    for number, (count, descents) in enumerate(effort.rounds):
        judge = descent(0.27) if number == len(effort.rounds) - 1 else rough
        best = routes[errors.argsort()[:count]]
        routes, errors = judge.improved(best, descents, _RATE * 0.7**number)
    return [_in_steps(r.double().numpy(), steps, steps_left) for r in routes[errors.argsort()]]


def _in_steps(velocities: Array, steps: int, steps_left: float) -> Array:
    count = int(min(steps_left, (len(velocities) + 1) * steps - 1))
    times, known = (np.arange(count) + 0.5) / steps, np.arange(len(velocities)) + 0.5
    return np.stack([np.interp(times, known, axis) for axis in velocities.T], 1)
