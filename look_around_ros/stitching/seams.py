"""Chooses which frame shows each part of a panorama, and evens out what differs between them."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from look_around_ros.stitching.atlas import STALE_SECONDS
from look_around_ros.stitching.layers import UNSEEN, Layer
from look_around_ros.stitching.optics import Floats

_PLAIN_DIFFERENCE = 14
"""Levels between two frames' colours that a seam must go round."""
_FREE, _FREE_ROUND_DIFFERENCES = 0.2, 1.2
"""A seam may run where two frames' costs differ by less than this."""
_OUTVOTED, _CLIPPED = np.float32(2), 250


def keep_highlights(layers: Sequence[Layer]) -> float:
    """Darkens all layers alike, if their gains would burn out what the camera still held.

    Returns the factor, which never goes below the frames' typical exposure.
    """
    typical = np.median([layer.frame.gains.max() for layer in layers])
    some = np.s_[::4, ::4]
    raw = np.concatenate([layer.raw[some].reshape(-1, 3) for layer in layers])
    gains = np.concatenate([layer.gains[some].reshape(-1, 3) for layer in layers])
    held = np.quantile(raw * gains * (raw < _CLIPPED), 0.999)
    factor = float(max(255 / max(held, 255), min(np.exp(-typical), 1)))
    white = np.minimum(factor * np.quantile(raw * gains, 0.999, axis=0) / 255, 1).astype(np.float32)
    for layer in layers:
        layer.gains *= factor
        if layer.raw.max() > _CLIPPED:
            # What was clipped is at least that bright. White stays white, unless another shows it.
            clipped = ((layer.raw - np.float32(_CLIPPED - 3)) / 8).clip(0)
            lacking = (white - layer.gains).clip(0) * clipped
            layer.cost += cv2.blur(_largest(lacking).clip(0, 0.08), (5, 5)) * 12
            layer.gains += lacking * (1 - _largest(-clipped))[..., None] / 2
    return factor


def even_out(layers: Sequence[Layer], height: int) -> None:
    """Bends each layer's gains smoothly towards the mean of all, so that no seam shows a step."""
    colours = [layer.colours + 4 for layer in layers]
    weights = [
        (layer.margin.clip(0) ** 2 + 1e-6)
        * (1 - np.float32(0.98) * (_is_clipped(layer) | layer.is_outvoted))
        for layer in layers
    ]
    means = _means(layers, colours, weights, height)[0]
    for layer, own in zip(layers, colours, strict=True):
        steps = np.log(means[layer.window] / own)
        # What moved is no difference of exposure, and must leave no halo.
        trust = (layer.margin > 0) / (1 + (_largest(abs(steps)) / 0.12) ** 2) ** 2
        side = 2 * max(1, round(min(layer.margin.shape) / 20)) + 1
        weighted, total = (
            cv2.blur(cv2.blur(part, (side, side)), (side, side))
            for part in (steps * trust[..., None], trust)
        )
        layer.gains *= np.exp(weighted / (total[..., None] + 0.02))


def outvote(layers: Sequence[Layer], height: int) -> None:
    """Marks where a layer is alone and others agree on something else: there, someone passed by."""
    colours = [layer.colours for layer in layers]
    votes: list[Floats] = [
        ((layer.margin > 0) & ~_is_clipped(layer)) * np.float32(math.exp(-2 * _age(layer, layers)))
        for layer in layers
    ]
    weights, square = votes, np.ones((3, 3), np.uint8)
    for _ in range(3):
        means, support = _means(layers, colours, weights, height)
        gaps = [
            _largest(cv2.absdiff(own, means[layer.window]))
            for layer, own in zip(layers, colours, strict=True)
        ]
        odd: list[Floats] = [
            cv2.erode(((gap > _PLAIN_DIFFERENCE) & (layer.margin > 0)).view(np.uint8), square)
            for layer, gap in zip(layers, gaps, strict=True)
        ]
        if not any(part.any() for part in odd):
            return
        weights = [
            vote / (1 + (gap / _PLAIN_DIFFERENCE) ** 2) ** 2
            for vote, gap in zip(votes, gaps, strict=True)
        ]
    for layer, part, vote in zip(layers, odd, votes, strict=True):
        lost = part & (support[layer.window] > 1.2) & (vote > 0)
        layer.is_outvoted = cv2.dilate(lost.astype(np.uint8), square, iterations=3) > 0


