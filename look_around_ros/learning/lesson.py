"""What a loss is given for one update."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Rollout
from look_around_ros.agents.episodes import Episodes
from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry.lens import Lens
from look_around_ros.learning.peeking import policy_in_trial
from look_around_ros.learning.trials import Trial
from look_around_ros.settings.budget import Budget


@dataclass
class TrialLesson:
    """The `Lesson` of `look_around_ros.agents.base`, on a task's trial."""

    agent: Agent[Any]
    policy: str
    trial: Trial
    starts: Tensor
    budget: Budget
    rng: BatchRandom

    def views(self, poses: Tensor, lens: Lens, size: tuple[int, int]) -> Tensor:
        return self.trial.world.views(poses, lens, size)

    def known_views(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        return self.trial.world.known_views(poses)

    def solids(self) -> Tensor:
        return self.trial.world.distances()

    def labels(self) -> Tensor:
        return self.trial.labels

    def truth(self) -> tuple[Tensor, Tensor]:
        return self.trial.truth

    def rollout(self, repeats: int = 1) -> Rollout[Any]:
        repeats = repeats if self.policy == "learned" else 1
        starts = self.starts[self.rng.integers(len(self.starts))].repeat_interleave(repeats, 0)
        rng = self.rng.repeated(repeats)
        policy = policy_in_trial(self.policy, self.agent, self.trial)
        starts, recorded = self.trial.restart(starts)
        episodes = Episodes(self.agent, policy, self.trial.space, self.budget, rng, recorded)
        chosen, entropies = [starts[:, :0]], [starts[:, :0]]

        def choose(scores: Tensor) -> Tensor:
            if self.policy != "learned":
                return scores.argmax(1)
            log_chances = scores.float().clamp(min=-1e4).log_softmax(1)
            choice = (log_chances + rng.gumbel(scores.shape[1])).argmax(1)
            chosen.append(log_chances.gather(1, choice[:, None]))
            entropies.append(-(log_chances.exp() * log_chances).sum(1, keepdim=True))
            return choice

        states = [episodes.state for _ in episodes.run(self.trial.look, starts, choose)]
        return Rollout(states, torch.cat(chosen, 1), torch.cat(entropies, 1))
