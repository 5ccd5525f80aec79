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
_FACING = 0.02
_FACING_IF_SHADED = 0.3
"""The share of the doubt about a surface that facing it removes: more if its shade is telling."""
_SAME_OUTLINE = 0.9
"""The share of an outline's worth that is lost by seeing it again from behind."""


def gains(solid: Completion, views: BallViews, poses: Tensor) -> Tensor:
    """[B, C] the variance of occupancy that a view at each of `poses` [B, C, 2] bears on.

    An outline settles the surfaces that it sees edge on, as far as no earlier view has. A view
    also shows the surfaces that face it, as far as no earlier view has faced them.
    """
    chances = solid.odds().flatten(1).sigmoid()
    doubts, voxels = (chances * (1 - chances)).topk(_VOXELS, sorted=False)
    slopes = torch.stack(torch.gradient(solid.distances, dim=(1, 2, 3)), 1).flatten(2)
    normals = F.normalize(slopes.gather(2, voxels[:, None].expand(-1, 3, -1)), dim=1)
    outward, earlier = -ball.axes_of(poses)[:, :, 2], -views.axes[:, :, 2]
    facing, faced = outward @ normals, earlier @ normals

    edge_on = (_edge_on(facing) @ doubts[..., None])[..., 0]
    edge_on += _LEVEL * doubts.sum(1, keepdim=True) * _edge_on(outward[..., 2])
    alike = outward @ earlier.mT
    alike = torch.where(alike < 0, -alike * _SAME_OUTLINE**0.1, alike).amax(2)
    novelty = (1 - alike**2).clamp(min=0).sqrt()

    better = facing.sub_(faced.amax(1, keepdim=True).relu()).relu_()
    shown = (better @ doubts[..., None])[..., 0]
    share = _FACING + (_FACING_IF_SHADED - _FACING) * views.plain.mean(1, keepdim=True)
    return edge_on * novelty**_POWER + share * shown


_POWER = 1.0


def _edge_on(cosines: Tensor) -> Tensor:
    return cosines.square().div_(_EDGE_ON**2).add_(1).reciprocal_()