def choose(layers: Sequence[Layer], height: int) -> Floats:
    """[H, 2H] the index of the layer that shows each pixel, or their count where none does."""
    labels = np.full((height, 2 * height), len(layers), np.int16)
    costs = np.full(labels.shape, UNSEEN)
    shown = np.zeros((*labels.shape, 3), np.float32)
    for index, layer in enumerate(layers):
        colours, window = layer.colours, layer.window
        cost = layer.cost + _OUTVOTED * layer.is_outvoted + _age(layer, layers)
        wins = _cut(colours, cost, shown[window], costs[window])
        labels[window] = np.where(wins, index, labels[window])
        costs[window] = np.where(wins, cost, costs[window])
        shown[window] = np.where(wins[..., None], colours, shown[window])
    return labels


def _cut(new: Floats, new_cost: Floats, old: Floats, old_cost: Floats) -> Floats:
    """[h, w] where the new layer replaces what is shown."""
    wins = (new_cost <= old_cost) & (new_cost < UNSEEN)
    both = np.maximum(new_cost, old_cost) < UNSEEN
    inner = np.maximum(new_cost, old_cost) < 40
    differs = (inner & (_largest(abs(new - old)) > _PLAIN_DIFFERENCE + 0.05 * _largest(old))).view(
        np.uint8
    )
    seam: Floats = cv2.morphologyEx(
        wins.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)
    )
    if (seam & differs).sum() < 3:
        return wins
    near = cv2.dilate(differs, np.ones((7, 7), np.uint8)) > 0
    free = both & (abs(new_cost - old_cost) < np.where(near, _FREE_ROUND_DIFFERENCES, _FREE))
    left, top, width, height = cv2.boundingRect(cv2.dilate(free.view(np.uint8), np.ones((5, 5))))
    if not width:
        return wins
    part = np.s_[top : top + height, left : left + width]
    images = [new[part].copy(), np.where(both[..., None], old, new)[part].copy()]
    masks = [(mask[part] * np.uint8(255)) for mask in (wins | free, ~wins | free)]
    finder: Any = cv2.detail.GraphCutSeamFinder("COST_COLOR", 1e7, 0)
    kept = finder.find(images, [(0, 0), (0, 0)], masks)[0].get() > 0
    wins[part] = np.where(free[part], kept, wins[part])
    return wins


def _means(
    layers: Sequence[Layer], colours: Sequence[Floats], weights: Sequence[Floats], height: int
) -> tuple[Floats, Floats]:
    """[H, 2H, 3] the weighted mean of the layers' colours, and [H, 2H] the sum of the weights."""
    sums = np.zeros((height, 2 * height, 4), np.float32)
    for layer, own, weight in zip(layers, colours, weights, strict=True):
        four = cv2.cvtColor(own, cv2.COLOR_RGB2RGBA)  # Its alpha is 1.
        sums[layer.window] += four * cv2.merge([weight] * 4)
    totals = sums[..., 3].copy()
    return cv2.cvtColor(sums, cv2.COLOR_RGBA2RGB) / cv2.merge([totals + 1e-12] * 3), totals


def _age(layer: Layer, layers: Sequence[Layer]) -> float:
    """From 0 for the latest to 1 for those of long ago."""
    return min((layers[-1].frame.time - layer.frame.time) / (4 * STALE_SECONDS), 1.0)


def _is_clipped(layer: Layer) -> Floats:
    return _largest(layer.raw) > _CLIPPED


def _largest(colours: Floats) -> Floats:
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])
