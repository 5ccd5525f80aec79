"""Puts a camera's frames on our clock, up to one unknown delay, whatever their stamps say."""

import math
import statistics
from collections import deque
from typing import NamedTuple

_LEAP = 0.3
"""Seconds by which a stamp must outrun the arrivals, for the camera's clock to have been set."""


class Beat(NamedTuple):
    time: float
    """When the frame would have come, had it been as late as the first."""
    spread: float
    """Seconds by which that may be off, going by how evenly the frames follow each other."""


class Cadence:
    """Follows the stamps while they advance, on any clock, and else the arrivals."""

    def __init__(self) -> None:
        self._stamp, self._offset = math.inf, 0.0
        self._latest: Beat | None = None
        self._waits: deque[float] = deque(maxlen=30)
        self._gaps: deque[float] = deque(maxlen=30)

    @property
    def period(self) -> float | None:
        return statistics.median(self._gaps) if len(self._gaps) > 2 else None

    @property
    def wait(self) -> float:
        """How long after its beat a frame usually arrives."""
        return statistics.median(self._waits) if self._waits else 0.0

    def beat(self, stamp: float, now: float) -> Beat:
        wait = now - stamp - self._offset
        if stamp <= self._stamp or wait < min(self._waits) - _LEAP:
            self._offset = now - self.wait - stamp
        self._stamp, time, spread = stamp, stamp + self._offset, 0.0
        self._waits.append(now - time)
        if self._latest:
            gap = time - self._latest.time
            self._gaps.append(gap)
            spread = self._spread(gap, self._latest.spread)
        self._latest = Beat(time, spread)
        return self._latest

    def _spread(self, gap: float, before: float) -> float:
        """A long gap is a lost frame or a late one. Those that queued behind it are late too."""
        period = statistics.median(self._gaps)
        if period <= 0:
            return max(gap, before)
        uneven = [abs(math.remainder(other, period)) for other in self._gaps]
        usual = sorted(uneven)[len(uneven) * 4 // 5] / 1.5
        if abs(gap - period) < 0.4 * period:
            return usual
        return max(abs(gap - period), before if gap < period else 0.0)
