"""Views of a completed solid, as the viewgrid holds them."""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.agents.volume.hull import seen_shades
from look_around_ros.agents.volume.network import Completion, UNet, zeroed
from look_around_ros.geometry import ball, object_views
from look_around_ros.geometry.ball import VOXEL, BallViews
from look_around_ros.geometry.object_views import DISTANCE, SIZE
from look_around_ros.geometry.sphere import pixel_centres
from look_around_ros.geometry.viewgrid import GRIDS
from look_around_ros.precision import mixed_precision
from look_around_ros.settings.subjects import OBJECT

GRID = GRIDS[OBJECT]
_FINE = 2 * SIZE
_LEVELS = 24
"""To a voxel, when distances are marched through as bytes."""
_TOUCH = 8
"""Levels within which a ray is as near to the surface as it will come."""
_INPUTS = 24


class Drawer(nn.Module):
    """Finds where each ray meets or grazes the solid, and paints the pixel from what is there."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Conv2d(_INPUTS, 16, 1)
        self.context = nn.Sequential(
            nn.Conv2d(16, 32, 2, 2), UNet(nn.Conv2d, [32, 48], [1, 1]), nn.Conv2d(32, 64, 1)
        )
        self.paint = zeroed(nn.Conv2d(16, 4, 1))

    def forward(self, views: BallViews, solid: Completion, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The views [B, T, 32, 32] of `cells` [B, T], and the logarithm of their squared error."""
        device = cells.device
        with torch.autocast(device.type, enabled=False):
            inputs = _surface(views, solid, cells).view(-1, SIZE, SIZE, _INPUTS).permute(0, 3, 1, 2)
        with mixed_precision(device):
            maps = self.enter(inputs)
            maps = maps + F.pixel_shuffle(self.context(F.silu(maps)), 2)
            cover, shade, gain, error = self.paint(F.silu(maps)).float().unbind(1)
        apart, facing = inputs[:, 0], inputs[:, 1]
        pixels = (4 * cover - 6 * apart).sigmoid() * (0.65 + shade + (0.15 + gain / 2) * facing)
        log_error = (4 * error - 3.5 - 2 * apart.detach().relu()).clamp(-12, 0)
        return pixels.unflatten(0, cells.shape), log_error.unflatten(0, cells.shape)


def _surface(views: BallViews, solid: Completion, cells: Tensor) -> Tensor:
    """[B, T x 32 x 32, C] what is known of the point where each ray comes nearest."""
    rows, distances = len(cells), solid.distances[:, None]
    axes, rays, _ = _rays(cells.device)
    axes = axes[cells]
    nearest, depths, thickness = _march(distances.detach(), cells)
    points = (rays[cells] * depths[..., None] - axes[:, :, 2:] * DISTANCE).flatten(1, 2)
    slopes = torch.gradient(distances, dim=(2, 3, 4))
    fine = ball.sample_grid(torch.cat([distances, *slopes], 1), points)
    coarse = ball.sample_grid(
        torch.cat([solid.features, solid.spread[:, None].detach()], 1), points
    )
    normals = fine[:, 1:] + coarse[:, :3]  # F.normalize is slow along a short middle axis.
    normals = normals * normals.square().sum(1, keepdim=True).clamp(min=0.05**2).rsqrt()

    def to_camera(vectors: Tensor) -> Tensor:
        return (
            (axes @ vectors.unflatten(2, (-1, SIZE**2)).transpose(1, 2)).transpose(1, 2).flatten(2)
        )

    turned = to_camera(normals)
    nearest = nearest.view(rows, 1, -1)
    apart = fine[:, :1] + (nearest.clamp(min=-1.5) - 0.2).clamp(max=0)
    parts = [
        apart.clamp(max=3) / 2,
        (turned[:, 2:].abs() - 0.6) * 3,
        turned,
        to_camera(coarse[:, 3:6]),
        coarse[:, 6:],
        fine[:, :1].clamp(-1, 1),
        nearest.clamp(-3, 3) / 2,
        thickness.view(rows, 1, -1).sqrt() / 3,
        (depths.view(rows, 1, -1) - DISTANCE) * 2 * (nearest < 1),
        _seen(views, solid, points, normals.detach(), axes[:, :, 2]),
    ]
    return torch.cat(parts, 1).mT.contiguous()


