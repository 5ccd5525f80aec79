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
from look_around_ros.planning.search import Search
from look_around_ros.planning.sight import Sight
from look_around_ros.rig.route import STEP
from look_around_ros.settings.motion import Head

_TICK_TRAVEL, _TURN_TRAVEL = math.radians(6), math.radians(18)
"""A slow head is planned in ticks of this much travel, and the search may turn after this much."""
_WHOLE, _AHEAD = 100, 60
"""A budget of so many ticks is planned to its end, and a longer one so many ticks ahead."""
_FARTHEST, _FEWEST = math.radians(720), 30
"""A fast head's plan ends after this much travel, but not before so many ticks."""
_NARROWEST = math.tan(math.radians(6))
"""Half of the smallest view that the forecast resolves. A smaller one is planned as that large."""


@dataclass(frozen=True)
class Effort:
    width: int = 96
    """Routes that the search keeps."""
    judged: int = 12
    """The best of them that the forecast judges."""
    improved: int = 2
    """The best of those that descent improves, besides the present route."""
    steps: int = 10


FIRST, REVISION = Effort(), Effort()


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
) -> Array:
    """[T, 2] the wanted velocities, a `STEP` apart, from the last of `passed` [N, 2] on.

    Frames at `passed` are yet to come. `present` [M, 2] is how the route goes on so far, and
    `weights` [H, 2H] how much each cell matters.
    """
    steps = max(1, min(round(_TICK_TRAVEL / (head.speed * STEP)), int(min(steps_left, 1e6)) // 4))
    motion = Kinematics(head, steps * STEP)
    travel = motion.speed * motion.tick
    ticks = int(steps_left // steps) if steps_left < (_WHOLE + 1) * steps else _AHEAD
    ticks = min(ticks, max(_FEWEST, int(_FARTHEST / travel)))
    sight = sight.scaled(max(1.0, _NARROWEST / min(sight.lens.half_width, sight.lens.half_height)))

    height = prospect.error.shape[-2]
    error = prospect.error[0].cpu() * sphere.solid_angles(height) * weights
    error, unseen = error / error.sum().clamp(min=1e-20), prospect.unseen[0].cpu()

    def left(seen: Tensor) -> Tensor:
        return ((prospect.spared(seen * unseen) * error).sum(1) * (1 - seen)).sum((1, 2))

    stride = max(1, min(ticks, round(0.27 * math.radians(min(sight.lens.fov_deg)) / travel)))
    descent = Descent(left, height, sight, motion, passed, velocity, stride)
    turn_every = max(1, round(_TURN_TRAVEL / travel))
    found = Search(error, prospect.spared, sight).routes(
        motion, passed, velocity, ticks, turn_every, effort.width
    )
    routes = torch.from_numpy(found[: effort.judged]).float()
    routes = routes[descent.errors(routes).argsort()[: effort.improved]]
    if len(present):
        onward = np.concatenate([present, np.zeros((1, 2))])
        kept = onward[np.minimum(np.arange(ticks) * steps + steps // 2, len(present))]
        routes = torch.cat([torch.from_numpy(kept).float()[None], routes])
    routes, errors = descent.improved(routes, effort.steps)
    return _in_steps(routes[errors.argmin()].double().numpy(), steps, steps_left)


def _in_steps(velocities: Array, steps: int, steps_left: float) -> Array:
    count = int(min(steps_left, (len(velocities) + 1) * steps - 1))
    times, known = (np.arange(count) + 0.5) / steps, np.arange(len(velocities)) + 0.5
    return np.stack([np.interp(times, known, axis) for axis in velocities.T], 1)
