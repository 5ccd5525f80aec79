"""How much of the doubt about a solid one more view would remove."""

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.volume.network import Completion
from look_around_ros.geometry import ball
from look_around_ros.geometry.ball import BallViews

_VOXELS = 1536
"""Of the least sure, which stand for all."""
_EDGE_ON = 0.12
"""The cosine between a view and a surface's normal, within which the outline shows that surface."""
_LEVEL = 0.15
"""The share of the doubt that is put down to level faces, which most things have."""
_ANY = 0.2
"""The share of the doubt that any new outline removes, since the normals are only guesses."""
BY_COLOUR, BY_SHADE, BY_DEPTH = 0.15, 0.3, 1.0
"""The share of the doubt about a surface that facing it removes, by what a view tells of it."""
_SETTLED = 0.9
"""The share of the doubt about a surface seen edge on that no other outline would remove."""
_ABOVE = 0.12
"""How much more a view from above is worth. Things open upwards, and stand on something."""


def gains(solid: Completion, views: BallViews, poses: Tensor, share: float) -> Tensor:
    """[B, C] the variance of occupancy that a view at each of `poses` [B, C, 2] bears on.

    An outline settles the surfaces that it sees edge on, as far as no earlier view has. A view
    also shows the surfaces that face it, as far as no earlier view has faced them, and
    settles a `share` of those.
    """
    chances = solid.odds().flatten(1).sigmoid()
    doubts, voxels = (chances * (1 - chances)).topk(_VOXELS, sorted=False)
    slopes = torch.stack(torch.gradient(solid.distances, dim=(1, 2, 3)), 1).flatten(2)
    normals = F.normalize(slopes.gather(2, voxels[:, None].expand(-1, 3, -1)), dim=1)
    outward, earlier = -ball.axes_of(poses)[:, :, 2], -views.axes[:, :, 2]
    facing, faced = outward @ normals, earlier @ normals

    open_doubts = doubts * (1 - _SETTLED * _edge_on(faced / 2).amax(1))
    edge_on = (_edge_on(facing) @ open_doubts[..., None])[..., 0]
    level = _LEVEL * (1 - _edge_on(earlier[..., 2]).amax(1, keepdim=True))
    edge_on += open_doubts.sum(1, keepdim=True) * (_ANY + level * _edge_on(outward[..., 2]))
    novelty = (1 - (outward @ earlier.mT).square().amax(2)).clamp(min=0)

    better = facing.sub_(faced.amax(1, keepdim=True).relu()).relu_()
    shown = (better @ doubts[..., None])[..., 0]
    return (edge_on * novelty + share * shown) * (1 + _ABOVE * outward[..., 2])


def _edge_on(cosines: Tensor) -> Tensor:
    return cosines.square().div_(_EDGE_ON**2).add_(1).reciprocal_()
