"""Whole episodes without ROS."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from look_around_ros.agents.base import Agent
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.lens import Lens
from look_around_ros.results.belief import to_bytes
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.results.progress import progress_line
from look_around_ros.rig.choice import best_reachable
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV, IdealCamera
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import Pose
from look_around_ros.worlds.images import scene_file
from look_around_ros.worlds.panorama import PanoramaWorld


def explore(
    scene: str | Path,
    agent: Agent[Any],
    choice: AgentChoice,
    camera: IdealCamera,
    budget: Budget,
    out: Path,
    route: Sequence[Pose] | None = None,
) -> Path:
    """Look around a panorama, or follow a `route` through it. Returns the episode's folder."""
    path = scene_file(scene)
    world = PanoramaWorld.read(path, agent.device)
    lens = Lens.from_fov(*camera.fov or DEFAULT_FOV)
    budget = Budget(glimpses=len(route)) if route else budget
    explorer = Explorer(agent, choice.policy, camera.head, budget)
    about = {"agent": choice.agent, "scene": str(path)}
    folder = EpisodeFolder(out / path.stem, explorer, about, world.height)
    pose, ended = route[0] if route else camera.start_pose, None
    while ended is None:
        view = world.glimpse(torch.tensor([pose], device=agent.device), lens)
        frame = Frame(to_bytes(view.image[0]), pose, lens)
        began = time.perf_counter()
        decision = explorer.see(frame)
        best = best_reachable(decision.candidates, camera.head)
        folder.add(frame, decision, 1000 * (time.perf_counter() - began))
        count = len(folder.glimpses)
        print(progress_line(count, pose, decision.expected_error), flush=True)
        best = route[count % len(route)] if route else best
        ended = budget.verdict(count, decision.expected_error, best is not None)
        pose = best or pose
    folder.save(ended)
    print(f"{ended}: saved in {folder.path}")
    return folder.path
