"""Noticing that this process was not running: suspended, swapped out, or starved of CPU."""

from collections import deque

TICK = 0.05
"""Seconds between the calls by which a live process shows `RunningTime` that it runs."""
LONGEST_TICK = 0.3
_DRAINING = 0.2
"""Seconds of running in which the messages that queued up during a pause are all handed over."""


class Pauses:
    """What a process missed while it was paused is no evidence against anything else."""

    def __init__(self, longest_tick: float = LONGEST_TICK) -> None:
        self.longest_tick = longest_tick
        """Up to so many seconds between two calls are ordinary lateness."""
        self._latest: float | None = None

    def since_last_call(self, now: float) -> float:
        """The seconds since the previous call if they were a pause, else 0."""
        gap = 0.0 if self._latest is None else now - self._latest
        self._latest = now
        return gap if gap > self.longest_tick else 0.0


class RunningTime:
    """Adds up the pauses, and knows which messages may have been heard late because of one."""

    def __init__(self) -> None:
        self.paused = 0.0
        """Seconds for which it has not run, in all."""
        self._pauses = Pauses(3 * TICK)
        self._recent: deque[tuple[float, float]] = deque()
        """When each recent pause began, and the running time at its end."""

    def tick(self, now: float) -> None:
        if pause := self._pauses.since_last_call(now):
            self.paused += pause - TICK
            self._recent.append((now - pause, now - self.paused))
        while self._recent and now - self.paused - self._recent[0][1] > _DRAINING:
            self._recent.popleft()

    def earliest(self, heard: float) -> float:
        """When a message that we have only just `heard` may really have come."""
        return min(heard, self._recent[0][0]) if self._recent else heard
