"""Optimises the baselines that need it: the best fixed pattern and the best large action."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from look_around_ros.agents.base import Agent, Outlook
from look_around_ros.agents.policies import follow
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.learning.batches import trials
from look_around_ros.learning.evaluation import evaluate, play, rows_at_once
from look_around_ros.learning.tasks import Task
from look_around_ros.learning.trials import Trial
from look_around_ros.precision import mixed_precision
from look_around_ros.worlds.sets import SceneSet

_PASSES = 2
_NEAR, _FAR = 8, 4
_TRIALS = 4


def has_plan(agent: Agent[Any], task: Task, policy: str) -> bool:
    """Whether the agent holds moves for `policy` that were fitted to these settings."""
    plan = agent.plans.get(f"{task.space(agent, agent.device).name}/{policy}")
    if plan is None or not task.standard:
        return False
    return policy != "fixed" or len(plan[0]) == task.budget.glimpses


def fit_large_action(agent: Agent[Any], task: Task, validation: SceneSet) -> None:
    """Store in `agent.plans` the move on the neighbourhood's rim that does best on `validation`."""
    space = task.space(agent, agent.device)
    grid = space.grid if isinstance(space, ViewgridSpace) else Viewgrid()
    row, column = map(math.degrees, grid.spacing)
    rim = [(d, r) for d, r in grid.moves if abs(d) == grid.reach[0] or abs(r) == grid.reach[1]]
    key = f"{space.name}/large-action"

    def error(move: list[float]) -> float:
        agent.plans[key] = move
        starts = task.validation_starts()
        outcome = evaluate(agent, "large-action", task, validation, starts, after=())
        return outcome.errors[..., -1].mean().item()

    agent.plans[key] = min(([-right * column, -down * row] for down, right in rim), key=error)


@torch.no_grad()
def fit_fixed(agent: Agent[Any], task: Task, training: SceneSet, scenes: int) -> None:
    """Store in `agent.plans` the best fixed route found for each starting elevation.

    The search begins at the best of some zigzags and of the agent's own routes, and moves one pose
    at a time. It is judged by the true error of the agent's predictor on `scenes` training scenes,
    one a place in turn.
    """
    sample = training.across_places(scenes)
    batches = list(trials(agent, task, sample, math.ceil(len(sample) / _TRIALS)))
    space, generator = batches[0].space, torch.Generator().manual_seed(0)
    starts = task.starts()
    routes, own_policy = [], "random" if "learned" in agent.unfitted else "learned"
    for start in starts[starts[:, 0] == starts[0, 0]]:
        own = evaluate(agent, own_policy, task, training.across_places(8), start[None])
        seeds = torch.cat([_zigzags(start, own.poses.shape[2], space), own.poses[:, 0]])
        route = _best(seeds.to(space.device), agent, task, batches)
        rounds = [step for _ in range(_PASSES) for step in range(1, len(route))]
        for step in tqdm(rounds, desc="best fixed pattern", leave=False, disable=None):
            options = _alternatives(route[step], space, generator)
            proposals = route.repeat(1 + len(options), 1, 1)
            proposals[1:, step] = options
            route = _best(proposals, agent, task, batches)
        routes.append(route)
    steps = torch.arange(max(map(len, routes)))
    padded = torch.stack([route[steps.clamp(max=len(route) - 1)] for route in routes])
    agent.plans[f"{space.name}/fixed"] = padded.double().rad2deg().round(decimals=3).tolist()


def _zigzags(start: Tensor, length: int, space: Space) -> Tensor:
    """[K, length, 2] routes in even steps across the pan's travel, at alternating tilts."""
    steps = torch.arange(length)
    pans = start[0] + steps * math.tau / length
    if not space.head.pan.continuous:
        pans[1:] = torch.linspace(*space.poses[:, 0].cpu().aminmax(), length - 1)
    routes = []
    for middle, swing in itertools.product((0, 7.5, 15), (-30, -22.5, -15, 0, 15, 22.5, 30)):
        tilts = (middle + swing * (-1.0) ** steps).deg2rad()
        routes.append(torch.cat([start[None], torch.stack([pans, tilts], 1)[1:]]))
    return torch.stack(routes)


def _alternatives(pose: Tensor, space: Space, generator: torch.Generator) -> Tensor:
    """The candidates round `pose`, and a few from anywhere."""
    order = space.separation(pose).argsort()
    near, far = order[1 : 1 + _NEAR], order[1 + _NEAR :]
    return space.poses[torch.cat([near, far[torch.randperm(len(far), generator=generator)[:_FAR]]])]


def _best(routes: Tensor, agent: Agent[Any], task: Task, batches: list[Trial]) -> Tensor:
    """The best of `routes` [K, T, 2]. The worse half drops out each time the scenes double.

    The first route always runs to the end, so the search never takes a step back.
    """
    totals = routes.new_zeros(len(routes))
    alive = torch.arange(len(routes), device=routes.device)
    together = max(1, rows_at_once(routes.device) // batches[0].scenes)
    for count, trial in enumerate(batches, 1):
        for some in alive.split(together):
            totals[some] += _total_errors(routes[some], agent, task, trial)
        if count.bit_count() == 1:  # A power of two.
            others = alive[1:][totals[alive[1:]].argsort()]
            alive = torch.cat([alive[:1], others[: max(2, len(others) // 2)]])
    return routes[alive[totals[alive].argmin()]]


def _total_errors(routes: Tensor, agent: Agent[Any], task: Task, trial: Trial) -> Tensor:
    rows = routes.repeat(trial.scenes, 1, 1)

    def policy(state: Any, outlook: Outlook) -> Tensor:
        return follow(rows, outlook)

    *_, episodes = play(agent, policy, task, trial, routes[:, 0].expand(trial.scenes, -1, -1))
    with mixed_precision(agent.device):
        prediction = episodes.predict()
    return trial.error(prediction).view(trial.scenes, -1).sum(0)
