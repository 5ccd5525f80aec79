"""The controller of a mobile base."""

import math

import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry.neck import Array

TIMEOUT = 0.5
"""Seconds after the latest command at which the base brakes."""
_TOP_SPEEDS = np.array([1.5, 1.5, 2.0])
_ACCELERATIONS = np.array([3.0, 3.0, 6.0])
_SLIP = np.array([0.05, 0.05, 0.1])
"""How far the wheels can get ahead of a base that is blocked."""


class Base:
    """Turns velocities in the base's own frame into setpoints for x, y and heading."""

    def __init__(self) -> None:
        self.setpoints, self._velocity, self._wanted = np.zeros((3, 3))
        self._left = 0.0

    def command(self, forward: float, left: float, turn: float, seconds: float) -> None:
        if not all(map(math.isfinite, (forward, left, turn))):
            raise InputError("refused a velocity that is not finite")
        self._wanted = np.clip((forward, left, turn), -_TOP_SPEEDS, _TOP_SPEEDS)
        self._left = seconds

    def advance(self, seconds: float, measured: Array) -> None:
        if self._left <= 0 and not self._velocity.any():
            return
        wanted, change = self._wanted * (self._left > 0), _ACCELERATIONS * seconds
        self._left -= seconds
        self._velocity = np.clip(wanted, self._velocity - change, self._velocity + change)
        forward, left, turn = self._velocity * seconds
        cos, sin = math.cos(measured[2]), math.sin(measured[2])
        moved = np.add(
            self.setpoints, (cos * forward - sin * left, sin * forward + cos * left, turn)
        )
        self.setpoints = np.clip(moved, measured - _SLIP, measured + _SLIP)
