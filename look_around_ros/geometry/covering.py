"""Candidates whose views together hold all that a head can reach."""

import functools
import math

import torch
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import locate
from look_around_ros.geometry.spaces import STRIDE, Space

_OVERLAPPING, _WANTED = 0.92, 0.8
"""Shares of a view: what counts as seen, and what counts as within reach."""


@functools.lru_cache(maxsize=1)
def covering(space: Space) -> Tensor:
    """[C] which candidates of a lattice to visit."""
    return _in_rows(space) if space.narrow else _greedily(space)


def _greedily(space: Space) -> Tensor:
    """Keeps picking the view that adds most. This needs few views, but suits only a wide lens."""
    angles, lens = sphere.pixel_angles(64, space.device), space.lens

    def off_centre(poses: Tensor) -> Tensor:
        """[N, H, 2H] the share of each view that just holds a pixel."""
        points, margins = locate(poses, lens, *angles)
        return torch.maximum(*points.abs().unbind(-1)).masked_fill_(margins <= 0, 1)

    shares = torch.cat([off_centre(some) for some in space.poses.split(16)])
    views = (shares < _OVERLAPPING).flatten(1).float()
    unseen = ((shares.amin(0) < _WANTED) * angles[1].cos()).flatten()
    picked = torch.zeros_like(views[:, 0], dtype=torch.bool)
    while unseen.any():
        best = (views @ unseen).argmax()
        picked[best], unseen = True, unseen * (1 - views[best])
    return picked


def _in_rows(space: Space) -> Tensor:
    """Rows a stride apart, and in each the longest step in pan that leaves no gap in its band."""
    pans, tilts = space.axes
    lens = space.lens
    stride = STRIDE * math.radians(lens.fov_deg[1])
    rows = _every(int(stride / _spacing(tilts) + 1e-3), len(tilts), closed=False)
    bands = tilts[rows, None] - math.atan(lens.centre_y) + torch.linspace(-0.5, 0.5, 5) * stride
    inner = Lens(_OVERLAPPING * lens.half_width, _OVERLAPPING * lens.half_height, 0, lens.centre_y)
    margins = locate(
        torch.stack([0 * tilts[rows], tilts[rows]], 1),
        inner,
        torch.arange(1, len(pans) + 1) * _spacing(pans) / 2,
        bands.clamp(-math.pi / 2, math.pi / 2)[..., None],
    )[1]
    steps = (margins > 0).all(1).cumprod(1).sum(1)
    picked = torch.zeros(len(pans), len(tilts), dtype=torch.bool)
    for row, step in zip(rows, steps.tolist(), strict=True):
        picked[_every(step, len(pans), closed=space.all_round), row] = True
    return picked.flatten().to(space.device)


def _spacing(angles: Tensor) -> float:
    return float(angles[-1] - angles[0]) / (len(angles) - 1) if len(angles) > 1 else math.tau


def _every(step: int, count: int, closed: bool) -> Tensor:
    """Indices spread evenly at most `step` apart: round a circle if `closed`, else end to end."""
    span = count if closed else count - 1
    parts = max(1, math.ceil(span / max(step, 1)))
    stops = parts if closed else parts + 1
    return (torch.arange(stops) * span // parts).unique()
