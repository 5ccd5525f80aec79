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
from look_around_ros.agents.episodes import Episodes
from look_around_ros.agents.policies import make_policy
from look_around_ros.batch_random import BatchRandom
from look_around_ros.errors import InputError
from look_around_ros.geometry.covering import covering
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.patches import PATCH_LENS, PatchSpace
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.reach import Reach
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.memory.exposure import Exposure
from look_around_ros.planning.choice import best_reachable
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.camera import DEFAULT_FOV
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head, Pose

_OFF_TARGET = math.radians(10)
_POLES = torch.tensor([-math.pi / 2, math.pi / 2])


@dataclass(frozen=True)
class Decision:
    """What the agent makes of a glimpse."""

    candidates: NDArray[np.float32]
    """[N, 3] pan, tilt and score of every pose that can be looked at next."""
    expected_error: float | None
    """Mean squared error x1000 over what the head can reach, if the agent knows it."""
    seconds: float
    """Since the first glimpse."""
    best: Pose | None = None
    """Where to look next, or None once the episode is over."""
    ended: str | None = None
    """Why it is over."""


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
        self._rng = BatchRandom(seed, 1, agent.device)
        self._exposure = Exposure(agent.device)
        self._aim: Pose | None = None
        self._episode: Episodes | None = None
        self._frame: Frame | None = None
        self._prediction: Prediction | None = None
        self._reach: Reach | None = None
        self._began: float | None = None

    def glimpse(self, height: int | None = None) -> Glimpse:
        """The latest, at the exposure of those before it, and as fine as a panorama of `height`."""
        frame = self._frame
        assert frame is not None, "nothing has been seen yet"
        glimpse = Glimpse.of_pixels(
            frame.image(), frame.pose, frame.lens, self.agent.device, height
        )
        return self._exposure.alike(glimpse)

    @torch.no_grad()
    def see(self, frame: Frame) -> Decision:
        """Take in a frame. If it has no time, the head's model tells the time."""
        self._frame, self._prediction, agent = frame, None, self.agent
        if (frame.mask is not None) != (agent.subject == "object"):
            wanted = "RGBA, its alpha marking the object" if agent.subject == "object" else "RGB"
            raise InputError(f"an agent for {agent.subject}s takes frames in {wanted}")
        in_scene = agent.subject == "scene" and frame.lens != PATCH_LENS
        detail = agent.detail if in_scene else None
        glimpse = Glimpse.of_pixels(frame.image(), frame.pose, frame.lens, agent.device, detail)
        glimpse = self._exposure.match(glimpse) if in_scene else glimpse
        episode = self._episode = self._episode or self._begin(frame.lens, frame.pose.pan)
        aim = glimpse.pose.new_tensor([self._aim]) if self._on_target(frame.pose) else None
        self._began = frame.time if self._began is None else self._began
        measured = frame.time is not None and self._began is not None
        episode.observe(glimpse, frame.time - self._began if measured else None, aim)  # type: ignore[operator]

        expected, candidates = self._expected_error(episode, glimpse), torch.zeros(0, 3)
        if not self.budget.verdict(episode.glimpses, expected, can_move=True):
            candidates = torch.cat([episode.space.poses, episode.scores().T], 1).cpu()
        possible = candidates[candidates[:, 2] > -torch.inf].numpy()
        self._aim = best_reachable(possible, self.head)
        ended = self.budget.verdict(episode.glimpses, expected, self._aim is not None)
        if ended:  # An episode whose last prediction is nonsense has not finished well.
            self.predict()
        return Decision(possible, expected, episode.seconds.item(), self._aim, ended)

    @torch.no_grad()
    def predict(self) -> Prediction:
        assert self._episode is not None, "nothing has been seen yet"
        self._prediction = self._prediction or self._episode.predict()
        return self._prediction

    def _on_target(self, pose: Pose) -> bool:
        """Whether the head went where it was sent. On a viewgrid, short of another cell will do."""
        if self._aim is None or self._episode is None:
            return False
        space = self._episode.space
        most = 0.95 * min(space.grid.spacing) if isinstance(space, ViewgridSpace) else _OFF_TARGET
        return bool(Head().distance(self._aim, pose) < most)

    def _expected_error(self, episode: Episodes, glimpse: Glimpse) -> float | None:
        whole = episode.expected_error()
        if whole is None:
            if self.budget.target_error is not None:
                name = type(self.agent).__name__
                raise InputError(f"agent {name} cannot estimate its error, as target_error needs")
            return None
        if self._reach is None:
            return whole.item()
        self._reach.see(glimpse.pose)
        return whole.item() * self._reach.error_ratio(self.predict().error)

    def _begin(self, lens: Lens, pan: float) -> Episodes:
        agent, device = self.agent, self.agent.device
        subject = "photo" if lens == PATCH_LENS else agent.subject
        self.budget = self.budget.for_subject(subject)
        space = (
            PatchSpace(device=device)
            if subject == "photo"
            else agent.space(lens, self.head, pan, device)
        )
        policy = make_policy(self.policy, agent, space)
        recorded = self._recorded(space) if self._recorded else None
        allowed = space.head.holds(*space.poses.T) & (True if recorded is None else recorded[0])
        if self.policy == "cover" and space.narrow and self.budget == Budget(MOST_GLIMPSES):
            _refuse_endless_sweep(space, allowed)
        everywhere = space.all_round and self.head.tilt.holds(_POLES).all() and allowed.all()
        if subject == "scene" and not everywhere:
            self._reach = Reach(space, allowed)
        return Episodes(agent, policy, space, self.budget, self._rng, recorded)


def _refuse_endless_sweep(space: Space, allowed: Tensor) -> None:
    needed = int((covering(space) & allowed).sum()) + 1
    if needed > MOST_GLIMPSES:
        raise InputError(
            f"a whole sweep through a lens of {space.lens} takes {needed} glimpses, and an episode "
            f"holds {MOST_GLIMPSES}: sweep a part at a time, with pan_limits and tilt_limits"
        )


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
