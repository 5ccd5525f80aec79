"""What learning does differently for scenes, objects and photos."""

from abc import ABC, abstractmethod

from torch import Tensor

from look_around_ros.batch_random import BatchRandom
from look_around_ros.learning.augment import augment_objects, augment_photos, augment_scenes
from look_around_ros.settings.recipe import Recipe
from look_around_ros.settings.subjects import OBJECT, PHOTO, SCENE, Subject
from look_around_ros.worlds.objects import ObjectWorld
from look_around_ros.worlds.panorama import PanoramaWorld
from look_around_ros.worlds.photos import PhotoWorld

World = PanoramaWorld | ObjectWorld | PhotoWorld


class Curriculum(ABC):
    """The worlds in which an agent learns one subject, and how the CVPR 2018 paper tests it."""

    world: type[World]
    recipe_suffix = ""
    """Follows an agent's name in the name of its recipe for this subject."""
    paper_task = "viewgrid"
    tests_unseen_classes = False
    """Whether the paper's table has a column for classes that training never met."""
    newer_agents: tuple[str, ...] = ()
    """Shipped agents that the paper's table shows beside the paper's own."""

    @abstractmethod
    def augmented(self, layers: Tensor, rng: BatchRandom, recipe: Recipe) -> World:
        """A world from a set's bytes, changed at random."""


class SceneCurriculum(Curriculum):
    world = PanoramaWorld
    newer_agents = ("sphere",)

    def augmented(self, layers: Tensor, rng: BatchRandom, recipe: Recipe) -> World:
        return augment_scenes(layers, rng, recipe.augment, recipe.height)


class ObjectCurriculum(Curriculum):
    world = ObjectWorld
    recipe_suffix = "-objects"
    paper_task = "objects"
    tests_unseen_classes = True

    def augmented(self, layers: Tensor, rng: BatchRandom, recipe: Recipe) -> World:
        return augment_objects(layers, rng, recipe.augment, recipe.upside_down)


class PhotoCurriculum(Curriculum):
    world = PhotoWorld

    def augmented(self, layers: Tensor, rng: BatchRandom, recipe: Recipe) -> World:
        return augment_photos(layers, rng, recipe.augment)


CURRICULA: dict[Subject, Curriculum] = {
    SCENE: SceneCurriculum(),
    OBJECT: ObjectCurriculum(),
    PHOTO: PhotoCurriculum(),
}
