"""Directions on the sphere and equirectangular images of it. Images are [..., C, H, 2H]."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.settings.motion import wrap


def pixel_centres(count: int, device: torch.device | None = None) -> Tensor:
    """[count] centres of equal cells between -1 and 1."""
    return (torch.arange(count, device=device) + 0.5) * (2 / count) - 1


def pixel_angles(height: int, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """The pan [2H] of a panorama's columns and the tilt [H, 1] of its rows."""
    pan = pixel_centres(2 * height, device) * -math.pi
    return pan, pixel_centres(height, device)[:, None] * (-math.pi / 2)


def solid_angles(height: int, device: torch.device | None = None) -> Tensor:
    """[H, 1] share of the sphere that one pixel of each row covers. All pixels sum to 1."""
    rows = pixel_angles(height, device)[1].cos()
    return rows / (rows.sum() * 2 * height)


def sphere_mean(images: Tensor) -> Tensor:
    """The solid-angle-weighted mean of [..., H, 2H]."""
    return (images * solid_angles(images.shape[-2], images.device)).sum((-2, -1))


def directions(pan: Tensor, tilt: Tensor) -> Tensor:
    """[..., 3] unit vectors: x forward, y left, z up."""
    parts = tilt.cos() * pan.cos(), tilt.cos() * pan.sin(), tilt.sin()
    return torch.stack(torch.broadcast_tensors(*parts), -1)


def angles(x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
    """The pan and tilt of vectors of any length."""
    return torch.atan2(y, x), torch.atan2(z, torch.hypot(x, y))


def pad(panoramas: Tensor, pixels: int = 1) -> Tensor:
    """Add a border that continues the sphere across the seam and over both poles."""
    half_turn = panoramas.shape[-1] // 2
    above = panoramas[..., :pixels, :].flip(-2).roll(half_turn, -1)
    below = panoramas[..., -pixels:, :].flip(-2).roll(half_turn, -1)
    tall = torch.cat([above, panoramas, below], -2)
    return torch.cat([tall[..., -pixels:], tall, tall[..., :pixels]], -1)


def sample(padded: Tensor, pan: Tensor, tilt: Tensor) -> Tensor:
    """Bilinear colours [B, C, h, w] of `pad(panoramas)` at angles [B or 1, h, w]."""
    height, width = padded.shape[-2:]
    x = wrap(pan) * (-1 / math.pi * (width - 2) / width)
    y = tilt * (-2 / math.pi * (height - 2) / height)
    grid = torch.stack([x, y], -1).expand(len(padded), -1, -1, -1)
    return F.grid_sample(padded, grid, padding_mode="border", align_corners=False)


def resize(panoramas: Tensor, height: int) -> Tensor:
    """[B, C, height, 2 height]: the mean over each pixel's area, or a seamless enlargement."""
    current = panoramas.shape[-2]
    if height == current:
        return panoramas
    if current % height == 0:
        return F.avg_pool2d(panoramas, current // height)
    if height % current:
        multiple = height * math.ceil(current / height)
        pan, tilt = torch.broadcast_tensors(*pixel_angles(multiple, panoramas.device))
        return resize(sample(pad(panoramas), pan[None], tilt[None]), height)
    factor = height // current
    large = F.interpolate(pad(panoramas), scale_factor=factor, mode="bilinear")
    return large[..., factor:-factor, factor:-factor]


def blur(panoramas: Tensor) -> Tensor:
    """A 3x3 binomial blur."""
    padded = pad(panoramas)
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16
