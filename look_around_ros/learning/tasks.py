"""The benchmarks: what an agent is shown, where it starts, and how its belief is scored."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.errors import InputError, unknown
from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse, footprints
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import DEFAULT_FOV, IdealCamera
from look_around_ros.worlds.panorama import PanoramaWorld

SCORED_HEIGHT = 128


class Trial(ABC):
    """A batch of S scenes under a task. Episodes come as B = S x R rows, R in a row for a scene."""

    def __init__(self, world: PanoramaWorld, space: Space) -> None:
        self.world, self.space = world, space
        self.scenes = len(world.pixels)
        self._looked: list[Glimpse] = []

    def restart(self) -> None:
        """Forget what was looked at."""
        self._looked = []

    def look(self, poses: Tensor) -> Glimpse:
        """The glimpse at `poses` [B, 2], which counts as seen from now on."""
        self._looked.append(self._glimpse(poses))
        return self._looked[-1]

    def residual(self, prediction: Prediction) -> Tensor:
        """The squared error with one channel; zero where the scene was seen or is unknown."""
        belief, seen = self.belief(prediction)
        truth, known = self.truth
        difference = self._by_scene(belief) - truth[:, None]
        return (difference.square().mean(-3, keepdim=True) * known[:, None]).flatten(0, 1) * ~seen

    def error(self, prediction: Prediction) -> Tensor:
        """[B] the task's metric: the mean squared error x1000."""
        known = self._mean(self.truth[1]).clamp(min=1e-6)
        return (
            1000
            * (self._by_scene(self._mean(self.residual(prediction))) / known[:, None]).flatten()
        )

    def _by_scene(self, rows: Tensor) -> Tensor:
        return rows.unflatten(0, (self.scenes, -1))  # type: ignore[no-any-return]

    @cached_property
    def truth(self) -> tuple[Tensor, Tensor]:
        """The target of each scene and, with one channel, where it is known."""
        return self._truth()

    @abstractmethod
    def belief(self, prediction: Prediction) -> tuple[Tensor, Tensor]:
        """The prediction in the shape of the truth with what was seen pasted, and where that is."""

    @abstractmethod
    def flat(self, maps: Tensor) -> Tensor:
        """[B, C, h, w] one picture of maps in the shape of the truth."""

    @abstractmethod
    def pool(self, pictures: Tensor) -> Tensor:
        """[B, C] how much of flat `pictures` [B, 1, h, w] each candidate's view holds."""

    @abstractmethod
    def _glimpse(self, poses: Tensor) -> Glimpse: ...

    @abstractmethod
    def _truth(self) -> tuple[Tensor, Tensor]: ...

    @abstractmethod
    def _mean(self, maps: Tensor) -> Tensor: ...


class SphereTrial(Trial):
    _mosaic: Mosaic | None = None

    def restart(self) -> None:
        super().restart()
        self._mosaic = None

    def belief(self, prediction: Prediction) -> tuple[Tensor, Tensor]:
        pixels = prediction.panorama()
        self._mosaic = self._mosaic or Mosaic(len(pixels), SCORED_HEIGHT, pixels.device)
        while self._looked:
            self._mosaic.paste(self._looked.pop())
        return self._mosaic.complete(pixels), self._mosaic.seen

    def flat(self, maps: Tensor) -> Tensor:
        return maps

    def pool(self, pictures: Tensor) -> Tensor:
        return sphere.resize(pictures, 32).flatten(1) @ self._footprints.T

    @cached_property
    def _footprints(self) -> Tensor:
        areas = sphere.solid_angles(32, self.space.device)
        return (footprints(self.space.poses, self.space.lens, 32) * areas).flatten(1)

    def _glimpse(self, poses: Tensor) -> Glimpse:
        lens = self.space.lens
        views = self.world.views(self._by_scene(poses), lens, lens.size_matching(self.world.height))
        return Glimpse(views.flatten(0, 1), poses, lens)

    def _truth(self) -> tuple[Tensor, Tensor]:
        world = self.world
        return sphere.resize(world.pixels, SCORED_HEIGHT), sphere.resize(
            world.coverage, SCORED_HEIGHT
        )

    def _mean(self, maps: Tensor) -> Tensor:
        return sphere.sphere_mean(maps[:, 0])


