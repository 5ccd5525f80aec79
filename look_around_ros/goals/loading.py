"""Goals by name."""

from look_around_ros.agents.imports import import_class
from look_around_ros.errors import InputError, unknown
from look_around_ros.goals.base import Everything, Goal

_SHIPPED = {"everything": Everything}


def load_goal(name: str) -> Goal:
    """A new goal, by a shipped name or `module:Class`.

    This imports code, so the name must be the user's own: never take it from a bag or a message.
    """
    if name in _SHIPPED:
        return _SHIPPED[name]()
    if name.endswith(".py"):
        raise InputError(f"name a goal as module:Class, with the folder of {name} on PYTHONPATH")
    if ":" not in name:
        raise unknown("goal", name, [*_SHIPPED, "module:Class"])
    cls = import_class("goal", name, Goal)
    try:
        goal: Goal = cls()
    except TypeError as error:
        raise InputError(f"cannot make goal {name} without arguments: {error}") from error
    return goal
