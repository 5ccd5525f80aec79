"""The benchmarks: what an agent looks at, how it may move, and where it starts."""

import dataclasses
import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent
from look_around_ros.errors import InputError, unknown
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.patches import COUNT, USUAL_START, PatchSpace, patch_poses
from look_around_ros.geometry.spaces import RingSpace, Space, ViewgridSpace
from look_around_ros.geometry.viewgrid import GRIDS
from look_around_ros.learning.patch_trial import PatchTrial
from look_around_ros.learning.seconds_trial import SecondsTrial
from look_around_ros.learning.trials import ObjectTrial, SphereTrial, Trial, ViewgridTrial
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV, IdealCamera
from look_around_ros.settings.subjects import OBJECT, PHOTO, SCENE, Subject
from look_around_ros.worlds.sets import SceneSet


class Rival(NamedTuple):
    policy: str
    agent: str | None = None
    """Unless it is the one under test."""


class Task(ABC):
    name: ClassVar[str]
    subject: ClassVar[Subject] = SCENE
    Trial: ClassVar[type[Trial]]
    rivals: ClassVar[tuple[Rival, ...]] = (Rival("random"),)
    """What every report shows too."""
    metric: ClassVar[str] = "Mean squared error x1000"
    moving: ClassVar[bool] = False
    """Whether frames on the way count."""

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        self.camera, self.budget = camera, budget.for_subject(self.subject)

    @property
    def standard(self) -> bool:
        """Whether this is the benchmark as defined, for which checkpoints hold their plans."""
        camera = self.camera
        same_view = camera.fov in (None, DEFAULT_FOV) and camera.start_pose == (0, 0)
        same_budget = self.budget == Budget(self.subject.default_glimpses)
        return same_budget and same_view and camera.head == IdealCamera().head

    def check(self, agent: Agent[Any], data_subject: Subject) -> None:
        takes_it = self.subject.seen_in_patches and agent.takes_patches
        for what, subject in (
            ("the agent is for", self.subject if takes_it else agent.looks_at),
            ("the data holds", data_subject),
        ):
            if subject is not self.subject:
                raise InputError(
                    f"task {self.name} is about {self.subject}s, but {what} {subject}s"
                )

    def tried(self, scenes: SceneSet) -> Tensor:
        """[scenes, N, 2] the first poses of an evaluation."""
        return self.starts().expand(len(scenes), -1, -1)

    @abstractmethod
    def space(self, agent: Agent[Any], device: torch.device) -> Space: ...

    @abstractmethod
    def starts(self) -> Tensor:
        """[N, 2] the possible first poses."""

    @abstractmethod
    def validation_starts(self) -> Tensor:
        """[N, 2] a few, for a quick and steady figure."""


class SphereTask(Task):
    """The pan-tilt job: any lens and limits, any pose after the first."""

    name = "sphere"
    Trial: ClassVar[type[Trial]] = SphereTrial
    rivals: ClassVar[tuple[Rival, ...]] = (Rival("fixed"), Rival("sweep", agent="inpaint"))

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        lens = Lens.from_fov(*self.camera.fov or DEFAULT_FOV)
        return agent.space(lens, self.camera.head, self.camera.start_pose.pan, device)

    def starts(self) -> Tensor:
        return torch.tensor([self.camera.start_pose])

    def validation_starts(self) -> Tensor:
        turns = 4 if self.camera.head.pan.continuous else 1
        return self.starts() + torch.tensor([[turn * math.pi / 2, 0.0] for turn in range(turns)])


class SecondsTask(SphereTask):
    """The pan-tilt job against the clock, with ten frames a second whether it moves or not."""

    name, Trial, rivals, moving = "seconds", SecondsTrial, (), True

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        super().__init__(camera, Budget(seconds=7.5) if budget == Budget() else budget)

    def validation_starts(self) -> Tensor:
        return self.starts()


class ViewgridTask(Task):
    """The CVPR 2018 protocol on scenes."""

    name = "viewgrid"
    Trial: ClassVar[type[Trial]] = ViewgridTrial

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        if camera != IdealCamera():
            raise InputError(f"task {self.name} has its own lens, moves and starts")
        super().__init__(camera, budget)
        self.grid = GRIDS[self.subject]

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        return ViewgridSpace(self.grid.lens, device=device, grid=self.grid)

    def starts(self) -> Tensor:
        return self.grid.poses()

    def validation_starts(self) -> Tensor:
        return self.starts()[1 :: self.grid.columns // 2 + 1]


class ObjectsTask(ViewgridTask):
    """The CVPR 2018 protocol on objects, as on a two-axis wrist."""

    name, subject, Trial = "objects", OBJECT, ObjectTrial


class TurntableTask(ObjectsTask):
    """One axis, any turn a move, under a camera at `fixed_tilt`: 45 degrees unless given."""

    name = "turntable"
    rivals = (Rival("even"), Rival("random"))

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        super().__init__(dataclasses.replace(camera, fixed_tilt=None), budget)
        self.camera = IdealCamera(fixed_tilt=45 if camera.fixed_tilt is None else camera.fixed_tilt)
        if (self.camera.fixed_tilt or 0) % 15:
            raise InputError(
                "a set holds views every 15 degrees, so fixed_tilt must be a multiple of 15"
            )

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        return RingSpace(self.grid.lens, self.camera.head, 0.0, device, self.grid)

    def starts(self) -> Tensor:
        return RingSpace(self.grid.lens, self.camera.head, grid=self.grid).poses


class PatchesTask(Task):
    """The SimGlim protocol: any picture as 14 x 14 patches, the first of them at random."""

    name, subject, Trial = "patches", PHOTO, PatchTrial
    rivals = (Rival("random"), Rival("fixed"))
    metric = "Metric A, the mean RGB distance on 0 to 255"

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        if camera != IdealCamera() or budget.seconds is not None:
            raise InputError(f"task {self.name} has no camera, and its moves take no time")
        super().__init__(camera, budget)

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        return PatchSpace(device=device)

    def starts(self) -> Tensor:
        return patch_poses()

    def tried(self, scenes: SceneSet) -> Tensor:
        """One seeded start a picture, the same for every method."""
        generator = torch.Generator().manual_seed(0)
        return self.starts()[torch.randint(COUNT, (len(scenes), 1), generator=generator)]

    def validation_starts(self) -> Tensor:
        return self.starts()[[USUAL_START]]


TASKS: dict[str, type[Task]] = {
    task.name: task
    for task in (SphereTask, SecondsTask, ViewgridTask, ObjectsTask, TurntableTask, PatchesTask)
}


def make_task(name: str, camera: IdealCamera | None = None, budget: Budget | None = None) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name](camera or IdealCamera(), budget or Budget())
