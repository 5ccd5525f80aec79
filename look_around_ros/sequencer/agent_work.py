"""The agent's side of a graph's episode: frames in, labelled scores out. It needs no ROS."""

import dataclasses
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from look_around_ros.agents.base import Agent
from look_around_ros.explorer import Decision
from look_around_ros.geometry.lens import Lens
from look_around_ros.goals.loading import load_goal
from look_around_ros.moving_explorer import (
    KEPT_LEAD,
    REVISION_PERIOD,
    MovingExplorer,
    make_explorer,
)
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import StampedFrame
from look_around_ros.rig.protocol import MOVING, EpisodeState, ScoresLabel
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head, Pose

_MOST_WAITING = 40
_MOST_WAITING_BYTES = 256 * 2**20
_SOONEST_REVISION = 0.25
_LEAST_ALLOWANCE = 0.2
"""Seconds that a revision is expected to take, at least."""


class AgentWork:
    """One episode. `hear` and `offer` are quick, and for any thread; the rest is for one."""

    def __init__(
        self, agent: Agent[Any], choice: AgentChoice, state: EpisodeState, out: Path
    ) -> None:
        moving, goal = state.capture == MOVING, load_goal(choice.goal)
        self.explorer = make_explorer(
            agent, choice, state.head, state.budget, state.episode, goal=goal, moving=moving
        )
        self._about = {"agent": choice.agent, "goal": choice.goal, "episode": state.episode}
        self.folder = EpisodeFolder(out / Path(state.episode).name, self.explorer, self._about)
        self.ended, self.base_frame = "unfinished", ""
        self._waiting: deque[StampedFrame] = deque()
        self._lock = threading.Lock()
        self._state = state
        self._began = self._revised = 0.0
        self._allowance = _LEAST_ALLOWANCE

    def hear(self, state: EpisodeState, now: float) -> None:
        if state.step != self._state.step:
            self._began, self._revised = now, now - REVISION_PERIOD / 2
        self._state = state

    def offer(self, frame: StampedFrame) -> None:
        """A frame on the way. If they come faster than they are used, they are thinned out."""
        most = min(_MOST_WAITING, _MOST_WAITING_BYTES // frame.frame.pixels.nbytes)
        with self._lock:
            self._waiting.append(frame)
            if len(self._waiting) > max(most, 2):
                self._waiting = deque(list(self._waiting)[::-2][::-1])

    def see(self, label: ScoresLabel, frame: Frame) -> tuple[ScoresLabel, Decision]:
        """At a stop."""
        self._fall_back()
        self.base_frame = frame.base_frame
        decision = self.explorer.see(frame)
        label = dataclasses.replace(
            label,
            expected_error=decision.expected_error,
            ended=decision.ended,
            seen=self.explorer.memory.seen_share(),
            route=decision.route,
        )
        return label, decision

    def see_next(self) -> StampedFrame | None:
        """Use the oldest frame on the way. Returns it, unless there is none or it is dropped."""
        explorer = self.explorer
        if not (self._waiting and isinstance(explorer, MovingExplorer)):
            return None
        with self._lock:
            waiting = self._waiting.popleft()
        if not explorer.see_on_the_way(waiting.frame):
            return None
        self.folder.add_on_the_way(waiting.frame)
        return waiting

    def revision(self, clock: Callable[[], float]) -> ScoresLabel | None:
        """When it is time: how far the look has got, and a better route if there is one."""
        explorer, state, now = self.explorer, self._state, clock()
        if not (isinstance(explorer, MovingExplorer) and state.route):
            return None
        self._fall_back()
        period = _SOONEST_REVISION if explorer.wants_revision else REVISION_PERIOD
        if now - self._revised < period:
            return None
        route = explorer.revise(state.route, now - self._began + KEPT_LEAD + self._allowance)
        expected, seen = explorer.expected_error(), explorer.memory.seen_share()
        self._revised, self._allowance = now, max(_LEAST_ALLOWANCE, clock() - now)
        return ScoresLabel(
            state.episode, state.step, 0, expected, seen=seen, route=route, on_the_way=True
        )

    def finish(self, reason: str, decision_ms: tuple[float, ...]) -> None:
        """Save what was seen, if anything, with the times that the decisions took in all."""
        for glimpse, taken in zip(self.folder.glimpses, decision_ms, strict=False):
            glimpse["decision_ms"] = taken
        self.ended = reason
        if self.folder.glimpses:
            self.folder.save(reason)

    def notices(self) -> list[str]:
        """What the user has not been told yet."""
        explorer = self.explorer
        own = explorer.still_because if isinstance(explorer, MovingExplorer) else None
        reason = self._state.still_because or own
        if not reason or "still_because" in self._about:
            return self.folder.notices()
        self._about["still_because"] = reason
        return [f"stopping for each glimpse: {reason}", *self.folder.notices()]

    def _fall_back(self) -> None:
        if self._state.still_because and isinstance(self.explorer, MovingExplorer):
            self.explorer.stop_for_each_glimpse(self._state.still_because)


def rehearse(agent: Agent[Any], graph: Graph) -> None:
    """Decide once on a blank frame, so that what cannot work fails now and the rest is warm."""
    choice, goal = graph.choice, load_goal(graph.choice.goal)
    moving = choice.captures_moving(graph.budget, graph.rig.looks_at)
    budget = Budget(seconds=2) if moving else Budget()
    explorer = make_explorer(agent, choice, Head(), budget, goal=goal, moving=moving)
    pixels, lens = np.zeros((480, 640, 3), np.uint8), Lens.from_fov(*graph.rig.fov or DEFAULT_FOV)
    mask = pixels[..., 0] if explorer.subject.has_mask else None
    explorer.see(Frame(pixels, Pose(0.0, 0.0), lens, mask=mask))
    explorer.predict()
