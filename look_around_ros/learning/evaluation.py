"""Runs any agent under any policy on any task."""

from collections.abc import Iterator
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
    every_glimpse: bool = True,
    label: str | None = None,
) -> Outcome:
    """Episodes in every scene from each of `starts` [N, 2], by default all the task's own.

    Without `every_glimpse`, only the last belief is decoded. A `label` shows progress.
    """
    starts = task.starts() if starts is None else starts
    size = max(1, rows_at_once(agent.device) // max(len(starts), 4))
    records = []
    with tqdm(
        total=len(scenes), desc=label, unit="scene", leave=False, disable=None if label else True
    ) as bar:
        for index, trial in enumerate(trials(agent, task, scenes, size)):
            chooser = policy_in_trial(policy, agent, trial)
            steps = []
            for episodes in play(
                agent, chooser, task, trial, starts.expand(trial.scenes, -1, -1), index
            ):
                if every_glimpse:
                    steps.append(_record(episodes, trial))
            record = torch.stack(steps or [_record(episodes, trial)], 1)
            records.append(record.unflatten(0, (trial.scenes, -1)).cpu())
            bar.update(trial.scenes)
    return _outcome(records)


def _record(episodes: Episodes, trial: Trial) -> Tensor:
    error = trial.error(episodes.agent.decode(episodes.state))
    expected = episodes.agent.expected_error(episodes.state)
    expected = torch.full_like(error, torch.nan) if expected is None else expected
    return torch.stack(
        [error, expected, episodes.seconds, *episodes.visited[:, -1].T, episodes.active], 1
    )


def _outcome(records: list[Tensor]) -> Outcome:
    steps = torch.arange(max(record.shape[2] for record in records))
    whole = torch.cat([record[:, :, steps.clamp(max=record.shape[2] - 1)] for record in records])
    active = torch.cat([steps.expand(*r.shape[:2], -1) < r.shape[2] for r in records]) & (
        whole[..., 5] > 0
    )
    return Outcome(whole[..., 0], whole[..., 1], whole[..., 2], whole[..., 3:5], active)
