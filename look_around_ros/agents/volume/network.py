"""The learned prior: from a few views and their hull to the whole solid."""

import functools
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.agents.volume.hull import FAR, Hull, mirror_angles, mirrored, visual_hull
from look_around_ros.geometry import ball
from look_around_ros.geometry.ball import SKIN, VOXEL, BallViews
from look_around_ros.geometry.object_views import SIZE
from look_around_ros.precision import mixed_precision

FEATURES = 10
"""Of each voxel, for drawing it: two vectors and four numbers."""
_HALF = SIZE // 2
_VECTORS, _SCALARS = 3, 7


@dataclass(frozen=True)
class Completion:
    """Distances are in voxels of the 32 x 32 x 32 grid, and negative inside."""

    hull: Hull
    distances: Tensor
    """[B, 32, 32, 32] to the surface."""
    spread: Tensor
    """[B, 16, 16, 16] the scale of the distances' logistic error."""
    features: Tensor
    """[B, FEATURES, 16, 16, 16]."""
    log_error: Tensor
    """[B] of the mean squared error that is expected in a view not taken."""

    def rows(self, some: slice) -> "Completion":
        hull, *rest = vars(self).values()
        return Completion(Hull(*(t[some] for t in vars(hull).values())), *(t[some] for t in rest))

    def odds(self) -> Tensor:
        """[B, 32, 32, 32] the log odds that each voxel is occupied."""
        spread = F.interpolate(self.spread[:, None], scale_factor=2, mode="trilinear")[:, 0]
        return (SKIN - self.distances.detach()) / spread


