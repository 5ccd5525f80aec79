"""Understand a whole scene from a few well-chosen glimpses. docs/python.md lists these names.

Each is imported when it is first used, so that the nodes which need no torch load none.
"""

import importlib
from typing import TYPE_CHECKING

_NAMES = {
    "agents.base": ("Agent", "Prediction"),
    "agents.checkpoint": ("load_agent",),
    "errors": ("Fault", "InputError"),
    "explorer": ("Decision", "Explorer"),
    "geometry.lens": ("Lens",),
    "goals.base": ("Everything", "Goal", "Progress"),
    "goals.making": ("make_goal",),
    "goals.reporting": ("ReportingGoal",),
    "learning.benchmark": ("Comparison", "Score", "compare"),
    "memory.base": ("Memory",),
    "memory.sphere": ("SphereMemory",),
    "memory.views": ("ViewMemory",),
    "rig.route": ("Route",),
    "results.folder": ("EpisodeFolder",),
    "rig.finding": ("Finding",),
    "rig.frame": ("Frame",),
    "sequencer.live": ("CameraRig",),
    "sequencer.look": ("LookResult", "look"),
    "settings.budget": ("Budget",),
    "settings.camera": ("IdealCamera",),
    "settings.motion": ("Head", "Pose", "Range"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}

if TYPE_CHECKING:
    from look_around_ros.agents.base import Agent as Agent
    from look_around_ros.agents.base import Prediction as Prediction
    from look_around_ros.agents.checkpoint import load_agent as load_agent
    from look_around_ros.errors import Fault as Fault
    from look_around_ros.errors import InputError as InputError
    from look_around_ros.explorer import Decision as Decision
    from look_around_ros.explorer import Explorer as Explorer
    from look_around_ros.geometry.lens import Lens as Lens
    from look_around_ros.goals.base import Everything as Everything
    from look_around_ros.goals.base import Goal as Goal
    from look_around_ros.goals.base import Progress as Progress
    from look_around_ros.goals.making import make_goal as make_goal
    from look_around_ros.goals.reporting import ReportingGoal as ReportingGoal
    from look_around_ros.learning.benchmark import Comparison as Comparison
    from look_around_ros.learning.benchmark import Score as Score
    from look_around_ros.learning.benchmark import compare as compare
    from look_around_ros.memory.base import Memory as Memory
    from look_around_ros.memory.sphere import SphereMemory as SphereMemory
    from look_around_ros.memory.views import ViewMemory as ViewMemory
    from look_around_ros.results.folder import EpisodeFolder as EpisodeFolder
    from look_around_ros.rig.finding import Finding as Finding
    from look_around_ros.rig.frame import Frame as Frame
    from look_around_ros.rig.route import Route as Route
    from look_around_ros.sequencer.live import CameraRig as CameraRig
    from look_around_ros.sequencer.look import LookResult as LookResult
    from look_around_ros.sequencer.look import look as look
    from look_around_ros.settings.budget import Budget as Budget
    from look_around_ros.settings.camera import IdealCamera as IdealCamera
    from look_around_ros.settings.motion import Head as Head
    from look_around_ros.settings.motion import Pose as Pose
    from look_around_ros.settings.motion import Range as Range
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
