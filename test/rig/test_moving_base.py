"""Whatever the base does, a glimpse is placed where it looked, or is not taken."""

import math

import numpy as np
import pytest

from look_around_ros.errors import Fault
from look_around_ros.geometry.neck import OPTICAL, Aim, angle_between
from look_around_ros.settings.motion import Pose

from mobile_rig import MobileRig, ramp
from robots import neck, random_neck

POSES = (None, Pose(0.9, -0.2), Pose(-0.3, 0.3))


def errors_deg(rig, poses=POSES):
    looks = [rig.look(pose) for pose in poses]
    turned = Aim(0, 0, math.radians(rig.capture.poses.upright_deg)).rotation() @ OPTICAL
    return np.degrees([angle_between(f.aim.rotation() @ turned, true) for f, true in looks])


@pytest.mark.parametrize("seed", [0, 1, 3, 4])
def test_a_base_may_turn_at_any_moment_under_any_neck(seed):
    begin = 0.3 + 0.4 * seed
    rig = MobileRig(random_neck(seed), ramp(begin, begin + 0.9, 60), odometry_delay=0.1 * seed)
    assert errors_deg(rig).max() < 0.3


def test_a_base_that_turns_back_as_the_head_turns_is_no_frozen_camera():
    rig = MobileRig(neck())
    rig.look()
    rig.heading = ramp(rig.now + 0.1, rig.now + 0.5, -60)
    assert errors_deg(rig, [Pose(0.2 + math.radians(60), 0.1)]).max() < 0.3


def test_a_glimpse_waits_out_a_long_turn_and_is_taken_during_a_slow_one():
    assert errors_deg(MobileRig(neck(), ramp(0.5, 7.5, 300)), POSES[:2]).max() < 0.3
    assert errors_deg(MobileRig(neck(), lambda time: 6 * time), POSES[:2]).max() < 1


def test_driving_for_half_a_second_ends_the_episode_before_the_next_glimpse():
    rig = MobileRig(neck())
    rig.look()
    rig.driven = ramp(rig.now + 0.2, rig.now + 0.7, 0.5)
    with pytest.raises(Fault, match="the base drove"):
        rig.look(POSES[1])


def test_a_base_that_drives_before_the_first_glimpse_is_waited_for():
    frame, _ = MobileRig(neck(), driven=ramp(0, 1.5, 1.5)).look()
    assert frame.position[0] == pytest.approx(1.56, abs=0.01)


def test_odometry_that_stops_is_never_taken_for_a_base_at_rest():
    rig = MobileRig(neck())
    rig.look()
    rig.odometry_ends = rig.now
    with pytest.raises(Fault, match=r"the odometry from odom to base_link is \d.\d s old"):
        rig.look(POSES[1])
