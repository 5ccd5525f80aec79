"""Noticing that this process was not running: suspended, swapped out, or starved of CPU."""

_LONGEST_TICK = 0.3
"""Seconds between two calls of a quick timer that are still ordinary lateness."""


class Pauses:
    """What a process missed while it was paused is no evidence against anything else."""

    def __init__(self) -> None:
        self._latest: float | None = None

    def since_last_call(self, now: float) -> float:
        """The seconds since the previous call if they were a pause, else 0."""
        gap = 0.0 if self._latest is None else now - self._latest
        self._latest = now
        return gap if gap > _LONGEST_TICK else 0.0
