"""The regions of a scene that matter."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.settings.purpose import Region

_LEAST_SIDE, _LEAST_IN_VIEWS = 3.0, 1 / 9
"""The planners' maps are this coarse, in degrees and in views, so a smaller region is widened."""


class Focus:
    def __init__(self, regions: Sequence[Region]) -> None:
        self.regions = list(regions)

    def holds(self, pan: Tensor, tilt: Tensor, lens: Lens | None = None) -> Tensor:
        """Which directions, in radians and of any shape, it holds in a plan for that `lens`."""
        pan, tilt = torch.broadcast_tensors(pan.rad2deg(), tilt.rad2deg())
        least = max(_LEAST_SIDE, _LEAST_IN_VIEWS * min(lens.fov_deg) if lens else 0.0)
        held = torch.zeros_like(pan, dtype=torch.bool)
        for region in self.regions:
            pan_from, _, low, high = region
            height = max(high - low, least)
            level = min(max((low + high) / 2, height / 2 - 90), 90 - height / 2)
            nearest_level = max(0.0, abs(level) - height / 2)
            width = max(span(region), least / math.cos(math.radians(nearest_level)))
            aside = (pan - pan_from - span(region) / 2 + 180) % 360 - 180
            held |= (aside.abs() <= width / 2 + 1e-3) & ((tilt - level).abs() <= height / 2 + 1e-3)
        return held

    def share(self, marked: NDArray[np.bool_]) -> float:
        """How much of it, by solid angle, a panorama's `marked` pixels [H, 2H] make up."""
        held = self.holds(*sphere.pixel_angles(len(marked)))
        both = held & torch.from_numpy(marked)
        return float(sphere.sphere_mean(both) / sphere.sphere_mean(held))


def span(region: Region) -> float:
    """Degrees of pan."""
    turn = region[1] - region[0]
    return min(turn, 360.0) if turn > 0 else turn % 360
