"""The pinhole lens, independent of resolution. Needs no torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from look_around_ros.errors import InputError


@dataclass(frozen=True)
class Lens:
    """The image's rectangle on the plane one unit ahead of the camera, x right and y down."""

    half_width: float
    half_height: float
    centre_x: float = 0.0
    centre_y: float = 0.0

    @classmethod
    def from_fov(cls, horizontal_deg: float, vertical_deg: float) -> "Lens":
        if not (0 < horizontal_deg < 180 and 0 < vertical_deg < 180):
            raise InputError(
                "a pinhole's field of view is between 0 and 180 degrees, "
                f"not {horizontal_deg:g} x {vertical_deg:g}"
            )
        return cls(*(math.tan(math.radians(fov) / 2) for fov in (horizontal_deg, vertical_deg)))

    @classmethod
    def from_matrix(cls, k: Sequence[float], size: tuple[int, int]) -> "Lens":
        """From a row-major camera matrix for images of `size` (height, width)."""
        height, width = size
        fx, cx, fy, cy = (float(k[i]) for i in (0, 2, 4, 5))
        if not (fx > 0 and fy > 0):
            raise InputError("the camera matrix holds no focal length: calibrate the camera")
        centre = ((width - 1) / 2 - cx) / fx, ((height - 1) / 2 - cy) / fy
        return cls(width / (2 * fx), height / (2 * fy), *centre)

    def matrix(self, size: tuple[int, int]) -> list[float]:
        """The row-major camera matrix for images of `size`. Pixel centres are whole numbers."""
        height, width = size
        fx, fy = width / (2 * self.half_width), height / (2 * self.half_height)
        cx, cy = (width - 1) / 2 - self.centre_x * fx, (height - 1) / 2 - self.centre_y * fy
        return [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]

    @property
    def fov_deg(self) -> tuple[float, float]:
        """The horizontal and vertical field of view."""

        def span(centre: float, half: float) -> float:
            return math.degrees(math.atan(centre + half) - math.atan(centre - half))

        return span(self.centre_x, self.half_width), span(self.centre_y, self.half_height)

    def __str__(self) -> str:
        return "{:.1f} x {:.1f} degrees".format(*self.fov_deg)

    def size_matching(self, panorama_height: float) -> tuple[int, int]:
        """The image size whose central pixels are as fine as a panorama's."""
        per_unit = 2 * panorama_height / math.pi
        height, width = round(self.half_height * per_unit), round(self.half_width * per_unit)
        return max(height, 1), max(width, 1)

    def panorama_height(self, size: tuple[int, int]) -> float:
        """The height of the panorama whose pixels are as fine as the centre of such an image."""
        return math.pi * max(size[0] / self.half_height, size[1] / self.half_width) / 2
