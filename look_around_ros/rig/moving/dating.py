"""Dates each frame's exposure: a Kalman filter that holds the pictures against the encoders."""

import math
from typing import NamedTuple

import numpy as np

from look_around_ros.geometry.optical import Array
from look_around_ros.rig.moving.flow import Shift
from look_around_ros.rig.moving.search import USUAL_READOUT, Delay, Sighting
from look_around_ros.rig.moving.turn_log import REACH, TurnLog

_DELAY, _DRIFT, _READOUT, _SCALE, _FRAMES = range(5)
"""Places in the state. Each frame that is still held has a delay of its own, from `_FRAMES` on.

The scale is of the pictures' motion, which parallax and a roughly known lens make differ from 1.
"""
_FIRST_DRIFT, _FIRST_SCALE = 0.002, 0.04
_WANDERING = np.array([0.002, 1e-4, 2e-4, 0.035])
"""How far each of those may change in a second."""
_LEAST_JITTER = 0.001
_NOISE = math.radians(0.03), math.radians(0.5)
"""Bounds on how far the encoders' account of a turn between two frames is off."""
_USUAL, _SURPRISING = 8.0, 30.0
"""Squared misfits, in standard deviations, summed over the six parts of a shift."""
_FAR = math.radians(1.5)
"""A larger misfit is no play in the gears."""
_LEAST_CHANGE = math.radians(4)
"""A second. A smaller change of spin between two frames may be the encoders' noise."""
_SAME_TIME, _MOST_DOUBTFUL = 0.03, 3


class Readout(NamedTuple):
    """From the top row's exposure to the bottom row's. It is negative if the picture is flipped."""

    seconds: float = 0.0
    spread: float = USUAL_READOUT


