"""A small summary of a frame, from which motion, exposure, focus and noise are judged."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.flicker import row_medians
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.rig import Rig

Array = NDArray[np.float32]
_WIDTH, _HEIGHT, _BLOCK = 64, 48, 8
_MOST_NOISE = 2.0
"""Levels in a thumbnail. More is fine texture in motion."""
_CLIPPED = 240


@dataclass(frozen=True)
class Appearance:
    """Of the green channel. Comparisons ignore the exposure, and the bands of flickering light."""

    thumbnail: Array
    grain: Array
    """The thumbnail with every other pixel negated: as much noise, and almost no scene."""
    edges: Array
    """Thumbnails of the detail along the rows, fine to coarse. Heavy blur leaves only the last."""
    region: NDArray[np.bool_]
    """Where in the thumbnail a rig for objects has its object."""

    @classmethod
    def of(cls, pixels: Pixels, rig: Rig) -> "Appearance":
        thinning = max(1, min(pixels.shape[:2]) // 192)
        thin = pixels[::thinning, ::thinning, 1].astype(np.float32)
        thumbnail, finer = _shrink(thin), _shrink(thin, 2 * _WIDTH)
        rows = pixels[:: max(1, min(thinning**2, len(pixels) // _HEIGHT)), :, 1].astype(np.float32)
        bands = [
            cv2.blur(rows, (2, 1)) - cv2.blur(rows, (6, 1)),
            *(cv2.Sobel(small, cv2.CV_32F, 2, 0, ksize=1) for small in (finer, thumbnail)),
        ]
        thin[::2] *= -1
        thin[:, ::2] *= -1
        has_grain = thin.shape[0] >= 1.5 * _HEIGHT and thin.shape[1] >= 1.5 * _WIDTH
        grain = _shrink(thin) if has_grain else np.zeros_like(thumbnail)
        edges = np.stack([_shrink(np.square(band)) for band in bands])
        return cls(thumbnail, grain, edges, _region(rig, pixels.shape[1] / pixels.shape[0]))

    @cached_property
    def brightness(self) -> float:
        return float(self.thumbnail.mean())

    @cached_property
    def detail(self) -> float:
        """The levels by which a small turn would change it, about the axis that shows least."""
        small = self.thumbnail
        return float(min(np.abs(small - np.roll(small, 3, axis)).mean() for axis in (0, 1)))

    @property
    def flat(self) -> bool:
        """Whether it is all one colour."""
        return bool(np.ptp(self.thumbnail) < 0.01)


class Comparison:
    """How a frame differs from an `earlier` one."""

    def __init__(self, later: Appearance, earlier: Appearance) -> None:
        self._later, self._earlier = later, earlier
        self._brighter = np.maximum(later.thumbnail, earlier.thumbnail)
        rows = _row_gains(later.thumbnail, earlier.thumbnail)
        self._gains = rows.clip(np.median(rows) / 2, np.median(rows) * 2)
        """One for each row, since that is what a rolling shutter makes of flicker."""

    @property
    def at_rest(self) -> bool:
        """Whether most of it lies within about a tenth of a thumbnail's pixel of where it was."""
        return self._share_under(self._differences, 0.7) <= self._tolerance

    @property
    def same_view(self) -> bool:
        """Whether nearly all of a picture with detail is where it was."""
        detail = self._later.detail
        return detail >= 1 and self._share_under(self._differences, 0.9) < 0.2 * detail

    @property
    def camera_turned(self) -> bool:
        """Whether most of the picture has moved, by more than a passer-by or a blur explains."""
        both = self._later.thumbnail + self._earlier.thumbnail
        blur = np.asarray(cv2.Laplacian(both, cv2.CV_32F), np.float32)  # What blurring adds.
        explained = blur * (np.vdot(blur, self._differences) / (np.vdot(blur, blur) + 1))
        change = self._share_under(self._differences - explained, 0.5)
        return change > max(0.4 * self._later.detail, 2 * self._tolerance)

    @property
    def anything_moved(self) -> bool:
        """Whether any spot of the region has clearly changed, be it only a mug's handle."""
        changed = np.abs(self._differences) > 3 + 6 * self._noise + 0.05 * self._brighter
        return bool(
            np.count_nonzero(changed & self._later.region & (self._brighter < _CLIPPED)) >= 3
        )

    @property
    def exposure_changed(self) -> bool:
        brightness = self._later.brightness
        return abs(brightness - self._earlier.brightness) > 0.5 + 0.01 * brightness

    @property
    def focus_changed(self) -> bool:
        """Whether the fine detail has grown or faded throughout the picture."""
        for pair in zip(self._later.edges, self._earlier.edges * self._gains**2, strict=True):
            later, earlier = (_blocks(edges).mean(1) for edges in pair)
            detailed = later + earlier >= 0.25 * (later + earlier).mean()
            growth = np.log((later + 0.1) / (earlier + 0.1))[detailed]
            typical = np.median(growth)
            uncertainty = np.median(np.abs(growth - typical)) / np.sqrt(len(growth))
            if abs(typical) > 0.04 + 4 * uncertainty:
                return True
        return False

    @property
    def only_noise(self) -> bool:
        """Whether the frames are at rest and yet differ all over, as those of a real sensor do."""
        steps = _blocks(self._later.thumbnail - self._earlier.thumbnail)[self._telling]
        return self.at_rest and bool(((steps.max(1) > 0) & (steps.min(1) < 0)).mean() > 0.7)

    @cached_property
    def _differences(self) -> Array:
        """What the gains cannot explain. What was clipped may have been any amount brighter."""
        later, earlier = self._later.thumbnail, self._earlier.thumbnail
        least = np.minimum((earlier + 1) * self._gains - 1, 255)
        most = np.where(earlier < _CLIPPED, least, np.maximum(least, earlier))
        return np.asarray(later - later.clip(least, most), np.float32)

    @cached_property
    def _telling(self) -> NDArray[np.bool_]:
        """The blocks with enough detail to show motion."""
        both = np.stack([_blocks(side.thumbnail) for side in (self._later, self._earlier)])
        contrast = both.std(2).max(0)
        return np.asarray(contrast >= 0.25 * contrast.mean())

    @cached_property
    def _noise(self) -> float:
        return self._share_under(self._later.grain - self._earlier.grain * self._gains, 0.7)

    @cached_property
    def _tolerance(self) -> float:
        gradient = sum(np.abs(np.diff(self._later.thumbnail, axis=a)).mean() for a in (0, 1))
        return max(0.3 + 0.05 * float(gradient), 1.4 * min(self._noise, _MOST_NOISE))

    def _share_under(self, differences: Array, share: float) -> float:
        """The mean difference that `share` of the telling blocks stay under."""
        return float(np.quantile(_blocks(np.abs(differences)).mean(1)[self._telling], share))


