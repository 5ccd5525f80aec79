"""The keyframes as one picture: quickly for display, or with care and at full size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry import optical
from look_around_ros.rig.frame import Pixels
from look_around_ros.stitching import seams
from look_around_ros.stitching.atlas import Atlas
from look_around_ros.stitching.layers import UNSEEN, Layer, locate, pixel_map
from look_around_ros.stitching.optics import Floats, Optics

_FEWEST_SEAM_ROWS, _BAND = 200, 16
_SHOWN = 1e4
"""A frame's weight where it was chosen. Elsewhere it has 1, which fills what no other shows."""


@dataclass(frozen=True)
class Panorama:
    pixels: Pixels
    """[H, 2H, 3], black where nothing was seen."""
    seen: NDArray[np.bool_]
    exposure: float = 1.0
    """By which it is darker than the glimpses that an agent got."""

    def reduced(self, height: int) -> "Panorama":
        if height == len(self.seen):
            return self
        pixels, shares = (
            cv2.resize(layer, (2 * height, height), interpolation=cv2.INTER_AREA)
            for layer in (self.pixels, self.seen * np.uint8(255))
        )
        seen = shares > 127
        edge = seen & (shares < 255)
        pixels[edge] = (pixels[edge] * (255 / shares[edge])[:, None]).clip(0, 255)
        return Panorama(pixels * seen[..., None], seen, self.exposure)  # type: ignore[arg-type]

    def layers(self) -> Pixels:
        """[H, 2H, 4], with 255 where it was seen."""
        return np.asarray(cv2.merge([self.pixels, self.seen * np.uint8(255)]), np.uint8)


class Sketch:
    """Each pixel from the keyframe that shows it best. Only new keyframes cost time."""

    def __init__(self, atlas: Atlas, height: int) -> None:
        self._atlas, self._drawn = atlas, -math.inf
        self._pixels = np.zeros((height, 2 * height, 3), np.uint8)
        self._costs = np.full((height, 2 * height), UNSEEN)

    def draw(self) -> Panorama:
        atlas = self._atlas
        for frame in (frame for frame in atlas.keyframes if frame.number > self._drawn):
            layer = Layer(frame, atlas.optics, atlas.vignetting, len(self._costs))
            costs, self._drawn = self._costs[layer.window], frame.number
            wins = (layer.margin > 0) & (layer.cost < costs + 0.1)
            colours = cv2.multiply(layer.raw, layer.gains, dtype=cv2.CV_8U)
            shown = self._pixels[layer.window].copy()
            self._pixels[layer.window] = cv2.copyTo(colours, wins.view(np.uint8), shown)
            self._costs[layer.window] = np.where(wins, layer.cost, costs)
        return Panorama(self._pixels.copy(), self._costs < UNSEEN)


def stitch(atlas: Atlas, height: int) -> Panorama:
    """Seams and colours are settled on a small panorama, so each large pixel is read about once."""
    step = next((s for s in (8, 4, 2) if height >= s * _FEWEST_SEAM_ROWS), 1)
    rows = math.ceil(height / step)
    layers = [Layer(frame, atlas.optics, atlas.vignetting, rows) for frame in atlas.keyframes]
    exposure = seams.keep_highlights(layers)
    seams.outvote(layers, rows)
    seams.even_out(layers, rows)
    labels = seams.choose(layers, rows)
    pixels = np.zeros((step * rows, 2 * step * rows, 3), np.uint8)
    weights = np.zeros(pixels.shape[:2], np.float32)
    for index, layer in enumerate(layers):
        chosen = (labels[layer.window] == index).view(np.uint8)
        if chosen.any():
            _paint(layer, chosen, atlas.optics, pixels, weights, step)
    return Panorama(pixels, weights > 0, exposure).reduced(height)


def _paint(
    layer: Layer, chosen: Floats, optics: Optics, pixels: Pixels, weights: Floats, step: int
) -> None:
    """In bands, which follow the shape of the frame's part and stay in the processor's cache."""
    rows, source = len(pixels) // step, layer.frame.pixels
    top, columns = layer.rows.start, layer.columns
    around = np.arange(top - 1, layer.rows.stop + 1), columns[0] + np.arange(-1, len(columns) + 1)
    places = pixel_map(*locate(layer.frame, optics, *around, rows), source.shape)
    shares, gains = (
        cv2.copyMakeBorder(part, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        for part in (chosen * np.float32(_SHOWN) + 1, layer.gains)
    )
    needed = cv2.dilate(chosen, np.ones((3, 3), np.uint8))
    last = (source.shape[1] - 0.5, source.shape[0] - 0.5)
    used = np.flatnonzero(needed.any(1))
    for first in range(used[0], used[-1] + 1, _BAND):
        end = min(first + _BAND, used[-1] + 1)
        wanted = np.flatnonzero(needed[first:end].any(0))
        breaks = np.flatnonzero(np.diff(columns[wanted]) != 1) + 1
        for run in np.split(wanted, breaks) if len(wanted) else ():
            cells, left = np.s_[first : end + 2, run[0] : run[-1] + 3], step * columns[run[0]]
            tile = np.s_[step * (top + first) : step * (top + end), left : left + step * len(run)]
            where = _enlarged(places[cells], step)
            colours = optical.remap(source, where, cv2.INTER_CUBIC)
            colours = cv2.multiply(colours, _enlarged(gains[cells], step), dtype=cv2.CV_8U)
            inside = cv2.inRange(where, (-0.5, -0.5), last)
            share = cv2.copyTo(_enlarged(shares[cells], step), inside)
            pixels[tile] = cv2.blendLinear(pixels[tile], colours, weights[tile], share)
            weights[tile] += share


def _enlarged(cells: Floats, step: int) -> Floats:
    """Without their border of one cell."""
    return cv2.resize(cells, None, fx=step, fy=step)[step:-step, step:-step]
