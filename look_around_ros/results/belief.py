"""A belief as pictures: what was seen, the guess at the rest, and how wrong that may be."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry import sphere
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse, ViewCutter
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.rig.frame import Pixels

DISPLAY_HEIGHT = 256
MOST_HEIGHT = 2048
_SHOWN_GRID = Viewgrid(size=64)


@dataclass(frozen=True)
class Belief:
    pixels: Pixels
    """[H, W, 3] seen pixels as they were seen, and the guess elsewhere."""
    seen: NDArray[np.bool_]
    """[H, W]."""
    error: NDArray[np.float32] | None
    """[H, W] the expected squared error, zero where seen; None if the agent cannot tell."""


class SphereCanvas:
    """Keeps the glimpses of one scene at full resolution, and small for display."""

    def __init__(self, first: Glimpse, height: int | None = None) -> None:
        if height is None:
            native = first.lens.panorama_height((first.image.shape[-2], first.image.shape[-1]))
            height = min(64 * math.ceil(native / 64 - 0.05), MOST_HEIGHT)
        self._mosaics = {h: Mosaic(1, h, first.image.device) for h in (DISPLAY_HEIGHT, height)}
        self._height = height

    def paste(self, glimpse: Glimpse) -> None:
        for mosaic in self._mosaics.values():
            mosaic.paste(glimpse)

    def belief(self, prediction: Prediction, full: bool = False) -> Belief:
        mosaic = self._mosaics[self._height if full else DISPLAY_HEIGHT]
        seen, error = mosaic.seen, None
        if prediction.error is not None:
            error = (sphere.resize(prediction.error, mosaic.height) * ~seen)[0, 0].cpu().numpy()
        pixels = to_bytes(mosaic.complete(prediction.panorama())[0])
        return Belief(pixels, seen[0, 0].cpu().numpy(), error)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        """A displayed belief as views side by side, and the size of one."""
        grid = _SHOWN_GRID
        layers = torch.from_numpy(np.dstack([shown.pixels / 255, shown.seen])).float()
        cut = ViewCutter(layers.permute(2, 0, 1)[None])
        table = grid.montage(cut(grid.poses()[None], grid.lens, (grid.size, grid.size)))
        table = table[0].roll(grid.size * grid.columns // 2, -1)  # Pan 0 goes to the middle.
        return Belief(to_bytes(table[:3]), (table[3] > 0.5).numpy(), None), grid.size


def to_bytes(image: Tensor) -> Pixels:
    """[H, W, 3] from [1 or 3, H, W] in [0, 1]."""
    pixels = (image * 255).round().byte().expand(3, -1, -1).permute(1, 2, 0)
    return pixels.contiguous().cpu().numpy()