def _row_gains(later: Array, earlier: Array) -> Array:
    """By how much each row of a thumbnail has become brighter, as a column."""
    ratios = np.log((later + 1) / (earlier + 1))
    unclipped = np.maximum(later, earlier) < _CLIPPED
    unclipped |= ~unclipped.any(1, keepdims=True)
    ordered = np.sort(np.where(unclipped, ratios, np.inf), axis=1)
    medians = np.take_along_axis(ordered, unclipped.sum(1, keepdims=True) // 2, 1)
    # Black shows no flicker, so what is bright in both frames corrects that.
    weights = np.where(unclipped, np.minimum(later, earlier) + 1, 0)
    corrections = row_medians(ratios, weights) - medians
    # Flicker needs it in most bright rows. A few that need much more hold an edge that moved.
    most = 4 * row_medians(np.abs(corrections).T, weights.sum(1)[None])
    return np.asarray(np.exp(medians + corrections.clip(-most, most)), np.float32)


def _region(rig: Rig, aspect: float) -> NDArray[np.bool_]:
    """`rig.region` is in the upright picture, and a thumbnail is as the camera sent it."""
    turns = round(rig.camera_roll / 90)
    aspect = 1 / aspect if turns % 2 else aspect
    x, y = max(0.0, 1 - 1 / aspect) / 2, max(0.0, 1 - aspect) / 2
    left, top, right, bottom = rig.region or (x, y, 1 - x, 1 - y)
    region = np.zeros((_HEIGHT, _WIDTH), np.bool_)
    upright = np.rot90(region, -turns)
    rows, columns = upright.shape
    upright[
        int(top * rows) : math.ceil(bottom * rows), int(left * columns) : math.ceil(right * columns)
    ] = True
    return region


def _shrink(picture: NDArray[np.generic], width: int = _WIDTH) -> Array:
    source = np.asarray(picture, np.float32)
    small = cv2.resize(source, (width, _HEIGHT), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)


def _blocks(thumbnail: Array) -> Array:
    """[blocks, pixels], row by row."""
    split = thumbnail.reshape(_HEIGHT // _BLOCK, _BLOCK, _WIDTH // _BLOCK, _BLOCK)
    return split.swapaxes(1, 2).reshape(-1, _BLOCK**2)
