"""Finds the bands that a rolling shutter makes of flickering light: a gain for each row."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.frame import Pixels

Array = NDArray[np.float32]
_WEAKEST, _STRONGEST = 0.006, 0.65
"""Logarithms of a gain: the typical one of bands that matter, and the most that light explains."""
_DARK, _CLIPPED = 10, 245
_AGREEMENT = 0.06
"""How far the logarithm of a pixel's gain may be from its row's, and still refine it."""
_THINNING = 4
_CHANNELS = np.ones(3, np.float32)
"""A product with this sums the channels."""


def row_medians(values: Any, weights: Any) -> Array:
    """The weighted median of each row, as a column."""
    order = np.argsort(values, axis=1)
    running = np.take_along_axis(weights, order, 1).cumsum(1)
    middle = (running >= running[:, -1:] / 2).argmax(1, keepdims=True)
    return np.asarray(np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1))


def band_gains(here: Pixels, empty: Pixels, exposure: list[float]) -> Array | None:
    """What gives a square picture of the `empty` scene the bands of `here`, if there are any.

    They run along the rows or, from a camera on its side, along the columns. `exposure` is the
    gain of each channel that is known already.
    """
    across = _row_gains(here, empty, exposure)
    down = _row_gains(cv2.transpose(here), cv2.transpose(empty), exposure)
    fits = [] if across is None else [across[:, None, None]]
    if down is not None:
        fits.append(down[None, :, None])

    def misfit(gains: Array) -> float:
        lit = np.minimum(empty[::4, ::4] * gains[::4, ::4] * exposure, 255)
        errors = np.minimum(np.abs(here[::4, ::4] - lit), 10)
        return float(errors.sum(where=empty[::4, ::4] < _CLIPPED))

    return min(fits, key=misfit, default=None)


def _row_gains(here: Any, empty: Any, exposure: list[float]) -> Array | None:
    size = len(here)
    columns = np.linspace(0, size - 1, size // _THINNING).round().astype(int)
    new, old = (picture.take(columns, 1).astype(np.float32) for picture in (here, empty))
    ratios, light, clipped = _log_ratios(new, old, exposure)
    # What is white in both pictures fits any gain, and so speaks for none.
    white = (np.minimum(new, old) < _CLIPPED) @ _CHANNELS == 0
    light[white] = 3 * _CLIPPED
    light[_inside_object(new, old)] = 0
    lit = light.any(1)
    if not lit.any():
        return None

    # The object is in the middle, so the first guess is from the outermost pixels.
    squares = np.linspace(-1, 1, size, dtype=np.float32) ** 2
    outermost = light * np.exp(8 * np.minimum(squares[:, None] + squares[columns], 1))
    guess = row_medians(ratios, np.where(clipped | white, 1e-4 * outermost, outermost))
    if (clipped | white).any():
        # A clipped pixel only bounds the gain, from below if it is now the brighter.
        brighter = (new - old) @ _CHANNELS > 0
        bounded = np.where(brighter, np.maximum(ratios, guess), np.minimum(ratios, guess))
        ratios = np.where(white, guess, np.where(clipped, bounded, ratios))
        guess = row_medians(ratios, outermost)
    typical = float(np.median(np.abs(guess[lit])))
    if typical < _WEAKEST:
        return None

    # Bands are in most rows. What is much stronger in a few is an object that fills them.
    most = min(4 * typical, _STRONGEST)
    guess = np.asarray(cv2.medianBlur(guess.clip(-most, most), 5), np.float32)
    agreeing = light * np.exp(-np.square((ratios - guess) / _AGREEMENT))
    weights, sums = agreeing.sum(1), (agreeing * ratios).sum(1)
    known = np.flatnonzero(weights > 1)
    if not len(known):
        return None
    rough = np.interp(np.arange(size), known, sums[known] / weights[known])
    smooth = cv2.GaussianBlur(rough[:, None], (1, 3), 0)[:, 0]
    return np.asarray(np.exp(smooth.clip(-most, most)), np.float32)


def _log_ratios(new: Any, old: Any, exposure: list[float]) -> tuple[Any, Any, Any]:
    """Of each pixel: how much brighter it is, its weight, and whether only clipped values tell."""
    telling = (old > _DARK) & (np.minimum(new, old) < _CLIPPED)
    unclipped = telling & (np.maximum(new, old) < _CLIPPED)
    clipped = (unclipped @ _CHANNELS == 0) & (telling @ _CHANNELS > 0)
    used = unclipped | (telling & clipped[..., None])
    expected = old * np.array(exposure, np.float32)
    light = (used * expected) @ _CHANNELS
    ratios = np.log(((used * new) @ _CHANNELS + 1) / (light + 1))
    other_colour = np.abs(new - expected) > _DARK + np.maximum(new, expected) / 2
    light[other_colour @ _CHANNELS > 0] = 0
    return ratios, light, clipped


def _inside_object(new: Any, old: Any) -> Any:
    """What has, to its left and to its right, something bright where the empty scene is black."""
    before_black = (old @ _CHANNELS < 6 * _DARK) & ((new - old) @ _CHANNELS > 9 * _DARK)
    seen = before_black.cumsum(1)
    return (seen > 0) & (seen < seen[:, -1:])
