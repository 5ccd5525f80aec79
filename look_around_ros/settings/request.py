"""What a caller may ask of one look. It never holds code or a file's path."""

import dataclasses
import re
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError, unknown
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.graph import Graph

MOST_LETTERS, MOST_REGIONS, MOST_EXAMPLE_PIXELS = 200, 32, 4096 * 4096


@dataclass(frozen=True)
class LookOptions(Settings):
    capture: str | None = setting(
        None, "use frames on the way, or only those at a stop", choices=("moving", "still")
    )
    return_to_start: bool = setting(
        False, "after the last glimpse, go back to where the head began"
    )
    find: str | None = setting(None, "words for a thing to find")
    focus: tuple[float, ...] = setting(
        (),
        "pan from, pan to, tilt from and tilt to of each region that matters",
        within=(-360, 360),
    )
    since: str | None = setting(None, "an earlier episode's name, to report what has changed")
    patrol: bool = setting(False, "keep looking until stopped")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.focus) % 4 or len(self.focus) > 4 * MOST_REGIONS:
            raise InputError(f"focus takes four numbers for each of at most {MOST_REGIONS} regions")
        if self.since and not re.fullmatch(r"\w[\w.-]*", self.since):
            raise InputError("since takes the name of an episode in the out folder, and no path")


@dataclass(frozen=True)
class Request:
    """Whatever it leaves out is as the graph was launched."""

    budget: Budget = Budget()
    options: LookOptions = LookOptions()
    example: Any = None
    """A picture of the thing to find, with the fields of a sensor_msgs/Image."""

    @classmethod
    def build(cls, values: Mapping[str, Any], example: Any = None) -> "Request":
        """From one flat mapping. Raises InputError."""
        known = Budget.kinds() | LookOptions.kinds()
        for name, value in values.items():
            if name not in known:
                raise unknown("setting", name[:40], known)
            if isinstance(value, Sized) and len(value) > MOST_LETTERS:
                raise InputError(f"{name} is longer than {MOST_LETTERS}")
        options = LookOptions(**LookOptions.own(values))
        if example is not None:
            if not 0 < example.height * example.width <= MOST_EXAMPLE_PIXELS:
                raise InputError(f"example must have 1 to {MOST_EXAMPLE_PIXELS} pixels")
            if options.find:
                raise InputError("give find or example, not both")
        return cls(Budget(**Budget.own(values)), options, example)

    @property
    def purposes(self) -> list[str]:
        """The names of what it asks for besides the whole scene or object."""
        names = [n for n in ("find", "focus", "since", "patrol") if getattr(self.options, n)]
        return names if self.example is None else [*names, "example"]

    def applied_to(self, graph: Graph) -> Graph:
        """The graph as if it had been launched with this. A budget replaces the graph's whole."""
        choice, budget = graph.choice, graph.budget
        if self.options.capture:
            choice = dataclasses.replace(choice, capture=self.options.capture)
            budget = choice.budget(graph.given_budget, graph.rig.looks_at)
        returns = self.options.return_to_start or graph.options.return_to_start
        return dataclasses.replace(
            graph,
            options=dataclasses.replace(graph.options, return_to_start=returns),
            choice=choice,
            budget=budget if self.budget == Budget() else self.budget,
        )
