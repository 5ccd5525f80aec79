"""What geometry tells of an object before anything is learned. Distances are in voxels."""

import functools
import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.geometry import ball
from look_around_ros.geometry.ball import VOXEL, BallViews
from look_around_ros.geometry.object_views import REACH, SIZE

FAR = REACH / VOXEL
_MIRRORS = 6
"""Upright planes through the middle that are tried as planes of symmetry."""
_STRICT, _LENIENT = 0.03, 0.12
"""Voxels by which a plane of symmetry may miss the silhouettes, on average."""
_INSIDE = 0.5


@dataclass(frozen=True)
class Hull:
    distances: Tensor
    """[B, 3, 32, 32, 32] to the visual hull, and to what is left of it if the object has the
    symmetries that its silhouettes surely allow, or nearly allow."""
    outlines: Tensor
    """[B, V, 32, 32] pixels from each silhouette's outline."""
    fronts: Tensor
    """[B, V, 32, 32] the depth at which each pixel meets the hull."""
    shades: Tensor
    """[B, 2, 32, 32, 32] the grey that was seen at the hull's front, and how squarely."""
    symmetry: Tensor
    """[B, 6] how well each plane fits, from 0 to 1."""


@torch.no_grad()
def visual_hull(views: BallViews) -> Hull:
    rows, device = len(views.images), views.images.device
    centres = ball.voxel_centres(SIZE, device)
    outlines = ball.outline_distances(views.images[:, :, 1])
    places, depths = views.project(centres[None])
    apart = ball.sample_views(outlines[:, :, None], places)[:, :, 0]
    hull = (apart * depths * views.spans[..., None]).amax(1)
    hull = hull.maximum((centres.norm(dim=1) - 1.1) / VOXEL).clamp(-FAR, FAR)

    # The rest concerns only the few voxels in the hull.
    row, voxel = (hull < _INSIDE).nonzero().T
    places, depths = places[row, :, voxel], depths[row, :, voxel]
    across, down = ((places + 1) * (SIZE / 2)).long().clamp(0, SIZE - 1).unbind(-1)
    count = depths.shape[1]
    pixel = ((row[:, None] * count + torch.arange(count, device=device)) * SIZE + down) * SIZE
    pixel = pixel + across
    middles = views.eyes.norm(dim=-1)[..., None, None]
    fronts = (middles + 1).expand_as(outlines).flatten().clone()
    fronts.scatter_reduce_(0, pixel.flatten(), depths.flatten(), "amin")
    seen = ((fronts[pixel] - depths) / (3 * VOXEL)).exp()
    shades = hull.new_zeros(rows, 2, SIZE**3)
    shades[row, 0, voxel] = (seen * seen_shades(views).flatten()[pixel]).sum(1) / (
        seen.sum(1) + 0.1
    )
    shades[row, 1, voxel] = seen.amax(1)

    images = mirrored(hull.view(rows, SIZE, SIZE, SIZE).permute(0, 3, 1, 2))
    images = images.permute(0, 2, 3, 4, 1).flatten(2, 4)
    cut = torch.cat([hull[row, voxel, None], images[row, :, voxel]], 1).clamp(min=0)
    cut = cut.maximum(cut[:, :1])[:, None].expand(-1, count, -1).flatten(0, 1)
    nearest = hull.new_full((len(fronts), 1 + _MIRRORS), FAR)
    nearest.scatter_reduce_(0, pixel.view(-1, 1).expand_as(cut), cut, "amin")
    nearest = nearest.view(rows, -1, 1 + _MIRRORS)
    counted = views.images[:, :, 1].reshape(rows, -1, 1) * (nearest[..., :1] < 0.1)
    misses = ((nearest[..., 1:] - 0.25).relu() * counted).sum(1) / counted.sum(1).clamp(min=1)
    cuts = (images - hull[:, None]).relu_()
    fits = [(-((misses / most) ** 2)).exp() for most in (_STRICT, _LENIENT)]
    distances = torch.stack([hull, *(hull + (cuts * f[..., None]).amax(1) for f in fits)], 1)
    cube = (SIZE, SIZE, SIZE)
    return Hull(
        distances.unflatten(2, cube),
        outlines,
        fronts.view_as(outlines),
        shades.unflatten(2, cube),
        (-misses / _STRICT).exp(),
    )


def seen_shades(views: BallViews) -> Tensor:
    """[B, V, 32, 32] the object's own grey, also where it covers only part of a pixel."""
    return views.images[:, :, 0] / views.images[:, :, 1].clamp(min=0.05)


def mirror_angles(device: torch.device) -> Tensor:
    return torch.arange(_MIRRORS, device=device) * (math.pi / _MIRRORS)


def mirrored(layers: Tensor) -> Tensor:
    """[B, C, 6, x, y] the mirror images of `layers` [B, C, x, y] in each plane."""
    size = layers.shape[-1]
    places = _mirror_places(size, layers.device).expand(len(layers), -1, -1, -1)
    return F.grid_sample(layers, places, "bilinear", "border", False).unflatten(2, (-1, size))


@functools.cache
def _mirror_places(size: int, device: torch.device) -> Tensor:
    x, y, _ = ball.voxel_centres(size, device)[::size].T
    twice = 2 * mirror_angles(device)[:, None]
    places = [x * twice.sin() - y * twice.cos(), x * twice.cos() + y * twice.sin()]
    return torch.stack(places, -1).view(1, -1, size, 2)
