"""One frame of an object as a volume keeps it: cut to the object, and no finer than is of use."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.neck import Array
from look_around_ros.rig.frame import Frame, Pixels

Floats = NDArray[np.float32]
_SIDE = 288
"""The most pixels that are kept across the object."""
_AROUND = 128
"""Pixels across the whole picture, for what lies round the object."""
_FAR = 1e4
_EDGE = 0.02
"""The share of half a picture, at its edge, in which a mask is not trusted."""


@dataclass(frozen=True, eq=False)
class Silhouette:
    """Places in the picture run from -1 to 1, so none of this depends on the lens."""

    given: Camera
    """As the frame stated it."""
    has_position: bool
    time: float | None
    size: tuple[int, int]
    """Of the frame."""
    middle: Array
    """[2] the place of the window that was kept."""
    half: Array
    """[2] half of its width and height."""
    pixels: Pixels
    mask: Pixels
    corners: Array
    """[N, 2] the places of the corners of the mask's convex hull."""
    outlines: Tensor
    """[1 or 2, h, w] the distance to the outline in half picture widths, negative inside. If the
    mask has holes, the second leaves them out."""
    depth: Floats | None
    """In the window, and 0 off the object."""
    around: Floats | None
    """The depth of the whole picture, and 0 on the object."""
    hidden: NDArray[np.bool_] | None
    """Of the whole picture."""

    @classmethod
    def of(cls, frame: Frame) -> "Silhouette | None":
        """None if the mask is empty."""
        assert frame.mask is not None
        left, top, width, height = cv2.boundingRect((frame.mask > 127).view(np.uint8))
        if not width:
            return None
        margin, whole = 2 + max(width, height) // 16, np.array(frame.size[::-1])
        low = np.maximum([left - margin, top - margin], 0)
        high = np.minimum([left + width + margin, top + height + margin], whole)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        size = np.maximum((high - low) * min(1, _SIDE / max(high - low)), 1).round().astype(int)
        mask = _shrunk(frame.mask[window], size)
        if mask.max() < 128:  # Specks, far apart.
            return None
        middle, half = (low + high) / whole - 1, (high - low) / whole
        hull = cv2.convexHull(cv2.findNonZero((mask > 127).view(np.uint8))).reshape(-1, 2)
        small = np.maximum(whole * _AROUND // max(whole), 1)
        depth = around = hidden = None
        if frame.depth is not None:
            depth = _depth_of(frame.depth[window], size) * (mask > 250)
            around = _depth_of(frame.depth, small) * (_shrunk(frame.mask, small) == 0)
        if frame.hidden is not None:
            hidden = _shrunk(frame.hidden.astype(np.uint8) * np.uint8(255), small) > 0
        return cls(
            Camera.of(frame.pose, frame.lens, frame.roll, frame.position),
            frame.position is not None,
            frame.time,
            frame.size,
            middle,
            half,
            _shrunk(frame.pixels[window], size),
            mask,
            middle + half * ((hull + 0.5) * 2 / size - 1),
            torch.from_numpy(_outlines(mask) * np.float32(2 * half[0] / size[0])),
            depth,
            around,
            hidden,
        )

    def inner_places(self, count: int) -> Array:
        """[count, 2] places spread evenly over the mask."""
        size, pixels = self.mask.shape[::-1], cv2.findNonZero((self.mask > 127).view(np.uint8))
        some = pixels.reshape(-1, 2)[((np.arange(count) + 0.5) * len(pixels) / count).astype(int)]
        return self.middle + self.half * ((some + 0.5) * 2 / size - 1)

    def sample(self, maps: Tensor, places: Tensor) -> Tensor:
        """[C, N] of the window's `maps` [C, h, w] at `places` [2, N] of the picture."""
        return sample(maps, self.in_window(places))

    def in_window(self, places: Tensor) -> Tensor:
        middle, half = (places.new_tensor(part)[:, None] for part in (self.middle, self.half))
        return (places - middle) / half

    def to_outlines(self, places: Tensor) -> Tensor:
        """[1 or 2, N] `outlines` at `places` [2, N], continued beyond the window."""
        inner = self.in_window(places)
        sides = places.new_tensor([[self.half[0]], [self.half[1] * self.size[0] / self.size[1]]])
        return sample(self.outlines, inner) + inner.abs().sub_(1).relu_().mul_(sides).amax(0)

    def to_edge(self, places: Tensor) -> Tensor:
        """[N] how far `places` [2, N] lie within the edges that the object reaches.

        It may go on beyond those, but not beyond an edge that it keeps clear of.
        """
        within = torch.full_like(places[0], _FAR)
        for axis, scale in enumerate((1, self.size[0] / self.size[1])):
            for side in (-1, 1):
                if (self.corners[:, axis] * side).max() > 1 - _EDGE:
                    within = within.minimum((1 - _EDGE - places[axis] * side) * scale)
        return within


def sample(maps: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
    """[C, N] of `maps` [C, h, w] at `places` [2, N] from -1 to 1."""
    grid = torch.stack(list(places), -1)[None, None]
    return F.grid_sample(maps[None], grid, mode, "border", False)[0, :, 0]


def signed_distances(inside: NDArray[np.bool_]) -> Floats:
    """Pixels from the region's outline, negative inside. The picture's edge is no outline."""
    within, beyond = (
        cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 5) for part in (inside, ~inside)
    )
    most = math.hypot(*inside.shape)
    return np.where(inside, 0.5 - within, beyond - 0.5).clip(-most, most).astype(np.float32)


def _outlines(mask: Pixels) -> Floats:
    inside = mask > 127
    distances = signed_distances(inside)
    # A pixel that is partly covered tells where in it the outline runs.
    partly = (np.abs(distances) < 1) & (mask > 0) & (mask < 255)
    distances[partly] = 0.5 - mask[partly] / 255
    backdrop = cv2.floodFill(np.pad(inside, 1).view(np.uint8), None, (0, 0), (2,))[1][1:-1, 1:-1]
    if backdrop.all():
        return distances[None]
    filled = signed_distances(backdrop != 2)
    return np.stack([distances, np.where(filled < -1, filled, distances)])


def _shrunk(picture: Pixels, size: NDArray[np.int64]) -> Pixels:
    return np.array(cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA), np.uint8)


def _depth_of(depth: Floats, size: NDArray[np.int64]) -> Floats:
    """Without stray readings, and with 0 for those that are no distance."""
    picked = cv2.resize(
        depth.astype(np.float32), size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT
    )
    sound = np.nan_to_num(picked, nan=0, posinf=0).clip(0)
    return np.asarray(cv2.medianBlur(sound, 3), np.float32)
