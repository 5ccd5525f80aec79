"""What was seen, on the sphere, and how a prediction is joined to it."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import Glimpse, read_frames

_COARSEST_JOIN, _FINEST_JOIN = 64, 512
_WINDOW_BLOCK = 32


class Mosaic:
    """Frames pasted on a batch of panoramas. Where frames overlap, each fades towards its edge."""

    def __init__(self, batch: int, height: int, device: torch.device | None = None) -> None:
        self.height = height
        self._sums = torch.zeros(batch, 4, height, 2 * height, device=device)

    def paste(self, glimpse: Glimpse) -> None:
        pan, tilt = sphere.pixel_angles(self.height, self._sums.device)
        for rows, columns in self._windows(glimpse):
            colours, margins = read_frames(glimpse, pan[columns], tilt[rows], self.height)
            weights = margins.clamp(min=0)
            self._sums[:, :3, rows, columns] += colours * weights
            self._sums[:, 3:, rows, columns] += weights

    @property
    def seen(self) -> Tensor:
        """[B, 1, H, 2H] whether a pixel's centre lay in a frame."""
        return self._sums[:, 3:] > 0

    @property
    def pixels(self) -> Tensor:
        """[B, 3, H, 2H], black where nothing was seen."""
        return self._sums[:, :3] / self._sums[:, 3:].clamp(min=1e-20)

    def complete(self, prediction: Tensor) -> Tensor:
        """The seen pixels, and elsewhere `prediction` [B, 3, h, 2h], bent to meet their edge."""
        seen, pixels, height = self.seen, self.pixels, joining_height(self.height)
        fill = bent_to_meet(prediction, *(sphere.resize(x, height) for x in (pixels, seen.float())))
        return torch.where(seen, pixels, sphere.resize(fill, self.height))

    def recording(self) -> NDArray[np.uint8]:
        """[H, 2H, 4] the first panorama's colours, and 255 where they were seen."""
        weights = self._sums[0, 3].clamp(min=1e-20) / 255
        return torch.stack([(c / weights).round().byte() for c in self._sums[0]], -1).cpu().numpy()

    def _windows(self, glimpse: Glimpse) -> list[tuple[slice, slice]]:
        """Rectangles that hold the frames, so that a large mosaic costs only what is seen."""
        if self.height <= 8 * _WINDOW_BLOCK:
            return [(slice(None), slice(None))]
        blocks = math.ceil(self.height / _WINDOW_BLOCK)
        angles = sphere.pixel_angles(blocks, self._sums.device)
        near = (glimpse.locate(*angles)[1] > -math.pi / blocks).any(0)

        def runs(flags: Tensor) -> list[slice]:
            edge = flags.new_zeros(1)
            ends = torch.cat([edge, flags, edge]).diff().nonzero().view(-1, 2)
            return [slice(a, b) for a, b in (ends * self.height // blocks).tolist()]

        return [(rows, columns) for rows in runs(near.any(1)) for columns in runs(near.any(0))]


def joining_height(height: int) -> int:
    """At which a guess is joined to a panorama of `height`."""
    while height > _FINEST_JOIN and height % 2 == 0:
        height //= 2
    return height


def bent_to_meet(prediction: Tensor, pixels: Tensor, seen: Tensor) -> Tensor:
    """`prediction` at the size of `pixels`, which are black but for the share that was `seen`."""
    fill = sphere.resize(prediction, pixels.shape[-2])
    return (fill + _spread(pixels - fill * seen, seen)).clamp(0, 1)


def _spread(weighted: Tensor, weights: Tensor) -> Tensor:
    """Continue known values into their surroundings, ever smoother, fading within a few degrees."""
    height = weights.shape[-2]
    if height <= _COARSEST_JOIN:
        return weighted
    coarse = sphere.blur(sphere.resize(torch.cat([weighted, weights], 1), (height + 1) // 2))
    # At a straight edge half of a neighbourhood is known, which is enough to trust its mean.
    boost = 1 / coarse[:, -1:].clamp(min=0.5)
    around = _spread(coarse[:, :-1] * boost, coarse[:, -1:] * boost)
    return weighted + (1 - weights) * sphere.resize(around, height)
