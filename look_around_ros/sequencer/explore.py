"""Whole episodes on files, without ROS."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from look_around_ros.agents.base import Agent
from look_around_ros.errors import describe
from look_around_ros.explorer import Decision, Explorer
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.sequencer.files import Source
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import Pose
from look_around_ros.signals import exit_on_signals, uninterrupted
from look_around_ros.worlds.scene_files import scene_name


def explore(
    source: Source,
    agent: Agent[Any],
    choice: AgentChoice,
    budget: Budget,
    out: Path,
    route: Sequence[Pose] | None = None,
) -> Path:
    """Look around, or follow a `route`. Returns the episode's folder.

    However the episode ends, what was seen is saved.
    """
    head, path, policy = source.camera.head, source.path, choice.policy
    about = {"agent": choice.agent, "scene": str(path)}
    if route:
        most = min(len(route), budget.glimpses or MOST_GLIMPSES)
        budget, policy = dataclasses.replace(budget, glimpses=most), "one-view"
        about["policy"] = "follow"
    explorer = Explorer(agent, policy, head, budget, recorded=source.recorded)
    name = path.absolute().stem if source.photo else scene_name(path)
    folder = EpisodeFolder(out / name, explorer, about, source.height, photo=source.photo)
    ended = "interrupted"
    with exit_on_signals():
        try:
            ended = _look_around(source, explorer, folder, route)
        except Exception as error:
            ended = f"error: {describe(error)}"
            raise
        finally:
            if folder.glimpses:
                with uninterrupted():
                    folder.save(ended)
                    print(f"{ended}: saved in {folder.path}", flush=True)
    return folder.path


def _look_around(
    source: Source, explorer: Explorer, folder: EpisodeFolder, route: Sequence[Pose] | None
) -> str:
    """Returns why the episode ended."""
    pose = route[0] if route else source.camera.start_pose
    while True:
        frame = source.look(pose)
        began = time.perf_counter()
        decision = explorer.see(frame)
        taken_ms = 1000 * (time.perf_counter() - began)
        explorer.predict()  # Here, where an agent that hangs can be interrupted.
        with uninterrupted():
            folder.add(frame, decision, taken_ms)
        print(folder.caption, flush=True)
        if route:
            decision = _along(route, len(folder.glimpses), decision, explorer)
        if decision.ended:
            return decision.ended
        assert decision.best
        pose = decision.best


def _along(route: Sequence[Pose], taken: int, decision: Decision, explorer: Explorer) -> Decision:
    """The route's decision in place of the agent's."""
    budget, onward = explorer.budget, route[taken % len(route)]
    arrival = decision.seconds + explorer.head.seconds(route[taken - 1], onward)
    in_time = budget.seconds is None or arrival <= budget.seconds + 1e-4
    ended = budget.verdict(taken, decision.expected_error, in_time)
    return dataclasses.replace(decision, best=onward, ended=ended)
