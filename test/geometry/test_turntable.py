"""Finding a turntable's geometry from outlines."""

import dataclasses
import math

import pytest

from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.turntable import Outline, find_turntable, touching_points

from helpers import degrees
from staged import LENS, SIZE, camera_at, corners

TURNS = range(0, 360, 45)


def outlines(direction=1, lens=LENS, **camera):
    return [
        Outline(degrees(direction * t, 30), lens, corners(camera_at(t, **camera))) for t in TURNS
    ]


@pytest.mark.parametrize(("elevation", "roll", "direction"), [(12, 4, 1), (50, 0, -1), (25, 90, 1)])
def test_the_axis_and_the_way_it_turns_are_found(elevation, roll, direction):
    given = outlines(direction, elevation_deg=elevation, roll_deg=roll, aside=0.04)
    found = find_turntable(given, knows_elevation=False)
    camera, true = found.camera(given[1].pose, LENS), camera_at(45, elevation, roll, 0.04)
    assert found.direction == direction and camera.axes == pytest.approx(true.axes, abs=0.015)


def test_an_unknown_focal_length_is_found():
    narrow = Lens(*(0.6 * part for part in dataclasses.astuple(LENS)))
    found = find_turntable(outlines(lens=narrow), knows_lens=False)
    assert found.lens(narrow).fov_deg[0] == pytest.approx(40, abs=1.5)


def test_one_bad_outline_is_outvoted():
    given = outlines()
    given[2] = dataclasses.replace(given[2], corners=given[2].corners * 1.4 + 0.1)
    assert math.degrees(find_turntable(given).rise) == pytest.approx(-5, abs=2.5)


def test_outlines_cross_on_the_true_top_and_foot():
    cameras = [camera_at(turn) for turn in TURNS]
    points, astray = touching_points(cameras, list(map(corners, cameras)))
    assert (points[:, 2].min(), points[:, 2].max(), astray) == pytest.approx(
        (0, SIZE[2], 0), abs=0.003
    )
