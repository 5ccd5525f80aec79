"""A small U-Net that weighs the clues of a pair. learning/changes trains it."""

import functools
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from look_around_ros.memory.changes.clues import CLUES

WEIGHTS = Path(__file__).with_name("changes.safetensors")


def _layer(inputs: int, outputs: int, size: int = 3, stride: int = 1, spread: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2 * spread, spread, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class ChangeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(CLUES, 32, 1), _layer(32, 16, 1))
        self.middle = nn.Sequential(_layer(16, 32, stride=2), _layer(32, 32))
        self.coarse = nn.Sequential(
            _layer(32, 32, stride=2), _layer(32, 32), _layer(32, 32, spread=2)
        )
        self.up = _layer(32, 16)
        self.out = nn.Sequential(_layer(16, 16), nn.Conv2d(16, 1, 1))

    def forward(self, clues: Tensor) -> Tensor:
        """[B, h, w] the logit that a thing has come or gone, from [B, CLUES, h, w]."""
        fine = self.fine(clues)
        middle = self.middle(fine)
        middle = self.up(middle + F.interpolate(self.coarse(middle), middle.shape[-2:]))
        return self.out(fine + F.interpolate(middle, fine.shape[-2:]))[:, 0] - 4


@functools.cache
def shipped_network() -> ChangeNetwork:
    with torch.random.fork_rng([]):
        network = ChangeNetwork()
    network.load_state_dict(load_file(WEIGHTS))
    return network.eval().requires_grad_(False)
