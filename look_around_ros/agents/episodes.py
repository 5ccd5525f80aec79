"""Stepping a batch of episodes. Training, evaluation, `explore` and the nodes all step here."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Gaps, Outlook, Prediction
from look_around_ros.agents.canvas import Canvas
from look_around_ros.agents.checks import check_expected_error, check_prediction, legal_scores
from look_around_ros.agents.policies import Policy
from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.spaces import Space
from look_around_ros.settings.budget import Budget


class Episodes:
    """An agent under a policy, in a batch of scenes that it knows only through glimpses."""

    def __init__(
        self,
        agent: Agent[Any],
        policy: Policy,
        space: Space,
        budget: Budget,
        rng: BatchRandom,
        recorded: Tensor | None = None,
    ) -> None:
        """In a world with holes, only the candidates that were `recorded` [B, C] can be seen."""
        self._recorded, self._gaps = recorded, Gaps()
        self.agent, self.policy, self.space, self.budget = agent, policy, space, budget
        self.rng = rng
        self.state: Any = None
        self.canvas: Canvas | None = None
        """Given one, all frames are gathered there, and the agent gets that in their place."""
        self.visited = torch.zeros(rng.rows, 0, 2, device=space.device)
        self.seconds = torch.zeros(rng.rows, device=space.device)
        """[B] since the first glimpse."""
        self.active = torch.ones(rng.rows, dtype=torch.bool, device=space.device)
        """[B] false once an episode had no move left. Its later glimpses repeat its last."""

    @property
    def glimpses(self) -> int:
        return self.visited.shape[1]

    def observe(
        self, glimpse: Glimpse, seconds: float | None = None, aim: Tensor | None = None
    ) -> None:
        """Take in a glimpse. Without measured `seconds`, the head's model tells the time.

        A real head stops a little off its `aim` [B, 2], which then counts as visited all the same.
        """
        if seconds is not None:
            self.seconds = torch.full_like(self.seconds, seconds)
        elif self.glimpses:
            move = self.space.head.seconds(self.visited[:, -1].T, glimpse.pose.T)
            self.seconds = self.seconds + move * self.active
        self.visited = torch.cat([self.visited, (glimpse.pose if aim is None else aim)[:, None]], 1)
        if self.canvas:
            self.observe_on_the_way(glimpse)
        else:
            self.state = self.agent.observe(self.state, glimpse)

    def observe_on_the_way(self, glimpse: Glimpse) -> None:
        """Take in a frame from between two stops."""
        assert self.canvas
        self.canvas.paste(glimpse)
        self.state = self.agent.from_canvas(self.canvas)

    def scores(self, wanted: Tensor | None = None, weights: Tensor | None = None) -> Tensor:
        """[B, C] the policy's scores; -inf where a candidate is out of reach or out of time.

        The policy takes the candidates that are not `wanted` [B, C] for holes in the world.
        """
        pose, usable = self.visited[:, -1], self._recorded
        if wanted is not None:
            usable = wanted if usable is None else usable & wanted
        ways, seconds_left = self.space.ways(pose), None
        if usable is not None:
            ways = ways * usable
        if self.budget.seconds is not None:
            seconds_left = self.budget.seconds - self.seconds + 1e-4
            ways = ways * (self.space.seconds(pose) <= seconds_left[:, None])
        left = self.budget.most_glimpses - self.glimpses
        outlook = Outlook(
            self.space,
            self.visited,
            ways,
            left,
            seconds_left,
            self.rng,
            usable,
            self._gaps,
            weights,
        )
        return legal_scores(self.agent, self.policy(self.state, outlook), ways)

    def predict(self) -> Prediction:
        """The agent's guess at everything."""
        prediction = self.agent.decode(self.state)
        check_prediction(self.agent, prediction, len(self.visited), self.space)
        return prediction

    def expected_error(self) -> Tensor | None:
        """[B] the mean squared error x1000 that the agent expects, if it can tell."""
        expected = self.agent.expected_error(self.state)
        if expected is not None:
            check_expected_error(self.agent, expected, len(self.visited))
        return expected

    def run(
        self,
        look: Callable[[Tensor], Glimpse],
        starts: Tensor,
        choose: Callable[[Tensor], Tensor] = lambda scores: scores.argmax(1),
    ) -> Iterator[Glimpse]:
        """Look from `starts` [B, 2] until the budget is spent, yielding each observed glimpse."""
        poses = starts
        while True:
            glimpse = look(poses)
            self.observe(glimpse)
            yield glimpse
            if self.glimpses >= self.budget.most_glimpses:
                return
            scores = self.scores()
            self.active = self.active & (scores > -torch.inf).any(1)
            # Asking a GPU stalls it, so training, which has no use for the answer, does not.
            if not self.agent.training and not self.active.any():
                return
            poses = torch.where(self.active[:, None], self.space.poses[choose(scores)], poses)