class ViewgridTrial(Trial):
    space: ViewgridSpace

    def belief(self, prediction: Prediction) -> tuple[Tensor, Tensor]:
        grid = self.space.grid
        cells = grid.nearest(torch.stack([glimpse.pose for glimpse in self._looked], 1))
        seen = F.one_hot(cells, grid.cells).any(1)[..., None, None, None]
        views = self._by_scene(prediction.views(grid))
        return torch.where(self._by_scene(seen), self.truth[0][:, None], views).flatten(0, 1), seen

    def flat(self, maps: Tensor) -> Tensor:
        return self.space.grid.montage(maps)

    def pool(self, pictures: Tensor) -> Tensor:
        grid = self.space.grid
        return F.adaptive_avg_pool2d(pictures, (grid.rows, grid.columns)).flatten(1)

    def _glimpse(self, poses: Tensor) -> Glimpse:
        scenes = torch.arange(self.scenes, device=poses.device)[:, None]
        views = self.truth[0][scenes, self._by_scene(self.space.grid.nearest(poses))]
        return Glimpse(views.flatten(0, 1), poses, self.space.lens)

    def _truth(self) -> tuple[Tensor, Tensor]:
        return self.world.viewgrid(self.space.grid)

    def _mean(self, maps: Tensor) -> Tensor:
        return maps.flatten(1).mean(1)


class Task(ABC):
    name: ClassVar[str]
    Trial: ClassVar[type[Trial]]
    rivals: ClassVar[tuple[tuple[str, str], ...]]
    """Agents and policies that every report shows. An empty agent is the one under test."""

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        self.camera, self.budget = camera, budget

    @property
    def standard(self) -> bool:
        """Whether this is the benchmark as defined, for which checkpoints hold their plans."""
        standard_budget = (self.budget.most_glimpses, self.budget.seconds) == (6, None)
        camera = self.camera
        same_view = camera.fov in (None, DEFAULT_FOV) and camera.start_pose == (0, 0)
        return standard_budget and same_view and camera.head == IdealCamera().head

    @abstractmethod
    def space(self, agent: Agent[Any], device: torch.device) -> Space: ...

    @abstractmethod
    def starts(self) -> Tensor:
        """[N, 2] the first poses, all of which are tried."""

    @abstractmethod
    def validation_starts(self) -> Tensor:
        """[N, 2] a few, for a quick and steady figure."""


class SphereTask(Task):
    """The pan-tilt job: any lens and limits, any pose after the first."""

    name, Trial = "sphere", SphereTrial
    rivals = (("", "fixed"), ("inpaint", "sweep"))

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        lens = Lens.from_fov(*self.camera.fov or DEFAULT_FOV)
        return agent.space(lens, self.camera.head, self.camera.start_pose.pan, device)

    def starts(self) -> Tensor:
        return torch.tensor([self.camera.start_pose])

    def validation_starts(self) -> Tensor:
        turns = 4 if self.camera.head.pan.continuous else 1
        return self.starts() + torch.tensor([[turn * math.pi / 2, 0.0] for turn in range(turns)])


class ViewgridTask(Task):
    """The CVPR 2018 protocol on scenes."""

    name, Trial = "viewgrid", ViewgridTrial
    rivals = (("", "random"),)
    grid = Viewgrid()

    def __init__(self, camera: IdealCamera, budget: Budget) -> None:
        if camera != IdealCamera():
            raise InputError(f"the {self.name} task has its own lens, moves and starts")
        super().__init__(camera, budget)

    def space(self, agent: Agent[Any], device: torch.device) -> Space:
        return ViewgridSpace(self.grid.lens, device=device, grid=self.grid)

    def starts(self) -> Tensor:
        return self.grid.poses()

    def validation_starts(self) -> Tensor:
        return self.starts()[1 :: self.grid.columns // 2 + 1]


TASKS: dict[str, type[Task]] = {task.name: task for task in (SphereTask, ViewgridTask)}


def make_task(name: str, camera: IdealCamera | None = None, budget: Budget | None = None) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name](camera or IdealCamera(), budget or Budget())
