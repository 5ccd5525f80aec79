"""A frame that is ready for an agent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens
from look_around_ros.settings.motion import Pose

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    """Upright and free of distortion: a scene in RGB, or an object in RGBA, marked by alpha."""
    pose: Pose
    """As measured."""
    lens: Lens

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]
