"""How far the camera turned between two pictures, judged from the pictures alone."""

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.optical import Array
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.rectify import Optics

_SIDE, _WINDOW = 160, 13
"""Pixels along a sketch's longer side, and across the patch round a corner that is followed."""
_CELL, _LEAST_CORNERS, _FAINTEST = 15, 6, 1e-5
_WIDEST_RAY = 0.4
"""The least cosine of the angle to the optical axis."""


@dataclass(frozen=True)
class Shift:
    turn: Array
    """[6] the rotation vector for the middle row, and how it grows from the top to the bottom."""
    covariance: Array
    descent: float
    """The share of the sensor's height by which the scene moved down."""
    support: float
    """How many corners agree, times the share of the picture over which they are spread."""
    whole: bool
    """Whether the picture moved as one, so that no passer-by or caption can be the cause."""

    @functools.cached_property
    def angle(self) -> float:
        return float(np.linalg.norm(self.turn[:3]))


class Sketch:
    """A small picture of a frame's detail, which exposure and the bands of flicker leave alone."""

    def __init__(self, pixels: Pixels, optics: Optics) -> None:
        self.optics = optics
        self._thinning = max(1, max(pixels.shape) // (4 * _SIDE))
        green = np.ascontiguousarray(pixels[:: self._thinning, :: self._thinning, 1])
        size = [max(2 * _CELL, round(n * min(1, _SIDE / max(green.shape)))) for n in green.shape]
        self._scale = np.divide(green.shape, size)[::-1]
        small = cv2.resize(green, size[::-1], interpolation=cv2.INTER_AREA)
        self.flat = not np.ptp(small)
        light = np.log(small.astype(np.float32) + 12)
        detail = cv2.GaussianBlur(light, (3, 3), 0.6) - cv2.GaussianBlur(light, (0, 0), 3)
        detail -= np.sort(detail, 1)[:, size[1] // 2, None]
        self._detail = 127 * np.tanh(5 * detail)
        self._bytes = (self._detail + 128.5).astype(np.uint8)
        self.contrast = float(np.abs(self._detail).mean())
        self.pixel = float(self._scale[0] * self._thinning / optics.focal)
        """The radians that one of its pixels spans."""

    def shift_to(self, later: "Sketch", expected: Array) -> Shift | None:
        """None if too little can be followed. The search begins at the `expected` turn."""
        corners = self._corners
        if len(corners) < _LEAST_CORNERS:
            return None
        rays = self.optics.rays(self._on_sensor(corners)) @ optical.rotation(expected)
        guesses = self.optics.points(rays, np.zeros(3)) / self._thinning
        shift = self._follow(later, (guesses + 0.5) / self._scale - 0.5)
        if shift and shift.whole:
            return shift
        window = cv2.createHanningWindow(self._detail.shape[::-1], cv2.CV_32F)
        offset = cv2.phaseCorrelate(self._detail * window, later._detail * window)[0]
        found = (s for s in (shift, self._follow(later, corners + offset)) if s)
        return max(found, key=lambda s: s.support, default=None)

    @functools.cached_property
    def _corners(self) -> Any:
        """The best of each cell, so that a passer-by's vote is no larger than its share."""
        edge = _WINDOW // 2
        inner = cv2.cornerMinEigenVal(self._bytes, 5)[edge:-edge, edge:-edge]
        rows, columns = (n // _CELL for n in inner.shape)
        cells = inner[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
        cells = cells.swapaxes(1, 2).reshape(-1, _CELL**2)
        sharp = np.flatnonzero(cells.max(1) > _FAINTEST)
        (row, column), (y, x) = np.divmod(sharp, columns), np.divmod(cells[sharp].argmax(1), _CELL)
        corners = np.column_stack([column * _CELL + x, row * _CELL + y]).astype(np.float32) + edge
        if not len(corners):
            return corners
        return corners[self.optics.rays(self._on_sensor(corners))[:, 2] > _WIDEST_RAY]

    def _on_sensor(self, points: Any) -> Array:
        return np.asarray(((points + 0.5) * self._scale - 0.5) * self._thinning, np.float64)

    def _follow(self, later: "Sketch", guesses: Any) -> Shift | None:
        starts, edge, size = self._corners, _WINDOW // 2, np.array(self._bytes.shape[::-1])
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            self._bytes,
            later._bytes,
            starts,
            np.nan_to_num(guesses).clip(-size, 2 * size).astype(np.float32),
            winSize=(_WINDOW, _WINDOW),
            maxLevel=1,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            minEigThreshold=1e-6,
        )
        x, y = starts.astype(int).T
        contrasts = cv2.blur(np.abs(self._detail), (_WINDOW, _WINDOW))[y, x]
        inside = ((ends >= edge) & (ends < size - edge)).all(1)
        good = inside & (found.ravel() == 1) & (errors.ravel() < 0.7 * contrasts)
        if good.sum() < _LEAST_CORNERS:
            return None
        return self._fit(self._on_sensor(starts[good]), self._on_sensor(ends[good]), inside.sum())

    def _fit(self, starts: Array, ends: Array, tried: int) -> Shift | None:
        """The turn on which most corners agree. Two rays differ by it, crossed with their mean."""
        optics, count = self.optics, len(starts)
        before, after = optics.rays(starts), optics.rays(ends)
        moves, slopes = before - after, -optical.crossing((before + after) / 2)
        squares, sums = slopes.swapaxes(1, 2) @ slopes, (moves[:, None] @ slopes)[:, 0]
        other = np.roll(np.arange(count), count // 2)
        ridge = 1e-9 * np.eye(3)
        turns = np.linalg.solve(squares + squares[other] + ridge, (sums + sums[other])[..., None])
        misses = np.linalg.norm(slopes @ turns[..., 0].T - moves[..., None], axis=1)
        allowed = 0.6 * self.pixel + 0.04 * np.median(np.linalg.norm(moves, axis=1))
        places = starts / optics.calibration.size[::-1]
        agree = misses[:, _support(places, np.maximum(1 - misses / allowed, 0)).argmax()] < allowed
        rows = optics.rows((starts + ends) / 2)[..., None]
        slopes = np.concatenate([slopes, slopes * rows], 2)
        ridge = np.diag([1e-9] * 3 + [1e-4] * 3)
        for _ in range(2):
            if agree.sum() < max(_LEAST_CORNERS, tried / 6):
                return None
            used = slopes[agree].reshape(-1, 6)
            spread = np.linalg.inv(used.T @ used + ridge)
            turn = spread @ (used.T @ moves[agree].ravel())
            misses = np.linalg.norm(slopes @ turn - moves, axis=1)
            variance = np.mean(misses[agree] ** 2) + (0.05 * self.pixel) ** 2
            agree = misses < min(allowed, 3 * np.sqrt(variance))
        wide = (places[agree].std(0) > 0.15).all()
        whole = bool(wide and agree.sum() >= max(2 * _LEAST_CORNERS, 0.55 * tried, 0.8 * count))
        descent = float((optics.rows(ends) - optics.rows(starts))[agree].mean())
        support = float(_support(places, agree[:, None])[0])
        return Shift(turn, variance * spread, descent, support, whole)


def _support(places: Array, votes: Any) -> Array:
    """[K] for `votes` [N, K] from `places` [N, 2]. A passer-by's lie close together."""
    counts = votes.sum(0) + 1e-9
    variances = (places**2).T @ votes / counts - (places.T @ votes / counts) ** 2
    return np.asarray(counts * np.sqrt(variances.clip(0).prod(0)), np.float64)
