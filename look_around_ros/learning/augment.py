"""Turns each training scene, object or photo into another that could exist."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry import sphere
from look_around_ros.worlds.objects import KEPT, ObjectWorld
from look_around_ros.worlds.panorama import PanoramaWorld
from look_around_ros.worlds.photos import PhotoWorld


def augment_scenes(layers: Tensor, rng: BatchRandom, strength: float, height: int) -> PanoramaWorld:
    """A world from bytes [B, H, 2H, 4]: turned, mirrored, stretched and recoloured."""
    warped = _warp(sphere.pad(layers.permute(0, 3, 1, 2)).contiguous() / 255, rng, strength, height)
    return PanoramaWorld(_recolour(warped[:, :3], rng, strength), warped[:, 3:])


def _warp(padded: Tensor, rng: BatchRandom, strength: float, height: int) -> Tensor:
    """Stretching space along its axes gives the panorama of a room with other proportions."""

    def draw(spread: float) -> Tensor:
        return rng.normal(1, 1) * spread * strength

    pan, tilt = sphere.pixel_angles(height, padded.device)
    pan = pan * (rng.uniform(1, 1) - 0.5).sign() + rng.uniform(1, 1, high=math.tau)
    x, y = pan.cos() * draw(0.2).exp(), pan.sin() * draw(0.2).exp()
    slope = tilt.tan() * draw(0.15).exp() + draw(0.03) + draw(0.015) * x + draw(0.015) * y
    azimuth, elevation = sphere.angles(x, y, slope)
    azimuth = azimuth + rng.uniform(1, 1, high=math.tau)
    return sphere.sample(padded, azimuth.expand_as(elevation), elevation)


def _recolour(pixels: Tensor, rng: BatchRandom, strength: float) -> Tensor:
    def draw(channels: int, spread: float) -> Tensor:
        return rng.normal(channels, 1, 1) * spread * strength

    grey = pixels.mean(1, keepdim=True)
    colour = pixels - grey
    colour = colour * draw(1, 0.25).exp() + (colour.roll(1, 1) - colour.roll(-1, 1)) * draw(1, 0.12)
    exposed = (grey + colour) * (draw(1, 0.13) + draw(3, 0.04)).exp()
    return torch.pow(exposed.clamp(1e-4, 1), draw(1, 0.2).exp())


def augment_objects(
    layers: Tensor, rng: BatchRandom, strength: float, upside_down: bool
) -> ObjectWorld:
    """A world from bytes: mirrored, maybe turned over, and a little resized and dimmed."""
    world = ObjectWorld.from_bytes(layers)
    mirrored, inverted = rng.uniform(1) < 0.5, rng.uniform(1) < (0.5 if upside_down else 0.0)
    cells = torch.arange(KEPT.cells, device=layers.device)
    row, column = cells // KEPT.columns, cells % KEPT.columns
    source = torch.where(inverted, KEPT.rows - 1 - row, row) * KEPT.columns
    source = source + torch.where(mirrored, -column % KEPT.columns, column)
    objects = torch.arange(len(layers), device=layers.device)[:, None]

    zoom = (rng.normal(1) * 0.07 * strength).clamp(min=-0.08).exp()
    scales = torch.where(torch.cat([mirrored, inverted], 1), -zoom, zoom)
    steps = sphere.pixel_centres(KEPT.size, layers.device)
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1) * scales[:, None, None]
    views = F.grid_sample(world.pixels[objects, source, 0], grid, "bicubic", align_corners=False)
    gain = (rng.normal(1, 1, 1) * 0.05 * strength).exp()
    return ObjectWorld((views * gain).clamp(0, 1)[:, :, None], world.coverage[objects, source])


def augment_photos(layers: Tensor, rng: BatchRandom, strength: float) -> PhotoWorld:
    """A world from bytes [B, 224, 224, 4]: mirrored, recoloured, and half of them cropped."""
    cropped = rng.uniform(1) < 0.5
    scales = torch.where(cropped, 1 - rng.uniform(2, high=min(0.3 * strength, 0.8)), 1.0)
    shifts = rng.uniform(2, low=-1) * (1 - scales)
    scales[:, 0] *= (rng.uniform() - 0.5).sign()
    steps = sphere.pixel_centres(layers.shape[1], layers.device)
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    grid = grid * scales[:, None, None] + shifts[:, None, None]
    floats = layers.permute(0, 3, 1, 2) / 255
    warped = F.grid_sample(floats, grid, "bicubic", "border", align_corners=False).clamp(0, 1)
    return PhotoWorld(_recolour(warped[:, :3], rng, strength / 2), warped[:, 3:])
