"""Policies that look at the whole scene before they move. No robot can run them."""

import functools
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook
from look_around_ros.agents.policies import Policy, make_policy
from look_around_ros.learning.saliency import saliency
from look_around_ros.learning.trials import Trial


def policy_in_trial(name: str, agent: Agent[Any], trial: Trial) -> Policy:
    """Any policy by name. Those that peek get `trial` as their oracle."""

    @functools.cache
    def salience() -> Tensor:
        with torch.autocast(trial.space.device.type, enabled=False):
            return trial.pool(saliency(trial.flat(trial.truth[0])))

    def most_salient(state: Any, outlook: Outlook) -> Tensor:
        scores = salience().repeat_interleave(len(outlook.ways) // trial.scenes, 0)
        return scores.masked_fill(outlook.revisits(), -torch.inf)

    @torch.no_grad()
    def most_wrong(state: Any, outlook: Outlook) -> Tensor:
        return trial.pool(trial.flat(trial.residual(agent.decode(state)))).float()

    peeking: dict[str, Policy] = {"peek-saliency": most_salient, "peek-error": most_wrong}
    return peeking.get(name) or make_policy(name, agent, trial.space)
