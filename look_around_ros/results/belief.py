"""A belief as pictures: what was seen, the guess at the rest, and how wrong that may be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.rig.frame import Frame, Pixels

GlimpseAt = Callable[[int | None], Glimpse]
"""Gives a glimpse, as fine as a panorama of some height."""


@dataclass(frozen=True)
class Belief:
    pixels: Pixels
    """[H, W, 3] seen pixels as they were seen, and the guess elsewhere."""
    seen: NDArray[np.bool_]
    """[H, W]."""
    error: NDArray[np.float32] | None
    """[H, W] the expected squared error, zero where seen; None if the agent cannot tell."""


class Canvas(Protocol):
    """Keeps the glimpses of one episode, and pastes them over predictions."""

    def paste(self, frame: Frame, glimpse: GlimpseAt) -> None:
        """A frame, and the same at the exposure that the agent got."""

    def belief(self, prediction: Prediction, full: bool = False) -> Belief:
        """At the size for display, or else at `full` resolution."""

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        """A displayed belief as views side by side, and the size of one."""

    def recording(self, names: list[str]) -> dict[str, bytes]:
        """Its further files, such as a sweep's panorama, given the names of the glimpses'."""


def to_bytes(image: Tensor) -> Pixels:
    """[H, W, 3] from [1 or 3, H, W] in [0, 1]."""
    pixels = (image * 255).round_().byte().expand(3, -1, -1).permute(1, 2, 0)
    return pixels.contiguous().cpu().numpy()
