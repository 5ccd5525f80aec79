"""One episode, glimpse by glimpse, for `explore`, `replay` and the reconstruction node."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.agents.policies import make_policy
from look_around_ros.dice import Dice
from look_around_ros.episode import Episodes
from look_around_ros.geometry.exposure import Exposure
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.patches import PATCH_LENS, PatchSpace
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.spaces import Space
from look_around_ros.rig.choice import best_reachable
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head, Pose

_OFF_TARGET = math.radians(10)


@dataclass(frozen=True)
class Decision:
    """What the agent makes of a glimpse."""

    candidates: NDArray[np.float32]
    """[N, 3] pan, tilt and score of every pose that can be looked at next."""
    expected_error: float | None
    """Mean squared error x1000, if the agent knows it."""
    seconds: float
    """Since the first glimpse."""
    best: Pose | None = None
    """Where to look next, if anywhere."""


class Explorer:
    def __init__(
        self,
        agent: Agent[Any],
        policy: str,
        head: Head,
        budget: Budget,
        seed: object = 0,
        recorded: Callable[[Space], Tensor] | None = None,
    ) -> None:
        """`recorded` tells which candidates [1, C] of a world with holes can be seen."""
        self.agent, self.policy, self.head, self.budget = agent, policy, head, budget
        self._recorded = recorded
        self._dice = Dice(seed, 1, agent.device)
        self._exposure = Exposure(agent.device)
        self._aim: Pose | None = None
        self._episode: Episodes | None = None
        self._frame: Frame | None = None

    def glimpse(self, height: int | None = None) -> Glimpse:
        """The latest, at the exposure of those before it, and as fine as a panorama of `height`."""
        frame = self._frame
        assert frame is not None, "nothing has been seen yet"
        glimpse = Glimpse.of_pixels(frame.pixels, frame.pose, frame.lens, self.agent.device, height)
        return self._exposure.alike(glimpse)

    @torch.no_grad()
    def see(self, frame: Frame, seconds: float | None = None) -> Decision:
        """Take in a frame. Without measured `seconds`, the head's model tells the time."""
        self._frame, agent = frame, self.agent
        in_scene = agent.subject == "scene" and frame.lens != PATCH_LENS
        detail = agent.detail if in_scene else None
        glimpse = Glimpse.of_pixels(frame.pixels, frame.pose, frame.lens, agent.device, detail)
        glimpse = self._exposure.match(glimpse) if in_scene else glimpse
        episode = self._episode = self._episode or self._begin(frame.lens, frame.pose.pan)
        on_target = self._aim and self.head.distance(self._aim, frame.pose) < _OFF_TARGET
        episode.observe(
            glimpse, seconds, glimpse.pose.new_tensor([self._aim]) if on_target else None
        )

        candidates = torch.zeros(0, 3)
        if episode.glimpses < self.budget.most_glimpses:
            candidates = torch.cat([episode.space.poses, episode.scores().T], 1).cpu()
        expected = episode.expected_error()
        possible = candidates[candidates[:, 2] > -torch.inf].numpy()
        self._aim = best_reachable(possible, self.head)
        return Decision(
            possible,
            None if expected is None else expected.item(),
            episode.seconds.item(),
            self._aim,
        )

    @torch.no_grad()
    def predict(self) -> Prediction:
        assert self._episode is not None, "nothing has been seen yet"
        return self._episode.predict()

    def _begin(self, lens: Lens, pan: float) -> Episodes:
        device = self.agent.device
        space = (
            PatchSpace(device=device)
            if lens == PATCH_LENS
            else self.agent.space(lens, self.head, pan, device)
        )
        policy = make_policy(self.policy, self.agent, space)
        recorded = self._recorded(space) if self._recorded else None
        return Episodes(self.agent, policy, space, self.budget, self._dice, recorded)


def rehearse(agent: Agent[Any], graph: Graph) -> None:
    """Decide once on a blank frame, so that what cannot work fails now and the rest is warm."""
    explorer = Explorer(agent, graph.choice.policy, Head(), Budget())
    lens = Lens.from_fov(*graph.rig.fov or DEFAULT_FOV)
    explorer.see(
        Frame(
            np.zeros((480, 640, 3 if agent.subject == "scene" else 4), np.uint8),
            Pose(0.0, 0.0),
            lens,
        )
    )
    explorer.predict()
