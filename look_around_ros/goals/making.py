"""The one place where settings become a Goal."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from look_around_ros.errors import InputError
from look_around_ros.goals.base import Goal
from look_around_ros.goals.changes.patrol import Patrol
from look_around_ros.goals.changes.since import Since
from look_around_ros.goals.checks import checked_goal
from look_around_ros.goals.find.detector import Detect, import_detector
from look_around_ros.goals.find.goal import Find
from look_around_ros.goals.focus import Focus
from look_around_ros.goals.loading import load_goal
from look_around_ros.goals.reporting import Focused, ReportingGoal
from look_around_ros.rig.example import MOST_SIDE, plain_example
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.purpose import EXAMPLE, Purpose
from look_around_ros.settings.subjects import SCENE, Subject
from look_around_ros.worlds.images import read_image

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Context:
    """What a goal may need besides its settings."""

    out: Path = Path("out")
    """Where episodes are kept."""
    device: str = "auto"
    simulated_clock: bool = False
    """Whether the frames' clock stands still while the goal works."""
    recorded: bool = False
    """Whether the head goes where it went, whatever the goal would choose."""
    example: Pixels | None = None
    """It takes the place of `find`, as `detect` does of `detector`."""
    detect: Detect | None = None


def goal_for(purpose: Purpose, own: Goal | str, context: Context) -> Goal:
    """A new one. It is quick, since what is slow is left to its `prepare`."""
    goal = load_goal(own) if isinstance(own, str) else own
    if purpose.finds:
        load, name = functools.partial(_detector, purpose, context), purpose.detector or "OWL-ViT"
        goal = Find(purpose.find, name, load, context.simulated_clock, context.recorded)
    if purpose.since:
        goal = Since(Path(purpose.since).expanduser())
    if purpose.patrol:
        if context.recorded:
            raise InputError("a patrol chooses its own moves, so it follows no recording")
        goal = Patrol(context.out.absolute(), *purpose.pace, sleeps=not context.simulated_clock)
    if not purpose.focus:
        return goal
    if not isinstance(goal, ReportingGoal):
        return Focused(goal, Focus(purpose.regions))
    goal.focus = Focus(purpose.regions)
    return goal


def _detector(purpose: Purpose, context: Context) -> Detect:
    if context.detect is not None:
        return context.detect
    if purpose.detector:
        return import_detector(purpose.detector)
    assert purpose.find
    example: ArrayLike | None = context.example
    if purpose.finds_picture:
        example = np.asarray(read_image(Path(purpose.find).expanduser(), MOST_SIDE))
    wanted = purpose.find if example is None else plain_example(example)

    from look_around_ros.goals.find.owl import Owl

    return Owl(wanted, context.device)


def prepared(goal: Goal) -> Goal:
    if isinstance(goal, ReportingGoal):
        goal.prepare()
    return goal


def goal_name(goal: Goal | str | None) -> str:
    if goal is None or isinstance(goal, str):
        return goal or AgentChoice.goal
    return f"{type(goal).__module__}:{type(goal).__qualname__}"


class PurposeArguments(TypedDict, total=False):
    """The settings of a `Purpose`, as Python gives them. A `focus` is in degrees."""

    focus: Sequence[float] | Sequence[Sequence[float]] | None
    since: str | Path | None
    patrol: bool
    rest: float | None
    revisit: float | None
    find: str | Path | Pixels | None
    detector: str | Detect | None


def make_goal(
    goal: Goal | str | None = None,
    *,
    device: str = "auto",
    out: str | Path = "out",
    policy: str = AgentChoice.policy,
    subject: Subject = SCENE,
    **given: "Unpack[PurposeArguments]",
) -> Goal:
    """A goal for one episode, from settings as docs/find.md and docs/patrol.md have them."""
    if not (goal is None or isinstance(goal, str)):
        checked_goal(goal)
    context, values = Context(Path(out).expanduser(), device), dict[str, Any](given)
    if not isinstance(find := given.get("find"), str | Path | None):
        context, values["find"] = dataclasses.replace(context, example=np.asarray(find)), EXAMPLE
    if callable(detector := given.get("detector")):
        named = detector if hasattr(detector, "__qualname__") else type(detector)
        context = dataclasses.replace(context, detect=detector)
        values["detector"] = f"{named.__module__}:{named.__qualname__}"
    focus = given.get("focus")
    values["focus"] = () if focus is None else np.asarray(focus, object).ravel().tolist()
    purpose = Purpose.build(values)
    purpose.refuse_misfits(AgentChoice(policy=policy, goal=goal_name(goal)), subject)
    return prepared(goal_for(purpose, goal or AgentChoice.goal, context))
