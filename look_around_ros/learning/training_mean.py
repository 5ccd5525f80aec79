"""The floor for any predictor: the mean training view at each elevation, with seen views pasted."""

from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook, Prediction
from look_around_ros.agents.lookaround.agent import ViewgridPrediction
from look_around_ros.agents.policies import random
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.viewgrid import GRIDS
from look_around_ros.learning.batches import trials
from look_around_ros.learning.tasks import Task
from look_around_ros.worlds.sets import SceneSet

_SCENES = 256


class TrainingMean(Agent[Tensor]):
    """Its state is only the latest pose."""

    def __init__(self, task: Task, training: SceneSet, device: torch.device) -> None:
        super().__init__(None)
        self.subject, self._grid = task.subject.name, GRIDS[task.subject]
        self.to(device)
        sums: Any = 0
        for trial in trials(self, task, training.across_places(_SCENES).rendered(), 16):
            views, known = trial.truth
            sums = sums + torch.cat([views * known, known], 2).sum(0)
        rows = sums.unflatten(0, (self._grid.rows, -1)).sum(1)
        self._views = (rows[:, :-1] / rows[:, -1:].clamp(min=1)).repeat_interleave(
            self._grid.columns, 0
        )

    def observe(self, state: Tensor | None, glimpse: Glimpse) -> Tensor:
        return glimpse.pose

    def score(self, state: Tensor, outlook: Outlook) -> Tensor:
        return random(state, outlook)

    def decode(self, state: Tensor) -> Prediction:
        views = self._views.expand(len(state), -1, -1, -1, -1)
        return ViewgridPrediction(views, grid=self._grid, origin=state.new_zeros(len(state)))
