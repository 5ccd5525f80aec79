"""What small moves show about a rig: each axis's sign, and the camera's roll, lens and latency."""

import dataclasses
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import Fault
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import OPTICAL, Aim, Array, Neck
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.subjects import OBJECT, SCENE, Subject

_LEAST_MATCHES = 12
_LATENCY_MARGIN = 0.05


@dataclass(frozen=True)
class Turn:
    """One axis, as it turned in its positive direction from rest to rest."""

    pictures: list[tuple[float, Pixels]]
    """Grey frames, with the times at which they came."""
    angles: list[tuple[float, float]]
    """The axis's readings, likewise."""
    approach: tuple[Pixels, float] | None = None
    """A picture from where the axis had reversed just before, and the angle since then."""


@dataclass(frozen=True)
class Measurement:
    flipped: tuple[bool, ...]
    """For each axis, whether it turns against its present setting."""
    latency: float | None
    roll_deg: float | None = None
    fov_deg: tuple[float, float] | None = None
    backlash_deg: tuple[float, ...] = ()
    axes: tuple[Array, ...] = ()
    """About which each joint turned the camera, in its optical frame."""

    def degrees_from(self, neck: Neck, upright_deg: float) -> float:
        """The most by which the axes differ from a neck's, whose pictures are turned upright."""
        optical = Aim(*neck.aim[:2], neck.aim.roll + math.radians(upright_deg)).rotation() @ OPTICAL
        cosines = [
            (optical @ seen) @ told / np.linalg.norm(seen)
            for seen, told in zip(self.axes, (neck.pan_axis, neck.tilt_axis), strict=False)
        ]
        return math.degrees(math.acos(np.clip(min(cosines, default=1), -1, 1)))

    def applied(self, rig: Rig, keep_lens: bool) -> Rig:
        changes: dict[str, Any] = {}
        for name, flipped in zip(("pan", "tilt"), self.flipped, strict=False):
            if flipped:
                limits = getattr(rig, f"{name}_limits")
                changes[f"{name}_sign"] = -getattr(rig, f"{name}_sign")
                changes[f"{name}_limits"] = limits and (-limits[1], -limits[0])
        if self.latency is not None:
            changes["latency"] = round(self.latency + _LATENCY_MARGIN, 2)
        if self.roll_deg is not None:
            square = 90 * round(self.roll_deg / 90)  # Quarter turns lose no pixels.
            changes["camera_roll"] = (
                square if abs(self.roll_deg - square) < 0.5 else round(self.roll_deg, 1)
            )
        if self.backlash_deg:
            plays = [round(play, 2) if play > 0.1 else 0.0 for play in self.backlash_deg]
            changes["backlash"] = plays[0], plays[1] if len(plays) > 1 else 0.0
        if self.fov_deg and not keep_lens:
            changes["fov"] = tuple(round(angle, 1) for angle in self.fov_deg)
        return dataclasses.replace(rig, **changes)


Match = tuple[Array, Array]
"""Points [N, 2] of one picture, and where they are in another."""


class _Meter(ABC):
    """Reads a rig's turns from the points that moved in its pictures."""

    @abstractmethod
    def consistent(self, a: Array, b: Array) -> NDArray[np.bool_]:
        """[N] the matched points whose motion a turn can explain."""

    @abstractmethod
    def read(
        self, turns: list[Turn], matches: list[Match], rig: Rig, latency: float | None
    ) -> Measurement: ...


class _ObjectMeter(_Meter):
    def consistent(self, a: Array, b: Array) -> NDArray[np.bool_]:
        return np.ones(len(a), np.bool_)

    def read(
        self, turns: list[Turn], matches: list[Match], rig: Rig, latency: float | None
    ) -> Measurement:
        """An object's near side moves right as it turns, and down as it tips."""
        upright = np.exp(1j * math.radians(rig.camera_roll))
        shifts = [complex(*_shift(*match)) * upright for match in matches]
        return Measurement((shifts[0].real < 0, *(shift.imag < 0 for shift in shifts[1:])), latency)


class _SceneMeter(_Meter):
    def consistent(self, a: Array, b: Array) -> NDArray[np.bool_]:
        return cv2.findHomography(a, b, cv2.RANSAC, 2.0)[1].ravel() > 0

    def read(
        self, turns: list[Turn], matches: list[Match], rig: Rig, latency: float | None
    ) -> Measurement:
        height, width = turns[0].pictures[0][1].shape
        centre = np.array([width - 1, height - 1]) / 2
        turned = [turn.angles[-1][1] - turn.angles[0][1] for turn in turns]
        fits = [
            _fit(a - centre, b - centre, angle)
            for (a, b), angle in zip(matches, turned, strict=True)
        ]
        focal = float(np.mean([focal for focal, _ in fits]))
        # In an upright camera the pan turns about the image's up, and the tilt about its right.
        rolls = [math.atan2(-fits[0][1][0], -fits[0][1][1])] + [
            math.atan2(-axis[1], axis[0]) for _, axis in fits[1:]
        ]
        # Both signs flipped look the same as a camera upside down: keep nearest to the setting.
        roll = math.radians(rig.camera_roll)
        roll += math.remainder(rolls[-1] - roll, math.pi)
        flipped = tuple(math.cos(own - roll) < 0 for own in rolls)
        backlash = []
        for turn in turns:
            if turn.approach:
                a, b = _match(turn.approach[0], turn.pictures[0][1], self)
                shown = np.linalg.norm(_rotation(a - centre, b - centre, focal))
                backlash.append(max(0.0, math.degrees(turn.approach[1] - shown)))
        fov, axes = Lens(width / 2 / focal, height / 2 / focal).fov_deg, tuple(a for _, a in fits)
        return Measurement(flipped, latency, math.degrees(roll), fov, tuple(backlash), axes)


