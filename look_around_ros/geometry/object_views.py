"""How an object is looked at: the views that are kept of it, and their look. Needs no torch."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens

ROWS, COLUMNS, SIZE = 13, 12, 32
"""A row every 15 degrees: the viewgrid's seven, and one between each two for turntables."""
FOV_DEG = 30.0
LENS = Lens.from_fov(FOV_DEG, FOV_DEG)
SHAPE = (ROWS * COLUMNS, SIZE * SIZE + 1)
"""An object as bytes: each view's grey pixels, then 255 if the view is known and 0 if not."""
DISTANCE = 1 / math.sin(math.radians(FOV_DEG) / 2)
"""From the camera to the middle of a ball of radius 1 that just fills the view."""
SOLID, REACH = (SIZE, SIZE, SIZE), 0.25
"""A solid holds, by x, y and z round that ball, the distance to an object's surface. Bytes from 1
to 255 span -REACH (inside) to REACH, and 0 is unknown."""
_BRIGHTEST = 0.97


def axes(turn: float, elevation: float) -> NDArray[np.float32]:
    """[3, 3] the camera's right, down and forward, in the object's frame."""
    outward = np.array([math.cos(-turn), math.sin(-turn), 0.0])
    right = np.array([-outward[1], outward[0], 0.0])
    towards_camera = outward * math.cos(elevation) + [0, 0, math.sin(elevation)]
    return np.array([right, np.cross(right, towards_camera), -towards_camera], np.float32)


def cell_poses() -> list[tuple[float, float]]:
    """The object's turn and the camera's elevation for each view."""
    return [
        (-math.tau * column / COLUMNS, math.pi / 2 - math.pi * row / (ROWS - 1))
        for row in range(ROWS)
        for column in range(COLUMNS)
    ]


def nearest_cell(turn: float, elevation: float) -> int:
    row = round((math.pi / 2 - elevation) / math.pi * (ROWS - 1))
    return min(max(row, 0), ROWS - 1) * COLUMNS + round(-turn / math.tau * COLUMNS) % COLUMNS


def as_view(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """[32, 32] in [0, 1] from a square RGBA picture whose alpha marks the object.

    As in a rendered view, the object is grey on black and its brightest faces are nearly white.
    """
    grey, alpha = pixels[..., :3].mean(-1, dtype=np.float32), pixels[..., 3] / np.float32(255)
    brightest = np.percentile(grey[alpha > 0.5], 97) if (alpha > 0.5).any() else 255
    lit = np.minimum(grey * np.float32(_BRIGHTEST / max(brightest, 1)), 1) * alpha
    return np.asarray(cv2.resize(lit, (SIZE, SIZE), interpolation=cv2.INTER_AREA), np.float32)


def nearest_to_cells(poses: Sequence[tuple[float, float]]) -> dict[int, int]:
    """For each view that some of `poses` count as, the index of the last that is nearest to it."""
    cells, chosen = cell_poses(), dict[int, int]()

    def offset(index: int, cell: int) -> float:
        gaps = (
            math.remainder(a - b, math.tau) for a, b in zip(poses[index], cells[cell], strict=True)
        )
        return math.hypot(*gaps)

    for index, pose in enumerate(poses):
        cell = nearest_cell(*pose)
        if offset(index, cell) <= offset(chosen.get(cell, index), cell):
            chosen[cell] = index
    return chosen


def gather(pictures: Iterable[tuple[tuple[float, float], NDArray[np.uint8]]]) -> NDArray[np.uint8]:
    """Bytes in `SHAPE` from poses and RGBA pictures. Each view is the picture nearest to it."""
    seen = [(pose, as_view(pixels)) for pose, pixels in pictures]
    views = np.zeros(SHAPE, np.uint8)
    for cell, index in nearest_to_cells([pose for pose, _ in seen]).items():
        views[cell] = [*(seen[index][1] * 255).round().flat, 255]
    return views
