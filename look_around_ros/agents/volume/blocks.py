"""Random assemblies of boxes to practise on. A set has few things with large flat faces."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry import ball, object_views
from look_around_ros.geometry.object_views import DISTANCE, REACH, SIZE
from look_around_ros.geometry.sphere import pixel_centres

_PARTS = 4
_SAMPLES = 2


class Blocks:
    """Up to four boxes and their mirror images, centred and scaled as a set's objects are."""

    def __init__(self, rng: BatchRandom, rows: slice) -> None:
        def draw(*shape: int) -> Tensor:
            return rng.uniform(*shape)[rows]

        # Along each axis a part spans all of the whole, or some of it, often at one end.
        whole = draw(_PARTS, 3) < 0.5
        whole &= ~(whole.all(2, keepdim=True) & (draw(_PARTS, 3) < 0.35))
        lengths = torch.where(
            whole, 2 - (draw(_PARTS, 3) - 0.6).relu(), 0.08 * 20 ** draw(_PARTS, 3)
        )
        middles = (draw(_PARTS, 3) * 4 - 2).clamp(-1, 1) * (1 - lengths / 2)
        used = torch.cat([draw(1) < 2, draw(_PARTS - 1) < 0.85], 1)[..., None]
        lengths, middles = (torch.where(used, part, part[:, :1]) for part in (lengths, middles))
        flips = torch.ones_like(middles)
        flips[..., 1] = torch.where(draw(1) < 0.85, -1.0, 1.0)
        middles, lengths = torch.cat([middles, middles * flips], 1), lengths.repeat(1, 2, 1)
        sizes = (draw(1, 3) * -1.1).exp()
        low, high = (middles - lengths / 2) * sizes, (middles + lengths / 2) * sizes
        centre = (low.amin(1, keepdim=True) + high.amax(1, keepdim=True)) / 2
        low, high = low - centre, high - centre
        radius = low.abs().maximum(high.abs()).norm(dim=2).amax(1)[:, None, None]
        self._low, self._high = low / radius, high / radius

    def views(self, poses: Tensor) -> Tensor:
        """[B, N, 32, 32] at `poses` [B, N, 2], lit from the camera."""
        axes, eyes, rays = fine_rays(poses)
        inverse = 1 / torch.where(rays.abs() < 1e-6, 1e-6, rays)
        nearest, entries = torch.full_like(rays[:, :, 0], math.inf), torch.zeros_like(rays)
        for low, high in zip(self._low.unbind(1), self._high.unbind(1), strict=True):
            one, other = ((end[:, None] - eyes)[..., None] * inverse for end in (low, high))
            enters = one.minimum(other)
            depth = enters.amax(2)
            hit = ((one.maximum(other).amin(2) > depth) & (depth < nearest)).float()
            nearest = nearest.minimum(depth + (1 - hit) * 1e9)
            entries.lerp_(enters, hit[:, :, None])
        return shaded(entries > nearest[:, :, None] - 1e-4, axes[:, :, 2, :, None])

    def distances(self) -> Tensor:
        """[B, 32, 32, 32] to the surface, negative inside."""
        steps = pixel_centres(SIZE, self._low.device)
        beyond = (self._low[..., None] - steps).maximum(steps - self._high[..., None])
        x, y, z = beyond.unbind(2)
        x, y, z = x[..., None, None], y[:, :, None, :, None], z[:, :, None, None]
        outside = (x.relu() ** 2 + y.relu() ** 2 + z.relu() ** 2).sqrt_()
        return (outside + x.maximum(y).maximum(z).clamp_(max=0)).amin(1).clamp(-REACH, REACH)


def fine_rays(poses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The axes and the eyes of cameras at `poses` [B, N, 2], and their rays [B, N, 3, R]."""
    axes, steps = ball.axes_of(poses), pixel_centres(SIZE * _SAMPLES, poses.device)
    # A pixel's samples are turned a little, so that upright edges get more than three greys.
    y, x = torch.cartesian_prod(steps, steps).T
    x, y = (
        own + (other.add(1) * SIZE).floor().remainder(2).sub(0.5) * side / (2 * SIZE)
        for own, other, side in ((x, y, 1), (y, x, -1))
    )
    half = object_views.LENS.half_width
    rays = axes.mT @ torch.stack([x * half, y * half, torch.ones_like(x)])
    return axes, axes[:, :, 2] * -DISTANCE, rays


def shaded(met: Tensor, cosines: Tensor) -> Tensor:
    """[B, N, 32, 32] from which of F faces each ray `met` [B, N, F, R], and how they face it."""
    shades = (met * (0.2 + 0.8 * cosines.abs())).amax(2)
    return F.avg_pool2d(shades.unflatten(2, (SIZE * _SAMPLES, -1)), _SAMPLES)
