"""Time as a rig lives it. A simulator's may run slower or faster than the wall's."""

_STALLED = 2.0
"""Seconds after which a simulator's clock is taken to have stopped."""
_SUSPENDED = 1.0
_LONGEST_STEP = 10.0


class RigClock:
    """It never runs backwards or stops, so every watchdog works whatever a simulator does."""

    def __init__(self, wall: float) -> None:
        self._seconds = self._wall = self._ticked = wall
        self._simulated = 0.0

    def read(self, wall: float, simulated: float) -> float:
        """`simulated` is 0 where there is no such clock."""
        passed, step = wall - self._wall, simulated - self._simulated
        if step:
            self._ticked = wall
        running = self._simulated > 0 and wall - self._ticked < _STALLED
        # After a suspension, the simulator's latest time may still be waiting in a queue.
        believed = running and passed < _SUSPENDED and 0 <= step < _LONGEST_STEP
        self._seconds += step if believed else passed
        self._wall, self._simulated = wall, simulated
        return self._seconds
