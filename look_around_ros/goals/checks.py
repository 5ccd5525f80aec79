"""Asking a goal, and checking what it answers. A goal may be anyone's code."""

import numpy as np
import torch
from torch import Tensor

from look_around_ros.errors import InputError
from look_around_ros.goals.base import Goal, Progress
from look_around_ros.goals.focus import Focus
from look_around_ros.goals.reporting import Focused, ReportingGoal
from look_around_ros.settings.motion import wrap

_MISTAKEN = {"weights": ("weight", "weigths", "get_weights"), "done": ("is_done", "finished")}


def checked_goal(goal: object) -> Goal:
    """Refuses one whose method, such as `weight` or `is_done`, would never be called."""
    if not isinstance(goal, Goal):
        raise InputError(f"a goal must be an instance of a subclass of Goal, not {goal!r}")
    kind = type(_own(goal))
    for name, mistakes in _MISTAKEN.items():
        near = [each for each in mistakes if callable(getattr(kind, each, None))]
        if near and getattr(kind, name) is getattr(Goal, name):
            raise InputError(
                f"goal {kind.__name__} has {near[0]} but no {name}: name it {name} or, "
                f"if it is only a helper, _{near[0]}"
            )
    return goal


def notice_of_weights(goal: Goal, pan: Tensor, tilt: Tensor, progress: Progress) -> list[str]:
    """For the first glimpse, and directions all round."""
    if own_weights(goal, pan, tilt, progress).any():
        return []
    name = type(_own(goal)).__name__
    return [f"goal {name} gives every direction the weight 0: does it take the angles for degrees?"]


def has_weights(goal: Goal) -> bool:
    """Whether some directions may matter more to it than others."""
    return type(_own(goal)).weights is not Goal.weights or focus_of(goal) is not None


def focus_of(goal: Goal) -> Focus | None:
    return goal.focus if isinstance(goal, ReportingGoal) else None


def checked_weights(goal: Goal, pan: Tensor, tilt: Tensor, progress: Progress) -> Tensor:
    """The weights of directions of any shape, within the goal's focus."""
    weights, focus = own_weights(goal, pan, tilt, progress), focus_of(goal)
    return weights * focus.holds(pan, tilt, progress.frame.lens) if focus else weights


def own_weights(goal: Goal, pan: Tensor, tilt: Tensor, progress: Progress) -> Tensor:
    """Whatever its focus, and scaled to at most 1. The goal gets flat copies."""
    goal = _own(goal)
    pan, tilt = torch.broadcast_tensors(pan, tilt)
    given = goal.weights(wrap(pan).flatten().cpu(), tilt.flatten().cpu().clone(), progress)
    if not isinstance(given, Tensor | np.ndarray):
        raise _wrong(goal, f"weights of type {type(given).__name__}, not a tensor or an array")
    if tuple(given.shape) != (pan.numel(),):
        raise _wrong(goal, f"weights of shape {list(given.shape)}, not {[pan.numel()]}")
    weights = given.double() if isinstance(given, Tensor) else torch.tensor(given.astype(float))
    if not (weights.isfinite() & (weights >= 0)).all():
        raise _wrong(goal, "weights that are NaN, infinite or negative")
    if weights.any():
        weights = weights / weights.max()
    return weights.to(pan).view(pan.shape)


def checked_reason(goal: Goal, progress: Progress) -> str | None:
    """Why the goal is met, on one line."""
    reason = goal.done(progress)
    if reason is None:
        return None
    if not (isinstance(reason, str) and reason.strip()):
        raise _wrong(goal, f"a {type(reason).__name__} from done, not a reason in words or None")
    return " ".join(reason.split())


def _own(goal: Goal) -> Goal:
    return goal.own if isinstance(goal, Focused) else goal


def _wrong(goal: Goal, what: str) -> InputError:
    return InputError(f"goal {type(_own(goal)).__name__} gave {what}")
