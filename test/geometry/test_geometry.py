import math

import numpy as np
import py360convert
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from look_around_ros.geometry import sphere
from look_around_ros.geometry.covering import covering
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import (
    Glimpse,
    ViewCutter,
    footprints,
    locate,
    pixel_rays,
    project,
)
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.settings.motion import Head, Range
from look_around_ros.worlds.panorama import PanoramaWorld

from helpers import LENS, degrees, direction_panorama, pixels, psnr, scene

pans = st.one_of(st.sampled_from([math.pi, -math.pi, 0.0]), st.floats(-10, 10))
tilts = st.one_of(st.sampled_from([math.pi / 2, -math.pi / 2]), st.floats(-1.57, 1.57))
poses = st.builds(lambda pan, tilt: torch.tensor([[pan, tilt]]), pans, tilts)
lenses = st.builds(Lens, st.floats(0.2, 1.2), st.floats(0.2, 1.2), *[st.floats(-0.05, 0.05)] * 2)


def view(panorama, pose, lens, size=(24, 32)):
    return ViewCutter(panorama)(pose[None], lens, size)[:, 0]


def test_a_panorama_has_pan_zero_in_the_middle_and_left_on_the_left():
    pan, tilt = sphere.pixel_angles(180)
    assert pan[[0, 179, 359]].rad2deg().tolist() == pytest.approx([179.5, 0.5, -179.5], abs=1e-3)
    assert tilt[0].rad2deg().item() == pytest.approx(89.5)


def test_a_view_is_upright_and_not_mirrored():
    _, left, up = view(direction_panorama(), torch.zeros(1, 2), LENS)[0]
    assert left[:, 0].min() > 0 > left[:, -1].max()
    assert up[0].min() > 0 > up[-1].max()


@given(poses, lenses)
def test_each_pixel_of_a_view_shows_its_own_ray(pose, lens):
    rays = sphere.directions(*pixel_rays(pose, lens, (48, 64))).permute(0, 3, 1, 2)
    assert (view(direction_panorama(), pose, lens, (48, 64)) - rays).abs().max() < 4e-3


@given(poses, lenses)
def test_locating_undoes_casting(pose, lens):
    points, margins = locate(pose, lens, *pixel_rays(pose, lens, (5, 7)))
    assert torch.allclose(points[0, ..., 0], sphere.pixel_centres(7).expand(5, 7), atol=1e-4)
    assert torch.allclose(points[0, ..., 1].T, sphere.pixel_centres(5).expand(7, 5), atol=1e-4)
    assert margins.min() > 0


@given(poses, lenses)
def test_a_view_pasted_back_is_the_panorama(pose, lens):
    truth, mosaic = direction_panorama(), Mosaic(1, 128)
    mosaic.paste(Glimpse(view(truth, pose, lens, lens.size_matching(256)), pose, lens))
    assert mosaic.seen.any()
    assert ((mosaic.pixels - truth) * mosaic.seen).abs().max() < 0.012


@given(poses, st.floats(20, 110), st.floats(20, 110))
def test_a_footprint_has_the_solid_angle_of_its_lens(pose, wide, high):
    exact = math.asin(math.sin(math.radians(wide) / 2) * math.sin(math.radians(high) / 2)) / math.pi
    area = sphere.sphere_mean(footprints(pose, Lens.from_fov(wide, high), 128))
    assert area.item() == pytest.approx(exact, rel=0.02)


@given(poses, st.integers(0, 127))
def test_turning_the_scene_and_the_camera_together_changes_nothing(pose, columns):
    panorama = torch.rand(1, 3, 64, 128, generator=torch.Generator().manual_seed(columns))
    turned = pose - torch.tensor([columns * math.tau / 128, 0])
    same = view(panorama.roll(columns, -1), turned, LENS)
    assert torch.allclose(same, view(panorama, pose, LENS), atol=2e-3)


@given(poses, lenses)
def test_a_large_mosaic_misses_nothing_outside_its_windows(pose, lens):
    glimpse, mosaic = Glimpse(torch.ones(1, 3, 8, 8), pose, lens), Mosaic(1, 300)
    mosaic.paste(glimpse)
    assert (mosaic.seen != (project(glimpse, 300)[1] > 0)).sum() <= 2


@pytest.mark.parametrize(("pan", "tilt"), [(0, 0), (70, 20), (180, -35), (-120, 90), (10, -88)])
def test_views_agree_with_py360convert(pan, tilt):
    # py360convert's field of view runs between the outer pixels' centres, and its pan to the right.
    lens = Lens(LENS.half_width * 320 / 319, LENS.half_height * 240 / 239)
    ours = view(
        PanoramaWorld.read(scene()).pixels, torch.tensor([degrees(pan, tilt)]), lens, (240, 320)
    )
    theirs = py360convert.e2p(pixels(scene()), (60, 45), -pan, tilt, (240, 320))
    assert psnr(ours[0].permute(1, 2, 0) * 255, theirs) > 40


