"""What is drawn for RViz: the sphere's points, the lines of the gaze and the flat overview."""

import dataclasses
import math

import numpy as np
import pytest
import torch
import yaml

from look_around_ros.files import shipped
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim, Neck
from look_around_ros.memory.base import Belief
from look_around_ros.memory.sphere import DISPLAY_HEIGHT
from look_around_ros.memory.surface import Box
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.results import cloud, gaze, overview
from look_around_ros.results.viewpoints import Viewpoints, box_edges
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import ENDLESS_HEAD, Head, Pose

CENTRE = (3.0, -1.0, 1.2)


def frame_at(pan, tilt=0.0, **more):
    pixels = np.zeros((6, 8, 3), np.uint8)
    return Frame(pixels, np.radians([pan, tilt]), Lens.from_fov(60, 45), **more)


def white(height=DISPLAY_HEIGHT):
    shape = (height, 2 * height)
    return Belief(np.full((*shape, 3), 255, np.uint8), np.zeros(shape, bool), None)


def angles(line):
    x, y, z = line.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arcsin(z.clip(-1, 1))]))


@pytest.mark.parametrize("topic", ["cloud", "detail"])
def test_the_configs_squares_leave_no_hole_however_they_are_turned(topic):
    config = yaml.safe_load(shipped("config", "rviz", "look_around.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    (size,) = (d["Size (m)"] for d in displays if topic in d.get("Topic", {}).get("Value", ""))
    opaque = np.full((8, 16, 4), 255, np.uint8)
    points = cloud.points(white(), CENTRE) if topic == "cloud" else cloud.detail(opaque, CENTRE)
    places = points[:, :3] - np.float32(CENTRE)
    radius = np.linalg.norm(places, axis=1)
    assert np.ptp(radius) < 1e-4
    probes = np.random.default_rng(0).normal(size=(300, 3))
    probes *= radius[0] / np.linalg.norm(probes, axis=1, keepdims=True)
    bands = np.searchsorted(-places[:, 2], -probes[:, 2:] + [-size, size])
    gaps = [
        np.linalg.norm(places[low:high] - probe, axis=1).min()
        for probe, (low, high) in zip(probes, bands, strict=True)
    ]
    assert 0.35 * size < max(gaps) < 0.5 * size


def test_the_detail_holds_only_what_was_seen_in_its_place_and_colour():
    seen = np.zeros((90, 180, 4), np.uint8)
    seen[30:35, 40:50] = (1, 2, 3, 255)
    points = cloud.detail(seen)
    assert set(points[:, 3].copy().view(np.uint32)) == {0x010203}
    places = angles(points[:, :3] / cloud.DETAIL_RADIUS)
    assert [*places.min(0), *places.max(0)] == pytest.approx([80, 20, 100, 30], abs=0.3)


def test_a_move_is_drawn_the_way_that_the_head_must_go():
    for head, passes in ((ENDLESS_HEAD, 180), (Head.from_degrees((-170, 170), (0, 9)), 0)):
        lines = gaze.Gaze(head, first := frame_at(160))
        lines.stop(first, frame_at(-160).pose, None)
        way, view = map(angles, lines.lines()["route"])
        assert np.abs(np.abs(way[:, 0]) - passes).min() < 3
        assert way[-1] == pytest.approx([-160, 0]) and view[4] == pytest.approx([-160, 22.5])


def test_only_the_part_of_a_route_that_lies_ahead_is_drawn_even_if_it_turns_back():
    pans = [*range(0, 100, 5), *range(100, 15, -5)]
    route = Route.through(np.radians([(pan, 0) for pan in pans]))
    lines = gaze.Gaze(ENDLESS_HEAD, first := frame_at(0))
    lines.stop(first, route.end, route)
    for pan in range(10, 60, 10):
        lines.pass_by(frame_at(pan), None)
    drawn = lines.lines()
    ahead, behind = angles(drawn["route"][0])[:, 0], angles(drawn["gaze"][0])[:, 0]
    assert [ahead[0], ahead.max(), ahead[-1]] == pytest.approx([50, 100, 20])
    assert [behind[0], behind[-1]] == pytest.approx([0, 50]) and len(drawn["seen"]) == 1


def test_lines_are_in_the_fixed_frame_when_the_base_has_turned():
    turned = Neck.plain(Pose(math.radians(60), 0.0))
    neck = dataclasses.replace(turned, pose=Pose(0.0, 0.0), aim=Aim(*turned.pose))
    lines = gaze.Gaze(ENDLESS_HEAD, first := frame_at(60, neck=neck))
    lines.stop(first, frame_at(30, 10).pose, None)
    assert angles(lines.lines()["route"][0])[[0, -1]].ravel() == pytest.approx([60, 0, 90, 10])


def test_an_endless_patrol_draws_no_more_than_a_short_one():
    lines = gaze.Gaze(ENDLESS_HEAD, frame_at(0))
    for number in range(2 * gaze.MOST_LEGS):
        lines.stop(frame_at(number), None, None)
    drawn = lines.lines()
    assert len(drawn["seen"]) == gaze.MOST_OUTLINES and len(drawn["gaze"][0]) == gaze.MOST_LEGS + 1


def test_an_outline_shows_against_white_sky_and_on_both_sides_of_the_seam():
    lines = gaze.Gaze(ENDLESS_HEAD, frame_at(180)).lines()
    dark = overview.overview(white(), lines, "")[-overview.HEIGHT :].min(-1) < 100
    quarter = overview.WIDTH // 4
    assert dark[:, :quarter].any() and dark[:, -quarter:].any()
    assert not dark[:, quarter:-quarter].any()


@pytest.mark.parametrize("middle", [None, np.array([0.5, 0.1, 0.8])])
def test_the_next_viewpoint_is_drawn_where_the_camera_then_is(middle):
    memory, mask = VolumeMemory(), np.zeros((60, 80), np.uint8)
    mask[20:40, 30:50] = 255
    shown = []
    for turn, elevation in ((0, 20), (90, 20), (170, 40)):
        frame = frame_at(turn, elevation)
        ahead = Camera.of(frame.pose, frame.lens).axes[2]
        position = None if middle is None else tuple(middle - 0.4 * ahead)
        frame = dataclasses.replace(
            frame, pixels=np.dstack([mask] * 3), mask=mask, position=position
        )
        memory.add(frame, torch.device("cpu"), None)
        lines = gaze.Gaze(ENDLESS_HEAD, frame)
        lines.stop(frame, frame_at(170, 40).pose, None)
        shown.append(Viewpoints(memory, frame).lines(lines.lines()))
    assert shown[1]["route"][1] == pytest.approx(shown[2]["latest"][0], abs=0.02)
    assert middle is None or shown[2]["latest"][0][0] == pytest.approx(position)


def test_a_turned_box_is_drawn_along_its_own_sides():
    edges = box_edges(Box((1, 2, 3), (0.4, 0.2, 0.1), math.pi / 2))
    assert [*edges.min(0), *edges.max(0)] == pytest.approx([0.9, 1.8, 2.95, 1.1, 2.2, 3.05])
    assert np.linalg.norm(edges[::2] - edges[1::2], axis=1).sum() == pytest.approx(2.8)
