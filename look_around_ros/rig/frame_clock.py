"""When a frame was exposed, whatever its stamp says and however long it waited for us."""

import math
from collections import deque

_SAME_CLOCK = 2.0
"""A stamp older than this, or in the future, is taken to be on another clock."""


class FrameClock:
    """Bounds when frames were exposed, whether stamps are right, skewed, zero or backwards."""

    def __init__(self, latency: float) -> None:
        self.latency = latency
        """The most seconds from an exposure to its arrival: as stated, or as measured since."""
        self._ages: deque[float] = deque(maxlen=30)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._stamp = -math.inf

    def exposure(self, stamp: float, age: float, now: float) -> float:
        """The earliest exposure of a frame that arrives `now`, `age` after its `stamp`."""
        if stamp <= self._stamp:
            self._ages.clear()
        self._stamp = stamp
        self._ages.append(age)
        self._arrivals.append(now)
        queued = age - min(self._ages)
        return now - max(queued + self.latency, age if self.believes(age) else 0)

    def believes(self, age: float) -> bool:
        """Whether the latest stamp, which is `age` old, is on our clock."""
        return self._stamp > 0 and 0 <= age < _SAME_CLOCK

    def unexplained(self, age: float) -> float:
        """The part of `age` that `exposure` puts down to another clock."""
        return age - self.latency if age >= _SAME_CLOCK and self._stamp > 0 else 0.0

    @property
    def rate(self) -> float | None:
        """Frames a second, lately."""
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        return (len(self._arrivals) - 1) / span if span > 0 else None

    @property
    def trouble(self) -> str | None:
        """What is wrong with the stamps."""
        if len(self._arrivals) < 3:
            return None
        if len(self._ages) < 2:
            return (
                "the camera's stamps are zero"
                if self._stamp == 0
                else "the camera's stamps do not advance"
            )
        age = min(self._ages)
        if not -0.05 <= age < _SAME_CLOCK:
            return f"the camera's clock is {abs(age):.1f} s {'behind' if age > 0 else 'ahead'}"
        return None
