import dataclasses
import functools
import math

import cv2
import numpy as np
import pytest

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import angle_between
from look_around_ros.rig.frame import Frame
from look_around_ros.stitching import atlas
from look_around_ros.stitching.stitcher import Stitcher

from helpers import LENS, pixels, psnr, scene

SIZE, HEIGHT = (180, 240), 256
RING = [(pan, 0) for pan in range(0, 360, 40)]
RED = (230, 20, 20)


@functools.cache
def world(name="courtyard"):
    return np.uint8(0.7 * pixels(scene(name))[..., :3])


def view(source, pose, lens=LENS, roll=0.0, turning=None):
    """`turning` is the camera's rotation from its top row's exposure to its bottom row's."""
    grid = optical.pixel_grid(SIZE)
    rays = optical.rays(grid, lens, SIZE)
    if turning is not None:
        rays = rays + np.cross(turning, rays) * (grid[..., 1:] / SIZE[0] - 0.5)
    x, y, z = np.moveaxis(rays @ optical.attitude(*np.radians(pose), roll).T, -1, 0)
    places = 1 - np.arctan2(y, x) / np.pi, 0.5 - np.arctan2(z, np.hypot(x, y)) / np.pi
    where = np.dstack(places) * len(source) - 0.5
    where[..., 1] = where[..., 1].clip(0, len(source) - 1)
    return optical.remap(source, where, cv2.INTER_LINEAR, cv2.BORDER_WRAP)


def frame(picture, pose, **more):
    return Frame(np.uint8(np.clip(picture, 0, 255).round()), np.radians(pose), LENS, **more)


def stitched(frames, on_the_way=False, height=HEIGHT):
    stitcher = Stitcher(height)
    for number, each in enumerate(frames):
        (stitcher.add_on_the_way if on_the_way and number else stitcher.add)(each)
        stitcher.settle()
    stitcher.panorama()
    return stitcher


def found_degrees(stitcher, frames):
    return np.degrees(stitcher.aims(list(range(len(frames))), [each.aim for each in frames]))


def worst_misplacement(stitcher, frames, truth):
    """In degrees, after the one rotation of the whole that no picture can show."""
    found = np.array([optical.attitude(*np.radians(a)) for a in found_degrees(stitcher, frames)])
    true = np.array([optical.attitude(*np.radians(pose)) for pose in truth])
    u, _, vt = np.linalg.svd((true @ found.swapaxes(1, 2)).sum(0))
    return np.degrees(angle_between(u @ vt @ found, true).max())


def likeness(stitcher, source):
    made = stitcher.panorama()
    truth = cv2.resize(source, made.seen.shape[::-1], interpolation=cv2.INTER_AREA)
    return psnr(made.pixels[made.seen], truth[made.seen])


