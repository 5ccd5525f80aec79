"""Depth and masks, which go pixel for pixel with a picture."""

import functools
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry import optical
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.rectify import Optics

_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}


def rectify_layer(layer: NDArray[Any], calibration: Calibration, roll_deg: float) -> NDArray[Any]:
    """As `rectify` does a picture, but it never blends two values. `layer` may be of any scale."""
    height, width = calibration.size
    if abs(layer.shape[1] / layer.shape[0] * height / width - 1) > 0.02:
        raise InputError(
            f"a depth picture or mask of {layer.shape[1]}x{layer.shape[0]} cannot be aligned with "
            f"pictures of {width}x{height}"
        )
    whole = cv2.resize(layer, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    optics = Optics(calibration, roll_deg)
    if optics.only_turned:
        return np.ascontiguousarray(np.rot90(whole, -round(roll_deg / 90)))
    return cv2.remap(whole, *_sources(optics), cv2.INTER_NEAREST)


@functools.lru_cache(maxsize=1)
def _sources(optics: Optics) -> tuple[Any, Any]:
    """For each upright pixel, the sensor's column and row."""
    lens, size = optics.view
    grid = np.dstack(np.meshgrid(*map(np.arange, size[::-1]))).reshape(-1, 2)
    x, y = optics.points(optical.rays(grid, lens, size), np.zeros(3)).T.astype(np.float32)
    return x.reshape(size), y.reshape(size)


def decode_depth(message: Any) -> NDArray[np.float32]:
    """[H, W] metres, and 0 where there is no reading."""
    if message.encoding not in _DEPTHS:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {message.encoding}")
    kind, unit = _DEPTHS[message.encoding]
    values = np.dtype((">" if message.is_bigendian else "<") + kind)
    data, row = np.frombuffer(message.data, np.uint8), message.width * values.itemsize
    if not 0 < row <= message.step or not 0 < message.step * message.height <= len(data):
        raise InputError("a depth picture has fewer bytes than its size says")
    rows = data[: message.step * message.height].reshape(message.height, -1)[:, :row]
    metres = np.ascontiguousarray(rows).view(values).astype(np.float32) * np.float32(unit)
    return np.nan_to_num(metres, nan=0, posinf=0, neginf=0).clip(0)


def decode_mask(message: Any) -> NDArray[np.uint8]:
    """[H, W] 255 on the object. The message may hold labels, or confidences from 0 to 255."""
    from look_around_ros.rig.decoding import decode

    values = decode(message).max(2)
    return np.asarray((values > values.max() // 2 * (values.max() > 127)) * np.uint8(255))


def millimetres(depth: NDArray[np.float32]) -> NDArray[np.uint16]:
    """As 16UC1 holds them. What is too far for that counts as no reading."""
    return np.where(depth < 65, depth * 1000 + 0.5, 0).astype(np.uint16)
