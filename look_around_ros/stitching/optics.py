"""How a camera differs from what was stated of it, as far as its pictures show."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens

Floats = NDArray[Any]


class Optics(NamedTuple):
    """Points are on the plane one unit ahead of the stated lens, x right and y down."""

    zoom_x: float = 0.0
    """The logarithm of the true focal length over the stated one."""
    zoom_y: float = 0.0
    distortion: float = 0.0
    """Of barrel shape, per unit of a point's squared radius."""
    readout: float = 0.0
    """Seconds from the exposure of the top row to that of the bottom row."""

    @property
    def scale(self) -> tuple[float, float]:
        return float(np.exp(-self.zoom_x)), float(np.exp(-self.zoom_y))

    def lens(self, stated: Lens) -> Lens:
        x, y = self.scale
        return Lens(
            x * stated.half_width, y * stated.half_height, x * stated.centre_x, y * stated.centre_y
        )

    def straighten(self, x: Floats, y: Floats, spin: Any) -> tuple[Floats, Floats]:
        """Where an ideal pinhole would have seen these points.

        `spin` is the camera's turning about its three axes, in radians a second, over the frame's
        height on the plane.
        """
        true_x, true_y = x * self.scale[0], y * self.scale[1]
        if self.distortion:
            bulge = 1 + self.distortion * (x * x + y * y)
            true_x, true_y = true_x * bulge, true_y * bulge
        if self.readout:
            late, ahead = self.readout * y, spin[1] * x - spin[0] * y
            true_x = true_x + late * (spin[1] - spin[2] * y + ahead * x)
            true_y = true_y + late * (spin[2] * x - spin[0] + ahead * y)
        return true_x, true_y

    def bend(self, x: Floats, y: Floats, spin: Any, reach: float) -> tuple[Floats, Floats]:
        """The inverse of `straighten`, for points up to `reach` from the axis either way."""
        wide, high = self.scale
        bent_x, bent_y = x / wide, y / high
        for _ in range(3 if self.distortion or self.readout else 0):
            near_x, near_y = bent_x.clip(-reach, reach), bent_y.clip(-reach, reach)
            true_x, true_y = self.straighten(near_x, near_y, spin)
            bent_x, bent_y = near_x + (x - true_x) / wide, near_y + (y - true_y) / high
        return bent_x, bent_y
