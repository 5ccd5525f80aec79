"""Measures the exposure time, from how motion has blurred what an earlier frame also shows."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.optical import Array
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.rectify import Optics

_PATCH, _LEAST_PATCHES = 64, 3
_SPOTS = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)])
_STREAKS = np.linspace(0, math.sqrt(28), 36) ** 2
"""The lengths that are tried, in a patch's pixels."""
_WINDOW = np.outer(*[np.hanning(_PATCH)] * 2).astype(np.float32)
_WAVES = np.dstack(np.meshgrid(np.fft.rfftfreq(_PATCH), np.fft.fftfreq(_PATCH)))
"""Cycles a pixel, along x and y."""
_FINENESS = np.linalg.norm(_WAVES, axis=2)
_TELLING, _NOISY = (_FINENESS > 0.03) & (_FINENESS < 0.22), _FINENESS > 0.4
_LEAKAGE, _OVERLAP = 0.01, 4
"""What the window does: the power that it smears out, and the waves that it makes alike."""
_GRID = optical.pixel_grid((_PATCH, _PATCH)) - np.float32((_PATCH - 1) / 2)
_SLOWEST = 30.0
"""Pixels a second. A slower picture is as good as still."""
_CHANGE = 0.3
"""The share by which the squared exposure time usually changes from one view to the next."""
_UNSURE = 1.5
"""Pixels of streak that a lens's own softness, which varies over the picture, may pass for."""
_MISMATCH, _REFOCUS = 0.1, 3.0
"""How far two spectra differ anyway: as a share, and as that times the fineness squared."""


@dataclass(frozen=True)
class Shot:
    pixels: Pixels
    """As the sensor gave them."""
    attitude: Array
    spin: Array
    """[3] radians a second, in the optical frame."""

    @property
    def speed(self) -> float:
        return float(np.linalg.norm(self.spin))


