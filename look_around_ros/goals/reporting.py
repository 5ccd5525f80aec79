"""Goals that answer a question, and those that also choose their own moves."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from look_around_ros.goals.base import Goal, Progress
from look_around_ros.goals.focus import Focus
from look_around_ros.memory.base import Memory
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.planning.kinematics import Array, Beginning
from look_around_ros.rig.finding import Finding
from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import Head, Pose


class ReportingGoal(Goal):
    """A goal with findings, for one episode. All its methods are called from one thread."""

    kinds: tuple[str, ...] = ()
    """Of the findings that it looks for. episode.json lists these even if there are none."""
    focus: Focus | None = None
    """It multiplies the weights, but the camera may be aimed beside it."""
    waited = 0.0
    """Seconds for which the latest `see` kept the head waiting, on the frames' clock."""

    def prepare(self) -> None:
        """Load what is slow to load, before the episode's clock starts. It may be called again."""

    def begin(self, head: Head, stops: Array | None) -> None:
        """Before the first `see`. In a world with holes, only the `stops` [C, 2] can be taken."""

    def see(self, progress: Progress) -> None:
        """Each frame that the memory has just taken, before `weights` and `done` are asked."""

    def findings(self) -> Sequence[Finding]:
        """So far. It is asked often."""
        return ()

    def coverage(self, memory: Memory) -> float | None:
        """How much of what matters has been dealt with, from 0 to 1."""
        if self.focus and isinstance(memory, SphereMemory):
            return self.focus.share(np.isfinite(memory.seen_at()))
        return memory.seen_share()

    def facts(self) -> dict[str, Any]:
        """More for episode.json."""
        return {}

    def files(self) -> dict[str, bytes]:
        """More for the episode's folder, by name, whenever that is saved."""
        return {}

    def notices(self) -> list[str]:
        """Warnings for the user since the last call."""
        return []

    def ending(self, reason: str) -> str:
        """The episode ends at this stop, before the goal is met. Returns why, in its own words."""
        return reason

    def close(self) -> None:
        """The episode is over, however it ended, and is about to be saved."""


class SteeringGoal(ReportingGoal, ABC):
    """It chooses the moves, in the head's own angles. Without a budget, only it ends the look."""

    @property
    def wants_revision(self) -> bool:
        """Whether `route` should be asked again at once, and for a change as soon as can be."""
        return False

    @property
    def better_to_stop(self) -> str | None:
        """Why a stop for each glimpse would be better than routes, if it would."""
        return None

    @abstractmethod
    def next_stop(self, progress: Progress, seconds_left: float) -> Pose | None:
        """Where to go straight from this stop. None ends the episode."""

    @abstractmethod
    def route(self, beginning: Beginning, steps_left: float, progress: Progress) -> Route | None:
        """The `beginning` and a way on, while frames on the way are used.

        At a stop, None leaves the choice to `next_stop`. On the way, it keeps the route.
        """


class Focused(ReportingGoal):
    """Any other goal, within a focus."""

    def __init__(self, own: Goal, focus: Focus) -> None:
        self.own, self.focus = own, focus

    def done(self, progress: Progress) -> str | None:
        return self.own.done(progress)
