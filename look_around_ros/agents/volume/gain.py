"""How much of the doubt about a solid one more view would remove."""

import torch
from torch import Tensor

from look_around_ros.geometry import ball
from look_around_ros.geometry.object_views import SIZE

_VOXELS = 3072
_SPREAD, _REFINED = 64, 48
_SHARPNESS = 40
_SURFACE = 0.5
"""The share of the doubt about a surface that seeing it removes."""
_SIDE = 24
"""Rays across a view. They are wider than voxels, so that none slips between two."""


def gains(odds: Tensor, poses: Tensor, useful: Tensor) -> Tensor:
    """[B, C] for the `useful` of `poses` [B, C, 2], and -inf for the others.

    Of many candidates, some from all sides are worked out, and then those near the best of them.
    """
    doubt, count = Doubt(odds), int(useful.sum(1).max())

    def exactly(chosen: Tensor) -> Tensor:
        outline, surface = doubt.removed(poses.gather(1, chosen[..., None].expand(-1, -1, 2)))
        return outline + _SURFACE * surface

    scores = useful.float()
    if count > _SPREAD + _REFINED:
        ahead = ball.axes_of(poses)[:, :, 2]
        spread = _spread(ahead, useful)
        alike = ahead @ ahead.gather(1, spread[..., None].expand(-1, -1, 3)).mT
        scores = ((_SHARPNESS * alike).softmax(2) @ exactly(spread)[..., None])[..., 0]
        count = _REFINED
    chosen = scores.masked_fill(~useful, -1).topk(max(count, 1)).indices
    exact = exactly(chosen)
    best = exact.masked_fill(~useful.gather(1, chosen), 0).amax(1, keepdim=True)
    return scores.minimum(0.99 * best).scatter(1, chosen, exact).masked_fill(~useful, -torch.inf)


def _spread(ahead: Tensor, useful: Tensor) -> Tensor:
    """[B, _SPREAD] `useful` candidates whose directions `ahead` [B, C, 3] lie far apart."""
    nearest, chosen = torch.where(useful, -1.0, 2.0), []
    for _ in range(_SPREAD):
        chosen.append(nearest.argmin(1, keepdim=True))
        latest = ahead.gather(1, chosen[-1][..., None].expand(-1, -1, 3))
        nearest = nearest.maximum((ahead @ latest.mT)[..., 0])
    return torch.cat(chosen, 1)


class Doubt:
    """The voxels whose occupancy is least sure, from the log `odds` [B, 32, 32, 32] of all."""

    def __init__(self, odds: Tensor) -> None:
        odds = odds.flatten(1)
        # Of equally sure voxels the occupied ones matter more, as they block rays.
        voxels = (odds - 1.5).abs().topk(_VOXELS, largest=False, sorted=False).indices
        self._chances = odds.gather(1, voxels).sigmoid()
        centres = ball.voxel_centres(SIZE, odds.device)
        # Off the lattice, or views along its axes would score unlike their neighbours.
        steps = torch.tensor([0.8191725, 0.6710436, 0.5497005], device=odds.device)
        self._points = centres[voxels] + ((voxels[..., None] * steps) % 1 - 0.5) * ball.VOXEL

    def removed(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        """[B, C] the variance that views at `poses` [B, C, 2] remove, by outline and by surface.

        A ray that misses the object shows that all its voxels are free. If it hits with the chance
        h, that takes p^2 (1 - h) / h from the variance of a voxel that is occupied with chance p.
        A ray that hits shows the surface, and with it the voxels in front.
        """
        ahead = ball.axes_of(poses) @ self._points.mT[:, None]
        across, down = ((ahead[:, :, :2] + 1) * (_SIDE / 2)).clamp_(0, _SIDE - 1).long().unbind(2)
        rays, depths = down * _SIDE + across, ahead[:, :, 2]
        chances = self._chances[:, None].expand_as(depths)
        empty = depths.new_zeros(*depths.shape[:2], _SIDE**2)
        hits = empty.scatter_reduce(2, rays, chances, "amax").clamp_(min=1e-3)
        outline = (empty.scatter_add(2, rays, chances**2) * (1 - hits) / hits).sum(2)
        fronts = (empty + 2).scatter_reduce_(2, rays, depths + 9 * (chances < 0.7), "amin")
        visible = depths < fronts.gather(2, rays) + ball.VOXEL
        return outline, (visible * chances * (1 - chances)).sum(2)
