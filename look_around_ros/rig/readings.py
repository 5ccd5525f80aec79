"""A value that is measured again and again, and what it was in between. Times are steady."""

import bisect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from look_around_ros.geometry.neck import Array
from look_around_ros.rig.protocol import stamp_ns

KEPT = 30.0
"""Seconds of readings."""
_GAP = 0.16
"""Over a longer one, a head that speeds up strays a degree from the straight line."""
_GAP_AT_REST = 2.5
_UNCHANGED = 0.004
_AHEAD = 0.05
"""Seconds by which a stamp on our own clock may seem to be in the future."""
_RESET = 1.0


def measured_at(message: Any, now: float, ros_now: float, longest_delay: float) -> float:
    """The time of a message's stamp, or `now`, its arrival, if the stamp is on another clock."""
    stamp = stamp_ns(message) / 1e9
    age = ros_now - stamp
    return now - age if stamp and -_AHEAD <= age < longest_delay else now


class Readings:
    def __init__(self) -> None:
        self._times: list[float] = []
        self._values: list[Sequence[float]] = []
        self._stamp = 0
        self.delay = 0.0
        """Seconds from the latest reading's time to its arrival."""

    def __bool__(self) -> bool:
        return bool(self._times)

    @property
    def latest(self) -> float:
        return self._times[-1] if self._times else -math.inf

    @property
    def value(self) -> Sequence[float]:
        """The latest."""
        return self._values[-1]

    def add(self, value: Sequence[float], time: float, stamp_ns: int = 0, delay: float = 0) -> None:
        """One that is sent again under its old stamp is no news, and one out of order is late."""
        times, values = self._times, self._values
        if times and stamp_ns and (stamp_ns, value) == (self._stamp, values[-1]):
            return
        if time < self.latest - _RESET:
            self.clear()
        if time == self.latest:
            values[-1] = value
        elif time > self.latest:
            times.append(time)
            values.append(value)
        self._stamp, self.delay = stamp_ns, delay
        if times[0] < time - 1.2 * KEPT:
            old = bisect.bisect(times, time - KEPT) - 1
            del times[:old], values[:old]

    def clear(self) -> None:
        self._times.clear()
        self._values.clear()

    def at(self, times: Array, width: int) -> Array:
        """[N, width] between the readings, and NaN before them, after them and in their gaps."""
        if not (self._times and len(times)):
            return np.full((len(times), width), np.nan)
        first = max(0, bisect.bisect_right(self._times, times.min()) - 1)
        last = max(first, bisect.bisect_left(self._times, times.max())) + 1
        known, values = np.array(self._times[first:last]), np.array(self._values[first:last])
        before = (np.searchsorted(known, times, "right") - 1).clip(0)
        after = np.searchsorted(known, times).clip(max=len(known) - 1)
        gap, change = known[after] - known[before], values[after] - values[before]
        longest = np.where(abs(change).max(1) < _UNCHANGED, _GAP_AT_REST, _GAP)
        share = (times - known[before]) / np.maximum(gap, 1e-9)
        share[(gap > longest) | (times < known[0]) | (times > known[-1])] = np.nan
        return values[before] + share[:, None] * change

    def lack(self, time: float) -> str:
        """Why there is no value at `time`."""
        if not self._times:
            return "has not been heard"
        if time > self.latest:
            return f"is {time - self.latest:.1f} s old"
        return "does not reach back so far" if time < self._times[0] else "has a gap"
