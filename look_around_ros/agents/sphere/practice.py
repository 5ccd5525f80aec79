"""The lenses, limits and poses on which `sphere` practises, so that one set of weights fits all."""

import math

import torch
from torch import Tensor

from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry.lens import Lens

_VIEWS = 14


def practice_views(rng: BatchRandom) -> tuple[Tensor, Lens, Tensor]:
    """Poses [B, N, 2], a lens, and which views [2, B, N] an earlier and a later state hold."""
    horizontal = math.exp(rng.shared.triangular(math.log(22), math.log(125), math.log(62)))
    half_width = math.tan(math.radians(horizontal) / 2)
    aspect = rng.shared.choice([9 / 16, 9 / 16, 0.72, 3 / 4, 3 / 4, 1.0, 4 / 3])
    lens = Lens(half_width, half_width * aspect)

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
