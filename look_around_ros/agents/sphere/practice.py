"""The lenses, limits and poses on which `sphere` practises, so that one set of weights fits all."""

import math

import torch
from torch import Tensor

from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import locate

_VIEWS, _FRAMES = 14, 48


def practice_views(rng: BatchRandom) -> tuple[Tensor, Lens, Tensor]:
    """Poses [B, N, 2], a lens, and which views [2, B, N] an earlier and a later state hold."""
    lens = _lens(rng)

    # Golden-angle steps spread the views as a planner does; the jitter lets some overlap.
    order = torch.arange(_VIEWS, device=rng.device)
    step = torch.where(rng.uniform(1) < 0.8, 0.382, rng.uniform(1))
    turns = (order * step + rng.normal(_VIEWS) * rng.uniform(1, high=0.2) + rng.uniform(1)) % 1
    travel = rng.uniform(1, low=0.3, high=3.5).clamp(max=1)
    pan = (turns * travel + rng.uniform(1)) * math.tau
    tilt = rng.normal(_VIEWS) * rng.uniform(1, low=0.25, high=0.8) + 0.05
    tilt[:, 0] *= rng.uniform() < 0.5
    poses = torch.stack([pan, tilt.clamp(-math.pi / 2, math.pi / 2)], -1)

    earlier = 1 + (rng.uniform(1) ** 2 * (_VIEWS - 3)).floor()
    later = earlier + 1 + (rng.uniform(1) ** 1.3 * 6).floor()
    return poses, lens, torch.stack([order < earlier, order < later]).float()


def practice_strips(rng: BatchRandom, height: int) -> Tensor:
    """[2, B, H, 2H] what a route has seen early on, and at its end. It bounces between limits."""
    lens = _lens(rng)
    stride = min(math.radians(11), 0.3 * math.radians(min(lens.fov_deg)))
    travel = torch.arange(_FRAMES, device=rng.device) * stride
    pan_range = rng.uniform(1, low=1.5, high=25)
    pan_speed = rng.uniform(1, low=0.5, high=2).clamp(max=1)
    pan = _bounced(travel * pan_speed + pan_range * rng.uniform(1, high=2), pan_range)
    swing = rng.uniform(1, low=0.3, high=2.1)
    climb = (rng.uniform(_FRAMES // 4) > 0.15).repeat_interleave(4, 1).cumsum(1) * stride
    tilt = _bounced(climb + swing * rng.uniform(1, high=2), swing)
    tilt = tilt + rng.normal(1) * 0.2 + rng.normal(1) * 0.25 * (travel * 0.8 + pan_range).sin()
    poses = torch.stack([pan + rng.uniform(1, high=math.tau), tilt.clamp(-1.4, 1.4)], -1)

    later = (_FRAMES * rng.uniform(1, low=0.05) ** 0.5).ceil()
    earlier = (later * rng.uniform(1, low=0.01, high=0.95)).ceil()
    order = torch.arange(_FRAMES, device=rng.device)
    margins = locate(poses, lens, *sphere.pixel_angles(height // 4, rng.device))[1]
    deepest = [
        (margins - (order >= end)[..., None, None] * 2.0).amax(1) for end in (earlier, later)
    ]
    return sphere.resize(torch.stack(deepest), height) > 0


def _bounced(travel: Tensor, span: Tensor) -> Tensor:
    """Where `travel` leads, to and fro within a `span` round 0."""
    return (travel % (2 * span) - span).abs() - span / 2


def _lens(rng: BatchRandom) -> Lens:
    horizontal = math.exp(rng.shared.triangular(math.log(22), math.log(125), math.log(62)))
    half_width = math.tan(math.radians(horizontal) / 2)
    aspect = rng.shared.choice([9 / 16, 9 / 16, 0.72, 3 / 4, 3 / 4, 1.0, 4 / 3])
    return Lens(half_width, half_width * aspect)
