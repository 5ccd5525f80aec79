"""Rotations of a camera's optical frame, whose x is right, y down and z ahead. Needs no torch."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import OPTICAL, Aim

Array = NDArray[np.float64]
_CROSSING = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)


def attitude(pan: float, tilt: float, roll: float = 0.0) -> Array:
    """[3, 3] whose columns are the optical frame's axes, in one with x forward, y left and z up."""
    return Aim(pan, tilt, roll).rotation() @ OPTICAL


def turn(start: Array, end: Array) -> Array:
    """[3] the rotation vector from one attitude to another, in the optical frame."""
    return np.asarray(cv2.Rodrigues(start.T @ end)[0].ravel(), np.float64)


def rotation(vector: Array) -> Array:
    return np.asarray(cv2.Rodrigues(vector)[0], np.float64)


def crossing(vectors: Array) -> Array:
    """[..., 3, 3] matrices that take the cross product of `vectors` [..., 3] with another."""
    return np.asarray(np.tensordot(vectors, _CROSSING, 1), np.float64)


def rays(points: NDArray[Any], lens: Lens, size: tuple[int, int]) -> Array:
    """[..., 3] with a z of 1, through the pixels `points` [..., 2]."""
    k = lens.matrix(size)
    flat = (points - (k[2], k[5])) / (k[0], k[4])
    return np.concatenate([flat, np.ones_like(flat[..., :1])], -1)


def pixels_of(directions: Array, lens: Lens, size: tuple[int, int]) -> Array:
    """[..., 2] where the `directions` [..., 3] fall."""
    k = lens.matrix(size)
    return directions[..., :2] / directions[..., 2:] * (k[0], k[4]) + (k[2], k[5])


def pixel_grid(size: tuple[int, int]) -> NDArray[np.float32]:
    """[H, W, 2] each pixel's own column and row."""
    return np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in size[::-1])))


def remap(image: Any, where: Any, mixing: int, edge: int = cv2.BORDER_REPLICATE) -> NDArray[Any]:
    """The values of `image` at the points `where` [H, W, 2]."""
    none: Any = None
    return cv2.remap(image, np.asarray(where, np.float32), none, mixing, borderMode=edge)


def sparse_points(count: int, cell: int) -> Array:
    """Coordinates a `cell` apart, along and a little beyond `count` pixels, for `filled_in`."""
    return (np.arange(-1, count // cell + 2) + 0.5) * cell - 0.5


def filled_in(sparse: Any, cell: int, size: tuple[int, int]) -> NDArray[Any]:
    """[H, W, 2] a smooth map, from its values at the `sparse_points` of the rows and columns."""
    dense = cv2.resize(np.asarray(sparse, np.float32), None, fx=cell, fy=cell)
    return dense[cell:, cell:][: size[0], : size[1]]
