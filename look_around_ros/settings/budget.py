"""When an episode stops."""

import math
from dataclasses import dataclass

from look_around_ros.settings.fields import Settings, setting

DEFAULT_GLIMPSES = 6
MOST_GLIMPSES = 1000


@dataclass(frozen=True)
class Budget(Settings):
    """The first rule that is met ends the episode."""

    glimpses: int | None = setting(
        None,
        f"stop after this many glimpses; {DEFAULT_GLIMPSES} unless another stop rule is given",
        within=(1, MOST_GLIMPSES),
        metavar="N",
    )
    seconds: float | None = setting(
        None, "make no move that would end later than this after the first glimpse", within=(0, 1e5)
    )
    target_error: float | None = setting(
        None,
        "stop once the expected error (mean squared error x1000) is at most this",
        within=(0, 1000),
    )

    @property
    def most_glimpses(self) -> int:
        other_rule = self.seconds is not None or self.target_error is not None
        return self.glimpses or (MOST_GLIMPSES if other_rule else DEFAULT_GLIMPSES)

    @property
    def most_seconds(self) -> float:
        return math.inf if self.seconds is None else self.seconds

    def verdict(self, glimpses: int, expected_error: float | None, can_move: bool) -> str | None:
        """Why the episode is over, or None while it goes on."""
        known = expected_error is not None and self.target_error is not None
        if known and expected_error <= self.target_error:  # type: ignore[operator]
            return "target error reached"
        if glimpses >= self.most_glimpses:
            return "glimpse budget spent"
        if not can_move:
            return "nothing new within " + ("reach" if self.seconds is None else "the time budget")
        return None
