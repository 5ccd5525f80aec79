"""What a caller may ask of one look. It never holds code or a file's path."""

import dataclasses
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError, unknown
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.purpose import EXAMPLE, MOST_LETTERS, Purpose

MOST_EXAMPLE_PIXELS, _MOST_EXAMPLE_LETTERS = 4096 * 4096, 10**6


@dataclass(frozen=True)
class LookOptions(Settings):
    capture: str | None = setting(
        None, "use frames on the way, or only those at a stop", choices=("moving", "still")
    )
    return_to_start: bool = setting(
        False, "after the last glimpse, go back to where the head began"
    )


@dataclass(frozen=True)
class Request:
    """Whatever it leaves out is as the graph was launched."""

    budget: Budget = Budget()
    options: LookOptions = LookOptions()
    purpose: Purpose = Purpose()
    example: Any = None
    """A picture of the thing to find: a sensor_msgs/Image, or text from `rig.example.pack`."""

    @classmethod
    def build(cls, values: Mapping[str, Any], example: Any = None) -> "Request":
        """From one flat mapping. Raises InputError."""
        known = Budget.kinds() | LookOptions.kinds() | Purpose.kinds()
        for name, value in values.items():
            if name not in known:
                raise unknown("setting", name[:40], known)
            if isinstance(value, Sized) and len(value) > MOST_LETTERS:
                raise InputError(f"{name} is longer than {MOST_LETTERS}")
        purpose = Purpose(**Purpose.own(values))
        purpose.refuse_code_and_paths()
        if example is not None:
            _refuse_wrong_size(example)
            if purpose.find:
                raise InputError("give find or example, not both")
            purpose = dataclasses.replace(purpose, find=EXAMPLE)
        options = LookOptions(**LookOptions.own(values))
        return cls(Budget(**Budget.own(values)), options, purpose, example)

    def applied_to(self, graph: Graph) -> Graph:
        """The graph as if it had been launched with this. A budget replaces the graph's whole."""
        subject, purpose = graph.rig.looks_at, graph.purpose.changed_by(self.purpose)
        capture = self.options.capture or graph.choice.capture
        choice = dataclasses.replace(graph.choice, capture=capture)
        purpose.refuse_misfits(choice, subject)
        given = graph.given_budget if self.budget == Budget() else self.budget
        returns = self.options.return_to_start or graph.options.return_to_start
        return dataclasses.replace(
            graph,
            options=dataclasses.replace(graph.options, return_to_start=returns),
            choice=choice,
            budget=purpose.budget(choice, given, subject),
            given_budget=given,
            purpose=purpose,
        )


def _refuse_wrong_size(example: Any) -> None:
    if isinstance(example, str):
        if len(example) > _MOST_EXAMPLE_LETTERS:
            raise InputError(f"example is longer than {_MOST_EXAMPLE_LETTERS}")
    elif not 0 < example.height * example.width <= MOST_EXAMPLE_PIXELS:
        raise InputError(f"example must have 1 to {MOST_EXAMPLE_PIXELS} pixels")
