"""From a set to worlds on a device: in order for evaluation, or drawn at random for training."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent
from look_around_ros.batch_random import BatchRandom
from look_around_ros.learning.curricula import CURRICULA, World
from look_around_ros.learning.tasks import Task
from look_around_ros.learning.trials import Trial
from look_around_ros.settings.recipe import Recipe
from look_around_ros.worlds.objects import ObjectWorld
from look_around_ros.worlds.sets import SceneSet


def trials(agent: Agent[Any], task: Task, scenes: SceneSet, size: int) -> Iterator[Trial]:
    """The scenes in batches of `size`, on the agent's device."""
    task.check(agent, scenes.subject)
    space, labels = task.space(agent, agent.device), _labels(agent, scenes)
    for first in range(0, len(scenes), size):
        layers = _load(scenes, range(first, min(first + size, len(scenes))), agent.device)
        world = CURRICULA[scenes.subject].world.from_bytes(layers)
        yield task.Trial(world, space, labels[first : first + size], _whole(layers))


class Sampler:
    """Draws augmented batches, so that large places or classes do not crowd out small ones."""

    def __init__(self, agent: Agent[Any], scenes: SceneSet, recipe: Recipe) -> None:
        self._scenes, self._recipe, device = scenes, recipe, agent.device
        self._curriculum, self._labels = CURRICULA[scenes.subject], _labels(agent, scenes)
        sizes = Counter(entry.place for entry in scenes.entries)
        weights = torch.tensor(
            [sizes[e.place] ** -recipe.balance for e in scenes.entries], device=device
        )
        weights = weights / self._labels.bincount(weights)[self._labels]
        self._ends = (weights.double().cumsum(0) / weights.sum())[:-1].float()
        self._resident, self._resident_whole = None, False
        size = len(scenes) * scenes.read([0]).nbytes
        if device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 4:
            chunks = torch.arange(len(scenes)).split(256)
            self._resident = torch.cat([_load(scenes, chunk.tolist(), device) for chunk in chunks])
            self._resident_whole = _whole(self._resident)

    def draw(self, rng: BatchRandom) -> tuple[World, Tensor, bool]:
        """A world, its labels, and whether it is free of holes."""
        rows, recipe = torch.searchsorted(self._ends, rng.uniform()), self._recipe
        if self._resident is None:
            layers = _load(self._scenes, rows.tolist(), rng.device)
            whole = _whole(layers)
        else:
            layers, whole = self._resident[rows], self._resident_whole
        if recipe.augment == 0:
            world = self._curriculum.world.from_bytes(layers)
        else:
            world = self._curriculum.augmented(layers, rng, recipe)
        if recipe.solids and self._scenes.solids and isinstance(world, ObjectWorld):
            world.solids = torch.from_numpy(self._scenes.solids(rows.tolist())).to(rng.device)
        return world, self._labels[rows], whole


def _load(scenes: SceneSet, rows: Sequence[int], device: torch.device) -> Tensor:
    return torch.from_numpy(scenes.read(rows)).to(device)


def _whole(layers: Tensor) -> bool:
    """Coverage is the last byte, of a scene's pixel and of an object's view alike."""
    return bool(layers[..., -1].min() == 255)


def _labels(agent: Agent[Any], scenes: SceneSet) -> Tensor:
    """Indices into the agent's classes; past their end for any other label."""
    classes = {name: i for i, name in enumerate(getattr(agent.config, "classes", ()))}
    indices = [classes.get(entry.label, len(classes)) for entry in scenes.entries]
    return torch.tensor(indices, device=agent.device)
