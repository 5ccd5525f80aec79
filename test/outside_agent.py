"""An agent from outside the package: it predicts a learned gradient, tinted by what it saw."""

import torch
from torch import nn

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.agents.policies import follow
from look_around_ros.geometry import sphere


class Tint(Agent):
    def __init__(self, config):
        super().__init__(config)
        self.rows = nn.Parameter(torch.zeros(16))

    def observe(self, state, glimpse):
        return (*(state or ()), glimpse.image.mean((2, 3)))

    def score(self, state, outlook):
        return follow(outlook.visited, outlook)  # Past a route's end, this is the widest gap.

    def decode(self, state):
        colour = torch.stack(state).mean(0)[..., None, None]
        return Prediction((colour + self.rows[:, None]).expand(-1, -1, -1, 32))

    def loss(self, lesson):
        truth, known = (sphere.resize(maps, 16) for maps in lesson.truth())
        guess = self.decode(lesson.rollout().states[-1]).pixels
        return {"error": ((guess - truth).square() * known).mean()}
