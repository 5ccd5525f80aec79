"""Plans the rest of an episode on the forecast, and scores the first move of the plan."""

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.base import Outlook
from look_around_ros.agents.sphere.forecast import Forecast
from look_around_ros.agents.sphere.network import CELLS
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import footprints
from look_around_ros.geometry.spaces import Space

HORIZON = 5


class Planner:
    def __init__(self, forecast: Forecast, space: Space) -> None:
        self.space = space
        self.leaves = _coarsen(forecast(footprints(space.poses, space.lens, CELLS)))

    def scores(self, error: Tensor, unseen: Tensor, outlook: Outlook) -> Tensor:
        error = _coarsen(error * sphere.solid_angles(CELLS, error.device))
        gain = error.sum(1, keepdim=True) - error @ self.leaves.T
        return gain.masked_fill(outlook.revisits(), -torch.inf)


def _coarsen(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 2).flatten(1)
