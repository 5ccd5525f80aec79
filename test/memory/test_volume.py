import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh
from solids import (
    RED,
    SIZE,
    animal,
    camera_of,
    frames_of,
    memory_of,
    part,
    ring,
    size_of,
    volume_of,
)

from look_around_ros.errors import InputError
from look_around_ros.geometry.camera import Camera, Plane
from look_around_ros.geometry.lens import Lens
from look_around_ros.memory.volume import MOST_VIEWS
from look_around_ros.settings.motion import Pose

CELLS = 48


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    return animal(tmp_path_factory.mktemp("animal") / "animal.glb")


@pytest.fixture(scope="module")
def frames(camera):
    return frames_of(camera, ring(8))


@pytest.fixture(scope="module")
def clean(frames):
    return memory_of(frames).surface(CELLS)


def assert_like(frames, clean, most=1.15):
    surface = memory_of(frames).surface(CELLS)
    assert surface.bounds == pytest.approx(clean.bounds, abs=0.012)
    assert 0.93 < volume_of(surface) / volume_of(clean) < most


def test_a_camera_gives_back_its_pose_and_roll():
    camera = Camera.of(Pose(2.0, -0.4), Lens.from_fov(50, 40), 0.7)
    assert (*camera.pose, camera.roll) == pytest.approx((2.0, -0.4, 0.7))
    assert camera.matrix()[:2, 3] == pytest.approx(0)


def test_silhouettes_give_the_place_and_size_in_metres(clean):
    assert clean.in_metres
    assert clean.bounds == pytest.approx(
        np.array([[0.45, -0.23, 0], [0.65, -0.17, 0.1]]), abs=0.008
    )
    assert clean.box.size == pytest.approx(SIZE, abs=0.015)


def test_without_positions_the_unit_is_unknown_until_it_is_corrected(camera, frames):
    memory = memory_of(replace(frame, position=None) for frame in frames)
    assert not memory.surface(16).in_metres
    mesh = camera.mesh
    memory.correct(
        lambda view: replace(view.given, position=view.given.position * mesh.radius), True
    )
    surface = memory.surface(CELLS)
    assert surface.in_metres
    assert size_of(surface) == pytest.approx(SIZE, abs=0.015)


def test_frames_with_and_without_a_position_do_not_mix(frames):
    with pytest.raises(InputError, match="position"):
        memory_of([frames[0], replace(frames[1], position=None)])


def test_a_camera_on_its_side_gives_the_same(frames, clean):
    def on_its_side(frame):
        pixels, mask = (np.rot90(each).copy() for each in (frame.pixels, frame.mask))
        lens = Lens(frame.lens.half_height, frame.lens.half_width)
        return replace(frame, pixels=pixels, mask=mask, lens=lens, roll=math.pi / 2)

    assert_like(map(on_its_side, frames), clean, 1.02)


def test_what_leaves_an_off_centre_picture_is_not_carved(frames, clean):
    def cropped(frame):
        matrix = frame.lens.matrix(frame.size)
        lens = Lens.from_matrix(matrix, (150, 115))
        return replace(frame, pixels=frame.pixels[:, :115], mask=frame.mask[:, :115], lens=lens)

    assert_like([cropped(f) if n % 3 else f for n, f in enumerate(frames)], clean, 1.3)


FLAWS = {
    "empty": lambda mask: mask * 0,
    "full": lambda mask: mask | 255,
    "half": lambda mask: mask * (np.arange(150)[:, None] < 75),
    "shifted": lambda mask: np.roll(mask, 30, 0),
    "tailless": lambda mask: cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((9, 9))),
    "holed": lambda mask: mask - cv2.erode(mask, np.ones((25, 25))),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_one_bad_mask_does_not_carve_the_object_away(frames, clean, flaw):
    bad = replace(frames[3], mask=FLAWS[flaw](frames[3].mask))
    assert_like([*frames[:3], bad, *frames[4:]], clean)


def test_one_pose_a_degree_off_leaves_a_thin_tail(frames, clean):
    off = replace(frames[2], pose=Pose(frames[2].pose.pan, frames[2].pose.tilt + math.radians(1)))
    assert_like([*frames[:2], off, *frames[3:]], clean, 1.05)


@pytest.mark.parametrize("told", [True, False])
def test_what_lies_behind_an_occluder_is_not_carved(camera, told):
    def behind_a_post(frame):
        post = np.zeros(frame.size, bool)
        post[:, 92:112] = True
        known = {"hidden": post} if told else {"depth": np.where(post, 0.1, frame.depth)}
        return replace(frame, mask=frame.mask * ~post, **known)

    frames = frames_of(camera, ring(8), depth=not told)
    posts = [behind_a_post(frame) if n % 2 else frame for n, frame in enumerate(frames)]
    assert_like(posts, memory_of(frames).surface(CELLS))


def test_nothing_is_left_below_a_support(camera):
    memory = memory_of(frames_of(camera, ring(6, (40,))))
    assert memory.surface(CELLS).bounds[0, 2] < -0.01
    memory.support = Plane()
    assert memory.surface(CELLS).bounds[0, 2] == pytest.approx(0, abs=0.001)


def test_depth_shows_a_hollow_that_no_outline_does():
    outline = [(0, 0), (0.05, 0), (0.05, 0.05), (0.04, 0.05), (0.04, 0.01), (0, 0.01)]
    bowl = part(trimesh.creation.revolve(outline), RED, (0, 0, 0))
    truth, camera = bowl.volume, camera_of("bowl.glb", bowl)
    poses = [*ring(6, (0, 60)), Pose(0, math.pi / 2)]
    flat, deep = (memory_of(frames_of(camera, poses, d)).surface(CELLS) for d in (False, True))
    assert volume_of(flat) > 1.9 * truth
    assert volume_of(deep) == pytest.approx(truth, rel=0.15)


def test_hundreds_of_frames_leave_a_few_views_from_all_round(camera):
    frame = camera(Pose(0, 0.3), (24, 32))
    memory = memory_of(replace(frame, pose=Pose(math.radians(n), 0.3)) for n in range(400))
    turns = sorted(view.given.pose.pan for view in memory.silhouettes)
    assert len(turns) == MOST_VIEWS
    assert np.diff([*turns, turns[0] + math.tau]).max() < math.radians(16)


@pytest.mark.parametrize("poses", [[Pose(0, 0)], [Pose(0, 0), Pose(math.pi, 0)]])
def test_views_along_one_line_give_a_bounded_surface(camera, poses):
    assert size_of(memory_of(frames_of(camera, poses)).surface(16)).max() < 0.5


def test_empty_masks_give_no_surface(frames):
    assert memory_of([replace(frames[0], mask=frames[0].mask * 0)]).surface() is None
