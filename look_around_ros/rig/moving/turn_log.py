"""How the camera has turned lately by its encoders, in a form that is quick to ask."""

import math
from collections import deque
from typing import Any

import numpy as np

from look_around_ros.geometry.neck import OPTICAL
from look_around_ros.geometry.optical import Array
from look_around_ros.rig.camera_poses import CameraPoses

REACH = 0.025
"""Seconds to each side over which a spin is taken, so that an encoder's ticks even out."""
SLOWEST_POSES = 0.16
"""Seconds between two, over which a head strays too far from the straight line."""
_STEP, _KEPT = 0.01, 2500
_CREEP = math.radians(1)
"""A second. A slower head is taken to be at rest."""


class TurnLog:
    """Sums the small turns in the optical frame, so a short turn is the difference of two sums."""

    def __init__(self, poses: CameraPoses) -> None:
        self._poses = poses
        self._times = np.zeros(0)
        self._sums = np.zeros((4, 0))
        """Of the three parts of the turns, and of the steps that are not known."""
        self._latest, self._unchanged = -math.inf, False
        self._gaps: deque[float] = deque(maxlen=4)
        self.quick_gaps = 0
        """How often one pose has followed another soon enough."""
        self.moved = 0.0
        """Seconds for which the head has been moving, in all."""

    @property
    def start(self) -> float:
        return float(self._times[0]) if len(self._times) else math.inf

    @property
    def end(self) -> float:
        return float(self._times[-1]) if len(self._times) else -math.inf

    @property
    def period(self) -> float:
        """Seconds between the latest poses, or 0 if they come faster than `update` is called."""
        gaps = self._gaps
        return min(gaps) if len(gaps) == gaps.maxlen or (len(gaps) > 1 and sum(gaps) > 1) else 0.0

    def update(self, urgent: bool) -> None:
        latest = self._poses.latest
        if latest > self._latest > -math.inf:
            self._gaps.append(latest - self._latest if self._unchanged else 0.0)
            self.quick_gaps += latest - self._latest < SLOWEST_POSES / 2
        self._latest, self._unchanged = latest, not latest > self._latest
        if math.isfinite(latest) and not self.end - 1 < latest < self.end + (
            _STEP if urgent else 20 * _STEP
        ):
            self._extend(latest)

    def _extend(self, latest: float) -> None:
        if not 0 < latest - self.end < _KEPT * _STEP:
            self._times, self._sums = np.array([latest]), np.zeros((4, 1))
        times = self.end + _STEP * np.arange(int((latest - self.end) / _STEP) + 1)
        if len(times) < 2:
            return
        attitudes = self._poses.rotations(times) @ OPTICAL
        steps = attitudes[:-1].swapaxes(1, 2) @ attitudes[1:]
        turns = (steps - steps.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]].T / 2
        known = np.nan_to_num(turns)
        self.moved += (np.linalg.norm(known.sum(1)) > _CREEP * np.ptp(times)) * float(np.ptp(times))
        sums = self._sums[:, -1:] + np.vstack([known, np.isnan(turns[0])]).cumsum(1)
        self._times = np.concatenate([self._times, times[1:]])[-_KEPT:]
        self._sums = np.hstack([self._sums, sums])[:, -_KEPT:]

    def turn(self, start: Any, end: Any) -> Array:
        """[..., 3] rotation vectors between times [...]. NaN where the poses are not known."""
        times = np.array([start, end])
        if not len(self._times):
            return np.full((*times.shape[1:], 3), np.nan)
        sums = np.stack([np.interp(times, self._times, s, np.nan, np.nan) for s in self._sums], -1)
        change = sums[1] - sums[0]
        return np.where(change[..., 3:] == 0, change[..., :3], np.nan)

    def spin(self, times: Any) -> Array:
        """[..., 3] radians a second."""
        return self.turn(times - REACH, times + REACH) / (2 * REACH)
