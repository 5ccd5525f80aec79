"""Tells an object from the empty scene, in pictures whose corners it hardly reaches."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.rig.flicker import band_gains
from look_around_ros.rig.frame import Pixels

Mask = NDArray[np.bool_]
SIZE = 256
_STEPS = np.linspace(-1, 1, SIZE) ** 2
CORNERS: Mask = _STEPS[:, None] + _STEPS > 1
DIFFERENT, _MOST_TOLERANCE = 14, 40
"""Levels by which some channel must differ from the background: in a clean and a noisy picture."""
OTHER_SIZE = "the background picture has another size than the frames: take it again"
LEAST_AREA = 100
"""Pixels. An agent sees this as less than two of its own."""
_DARK, _CLIPPED = 10, 245
_SAMPLES = np.flatnonzero(CORNERS)[::7]
_KERNEL = np.ones((3, 3), np.uint8)


class NoObjectError(InputError):
    """The picture shows the empty scene."""


class OtherSceneError(InputError):
    """The picture's corners do not show the empty scene."""


def shrink(picture: Pixels) -> Pixels:
    """Squeezed to a small square."""
    return np.asarray(cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA), np.uint8)


def object_mask(here: Pixels, empty: Pixels) -> tuple[Mask, Pixels]:
    """About where the object is, and `empty` in the light of `here`.

    Raises NoObjectError or OtherSceneError.
    """
    # What was clipped in the empty scene may have been any brighter than it seemed.
    clipped = _clipped(empty)
    gain = exposure_gain(here, empty)
    expected = scaled(empty, gain)
    differs, unexplained = _differences(here, empty, expected, clipped)
    if unexplained.any() and (bands := band_gains(here, empty, gain)) is not None:
        # The bands misled that measure of the exposure.
        better = exposure_gain(here, _banded(empty, bands) | clipped)
        if (bands := band_gains(here, empty, better)) is not None:
            expected = _banded(empty, bands * np.array(better, np.float32))
            differs, unexplained = _differences(here, _banded(empty, bands), expected, clipped)
    if not unexplained.any():
        raise NoObjectError("no object found")
    if differs[CORNERS].mean() > 0.3:
        raise OtherSceneError("the scene around the object does not match the background picture")
    return _closed(opened(differs) | unexplained), expected


def outlined(here: Pixels, expected: Pixels, empty: Pixels, near: Mask) -> Mask:
    """Exactly where the object is, within what is `near` it. These may have any one size."""
    highest = cv2.max(expected, _clipped(empty))
    limit = tolerance(shrink(here), shrink(expected))
    closed = _closed(near & (_outside(here, expected, highest, 3) > limit))
    # Smoothing adds a rim of backdrop, which would pass for a dark object's brightest face.
    contrast = _outside(here, expected, highest, 1)
    mostly_object = 2 * contrast > cv2.dilate(contrast, _KERNEL, iterations=2)
    return np.asarray(~grown(~closed, 2) | (closed & mostly_object))


def main_parts(mask: Mask) -> Mask:
    """The largest and most central parts, without pinholes."""
    if not mask.any():
        return mask
    reach = max(2, max(mask.shape) // 100)
    count, groups = parts(grown(mask, reach))
    sizes = np.bincount(groups[mask], minlength=count)
    down, across = (np.exp(-2 * np.linspace(-1, 1, side) ** 2) for side in mask.shape)
    weights = np.bincount(groups[mask], np.outer(down, across)[mask], count)
    mask = mask & (weights >= 0.2 * weights.max())[groups]
    for _ in range(2):  # First specks, and then holes.
        labels = parts(mask)[1]
        mask = ~(mask & (np.bincount(labels.ravel()) > 0.001 * sizes.max())[labels])
    return mask


def parts(mask: Mask) -> tuple[int, Any]:
    """The number of labels, and each pixel's. What is not in the mask has 0."""
    return cv2.connectedComponents(mask.view(np.uint8))


def touching(mask: Mask, other: Mask) -> Mask:
    """The connected parts of `mask` that overlap `other`."""
    count, labels = parts(mask)
    return np.asarray((np.bincount(labels[mask & other], minlength=count) > 0)[labels])


def grown(mask: Mask, pixels: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _KERNEL, iterations=pixels) > 0)


