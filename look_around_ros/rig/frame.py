"""A frame that is ready for an agent."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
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

    def __post_init__(self) -> None:
        """Takes any array of bytes, such as a flipped or read-only view, and any pair of angles."""
        pixels = np.asarray(self.pixels)
        if pixels.dtype != np.uint8:
            raise InputError(f"a frame's pixels must be uint8, from 0 to 255, not {pixels.dtype}")
        if pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise InputError(
                "a frame's pixels must have the shape (height, width, 3) for RGB, or "
                f"(height, width, 4) for an object in RGBA, not {pixels.shape}"
            )
        if len(self.pose) != 2 or not all(map(math.isfinite, self.pose)):
            raise InputError(f"a frame's pose must be a finite pan and tilt, not {self.pose}")
        # NumPy calls an array contiguous even if it runs backwards along an axis of length 1.
        if not pixels.flags.carray or min(pixels.strides) < 0:
            pixels = pixels.copy()
        object.__setattr__(self, "pixels", pixels)
        object.__setattr__(self, "pose", Pose(*map(float, self.pose)))

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]