def test_exact_frames_keep_their_poses_and_colours_across_the_seam_and_the_poles():
    poses = [(170, 0), (-150, 10), (180, 40), (20, 75), (0, -90), (100, -60)]
    frames = [frame(view(world(), pose, roll=0.2), pose, roll=0.2) for pose in poses]
    stitcher = stitched(frames)
    assert found_degrees(stitcher, frames)[:, :2] == pytest.approx(np.array(poses))
    assert not any(stitcher.atlas.optics) and not stitcher.notices()
    assert not any(keyframe.gains.any() for keyframe in stitcher.atlas.keyframes)
    seen = stitcher.panorama().seen
    assert seen[[0, -1]].all() and seen[HEIGHT // 2, [0, -1]].all()
    assert not stitcher.panorama().pixels[~seen].any()
    assert (seen != stitcher.sketch(HEIGHT).seen).mean() < 0.001
    assert likeness(stitcher, world()) > 37


def test_poor_encoders_and_a_wrong_focal_length_are_corrected_and_the_loop_closes():
    longer = Lens(LENS.half_width / 1.08, LENS.half_height / 1.08)
    stated = RING + np.random.default_rng(0).normal(0, 2, (len(RING), 2))
    frames = [frame(view(world(), p, longer), s) for p, s in zip(RING, stated, strict=True)]
    stitcher = stitched(frames)
    assert worst_misplacement(stitcher, frames, RING) < 0.3
    assert stitcher.atlas.optics.zoom_x == pytest.approx(math.log(1.08), abs=0.003)
    (notice,) = stitcher.notices()
    assert "a lens of 56." in notice and not stitcher.notices()


def test_gain_white_balance_and_vignetting_are_matched():
    random, rays = np.random.default_rng(1), optical.rays(optical.pixel_grid(SIZE), LENS, SIZE)
    vignette = 1 - 0.4 * (rays[..., :2] ** 2).sum(-1, keepdims=True)
    gains = [1, *(random.uniform(0.7, 1.2) * random.uniform(0.9, 1.1, 3) for _ in RING[1:])]
    frames = [frame(view(world(), p) * vignette * g, p) for p, g in zip(RING, gains, strict=True)]
    clean = stitched(frame(view(world(), pose), pose) for pose in RING).panorama()
    assert psnr(stitched(frames).panorama().pixels[clean.seen], clean.pixels[clean.seen]) > 45


@pytest.mark.parametrize("name", ["courtyard", "forest", "interior"])
def test_an_agent_gets_each_glimpse_at_the_colours_of_those_before_it(name):
    stitcher = Stitcher()
    for pan, tint in {0: 1, 40: (0.92, 1, 1.1), -40: 1.2, 80: (0.7, 0.9, 1.3)}.items():
        added = stitcher.add(frame(view(world(name), (pan, 0)) * np.float32(tint), (pan, 0)))
        assert np.exp(added.gains) * tint == pytest.approx([1, 1, 1], abs=0.012)


@pytest.mark.parametrize("turn", [lambda step: 0.8 * step, lambda step: 25 * (step > 9)])
def test_a_base_that_turns_with_no_tf_is_followed_and_reported(turn):
    stated = [(8 * step, 10 * math.sin(step / 3)) for step in range(20)]
    truth = [(pan + turn(step), tilt) for step, (pan, tilt) in enumerate(stated)]
    frames = [frame(view(world(), t), s) for t, s in zip(truth, stated, strict=True)]
    stitcher = stitched(frames, on_the_way=True)
    assert found_degrees(stitcher, frames)[:, :2] == pytest.approx(np.array(truth), abs=0.5)
    assert "the base turns" in stitcher.notices()[0]


def test_the_skew_of_a_rolling_shutter_is_measured():
    def pose(seconds):
        return 60 * seconds, 25 * math.sin(2 * seconds)

    frames = [frame(view(world(), pose(0)), pose(0), time=0.0)]
    for seconds in np.arange(1, 20) / 10:
        first, last = (optical.attitude(*np.radians(pose(seconds + s))) for s in (-0.015, 0.015))
        picture = view(world(), pose(seconds), turning=optical.turn(first, last))
        frames.append(frame(picture, pose(seconds), time=seconds))
    assert stitched(frames, on_the_way=True).atlas.optics.readout == pytest.approx(0.03, abs=0.005)


def noisy_wall(pose):
    return np.random.default_rng(pose[0]).normal(128, 4, (*SIZE, 3))


def dirty_lens(pose):
    return 128 + 0.2 * (view(world(), (0, 0)) - 128.0)


def tiles(pose):
    rows, columns = np.indices((900, 1800)) * math.tau / 30
    return view(np.uint8(128 + 80 * np.sin(rows) * np.sin(columns))[..., None].repeat(3, 2), pose)


@pytest.mark.parametrize("picture", [noisy_wall, dirty_lens, tiles])
def test_what_shows_no_motion_falls_back_on_the_joints(picture):
    poses = [(pan, 0) for pan in (0, 7, 20, 45, 80)]
    frames = [frame(picture(pose), pose) for pose in poses]
    assert found_degrees(stitched(frames), frames)[:, :2] == pytest.approx(np.array(poses), abs=0.1)


@pytest.mark.parametrize("stated", [0.0, 0.04])
@pytest.mark.parametrize("is_blurred_first", [True, False])
def test_a_sharp_frame_replaces_a_blurred_one(stated, is_blurred_first):
    sharp = frame(view(world("forest"), (0, 0)), (0, 0))
    blurred = frame(cv2.blur(view(world("forest"), (4, 0)), (9, 1)), (4, 0), blur=stated)
    frames = [blurred, sharp] if is_blurred_first else [sharp, blurred]
    both, alone = (stitched(f, True, 512).panorama().pixels for f in (frames, [sharp]))
    middle = np.s_[220:292, 450:570]
    assert psnr(both[middle], alone[middle]) > 33


def with_passer_by(pan):
    source = world().copy()
    centre = round((0.5 - pan / 360) * source.shape[1]), len(source) // 2
    cv2.ellipse(source, centre, (len(source) // 45, len(source) // 15), 0, 0, 360, RED, -1)
    return source


def red_area(picture):
    return (abs(picture.astype(int) - RED).max(-1) < 40).sum()


@pytest.mark.parametrize("middle", [20, 180])
def test_a_seam_goes_round_a_passer_by(middle):
    there = frame(view(with_passer_by(middle - 2), (middle - 18, 0)), (middle - 18, 0))
    gone = frame(view(world(), (middle + 18, 0)), (middle + 18, 0))
    share = red_area(stitched([there, gone]).panorama().pixels) / red_area(
        stitched([there]).panorama().pixels
    )
    assert share < 0.02 or share > 0.98


def test_a_passer_by_whom_most_frames_lack_is_left_out():
    frames = [
        frame(view(with_passer_by(p) if p == 16 else world(), (p, 0)), (p, 0))
        for p in range(0, 33, 8)
    ]
    assert red_area(stitched(frames).panorama().pixels) == 0


def test_a_frame_that_cannot_be_placed_is_dropped_unless_the_scene_has_changed():
    stitcher = stitched([frame(view(world(), (0, 0)), (0, 0))])
    assert stitcher.add_on_the_way(frame(view(world(), (5, 0)), (5, 0), blur=0.3)) is None
    other = frame(view(world("forest"), (5, 0)), (5, 0))
    assert [bool(stitcher.add_on_the_way(other)) for _ in range(5)] == [False] * 3 + [True] * 2
    assert "does not show what was seen" in stitcher.notices()[0]


def test_keyframes_are_bounded_and_no_place_is_lost(monkeypatch):
    monkeypatch.setattr(atlas, "MOST_KEYFRAMES", 8)
    poses = [(60 * math.sin(step / 4), 0) for step in range(50)]
    frames = [frame(view(world(), pose), pose, time=20.0 * n) for n, pose in enumerate(poses)]
    stitcher = stitched(frames, on_the_way=True)
    assert len(stitcher.atlas.keyframes) == 8
    assert stitcher.panorama().seen[HEIGHT // 2].mean() > 176 / 360
    assert found_degrees(stitcher, frames)[:, :2] == pytest.approx(np.array(poses), abs=0.1)
    times = stitcher.seen_at()
    assert np.nanmax(times) == 980 and np.nanmin(times) > 400 and np.isnan(times[:, 0]).all()


def test_a_buffer_may_be_reused_after_a_frame_on_the_way():
    stitcher, later = stitched([frame(view(world(), (0, 0)), (0, 0))]), (30, 0)
    stitcher.add_on_the_way(reused := frame(view(world(), later), later))
    reused.pixels[:] = 0
    assert likeness(stitcher, world()) > 33


@pytest.mark.parametrize(
    "size, fov", [((1, 1), 60), ((3, 400), 60), ((60, 80), 2), ((90, 90), 160)]
)
def test_any_shape_of_frame_and_lens_makes_a_panorama(size, fov):
    lens = Lens(*np.tan(np.radians([fov / 2, fov / 2.5])))
    plain = frame(np.full((*size, 3), 99), (0, 0))
    frames = [
        dataclasses.replace(plain, lens=lens, pose=(lens.half_width * n, n)) for n in (0, 0.01, 1.5)
    ]
    made = stitched(frames, height=333).panorama()
    assert made.seen.shape == (333, 666) and made.seen.any()
    assert made.pixels[made.seen] == pytest.approx(99, abs=1)
