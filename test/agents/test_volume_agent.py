import math
from pathlib import Path

import pytest
import torch
from solids import animal, frames_of, ring, volume_of

from look_around_ros import Budget, Explorer, Head, Pose, load_agent
from look_around_ros.agents.checkpoint import new_agent
from look_around_ros.agents.volume.blocks import Blocks
from look_around_ros.agents.volume.vessels import Vessels
from look_around_ros.batch_random import BatchRandom
from look_around_ros.files import shipped
from look_around_ros.geometry import ball, object_views
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.spaces import ListedSpace
from look_around_ros.learning.batches import Sampler
from look_around_ros.learning.evaluation import evaluate
from look_around_ros.learning.learner import Learner, Stage
from look_around_ros.learning.process_group import join_process_group
from look_around_ros.learning.tasks import make_task
from look_around_ros.settings.recipe import load_recipe
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.sets import open_set, prepare
from look_around_ros.worlds.solids import solid

from helpers import CPU, refusal

POSES = torch.tensor([[0.0, 0.5], [1.0, 0.0], [2.1, -0.5], [3.1, 1.0]])


@pytest.fixture(scope="module")
def agent():
    return load_agent("volume").requires_grad_(False)


def test_it_halves_the_error_of_the_papers_agent_and_knows_its_own(agent, modelnet):
    task, scenes = make_task("objects"), open_set(modelnet).split("test")
    ours, theirs = (
        evaluate(each, "learned", task, scenes, task.starts()[[16, 53]], after=())
        for each in (agent, load_agent("lookaround-objects"))
    )
    error = ours.errors[..., -1].mean()
    assert error < 0.45 * theirs.errors[..., -1].mean()
    assert 0.4 < ours.expected[..., -1].mean() / error < 3.5


def test_it_does_not_know_which_way_an_object_faces(agent):
    greys = Blocks(BatchRandom(0, 1, CPU), slice(1)).views(POSES[None])[0]

    def guess(turn):
        state = None
        for grey, pose in zip(greys, POSES + torch.tensor([turn, 0]), strict=True):
            state = agent.observe(state, Glimpse(grey[None, None], pose[None], object_views.LENS))
        return agent.decode(state).pixels

    assert (guess(0.0) - guess(math.radians(30))).abs().mean() < 1e-3


def test_its_guess_brings_the_hull_nearer_to_the_truth(agent):
    explorer = Explorer(agent, "one-view", Head(), Budget(3))
    for frame in frames_of(animal(), ring(3, (40,))):
        explorer.see(frame)
    explorer.belief()
    hull, guess = (volume_of(explorer.memory.surface(40, g)) / 6e-4 - 1 for g in (False, True))
    assert abs(guess) < 0.85 * hull


def test_it_chooses_among_listed_poses_and_only_by_listed_moves(agent):
    listed = ((0.0, 0.2), (0.1, 0.2), (1.6, 0.1), (1.4, 1.2))
    frame = animal()(Pose(*listed[0]), (60, 80))
    for moves, best in (({(0, 1), (0, 2)}, 2), ({(0, 1), (1, 2)}, 1)):
        space = ListedSpace(frame.lens, listed=listed, moves=frozenset(moves))
        decision = Explorer(agent, "learned", Head(), Budget(), space=space).see(frame)
        assert decision.best == pytest.approx(listed[best])


@pytest.mark.parametrize("kind", [Blocks, Vessels])
def test_a_made_up_solid_lies_within_its_views(kind):
    shapes = kind(BatchRandom(0, 3, CPU), slice(3))
    poses = POSES.expand(3, -1, -1)
    views = ball.BallViews.of_set(shapes.views(poses), poses)
    places = views.project(ball.voxel_centres(32, CPU)[None])[0]
    covered = ball.sample_views(views.images[:, :, 1:], places).amin((1, 2))
    assert covered[shapes.distances().flatten(1) < 0].mean() > 0.9


def test_a_solid_has_a_mugs_hollow_outside_it():
    column = solid(Mesh(shipped("sim", "objects", "mug.off")))[16, 16]
    assert column[16:].min() > 128
    assert column[:16].min() < 145


def test_a_set_without_solids_is_refused_for_training(modelnet, capsys):
    assert "--solids" in refusal(capsys, "train", modelnet, "--agent", "volume")


def test_training_resumes_with_the_same_updates(modelnet):
    scenes = prepare(modelnet.parent / "meshes" / "cone" / "test", Path("set"), solids=True)
    recipe = load_recipe("volume", {"batch": 2})

    def learner():
        fresh = new_agent("volume", {"width": 16})
        stage, sampler = Stage("best", make_task("objects"), 9, ()), Sampler(fresh, scenes, recipe)
        return Learner(fresh, recipe, stage, sampler, processes)

    with join_process_group(CPU) as processes:
        whole, resumed = learner(), learner()
        assert whole.update(0)["distances"] > 0
        resumed.restore({name: value.clone() for name, value in whole.tensors().items()})
        whole.update(1)
        resumed.update(1)
    ours, theirs = whole.tensors(), resumed.tensors()
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