_METERS: dict[Subject, _Meter] = {SCENE: _SceneMeter(), OBJECT: _ObjectMeter()}


def measure(turns: list[Turn], rig: Rig) -> Measurement:
    """From the pan's turn and any tilt's. Raises Fault if the pictures tell nothing."""
    meter = _METERS[rig.looks_at]
    matches = [_match(turn.pictures[0][1], turn.pictures[-1][1], meter) for turn in turns]
    lags = [
        lag
        for turn, match in zip(turns, matches, strict=True)
        for lag in _lags(turn, _shift(*match), meter)
    ]
    latency = max(0.0, float(np.quantile(lags, 0.75))) if lags and rig.feedback else None
    return meter.read(turns, matches, rig, latency)


def _match(first: Pixels, second: Pixels, meter: _Meter) -> Match:
    """Points [N, 2] of the first picture that moved, and where they are in the second."""
    sift: Any = cv2.SIFT.create(1000, contrastThreshold=0.01)
    (keys_a, marks_a), (keys_b, marks_b) = (sift.detectAndCompute(p, None) for p in (first, second))
    pairs = (
        cv2.BFMatcher().knnMatch(marks_a, marks_b, 2) if min(len(keys_a), len(keys_b)) > 1 else []
    )
    clear = [best for best, other in pairs if best.distance < 0.75 * other.distance]
    a = np.array([keys_a[match.queryIdx].pt for match in clear]).reshape(-1, 2)
    b = np.array([keys_b[match.trainIdx].pt for match in clear]).reshape(-1, 2)
    kept = np.linalg.norm(b - a, axis=1) > 1.5
    if kept.sum() >= _LEAST_MATCHES:
        kept[kept] = meter.consistent(a[kept], b[kept])
    if kept.sum() < _LEAST_MATCHES:
        raise Fault(
            "the picture shows too little that moved with the joint: point the camera at something "
            "with detail, and see that image_topic is this rig's camera"
        )
    return a[kept], b[kept]


def _shift(a: Array, b: Array) -> Array:
    return np.median(b - a, axis=0)


def _fit(a: Array, b: Array, angle: float) -> tuple[float, Array]:
    """The focal length in pixels at which the points show a turn of `angle`, and its axis."""
    focal = float(np.linalg.norm(_shift(a, b))) / angle
    for _ in range(30):
        focal *= float(np.linalg.norm(_rotation(a, b, focal))) / angle
    return focal, _rotation(a, b, focal)


def _rotation(a: Array, b: Array, focal: float) -> Array:
    """The camera's turn, as axis times angle, that best takes the points from `a` to `b`."""
    rays = [np.column_stack([points, np.full(len(points), focal)]) for points in (a, b)]
    before, after = (r / np.linalg.norm(r, axis=1, keepdims=True) for r in rays)
    u, _, vt = np.linalg.svd(before.T @ after)
    turn = cv2.Rodrigues(u @ np.diag([1, 1, np.linalg.det(u @ vt)]) @ vt)[0]
    return np.asarray(turn.ravel(), np.float64)


def _lags(turn: Turn, whole: Array, meter: _Meter) -> list[float]:
    """How much later than the joint states each frame in mid-turn showed the same progress."""
    times, angles = np.array(turn.angles).T
    progress = np.maximum.accumulate((angles - angles[0]) / (angles[-1] - angles[0]))
    lags, first = [], turn.pictures[0][1]
    changes = [float(cv2.absdiff(picture, first).mean()) for _, picture in turn.pictures]
    last = turn.pictures[-1][1]
    moving = [
        (time, picture)
        for (time, picture), change in zip(turn.pictures, changes, strict=True)
        if min(change, cv2.absdiff(picture, last).mean()) > 0.35 * changes[-1]
    ]
    for time, picture in moving[:: max(1, len(moving) // 5)]:
        try:
            share = _shift(*_match(first, picture, meter)) @ whole / (whole @ whole)
        except Fault:
            continue
        if 0.15 < share < 0.85:
            lags.append(time - float(np.interp(share, progress, times)))
    return lags