class ExposureTime:
    """Against a frame at rest it is measured outright. Further on, only its changes show."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """0 until it has been measured."""
        self._variance = math.inf
        """Of its square, which is what adds up when blurs do."""
        self._reference: Shot | None = None
        self._fastest = 0.0
        """The speed at the latest outright measurement against the reference."""

    def forget_view(self) -> None:
        """The light may have changed too."""
        self._reference, self._variance = None, math.inf

    def see(self, shot: Shot, optics: Optics, readout: float) -> None:
        reference = self._reference
        if reference is None or shot.speed * optics.focal < _SLOWEST:
            self._reference, self._fastest = shot, 0.0
            return
        away = np.linalg.norm(optical.turn(reference.attitude, shot.attitude))
        leaving = away > 0.3 * optics.narrowest
        outright = abs(float(reference.spin @ shot.spin)) < 0.5 * shot.speed**2
        if leaving or (outright and shot.speed > 1.2 * self._fastest):
            self._fastest = shot.speed
            if measured := _Pair(shot, reference, optics, readout).squared_exposure(self.seconds):
                self._weigh(*measured, outright)
        if leaving or shot.speed < reference.speed / 2:
            self._reference, self._fastest = shot, 0.0
            self._variance += (_CHANGE * self.seconds**2) ** 2

    def _weigh(self, square: float, variance: float, outright: bool) -> None:
        known = self.seconds**2
        doubt = self._variance if outright else (_CHANGE * known) ** 2
        if (square - known) ** 2 > 9 * (doubt + variance) or math.isinf(self._variance):
            self._variance = variance + (not outright) * min(self._variance, square**2)
            self.seconds = math.sqrt(square)
            return
        gain = doubt / (doubt + variance)
        self.seconds = math.sqrt(known + gain * (square - known))
        self._variance *= 1 - gain * outright


class _Pair:
    """Patches of two frames, whose spectra differ as a streak of each frame's length makes them."""

    def __init__(self, shot: Shot, reference: Shot, optics: Optics, readout: float) -> None:
        self._shot, self._reference = shot, reference
        spots = (_SPOTS * optics.calibration.size[::-1]).round()
        points = (spots[:, None] + [(0, 0), (1, 0), (0, 1)]).reshape(-1, 2)
        skew = shot.spin * readout
        rays, turn = optics.rays(points, skew), shot.attitude.T @ reference.attitude
        there = optics.points(rays @ turn, reference.spin * readout).reshape(-1, 3, 2)
        self._spots, self._matches = spots, there[:, 0]
        self._stretches = there[:, 1:] - there[:, :1]
        here, tick = optics.points(rays[::3], skew), 1e-3
        self._velocities = [
            (optics.points(rays[::3] @ optical.rotation(spin * tick), skew) - here) / tick
            for spin in (shot.spin, turn @ reference.spin)
        ]
        """Pixels a second at each spot of the shot: of its own motion, and of the reference's."""

    def squared_exposure(self, likely: float) -> tuple[float, float] | None:
        """The shot's, and its variance, if the reference had the `likely` exposure time."""
        speed = float(np.linalg.norm(self._velocities[0], axis=1).mean())
        most = max(1, min(self._shot.pixels.shape[:2]) // (3 * _PATCH))
        scale = min(most, math.ceil(max(likely or 0.01, 0.004) * speed / 12))
        tried = _STREAKS * scale / speed
        costs = []
        for index, (own, other) in enumerate(zip(*self._velocities, strict=True)):
            if patches := self._patches(index, scale):
                streaks = tried[:, None] * own / scale, likely * other / scale
                costs.append(_misfits(*patches, *streaks))
        if len(costs) < _LEAST_PATCHES:
            return None
        total = np.sum(costs, 0)
        chances = np.exp(total.min() - total)
        square = float(np.average(tried**2, weights=chances))
        variance = np.average((tried**2 - square) ** 2, weights=chances)
        if variance > (3 * _UNSURE * scale / speed) ** 4 + (square / 3) ** 2:
            return None
        return square, float(variance + (_UNSURE * scale / speed) ** 4 + (0.15 * square) ** 2)

    def _patches(self, index: int, scale: int) -> tuple[Any, Any] | None:
        """None unless both frames show the same detail there."""
        shot, reference, stretch = self._shot.pixels, self._reference.pixels, self._stretches[index]
        own = _patch(shot, self._spots[index], np.eye(2), scale, cv2.INTER_LINEAR)
        other = _patch(reference, self._matches[index], stretch, scale, cv2.INTER_LINEAR)
        if own is None or other is None:
            return None
        own_soft, other_soft = (cv2.GaussianBlur(patch, (0, 0), 1.5) for patch in (own, other))
        margin = _PATCH // 6
        middle = own_soft[margin:-margin, margin:-margin]
        scores = cv2.matchTemplate(other_soft, middle, cv2.TM_CCOEFF_NORMED)
        _, score, _, best = cv2.minMaxLoc(scores)
        if score < 0.7 or not all(0 < place < 2 * margin for place in best):
            return None
        match = self._matches[index] + (np.array(best) - margin) * scale @ stretch
        other = _patch(reference, match, stretch, scale, cv2.INTER_LANCZOS4)
        return None if other is None else (own, other)


def _patch(pixels: Pixels, centre: Array, stretch: Array, scale: int, mixing: int) -> Any:
    """Of the green channel, as shares of its mean. None if it is not all in the picture."""
    reach = np.abs(stretch).sum(0) * scale * (_PATCH / 2 + 1)
    if not ((centre >= reach) & (centre + reach <= pixels.shape[1::-1])).all():
        return None
    (left, top), (columns, rows) = (centre - reach).astype(int), (2 * reach / scale).astype(int)
    crop = pixels[top : top + rows * scale, left : left + columns * scale, 1].astype(np.float32)
    small = cv2.resize(crop, (columns, rows), interpolation=cv2.INTER_AREA)
    middle = np.round((centre - (left, top)) / scale) - 0.5  # So that nothing need be mixed.
    patch = optical.remap(small, _GRID @ stretch + middle, mixing)
    return patch / (patch.mean() + 1)


def _misfits(own: Any, other: Any, streaks: Array, other_streak: Array) -> Array:
    """How unlikely each of the `streaks` [N, 2] is, as a logarithm, allowing for gain and focus."""
    own_waves, other_waves = (np.fft.rfft2((p - p.mean()) * _WINDOW) for p in (own, other))
    spectra, cross = (
        [np.abs(own_waves) ** 2, np.abs(other_waves) ** 2],
        own_waves * other_waves.conj(),
    )
    shared = np.hypot(*(cv2.blur(part, (5, 5)) for part in (cross.real, cross.imag)))
    apart = np.sqrt(np.prod([cv2.blur(spectrum, (5, 5)) for spectrum in spectra], 0)) - shared
    white = max(1e-4, *(1.44 * np.median(spectrum[_NOISY]) for spectrum in spectra))
    noise = np.maximum(apart, white)  # That of JPEG or of a denoiser is far from white.
    around = cv2.blur(np.maximum(*spectra), (3, 3))
    used = _TELLING & (around > 5 * noise)
    noise = noise[used]
    mine, its = (np.sqrt(np.maximum(spectrum[used] - noise, 0)) for spectrum in spectra)
    waves = _WAVES[used].T.astype(np.float32)
    passed, other_passed = (
        np.sinc(s.astype(np.float32) @ waves) ** 2 + _LEAKAGE for s in (streaks, other_streak)
    )
    spread = np.sqrt(noise / 2 + _MISMATCH**2 * around[used])
    misfits = mine * np.sqrt(other_passed) - its * np.sqrt(passed)
    misfits /= np.sqrt(passed + other_passed) * spread
    size = (mine + its) / 2.8 / spread
    basis = np.stack([0.2 * size, _REFOCUS * size * _FINENESS[used] ** 2], 1)
    explained = misfits @ basis @ np.linalg.inv(basis.T @ basis + _OVERLAP * np.eye(2))
    left = misfits - explained @ basis.T
    return np.asarray(2 * np.log1p(left**2 / 4).sum(1) / _OVERLAP + (explained**2).sum(1) / 2)
