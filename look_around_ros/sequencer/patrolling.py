"""An explorer and a folder that do not grow, for a look that does not end.

A patrol's first round is an episode like any other. After it, frames go to the goal alone.
"""

import dataclasses
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from look_around_ros.agents.base import Agent
from look_around_ros.explorer import Decision, Explorer
from look_around_ros.geometry.neck import OPTICAL, Aim
from look_around_ros.goals.base import Goal, Progress
from look_around_ros.goals.changes.patrol import Patrol
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.moving_explorer import MovingExplorer, make_explorer
from look_around_ros.planning.choice import best_reachable
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import Head, Pose

_MOST_RECORDED, _PANORAMA_HEIGHT = MOST_GLIMPSES // 2, 1024
_INDEX_PERIOD, _PICTURES_PERIOD = 60.0, 300.0
"""Seconds on the wall's clock between writes that no change calls for, and between panoramas."""


class PatrolExplorer(MovingExplorer):
    goal: Patrol

    def __init__(self, *arguments: Any, moving: bool, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._is_moving, self._stops, self._seconds = moving, 0, 0.0
        self.is_recording = True
        """Whether the memory and the agent took the latest glimpse."""

    @property
    def still_because(self) -> str | None:
        return super().still_because if self._is_moving else None

    @torch.no_grad()
    def see(self, frame: Frame) -> Decision:
        self._stops += 1
        self.is_recording &= not self.goal.rounds and self._stops <= _MOST_RECORDED
        decision = super().see(frame) if self.is_recording else self._watch(frame)
        self._seconds = decision.seconds + decision.waited
        return decision

    def see_on_the_way(self, frame: Frame) -> bool:
        if self._episode is None or (seconds := self._seconds_until(frame)) is None:
            return False
        self._progress = Progress(frame, self.memory, self._stops, seconds, on_the_way=True)
        self.goal.see(self._progress)
        return True

    def renew_memory(self) -> None:
        """With the latest view of each place, in place of the first round's."""
        memory, views = SphereMemory(_PANORAMA_HEIGHT), self.goal.latest_views()
        for view in views:
            pan, tilt, roll = Aim.of(view.attitude @ OPTICAL.T)
            memory.add(
                Frame(view.pixels(), Pose(pan, tilt), view.lens, roll=roll), self.agent.device, 8
            )
            memory.paste()
        self.memory = memory if views else self.memory

    def _steps_after(self, seconds: float) -> float:
        return super()._steps_after(seconds) if self._is_moving else 0

    def _watch(self, frame: Frame) -> Decision:
        episode, goal = self._episode, self.goal
        assert episode and self._last_stop
        seconds = self._seconds_until(frame)
        if seconds is None:
            seconds = self._seconds + self.head.seconds(self._last_stop, frame.head_pose)
        self._route, self._braking, self._last_stop = None, False, frame.head_pose
        progress = Progress(frame, self.memory, self._stops, seconds)
        goal.see(progress)
        progress = dataclasses.replace(progress, seconds=seconds + goal.waited)
        episode.seconds = torch.full_like(episode.seconds, progress.seconds)
        limit = self.budget.glimpses or MOST_GLIMPSES
        is_spent = self._stops >= (limit if limit < MOST_GLIMPSES else math.inf)
        candidates = (
            np.zeros((0, 3), np.float32) if is_spent else self._candidates(episode, progress)
        )
        best = self._route.end if self._route else best_reachable(candidates, self.head)
        ended = None if best else f"{'glimpse' if is_spent else 'time'} budget spent"
        return Decision(candidates, None, seconds, best, ended, self._route, goal.waited)


class PatrolFolder(EpisodeFolder):
    """Its glimpses are the first round's. The index and the page follow every change at once."""

    _explorer: PatrolExplorer

    def __init__(self, wanted: Path, explorer: PatrolExplorer, about: dict[str, Any]) -> None:
        super().__init__(wanted, explorer, about)
        self._indexed = self._pictured = -1
        """The changes that the files show."""
        self._indexed_at = self._pictured_at = -math.inf

    def add(self, frame: Frame, decision: Decision, decision_ms: float, **more: Any) -> None:
        goal, now = self._explorer.goal, time.monotonic()
        if self._explorer.is_recording:
            super().add(frame, decision, decision_ms, **more)
            return
        self.caption = ""
        if goal.changes != self._indexed or now > self._indexed_at + _INDEX_PERIOD:
            self._write_report("unfinished")
            self._indexed, self._indexed_at = goal.changes, now
        is_due = goal.changes != self._pictured and now > self._pictured_at + _PICTURES_PERIOD
        if is_due and goal.is_resting:
            self.save("unfinished")

    def add_on_the_way(self, frame: Frame) -> None:
        """None is kept."""

    def refresh(self) -> None:
        """Frames on the way do not change the belief."""

    def save(self, ended: str) -> None:
        explorer = self._explorer
        if explorer.goal.changes and not explorer.is_recording:
            explorer.renew_memory()
            self.shown = explorer.belief()
        super().save(ended)
        self._pictured, self._pictured_at = explorer.goal.changes, time.monotonic()


def explorer_for(
    agent: Agent[Any],
    choice: AgentChoice,
    head: Head,
    budget: Budget,
    *more: Any,
    goal: Goal,
    moving: bool,
    **named: Any,
) -> Explorer:
    """As `make_explorer`, for any goal."""
    named |= {"goal": goal, "moving": moving}
    if isinstance(goal, Patrol):
        return PatrolExplorer(agent, choice.policy, head, budget, *more, **named)
    return make_explorer(agent, choice, head, budget, *more, **named)


def folder_for(wanted: Path, explorer: Explorer, about: dict[str, Any]) -> EpisodeFolder:
    if isinstance(explorer, PatrolExplorer):
        return PatrolFolder(wanted, explorer, about)
    return EpisodeFolder(wanted, explorer, about)
