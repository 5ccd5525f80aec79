"""`evaluate --task seconds`: agents against the clock, beside what a user would do instead."""

import copy
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from look_around_ros.agents.base import Agent
from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.errors import InputError
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.learning.batches import trials
from look_around_ros.learning.comparison import FORMAT, Bootstrap, Method
from look_around_ros.learning.evaluation import evaluate
from look_around_ros.learning.fixed_routes import RouteFitter
from look_around_ros.learning.seconds_trial import SecondsTrial
from look_around_ros.learning.tasks import SphereTask, Task
from look_around_ros.planning.kinematics import Array
from look_around_ros.results.pictures import outline
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.route import STEP
from look_around_ros.settings.budget import Budget
from look_around_ros.worlds.sets import SceneSet

FITTED_ON = 48
"""Scenes on which the best fixed route is found, unless `--fit` gives their number."""
_SHARES = (0.4, 2 / 3, 1.0)
"""Of the budget, for a curve. 7.5 s gives the benchmark's 3 s and 5 s too."""
_LONGEST_FIXED = 10.0
"""Seconds. The planner does not see to the end of a longer route."""
_Facts = dict[str, Tensor]
"""Of each scene: its `error`, `frames` and, where known, `seen` and `expected`."""


@dataclasses.dataclass(frozen=True)
class Peers:
    """The scenes on which the peers are tuned."""

    for_zigzag: SceneSet
    for_fixed: SceneSet


def check_seconds(task: Task, policies: Sequence[str]) -> None:
    if task.budget.seconds is None or task.budget.glimpses is not None:
        raise InputError("task seconds has a budget of seconds: for glimpses, use --task sphere")
    if "fixed" in policies:
        raise InputError("task seconds shows the best fixed route among its rivals, as no policy")


@torch.no_grad()
def score_seconds(
    methods: list[Method], task: Task, scenes: SceneSet, peers: Peers | None, curves: bool
) -> dict[str, Any]:
    """As `score_methods`. Each point of a curve is a whole episode, planned for that budget."""
    whole = task.budget.seconds or 0.0
    times = sorted({round(whole * share, 1) for share in _SHARES[:-1] if curves} | {whole})
    times = [seconds for seconds in times if seconds <= whole]
    rivals = _Rivals(methods[0], task, peers) if peers else None
    by_time = []
    for seconds in times:
        timed = copy.copy(task)
        timed.budget = Budget(seconds=seconds)
        facts = {(m.agent_name, m.policy): _played(m, timed, scenes) for m in methods}
        by_time.append(facts | (rivals.facts(timed, scenes) if rivals else {}))

    bootstrap, rows = Bootstrap([entry.place for entry in scenes.entries]), []
    first = next(iter(by_time[-1]))
    for key, last in by_time[-1].items():
        summaries = [
            bootstrap.summary(each[key]["error"], None if key == first else each[first]["error"])
            for each in by_time
        ]
        row = {"name": " / ".join(key), "agent": key[0], "policy": key[1], "peeks": False}
        curve = {name: [each[key][name].mean().item() for each in by_time] for name in last}
        rows.append(row | curve | summaries[-1] | {"seconds": times, "by_time": summaries})
        rows[-1]["glimpses"] = curve["frames"][-1]
    result = {"format": FORMAT, "task": task.name, "metric": task.metric, "scenes": len(scenes)}
    result |= {"places": bootstrap.places, "starts": 1, "error": rows[0]["error"]}
    return result | {"methods": rows}


def _played(method: Method, task: Task, scenes: SceneSet) -> _Facts:
    outcome = evaluate(method.agent, method.policy, task, scenes, after=(), label=method.name)
    facts = {name: values[:, 0, -1] for name, values in outcome.metrics.items()}
    facts.setdefault("frames", outcome.active[:, 0].sum(-1).float())
    if outcome.expected[..., -1].isfinite().all():
        facts["expected_error"] = outcome.expected[:, 0, -1]
    return facts


class _Rivals:
    def __init__(self, first: Method, task: Task, peers: Peers) -> None:
        agent, self._first = first.agent, first
        self._predictors = {"inpaint": load_agent("inpaint", agent.device)}
        self._zigzags = RouteFitter(self._predictors["inpaint"], task, peers.for_zigzag)
        if agent.takes_canvas:
            self._predictors[first.agent_name] = agent
        self._fixed = None
        if agent.plans_routes and (task.budget.seconds or 0.0) <= _LONGEST_FIXED:
            self._fixed = RouteFitter(agent, task, peers.for_fixed)

    def facts(self, task: Task, scenes: SceneSet) -> dict[tuple[str, str], _Facts]:
        first, steps = self._first, math.floor((task.budget.seconds or 0.0) / STEP + 1e-3)
        along = _along(self._zigzags.best_zigzag(steps), self._predictors, task, scenes)
        facts = {(name, "zigzag"): each for name, each in along.items()}
        if self._fixed:
            own = {first.agent_name: first.agent}
            along = _along(self._fixed.best_route(steps), own, task, scenes)
            facts[first.agent_name, "best fixed route"] = along[first.agent_name]
        stopping = _played(first, SphereTask(task.camera, task.budget), scenes)
        return facts | {(first.agent_name, f"{first.policy}, stopping"): stopping}


def _along(
    route: Array, agents: dict[str, Agent[Any]], task: Task, scenes: SceneSet
) -> dict[str, _Facts]:
    """How each of `agents` does on the frames at the poses of one `route`."""
    errors: dict[str, list[Tensor]] = {name: [] for name in agents}
    batches = trials(next(iter(agents.values())), task, scenes, 8)
    for trial in tqdm(batches, "a fixed route", -(-len(scenes) // 8), leave=False, disable=None):
        assert isinstance(trial, SecondsTrial)
        canvas = trial.follow(torch.tensor(route, device=trial.space.device).float())
        for name, agent in agents.items():
            errors[name].append(trial.error(agent.decode(agent.from_canvas(canvas))).cpu())
        facts = {"seen": trial.seen_share()[:1].cpu(), "frames": torch.tensor([len(route) * 1.0])}
    return {name: {"error": torch.cat(each), **facts} for name, each in errors.items()}


@torch.no_grad()
def beliefs(method: Method, task: Task, scenes: SceneSet) -> list[tuple[str, Pixels]]:
    """A caption and a picture for a few scenes: the truth, and the belief at the end."""
    sample, pictures = scenes.across_places(4), []
    for entry, trial in zip(sample.entries, trials(method.agent, task, sample, 1), strict=True):
        assert isinstance(trial, SecondsTrial)
        trial.play(method.agent, method.policy, task.budget, task.camera.start_pose)
        belief, seen = trial.belief(trial.prediction)
        outlined = outline(to_bytes(belief[0]), seen[0, 0].cpu().numpy(), (255, 255, 255))
        picture = np.hstack([to_bytes(trial.truth[0][0]), outlined])
        pictures.append((f"{method.name}: {entry.name}", picture))
    return pictures
