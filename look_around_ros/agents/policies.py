"""Policies that any agent can take. A policy scores the candidates; the best legal one is taken."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook
from look_around_ros.agents.large_actions import large_action
from look_around_ros.agents.spread import spread
from look_around_ros.agents.sweeps import cover, even, sweep
from look_around_ros.errors import InputError, unknown
from look_around_ros.geometry.patches import PatchSpace
from look_around_ros.geometry.spaces import Space
from look_around_ros.settings.choices import ATTENTION_POLICIES, POLICIES, refuse_peeking

Policy = Callable[[Any, Outlook], Tensor]
"""From an agent's state and the outlook to scores [B, C]."""


def one_view(state: Any, outlook: Outlook) -> Tensor:
    """Never moves."""
    return torch.full_like(outlook.ways, -torch.inf)


def random(state: Any, outlook: Outlook) -> Tensor:
    """Takes every legal move with the same chance, but no patch twice."""
    scores = outlook.ways.log() + outlook.rng.gumbel(outlook.ways.shape[1])
    if isinstance(outlook.space, PatchSpace):
        return scores.masked_fill(outlook.revisits(), -torch.inf)
    return scores


@dataclass(frozen=True)
class LargeAction:
    """Makes the same move every time, as far as the limits allow."""

    pan_deg: float
    tilt_deg: float

    def __call__(self, state: Any, outlook: Outlook) -> Tensor:
        pan, tilt = outlook.visited[:, -1].unbind(-1)
        pan, tilt = pan + math.radians(self.pan_deg), tilt + math.radians(self.tilt_deg)
        return -outlook.space.separation(torch.stack([pan, tilt], -1))


@dataclass(frozen=True)
class Fixed:
    """Follows the route whose first tilt is nearest its own, with pans counted from its own."""

    routes: Tensor
    """[R, T, 2] poses, the start included."""

    def __call__(self, state: Any, outlook: Outlook) -> Tensor:
        start = outlook.visited[:, 0]
        routes = self.routes.to(start.device)
        return follow(routes[(start[:, 1:] - routes[:, 0, 1]).abs().argmin(1)], outlook)


def follow(routes: Tensor, outlook: Outlook) -> Tensor:
    """Head for the next pose of `routes` [B, T, 2], and after their end for the widest gap."""
    step = outlook.visited.shape[1]
    if step < routes.shape[1]:
        pan = routes[:, step, 0] - routes[:, 0, 0] + outlook.visited[:, 0, 0]
        scores = -outlook.space.separation(torch.stack([pan, routes[:, step, 1]], -1))
    else:
        scores = outlook.gaps() * outlook.space.poses[:, 1].cos()
    return scores.masked_fill(outlook.revisits(), -torch.inf)


def make_policy(name: str, agent: Agent[Any], space: Space) -> Policy:
    """The policy called `name`, for `agent` in `space`. It cannot be one that peeks."""
    if name not in POLICIES:
        raise unknown("policy", name, POLICIES)
    refuse_peeking(name)
    if name in agent.unfitted:
        raise InputError(f"policy {name} was never fitted for these weights: choose another")
    if name in ATTENTION_POLICIES and name not in agent.policies():
        raise InputError(f"policy {name} reads the attention of simglim, and of no other agent")
    if isinstance(space, PatchSpace) and name in ("large-action", "sweep", "cover"):
        raise InputError(f"policy {name} moves a camera, so it cannot choose patches")
    if isinstance(space, PatchSpace) and name in ("fixed", "even"):
        return spread
    if name == "large-action":
        return LargeAction(*large_action(agent, space))
    if name == "fixed":
        if (plan := agent.plans.get(f"{space.name}/fixed")) is None:
            raise InputError(f"these weights hold no fixed pattern for the {space.name}")
        return Fixed(torch.tensor(plan).deg2rad())
    plain: dict[str, Policy] = {
        "one-view": one_view,
        "random": random,
        "sweep": sweep,
        "even": even,
        "cover": cover,
    }
    return (plain | agent.policies()).get(name, agent.score)
