"""A belief as points on a sphere round the camera."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from look_around_ros.memory.base import Belief
from look_around_ros.rig.frame import Pixels

RADIUS, DETAIL_RADIUS = 2.0, 1.978
"""Metres. What was seen in detail lies in front of the whole belief."""
DETAIL_HEIGHT = 768
"""Rows from pole to pole. Finer than this, a screen cannot show them from inside the sphere."""
FIELDS = ("x", "y", "z", "rgb", "seen", "error")


def points(belief: Belief, centre: ArrayLike = (0, 0, 0)) -> NDArray[np.float32]:
    """[N, 6] as in `FIELDS`. `rgb` holds the bits 0x00RRGGBB, and `error` is a deviation or NaN."""
    height = len(belief.seen)
    directions, under = _lattice(height), _pixels_under(height, height)
    result = np.empty((len(under), len(FIELDS)), np.float32)
    result[:, :3] = directions * RADIUS + np.asarray(centre, np.float32)
    result[:, 3] = _packed(belief.pixels.reshape(-1, 3).take(under, 0))
    result[:, 4] = belief.seen.take(under)
    result[:, 5] = np.nan if belief.error is None else np.sqrt(belief.error.take(under))
    return result


def detail(seen: Pixels, centre: ArrayLike = (0, 0, 0)) -> NDArray[np.float32]:
    """[N, 4] as the first `FIELDS`, for the opaque pixels of an RGBA panorama of any size."""
    colours = seen.reshape(-1, 4).take(_pixels_under(DETAIL_HEIGHT, len(seen)), 0)
    kept = np.flatnonzero(colours[:, 3] > 127)
    result = np.empty((len(kept), 4), np.float32)
    places = _lattice(DETAIL_HEIGHT).take(kept, 0) * DETAIL_RADIUS
    result[:, :3] = places + np.asarray(centre, np.float32)
    result[:, 3] = _packed(colours.take(kept, 0))
    return result


def _packed(colours: Pixels) -> NDArray[np.float32]:
    red, green, blue = (colours[:, channel].astype(np.uint32) for channel in range(3))
    return (red << 16 | green << 8 | blue).view(np.float32)


def _rings(height: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Points as dense everywhere as pixels are at the equator: how far down and right each is."""
    down = (np.arange(height) + 0.5) / height
    counts = np.ceil(2 * height * np.sin(math.pi * down)).astype(int)
    right = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return down.repeat(counts), right


@functools.cache
def _lattice(height: int) -> NDArray[np.float32]:
    """[N, 3] the directions of the `_rings`."""
    down, right = (part.astype(np.float32) for part in _rings(height))
    pan, tilt = math.tau * (0.5 - right), math.pi * (0.5 - down)
    return np.column_stack([np.cos(tilt) * np.cos(pan), np.cos(tilt) * np.sin(pan), np.sin(tilt)])


@functools.lru_cache(4)
def _pixels_under(height: int, rows: int) -> NDArray[np.int64]:
    """[N] the pixel under each point of the `_rings`, in a flattened panorama of `rows`."""
    down, right = _rings(height)
    return (down * rows).astype(np.int64) * 2 * rows + (right * 2 * rows).astype(np.int64)