def test_fine_detail_is_averaged_in_both_directions():
    noise = torch.rand(1, 1, 1024, 2048, generator=torch.Generator().manual_seed(0))
    assert view(noise, torch.tensor([[3.0, 0.3]]), LENS).std() < 0.04
    colours, margins = project(Glimpse(noise[..., :480, :640], torch.zeros(1, 2), LENS), 64)
    assert colours[margins > 0].std() < 0.04


@pytest.mark.parametrize("height", [16, 48, 100, 256])
def test_resizing_is_seamless(height):
    resized = sphere.resize(direction_panorama(64), height)
    assert (resized - direction_panorama(height)).abs().max() < 0.01


@given(poses)
def test_the_fill_meets_the_seen_pixels(pose):
    mosaic = Mosaic(1, 256)
    mosaic.paste(Glimpse(torch.full((1, 3, 9, 12), 0.8), pose, LENS))
    belief = mosaic.complete(torch.full((1, 3, 64, 128), 0.2))
    assert torch.allclose(belief[mosaic.seen.expand_as(belief)], torch.tensor(0.8))
    assert belief.diff(dim=-2).abs().max() < 0.15
    assert belief.min() == pytest.approx(0.2, abs=1e-3)


@given(lenses, st.integers(8, 999), st.integers(8, 999))
def test_a_lens_survives_its_camera_matrix(lens, height, width):
    again = Lens.from_matrix(lens.matrix((height, width)), (height, width))
    assert list(vars(again).values()) == pytest.approx(list(vars(lens).values()), abs=1e-9)


def test_the_viewgrid_covers_the_sphere():
    grid, truth = Viewgrid(), direction_panorama(64)
    views = ViewCutter(truth)(grid.poses()[None], grid.lens, (32, 32))
    assert (grid.panorama(views, torch.zeros(1), 64) - truth).abs().max() < 0.05


def test_viewgrid_moves_wrap_in_azimuth_and_stop_at_the_poles():
    space = ViewgridSpace(LENS)
    ways = space.ways(space.poses[:1]).view(5, 8)
    assert ways.tolist() == [[2, 2, 2, 0, 0, 0, 2, 2], [1, 1, 1, 0, 0, 0, 1, 1]] + [[0] * 8] * 3


@given(st.floats(-7, 7), st.floats(0, 8), st.floats(-1.5, 1.5), st.floats(0, 2))
def test_every_candidate_is_within_the_limits(pan, pan_span, tilt, tilt_span):
    ends = np.degrees([(pan, pan + pan_span), (tilt, min(tilt + tilt_span, 3))]).tolist()
    head = Head(*(Range.from_degrees(*pair) for pair in ends))
    assert head.holds(*Space(LENS, head).poses.T).all()


def test_only_a_continuous_joint_takes_the_short_way_round():
    start, end = degrees(170, 0), degrees(-170, 0)
    assert Head().move(start, end).degrees() == pytest.approx((20, 0))
    assert Head(Range(-3.1, 3.1)).move(start, end).degrees() == pytest.approx((-340, 0))
    assert Head().seconds(degrees(0, 0), degrees(60, 45)) == pytest.approx(1.5)


@pytest.mark.parametrize(
    "lens", [Lens.from_fov(28, 21), Lens.from_fov(60, 12), Lens(0.2, 0.15, -0.05, 0.045)]
)
def test_the_covering_views_of_a_narrow_lens_hold_the_whole_sphere(lens):
    space = Space(lens)
    views = space.poses[covering(space)]
    assert (locate(views, lens, *sphere.pixel_angles(70))[1].amax(0) > 0).all()
    assert len(views) * sphere.sphere_mean(footprints(views[0] * 0, lens, 128)) < 6


@given(st.floats(1, 170), st.floats(1, 170), st.floats(-3, 0), st.floats(0.01, 1.5))
def test_the_lattice_reaches_both_limits_in_steps_within_the_lens(wide, high, low, span):
    head = Head(Range(low, low + span), Range(low / 2, low / 2 + span))
    axes = Space(Lens.from_fov(wide, high), head).axes
    for angles, travel, fov in zip(axes, (head.pan, head.tilt), (wide, high), strict=True):
        assert angles[[0, -1]].tolist() == pytest.approx([travel.low, travel.high], abs=1e-6)
        assert angles.diff().max() < math.radians(min(0.81 * fov, 9.4))
