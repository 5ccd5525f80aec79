"""Runs any agent under any policy on any task."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from look_around_ros.agents.base import Agent
from look_around_ros.agents.policies import Policy
from look_around_ros.dice import Dice
from look_around_ros.episode import Episodes
from look_around_ros.learning.batches import trials
from look_around_ros.learning.peeking import policy_in_trial
from look_around_ros.learning.tasks import Task
from look_around_ros.learning.trials import Trial
from look_around_ros.worlds.sets import SceneSet


@dataclass(frozen=True)
class Outcome:
    """Tensors are [scenes, starts, glimpses]. An episode that has ended repeats its last values."""

    errors: Tensor
    expected: Tensor
    """The agent's own estimate of `errors`, or NaN."""
    seconds: Tensor
    poses: Tensor
    """With a last axis of pan and tilt."""
    active: Tensor
    metrics: dict[str, Tensor]
    """All of the task's by name, `errors` being the first."""


def rows_at_once(device: torch.device) -> int:
    """Episodes in a batch: enough to fill a GPU, or few enough to stay in a CPU's cache."""
    return 1280 if device.type == "cuda" else 40


@torch.no_grad()
def play(
    agent: Agent[Any], policy: Policy, task: Task, trial: Trial, starts: Tensor, seed: object = 0
) -> Iterator[Episodes]:
    """Run episodes from `starts` [scenes, R, 2], yielding after each glimpse."""
    starts, recorded = trial.restart(starts.flatten(0, 1).to(trial.space.device))
    dice = Dice(seed, len(starts), starts.device)
    episodes = Episodes(agent, policy, trial.space, task.budget, dice, recorded)
    for _ in episodes.run(trial.look, starts):
        yield episodes


@torch.no_grad()
def evaluate(
    agent: Agent[Any],
    policy: str,
    task: Task,
    scenes: SceneSet,
    starts: Tensor | None = None,
    *,
    after: Container[int] | None = None,
    label: str | None = None,
) -> Outcome:
    """Episodes in every scene from each of `starts` [N, 2], by default the task's own.

    With `after`, only those glimpses and the last are recorded. A `label` shows progress.
    """
    tried = task.tried(scenes) if starts is None else starts.expand(len(scenes), -1, -1)
    size = max(1, rows_at_once(agent.device) // max(tried.shape[1], 4))
    records: list[Tensor] = []
    with tqdm(
        total=len(scenes), desc=label, unit="scene", leave=False, disable=None if label else True
    ) as bar:
        for index, trial in enumerate(trials(agent, task, scenes, size)):
            chooser = policy_in_trial(policy, agent, trial)
            steps = []
            for episodes in play(agent, chooser, task, trial, tried.split(size)[index], index):
                if recorded := after is None or episodes.glimpses in after:
                    steps.append(_record(episodes, trial))
            steps += [] if recorded else [_record(episodes, trial)]
            record = torch.stack([values for values, _ in steps], 1)
            records.append(record.unflatten(0, (trial.scenes, -1)).cpu())
            bar.update(trial.scenes)
    return _outcome(records, steps[0][1])


def _record(episodes: Episodes, trial: Trial) -> tuple[Tensor, list[str]]:
    """[B, 5 + metrics] and the metrics' names."""
    metrics = trial.metrics(episodes.agent.decode(episodes.state))
    expected = episodes.agent.expected_error(episodes.state)
    expected = torch.full_like(episodes.seconds, torch.nan) if expected is None else expected
    facts = [expected, episodes.seconds, *episodes.visited[:, -1].T, episodes.active]
    return torch.stack([*facts, *metrics.values()], 1), list(metrics)


def _outcome(records: list[Tensor], names: list[str]) -> Outcome:
    steps = torch.arange(max(record.shape[2] for record in records))
    whole = torch.cat([record[:, :, steps.clamp(max=record.shape[2] - 1)] for record in records])
    active = torch.cat([steps.expand(*r.shape[:2], -1) < r.shape[2] for r in records]) & (
        whole[..., 4] > 0
    )
    metrics = dict(zip(names, whole[..., 5:].unbind(-1), strict=True))
    return Outcome(whole[..., 5], whole[..., 0], whole[..., 1], whole[..., 2:4], active, metrics)