class Dating:
    """Takes frames in order. Each shift also improves the dates of all that are still held."""

    def __init__(self, log: TurnLog, delay: Delay, readout: Readout) -> None:
        self._log = log
        self._state = np.array([delay.seconds, 0.0, readout.seconds, 1.0])
        self._covariance = np.diag([delay.spread, _FIRST_DRIFT, readout.spread, _FIRST_SCALE]) ** 2
        self._jitter, self._noise = 0.003, 2 * _NOISE[0]
        self.held: list[Sighting] = []
        self.doubtful = 0
        """How many of the latest may be the first signs of another delay."""

    @property
    def delay(self) -> Delay:
        return Delay(float(self._state[_DELAY]), math.sqrt(self._covariance[_DELAY, _DELAY]))

    @property
    def readout(self) -> Readout:
        spread = math.sqrt(self._covariance[_READOUT, _READOUT])
        return Readout(float(self._state[_READOUT]), spread)

    def can_take(self, sighting: Sighting) -> bool:
        """Whether the poses have come that are needed to judge it."""
        return sighting.beat.time - self.delay.seconds + 1.5 * REACH < self._log.end

    def exposure(self, index: int) -> tuple[float, float]:
        """When a held frame's middle row was exposed, and the seconds by which that may be off.

        The delay's own slow wandering is left out, since it shifts all neighbours alike.
        """
        own, covariance = _FRAMES + index, self._covariance
        apart = covariance[own, own] + covariance[_DELAY, _DELAY] - 2 * covariance[own, _DELAY]
        spread = math.sqrt(max(0.0, min(covariance[own, own], apart)))
        return self.held[index].beat.time - float(self._state[own]), spread

    def forget_oldest(self) -> None:
        kept = np.arange(len(self._state)) != _FRAMES
        self._state, self._covariance = self._state[kept], self._covariance[kept][:, kept]
        del self.held[0]

    def take(self, sighting: Sighting) -> bool:
        """False, and it is not taken, if it shows that the delay is no longer what it was."""
        latency = sighting.arrival - sighting.beat.time + self.delay.seconds
        true_stamp = sighting.age > _SAME_TIME > abs(latency - sighting.age)
        if self.held and sighting.cut and not true_stamp:
            return False
        before, doubtful = (self._state, self._covariance), self.doubtful
        self.doubtful = 0
        spread = 0.0 if true_stamp else sighting.beat.spread
        self._add(sighting, math.hypot(self._jitter, spread))
        if len(self.held) > 1 and sighting.shift and not self._correct(sighting.shift, spread):
            (self._state, self._covariance), self.doubtful = before, doubtful
            self.held.pop()
            return False
        self.doubtful *= min(doubtful + 1, _MOST_DOUBTFUL)
        return True

    def _add(self, sighting: Sighting, spread: float) -> None:
        seconds = max(0.0, sighting.beat.time - self.held[-1].beat.time) if self.held else 0.0
        step = np.eye(len(self._state))
        step[_DELAY, _DRIFT] = seconds
        covariance = step @ self._covariance @ step.T
        covariance[:_FRAMES, :_FRAMES] += np.diag(_WANDERING**2 * seconds)
        order = [*range(len(step)), _DELAY]
        self._state, self._covariance = (step @ self._state)[order], covariance[order][:, order]
        self._covariance[-1, -1] += spread**2
        self.held.append(sighting)

    def _correct(self, shift: Shift, spread: float) -> bool:
        floors = [self._noise**2 + (0.01 * shift.angle) ** 2] * 3
        floors += [_NOISE[0] ** 2 + (0.04 * shift.angle) ** 2] * 3  # The floor is nearer.
        noise = shift.covariance + np.diag(floors)
        fit = self._fit(shift, self._covariance, noise)
        if fit is None:
            return True
        if fit.misfit > _SURPRISING and (fit.angle > _FAR or not shift.whole):
            return not shift.whole
        self.doubtful = int(fit.misfit > _SURPRISING)
        if shift.whole and shift.angle > self._noise:
            self._noise = np.clip(self._noise * (1.1 if fit.misfit > _USUAL else 0.98), *_NOISE)
        if fit.misfit > _USUAL:
            # Either the shift or this frame's beat is further off than most.
            excess, covariance = fit.misfit / _USUAL, self._covariance.copy()
            covariance[-1, -1] += shift.whole * (excess - 1) * self._jitter**2
            fit = self._fit(shift, covariance, noise * excess) or fit
        self._state, self._covariance = fit.state, fit.covariance
        own = np.zeros(len(fit.state))
        own[[_DELAY, -1]] = -1, 1
        expected = self._jitter**2 + spread**2
        ratio = ((own @ fit.state) ** 2 + own @ fit.covariance @ own) / expected
        growth = 1 + 0.2 * self._jitter**2 / expected * (min(float(ratio), 6.0) - 1)
        self._jitter = max(_LEAST_JITTER, self._jitter * math.sqrt(growth))
        return True

    def _fit(self, shift: Shift, covariance: Array, noise: Array) -> "_Fit | None":
        """None where the poses are not known."""
        state, angle = self._state, 0.0
        for _ in range(2):
            expected, slopes = self._expected(shift, state)
            if np.isnan(expected).any() or np.isnan(slopes).any():
                return None
            surprise = shift.turn - expected - slopes @ (self._state - state)
            angle = angle or float(np.linalg.norm(surprise[:3]))
            weights = np.linalg.inv(slopes @ covariance @ slopes.T + noise)
            gain = covariance @ slopes.T @ weights
            state = self._state + gain @ surprise
        after = covariance - gain @ slopes @ covariance
        return _Fit(state, (after + after.T) / 2, float(surprise @ weights @ surprise), angle)

    def _expected(self, shift: Shift, state: Array) -> tuple[Array, Array]:
        """[6] the latest shift in that state, and [6, N] how it changes with the state."""
        times = np.array([sighting.beat.time for sighting in self.held[-2:]]) - state[-2:]
        times = np.minimum(times, self._log.end - REACH - 1e-6)
        scale, readout = state[_SCALE], state[_READOUT]
        first, second, turn = self._log.turn(
            [*(times - REACH), times[0]], [*(times + REACH), times[1]]
        ) / [[2 * REACH], [2 * REACH], [1]]
        turn += readout * shift.descent * (first + second) / 2
        slopes = np.zeros((6, len(state)))
        slopes[:3, [_SCALE, -2, -1]] = np.transpose([turn, scale * first, -scale * second])
        if np.linalg.norm(second - first) > _LEAST_CHANGE:
            slopes[3:, _READOUT] = second - first
        return np.concatenate([scale * turn, readout * (second - first)]), slopes


class _Fit(NamedTuple):
    state: Array
    covariance: Array
    misfit: float
    angle: float
    """Radians between the shift and what was expected of it."""
