"""The presets agree with what their makers publish."""

import math
from dataclasses import replace

import pytest

from look_around_ros.settings.rig import load_rig

from helpers import poses

FLIR_STEP = 185.1428 / 3600
TIAGO_MARGIN = math.degrees(0.07)


@pytest.mark.parametrize(
    ("name", "pan", "tilt", "speed"),
    [
        # The unit's factory limits, in steps, where they are narrower than flir_ptu_description's.
        ("flir_d46", 3090 * FLIR_STEP, (-907 * FLIR_STEP, math.degrees(0.52)), 1.0),
        # The soft limits in tiago_description.
        ("tiago", 75 - TIAGO_MARGIN, (-60 + TIAGO_MARGIN, 45 - TIAGO_MARGIN), 3.0),
    ],
)
def test_a_heads_limits_lie_just_inside_its_makers(name, pan, tilt, speed):
    rig = load_rig(name, {})
    for (low, high), (lowest, highest) in ((rig.pan_limits, (-pan, pan)), (rig.tilt_limits, tilt)):
        assert 0 <= low - lowest < 0.2 and 0 <= highest - high < 0.2
    assert math.radians(rig.speed) <= speed


@pytest.mark.parametrize(
    "controller", ["scaled_joint_trajectory_controller", "joint_trajectory_controller"]
)
def test_ur_wrist_moves_under_the_default_controller_of_each_distribution(live, controller):
    graph = live(rig="ur_wrist", glimpses=2, without=["sim"])
    preset = graph.graph
    graph.graph = replace(preset, rig=replace(preset.rig, controller=controller))
    graph.add("sim")
    first, second = poses(graph.episode())
    assert max(abs(second - first)) > 10