class Residual(nn.Module):
    def __init__(self, conv: type[nn.Conv2d] | type[nn.Conv3d], channels: int) -> None:
        super().__init__()
        self.conv = conv(channels, channels, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.conv(F.silu(maps))


class UNet(nn.Module):
    """Each level has half the size of the one before. The last also sees its own mean."""

    def __init__(
        self, conv: type[nn.Conv2d] | type[nn.Conv3d], widths: list[int], depths: list[int]
    ) -> None:
        super().__init__()
        width = widths[0]
        self.before = nn.Sequential(*(Residual(conv, width) for _ in range(depths[0])))
        self.after = Residual(conv, width)
        self.inner = UNet(conv, widths[1:], depths[1:]) if widths[1:] else None
        if self.inner:
            self.down, self.up = conv(width, widths[1], 2, 2), conv(widths[1], width, 1)
        else:
            self.overall = conv(width, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.before(maps)
        if self.inner:
            inner = self.up(self.inner(self.down(F.silu(maps))))
            return self.after(maps + F.interpolate(inner, scale_factor=2))
        mean = F.silu(maps).mean(list(range(2, maps.ndim)), keepdim=True)
        return self.after(maps + self.overall(mean))


def zeroed(layer: nn.Conv2d | nn.Conv3d | nn.Linear) -> nn.Module:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


class Prior(nn.Module):
    """Reads each view, lifts what it read into the grid, and corrects the hull there."""

    def __init__(self, width: int) -> None:
        super().__init__()
        lifted = 3 * _VECTORS + _SCALARS
        self.read = nn.Sequential(
            nn.Conv2d(6, 32, 4, 2, 1), UNet(nn.Conv2d, [32, 48], [1, 0]), nn.Conv2d(32, lifted, 1)
        )
        self.enter = nn.Conv3d(5 * 8 + 2 * lifted + 24, width, 1)
        self.complete = UNet(nn.Conv3d, [width, 2 * width, 3 * width], [1, 2, 1])
        self.correct = zeroed(nn.Conv3d(width, 8 + 2, 1))
        self.describe = nn.Conv3d(width, FEATURES, 1)

    def forward(self, views: BallViews) -> Completion:
        device = views.images.device
        with torch.autocast(device.type, enabled=False):
            hull = visual_hull(views)
            fine = torch.cat([hull.distances / 2, hull.shades * 2], 1)
            inputs = torch.cat([_folded(fine), self._lifted(views, hull)], -1)
        with mixed_precision(device):
            maps = F.silu(self.complete(self.enter(inputs.permute(0, 4, 1, 2, 3))))
            corrections, features = self.correct(maps).float(), self.describe(maps).float()
        distances = hull.distances[:, :2].mean(1) + 2 * _unfolded(corrections[:, :8])
        spread = F.softplus(2 * corrections[:, 8] - 1) + 0.02
        near = F.avg_pool3d(distances.detach()[:, None], 2)[:, 0].abs().neg().exp()
        errors = (near * (2 * corrections[:, 9]).clamp(max=8).exp()).mean((1, 2, 3))
        log_error = (0.15 * errors + 1e-5).log()
        return Completion(hull, distances.clamp(-2 * FAR, 2 * FAR), spread, features, log_error)

    def _lifted(self, views: BallViews, hull: Hull) -> Tensor:
        """[B, 16, 16, 16, C] what the views tell of each coarse voxel."""
        (rows, count), device = views.spans.shape, views.images.device
        fronts = hull.fronts - views.eyes.norm(dim=-1)[..., None, None]
        plain = views.plain[..., None, None].expand_as(fronts)
        shading = (views.images[:, :, 0] - 0.6 * views.images[:, :, 1]) * 4
        others = torch.stack([shading, hull.outlines / 3, fronts * 2, plain], 2)
        pictures = torch.cat([views.images, others], 2).flatten(0, 1)
        with mixed_precision(device):
            maps = self.read(pictures.contiguous(memory_format=torch.channels_last))
        maps = maps.float().reshape(rows, count, -1, _HALF**2)
        scalars, vectors = maps.split([_SCALARS, 3 * _VECTORS], 2)
        vectors = views.axes.mT @ vectors.reshape(rows, count, 3, -1)
        maps = torch.cat([scalars, vectors.view(rows, count, -1, _HALF**2)], 2)

        centres = ball.voxel_centres(_HALF, device)
        places, depths = views.project(centres[None])
        lifted = ball.sample_views(maps.unflatten(3, (_HALF, _HALF)), places)
        nearest = -F.max_pool2d(-hull.fronts, 2)
        behind = depths - ball.sample_views(nearest[:, :, None], places)[:, :, 0]
        seen = (behind.relu() / (-4 * VOXEL)).exp()[:, :, None]
        weight = seen.sum(1) + 0.2
        in_front = (lifted * seen).sum(1) / weight
        towards = (views.axes[:, :, 2].mT @ seen[:, :, 0]) / weight

        planes = hull.symmetry / (hull.symmetry.sum(1, keepdim=True) + 0.1)
        layers = torch.cat([in_front[:, :_SCALARS], seen.amax(1)], 1).view(rows, 8, -1, _HALF)
        opposite = torch.einsum("bk,kpq->bpq", planes, _mirror_matrices(device))[:, None] @ layers
        angles = mirror_angles(device)[:, None] * torch.tensor([2, 4], device=device)
        facts = [
            planes @ torch.cat([angles.cos(), angles.sin()], 1) * 2,
            hull.symmetry.amax(1, keepdim=True),
            views.plain.mean(1, keepdim=True),
            planes.new_full((rows, 1), 2 / count),
        ]
        parts = [
            *(in_front, lifted.mean(1), towards, seen.amax(1), opposite.flatten(2)),
            behind.amin(1, keepdim=True).clamp(-1, 1) * 2,
            torch.cat([centres.T, centres.norm(dim=1)[None]]).expand(rows, -1, -1),
            torch.cat(facts, 1)[..., None].expand(-1, -1, _HALF**3),
        ]
        return torch.cat(parts, 1).mT.unflatten(1, (_HALF, _HALF, _HALF))


@functools.cache
def _mirror_matrices(device: torch.device) -> Tensor:
    """[6, 256, 256] what each mirror does to a layer of coarse voxels."""
    each = torch.eye(_HALF**2, device=device).view(1, -1, _HALF, _HALF)
    return mirrored(each)[0].flatten(2).permute(1, 2, 0).contiguous()


def _folded(grids: Tensor) -> Tensor:
    """[B, 16, 16, 16, 8 C] from [B, C, 32, 32, 32]."""
    cubes = grids.view(len(grids), -1, _HALF, 2, _HALF, 2, _HALF, 2)
    return cubes.permute(0, 2, 4, 6, 1, 3, 5, 7).flatten(4)


def _unfolded(maps: Tensor) -> Tensor:
    """[B, 32, 32, 32] from [B, 8, 16, 16, 16]."""
    cubes = maps.unflatten(1, (2, 2, 2)).permute(0, 4, 1, 5, 2, 6, 3)
    return cubes.reshape(-1, SIZE, SIZE, SIZE)