@torch.no_grad()
def _march(distances: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[B, T, 1024] each ray's least distance, its depth on touching, and its voxels inside."""
    fine = F.interpolate(distances, scale_factor=2, mode="trilinear").flatten(1)
    levels = fine.mul_(_LEVELS).add_(128.5).clamp_(0, 255 - _TOUCH).byte()
    table = _rays(cells.device)[2]
    along = torch.stack(
        [
            own.index_select(0, table[some].flatten())
            for own, some in zip(levels, cells, strict=True)
        ]
    ).view(*cells.shape, SIZE, -1)
    least = along.amin(2, keepdim=True)
    countdown = torch.arange(SIZE, 0, -1, dtype=torch.uint8, device=cells.device)[:, None]
    touches = (along <= least.clamp(min=128) + _TOUCH).view(torch.uint8)
    step = SIZE - (touches * countdown).amax(2, keepdim=True).long()
    nearest, there = ((v[:, :, 0].float() - 128) / _LEVELS for v in (least, along.gather(2, step)))
    onward = (there - nearest.relu()).clamp(-1, 1)
    depths = DISTANCE - 1 + (step[:, :, 0] + 0.5 + onward) * VOXEL
    inside = (along < 128 + _TOUCH).view(torch.uint8).sum(2, dtype=torch.uint8)
    return nearest, depths, inside.float()


@torch.no_grad()
def _seen(
    views: BallViews, solid: Completion, points: Tensor, normals: Tensor, forwards: Tensor
) -> Tensor:
    """[B, 7, N] what the views showed of `points` [B, N, 3], for cameras looking `forwards`."""
    places, depths = views.project(points)
    maps = torch.stack([seen_shades(views), solid.hull.fronts, solid.hull.outlines], 2)
    shades, fronts, outlines = ball.sample_views(maps, places).unbind(2)
    facing = -views.axes[:, :, 2] @ normals
    seen = ((fronts - depths).clamp_(max=0) / (6 * VOXEL)).exp_() * (4 * facing + 1).clamp_(0, 1)
    seen *= (0.5 - outlines).clamp_(0, 1)
    alike = (views.axes[:, :, 2] @ forwards.mT)[..., None]
    shape = (*alike.shape[:3], -1)
    seen, shades, facing = seen.view(shape), shades.view(shape), facing.view(shape)
    close = seen * (3 * (alike - 1)).exp()
    weight, closeness = seen.sum(1), close.sum(1)
    excess = (shades - 0.2) / 0.8 - facing.abs()
    parts = [
        4 * (seen * excess * alike).sum(1) / (weight + 0.1),
        4 * (close * excess).sum(1) / (closeness + 0.02),
        4 * (close * (shades - 0.65)).sum(1) / (closeness + 0.02),
        (close * alike).sum(1) / (closeness + 0.02),
        weight.clamp(max=2),
        closeness.clamp(max=1) * 2,
        outlines.amax(1).view_as(weight).clamp(-2, 2) / 2,
    ]
    return torch.stack(parts, 1).flatten(2)


@functools.cache
def _rays(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Of every cell: its axes, its rays [1024, 3], and the fine voxels [32, 1024] along them."""
    axes, steps = ball.axes_of(GRID.poses(device)), pixel_centres(SIZE, device)
    y, x = (torch.cartesian_prod(steps, steps) * object_views.LENS.half_width).T
    rays = torch.stack([x, y, torch.ones_like(x)], 1) @ axes
    table = torch.zeros(len(axes), SIZE, SIZE**2, dtype=torch.int32, device=device)
    strides = torch.tensor([_FINE**2, _FINE, 1.0], device=device)[:, None, None]
    for voxels, along, start in zip(table, rays.mT.contiguous(), axes[:, 2], strict=True):
        places = along[:, None] * (steps + DISTANCE)[:, None] - (start * DISTANCE)[:, None, None]
        inside = places.square().sum(0) < 1.1**2
        indices = places.add_(1).mul_(_FINE / 2).clamp_(0, _FINE - 1).floor_().mul_(strides).sum(0)
        voxels.copy_(indices.mul_(inside))  # The first voxel is a corner, and so is free.
    return axes, rays, table
