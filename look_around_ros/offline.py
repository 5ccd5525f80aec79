"""Whole episodes on files, without ROS."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.geometry import object_views
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.spaces import Space
from look_around_ros.results.belief import to_bytes
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.results.progress import progress_line
from look_around_ros.rig.choice import best_reachable
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV, IdealCamera
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import Pose
from look_around_ros.simulation.objects import painted
from look_around_ros.worlds.images import RECORDING
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.object_files import photographs
from look_around_ros.worlds.objects import KEPT
from look_around_ros.worlds.panorama import PanoramaWorld

_OBJECT_SIZE = 256


@dataclasses.dataclass(frozen=True)
class Source:
    """A file through which an ideal camera looks."""

    path: Path
    camera: IdealCamera
    look: Callable[[Pose], Frame]
    recorded: Callable[[Space], Tensor] | None = None
    """[1, C] the candidates that can be seen, if the file has holes."""
    height: int | None = None


def open_source(
    path: Path, subject: str, camera: IdealCamera, up: str | None, device: torch.device
) -> Source:
    if subject == "scene":
        return _panorama(path, camera, device)
    if path.is_dir():
        return _photographs(path, camera)
    mesh = Mesh(path, up)
    return Source(
        path, camera, lambda pose: Frame(painted(mesh, pose, _OBJECT_SIZE), pose, object_views.LENS)
    )


def explore(
    source: Source,
    agent: Agent[Any],
    choice: AgentChoice,
    budget: Budget,
    out: Path,
    route: Sequence[Pose] | None = None,
) -> Path:
    """Look around, or follow a `route`. Returns the episode's folder."""
    budget = Budget(glimpses=len(route)) if route else budget.for_subject(agent.subject)
    head, path = source.camera.head, source.path
    explorer = Explorer(agent, choice.policy, head, budget, recorded=source.recorded)
    about = {"agent": choice.agent, "scene": str(path)}
    name = path.resolve().parent.name if path.name == RECORDING else path.absolute().stem
    folder = EpisodeFolder(out / name, explorer, about, source.height)
    pose, ended = route[0] if route else source.camera.start_pose, None
    while ended is None:
        frame = source.look(pose)
        began = time.perf_counter()
        decision = explorer.see(frame)
        best = best_reachable(decision.candidates, head)
        folder.add(frame, decision, 1000 * (time.perf_counter() - began))
        count = len(folder.glimpses)
        print(progress_line(count, frame.pose, decision.expected_error), flush=True)
        best = route[count % len(route)] if route else best
        ended = budget.verdict(count, decision.expected_error, best is not None)
        pose = best or pose
    folder.save(ended)
    print(f"{ended}: saved in {folder.path}")
    return folder.path


def _panorama(path: Path, camera: IdealCamera, device: torch.device) -> Source:
    world, lens = PanoramaWorld.read(path, device), Lens.from_fov(*camera.fov or DEFAULT_FOV)

    def look(pose: Pose) -> Frame:
        return Frame(
            to_bytes(world.glimpse(torch.tensor([pose], device=device), lens).image[0]), pose, lens
        )

    if world.coverage.min() > 0.5:
        return Source(path, camera, look, None, world.height)
    if not world.recorded(torch.tensor([camera.start_pose], device=device), lens).all():
        raise InputError(
            f"{path} is transparent where the first glimpse falls: give another --start"
        )
    return Source(path, camera, look, lambda space: world.recorded(space.poses, lens), world.height)


def _photographs(folder: Path, camera: IdealCamera) -> Source:
    by_cell = {
        object_views.nearest_cell(*pose): Frame(pixels, pose, object_views.LENS)
        for pose, pixels in photographs(folder)
    }
    first = next(iter(by_cell.values())).pose.degrees()
    if len({cell // KEPT.columns for cell in by_cell}) == 1:
        camera = dataclasses.replace(camera, fixed_tilt=first[1])
    camera = dataclasses.replace(camera, start=camera.start or first)

    def look(pose: Pose) -> Frame:
        if (cell := object_views.nearest_cell(*pose)) not in by_cell:
            raise InputError(
                "{} has no photograph near turn {:.0f}, elevation {:.0f}".format(
                    folder, *pose.degrees()
                )
            )
        return by_cell[cell]

    def recorded(space: Space) -> Tensor:
        return torch.isin(
            KEPT.nearest(space.poses), torch.tensor(list(by_cell), device=space.device)
        )[None]

    return Source(folder, camera, look, recorded)
