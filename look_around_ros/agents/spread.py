"""An even spread of patches: the fixed pattern of a picture."""

import functools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.base import Outlook
from look_around_ros.geometry import patches

_GOLDEN = (5**0.5 - 1) / 2
_ROUNDS = 30


def spread(state: Any, outlook: Outlook) -> Tensor:
    """Takes the pattern that holds its first patch, the farthest from those seen first."""
    seen, device = patches.patch_at(outlook.visited), outlook.ways.device
    count = min(seen.shape[1] + outlook.glimpses_left, patches.COUNT)
    apart = torch.cdist(_centres(device)[seen], _centres(device)).amin(1)
    scores = apart + 100 * _patterns(count, device)[seen[:, 0]]
    return scores.masked_fill(apart < 0.5, -torch.inf)


def _centres(device: torch.device) -> Tensor:
    return torch.cartesian_prod(*[torch.arange(patches.SIDE, device=device) + 0.5] * 2)


@functools.lru_cache(maxsize=4)
def _patterns(count: int, device: torch.device) -> Tensor:
    """[196, 196] for each first patch, `count` patches that are as near as can be to all.

    Lloyd's algorithm relaxes a Fibonacci lattice, one point of which stays on the first patch.
    """
    centres, order = _centres(device), torch.arange(count, device=device) + 0.5
    lattice = torch.stack([order / count, order * _GOLDEN % 1], 1) * patches.SIDE
    pinned = F.one_hot(torch.cdist(centres, lattice).argmin(1), count).bool()[..., None]
    points = torch.where(pinned, centres[:, None], lattice)
    for _ in range(_ROUNDS):
        shares = (-4 * torch.cdist(points, centres).square()).softmax(1) + 1e-9
        points = torch.where(pinned, points, F.normalize(shares, 1, 2) @ centres)
    nearest = torch.cdist(points, centres).argmin(2)
    return torch.zeros(patches.COUNT, patches.COUNT, device=device).scatter(1, nearest, 1)
