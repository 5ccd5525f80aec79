"""Whole episodes on files, without ROS."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from look_around_ros.agents.base import Agent
from look_around_ros.explorer import Explorer
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import Pose
from look_around_ros.sources import Source
from look_around_ros.worlds.scene_files import scene_name


def explore(
    source: Source,
    agent: Agent[Any],
    choice: AgentChoice,
    budget: Budget,
    out: Path,
    route: Sequence[Pose] | None = None,
) -> Path:
    """Look around, or follow a `route`. Returns the episode's folder."""
    subject = "photo" if source.photo else agent.subject
    budget = Budget(glimpses=len(route)) if route else budget.for_subject(subject)
    head, path = source.camera.head, source.path
    explorer = Explorer(agent, choice.policy, head, budget, recorded=source.recorded)
    about = {"agent": choice.agent, "scene": str(path)}
    name = path.absolute().stem if source.photo else scene_name(path)
    folder = EpisodeFolder(out / name, explorer, about, source.height, photo=source.photo)
    pose, ended = route[0] if route else source.camera.start_pose, None
    while ended is None:
        frame = source.look(pose)
        began = time.perf_counter()
        decision = explorer.see(frame)
        folder.add(frame, decision, 1000 * (time.perf_counter() - began))
        count = len(folder.glimpses)
        print(folder.caption, flush=True)
        best = route[count % len(route)] if route else decision.best
        ended = budget.verdict(count, decision.expected_error, best is not None)
        pose = best or pose
    folder.save(ended)
    print(f"{ended}: saved in {folder.path}")
    return folder.path