def convex_hull(mask: Mask) -> Mask:
    corners = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return np.asarray(cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0)


def _closed(mask: Mask) -> Mask:
    return ~grown(~grown(mask, 2), 2)


def exposure_gain(here: Pixels, empty: Pixels) -> list[float]:
    """By how much each channel of `here` is brighter, as told by the corners."""
    gains = []
    for new, old in zip(_samples(here).T, _samples(empty).T, strict=True):
        telling = (old > _DARK) & (np.maximum(new, old) < _CLIPPED)
        ratios = (new + 4) / (old + 4)
        gains.append(float(np.median(ratios[telling] if telling.mean() > 0.03 else ratios)))
    return gains


def scaled(picture: Pixels, gain: list[float]) -> Pixels:
    return np.asarray(cv2.transform(picture, np.diag(gain)), np.uint8)


def tolerance(here: Pixels, expected: Pixels) -> float:
    """The least difference that is not noise, by the grain of the difference in the corners."""
    difference = cv2.blur(cv2.subtract(here, expected, dtype=cv2.CV_16S), (2, 2))
    grain = _samples(difference) - _samples(cv2.blur(difference, (5, 5)))
    return float(np.clip(6 * np.median(np.abs(grain)), DIFFERENT, _MOST_TOLERANCE))


def distance(a: Pixels, b: Pixels) -> NDArray[np.int16]:
    """The largest difference of any channel, slightly smoothed."""
    return _outside(a, b, b, 2)


def opened(mask: Mask) -> Mask:
    """Without specks and hairlines."""
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _KERNEL) > 0)


def large_parts(mask: Mask) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    large = stats[:, cv2.CC_STAT_AREA] >= LEAST_AREA
    return np.asarray(mask & large.take(np.asarray(labels, np.int32)))


def _differences(here: Pixels, empty: Pixels, expected: Pixels, clipped: Any) -> tuple[Mask, Mask]:
    """Where `here` is not as `expected`, and the parts of that which only an object explains."""
    limit = tolerance(here, expected)
    differs = _outside(here, expected, cv2.max(expected, clipped), 2) > limit

    # Noise, a shaking camera and another exposure make differences too, but leave these none.
    toned = _toned_like(here, empty)
    low = cv2.min(cv2.erode(toned, _KERNEL), cv2.max(expected, cv2.bitwise_not(clipped)))
    high = cv2.max(cv2.dilate(toned, _KERNEL), clipped)
    return differs, large_parts(differs & (_outside(here, low, high, 3) > 0.6 * limit))


def _clipped(picture: Pixels) -> Any:
    """255 at and next to each clipped value, and 0 elsewhere."""
    return cv2.compare(cv2.dilate(picture, _KERNEL), np.full_like(picture, _CLIPPED), cv2.CMP_GE)


def _banded(picture: Pixels, gains: NDArray[np.float32]) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(picture * gains), np.uint8)


def _outside(here: Pixels, low: Any, high: Any, smoothing: int) -> NDArray[np.int16]:
    """By how much any channel is below `low` or above `high`."""
    beyond = cv2.subtract(here, cv2.min(cv2.max(here, low), high), dtype=cv2.CV_16S)
    red, green, blue = cv2.split(np.abs(cv2.blur(beyond, (smoothing, smoothing))))
    return np.asarray(cv2.max(cv2.max(red, green), blue), np.int16)


def _toned_like(here: Pixels, empty: Pixels) -> Pixels:
    """`empty` with each level replaced by the mean of what `here` shows in its place."""
    levels, curves = np.arange(256), []
    for channel in range(3):
        old, new = (picture[::2, ::2, channel].ravel() for picture in (empty, here))
        counts, sums = np.bincount(old, minlength=256), np.bincount(old, new, 256)
        known = counts > 0
        curves.append(np.interp(levels, levels[known], sums[known] / counts[known]))
    return np.asarray(cv2.LUT(empty, np.dstack(curves).round().astype(np.uint8)), np.uint8)


def _samples(picture: Any) -> NDArray[np.float32]:
    return np.asarray(picture.reshape(-1, 3).take(_SAMPLES, 0), np.float32)
