"""The order of views that is expected to find a thing soonest, and velocities that follow it."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry.neck import Array
from look_around_ros.goals.find.places import Mask, Places
from look_around_ros.planning.kinematics import Kinematics
from look_around_ros.rig.route import STEP
from look_around_ros.settings.motion import Head, wrap

_MOST_PLACES, _MOST_VIEWS, _BEAM, _DEPTH = 2500, 500, 24, 8
_TAIL = 1.5
"""What is left after a plan is expected to take this many times as long as at the best pace now."""
_CELLS_A_VIEW = 3
"""Of the plans that end in one such cell, only the best goes on."""


@dataclass(frozen=True)
class Pace:
    head: Head
    least: float
    """Seconds from one view to the next: the detector's, at least."""
    pause: float = 0.0
    """At each view, if the head stops there."""


@dataclass(frozen=True)
class Leg:
    move: Array
    seconds: float


def plan_legs(
    places: Places, wanted: Mask, pace: Pace, pose: Array, velocity: Array, seconds_left: float
) -> list[Leg]:
    """A beam search for the least expected time. The first leg ends within `seconds_left`."""
    chosen = _worth_planning(places, wanted, pose)
    spread = np.random.default_rng(0).permutation(chosen)[:_MOST_VIEWS]
    aims = places.aims(places.directions[spread])
    holds, views = places.in_views(aims, chosen).float(), torch.tensor(aims).float()
    view = math.radians(min(places.latest.lens.fov_deg))
    cells = (views * (_CELLS_A_VIEW / view)).round().unique(dim=0, return_inverse=True)[1]
    left = torch.tensor(places.chances[chosen]).float()[None]
    here, going = torch.tensor(pose).float()[None], torch.tensor(velocity).float()[None]
    spent, tail = torch.zeros(1), 0.0
    plans: list[list[Leg]] = [[]]
    for depth in range(_DEPTH):
        moves = views - here[:, None]
        if pace.head.pan.continuous:
            moves[..., 0] = wrap(moves[..., 0])
        seconds, gains = _seconds(pace, moves, going[:, None]), left @ holds.T
        total, useful = left.sum(1, keepdim=True), gains > 0
        if not depth:
            useful &= moves.abs().amax(-1) / pace.head.speed + pace.pause <= seconds_left
            tail = _TAIL * float((seconds * total / gains).masked_fill(~useful, torch.inf).min())
        if not (useful.any() and total[0] > 0):
            break
        costs = spent[:, None] + seconds * total
        ranks, parents = (costs + tail * (total - gains)).masked_fill(~useful, torch.inf).min(0)
        least = torch.full_like(ranks, torch.inf).scatter_reduce(0, cells, ranks, "amin")
        kept = ((ranks == least[cells]) & ranks.isfinite()).nonzero()[:, 0]
        kept = kept[ranks[kept].argsort()[:_BEAM]]
        pairs = parents[kept], kept
        legs = map(Leg, moves[pairs].double().numpy(), seconds[pairs].tolist())
        plans = [[*plans[n], leg] for n, leg in zip(pairs[0].tolist(), legs, strict=True)]
        left, spent = left[pairs[0]] * (1 - holds[kept]), costs[pairs]
        here, going = views[kept], moves[pairs] / seconds[pairs][:, None]
    return plans[0]


def through(legs: list[Leg], head: Head, pose: Array, velocity: Array, most_steps: int) -> Array:
    """[T, 2] velocities that pass each leg's end on time, and come to rest at the last."""
    motion, corner = Kinematics(head), pose
    velocities: list[Array] = []
    for leg in legs:
        corner, steps = corner + leg.move, max(1, round(leg.seconds / STEP))
        while len(velocities) < most_steps:
            way = corner - pose
            fastest = np.full(2, head.speed) if leg is not legs[-1] else motion.stoppable(abs(way))
            if leg is legs[-1] and max(abs(way).max(), abs(velocity).max() - motion.change) < 1e-6:
                break
            if leg is not legs[-1] and steps < 1 and abs(way).max() < 1.5 * STEP * head.speed:
                break
            wanted = (way / (max(steps, 1) * STEP)).clip(-fastest, fastest)
            velocities.append(velocity := motion.next_velocity(pose, velocity, wanted))
            pose, steps = pose + velocity * STEP, steps - 1
    return np.reshape(velocities, (-1, 2))


def _worth_planning(places: Places, wanted: Mask, pose: Array) -> NDArray[np.intp]:
    """The numbers of the wanted places: if there are too many, of the likeliest for their way."""
    numbers = wanted.nonzero()[0]
    if len(numbers) <= _MOST_PLACES:
        return numbers
    cosines = places.directions[numbers] @ places.looking_from(pose)
    worth = places.chances[numbers] / (np.arccos(cosines.clip(-1, 1)) + math.pi / 2)
    return numbers[np.argpartition(-worth, _MOST_PLACES)[:_MOST_PLACES]]


def _seconds(pace: Pace, moves: Tensor, velocity: Tensor) -> Tensor:
    """Of `moves` [..., 2]. A head that goes on without a stop loses time where it turns back."""
    head = pace.head
    seconds = moves.abs() / head.speed + pace.pause
    if not pace.pause:
        change = (moves.sign() * head.speed - velocity).square()
        seconds = seconds + change / (2 * head.acceleration * head.speed)
    return seconds.amax(-1).clamp(min=max(pace.least, STEP))
