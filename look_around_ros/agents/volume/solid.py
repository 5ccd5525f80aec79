"""The prior's solid in the object's own frame, for a memory to shape its surface with."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.volume.network import Completion
from look_around_ros.geometry import ball
from look_around_ros.memory.framing import Framing

_CAUTION = 2.0
"""The surface is put this many spreads further out, so that a doubtful hollow is not cut."""
_USUAL_SPREAD = 0.2


@dataclass(frozen=True)
class GuessedSolid:
    completion: Completion
    """Of one object."""
    framing: Framing

    def distances(self, points: Tensor) -> Tensor:
        """[N] from `points` [3, N] to its surface, negative inside."""
        solid = self.completion
        spread = F.interpolate(solid.spread[:, None], scale_factor=2, mode="trilinear")
        voxels = (solid.distances[:, None] - _CAUTION * (spread - _USUAL_SPREAD)).cpu()
        sampled = ball.sample_grid(voxels, self.framing.to_grid(points)[None])[0, 0]
        return sampled * (ball.VOXEL * self.framing.ball.radius)

    def occupancy(self, points: Tensor) -> Tensor:
        """[N] the chance that the object fills the voxel at each of `points` [3, N]."""
        odds = self.completion.odds()[:, None].cpu()
        return torch.sigmoid(ball.sample_grid(odds, self.framing.to_grid(points)[None])[0, 0])
