"""The part of a picture that holds an object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens

Region = tuple[float, float, float, float]
"""Left, top, right and bottom, in shares of the picture's width and height."""


def square(pixels: NDArray[Any], region: Region | None) -> NDArray[Any]:
    """The `region` padded to a square, or else the largest central square."""
    height, width = pixels.shape[:2]
    side = min(height, width)
    if region is None:
        return pixels[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
    left, top, right, bottom = _edges((height, width), region)
    crop = pixels[top:bottom, left:right]
    spare = [max(crop.shape[:2]) - n for n in crop.shape[:2]]
    return np.pad(crop, [(n // 2, n - n // 2) for n in spare] + [(0, 0)] * (crop.ndim - 2))


def square_lens(lens: Lens, size: tuple[int, int], region: Region) -> Lens:
    """That of `square`, for a picture of `size` through `lens`."""
    left, top, right, bottom = _edges(size, region)
    side, matrix = max(right - left, bottom - top), lens.matrix(size)
    matrix[2] -= left - (side - right + left) // 2
    matrix[5] -= top - (side - bottom + top) // 2
    return Lens.from_matrix(matrix, (side, side))


def _edges(size: tuple[int, int], region: Region) -> tuple[int, int, int, int]:
    left, top, right, bottom = (round(s * n) for s, n in zip(region, size[::-1] * 2, strict=True))
    return left, top, max(right, left + 1), max(bottom, top + 1)
