"""A rig's frames of an object: where the camera is, and what marks the object."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from look_around_ros.errors import Fault, InputError
from look_around_ros.files import shipped
from look_around_ros.geometry.aiming import aim
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.object_frames import ObjectFrames, Pending
from look_around_ros.rig.separation import Backdrop
from look_around_ros.rig.transforms import Transforms
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import wrap
from look_around_ros.settings.rig import load_rig

from helpers import degrees, image_message
from staged import camera_at, overlap, shot

PIXELS, _, TRUE = shot(camera_at(0))
ARM = {"shoulder_lift_joint": 1.0107, "elbow_joint": -2.1809, "wrist_2_joint": 1.1703}


def frames_of(name, robot=None, angles=(), **settings):
    rig, tree = load_rig(name, {"fov": (40, 30.5), **settings}), Transforms()
    if robot:
        tree.describe(Urdf(shipped("sim", "robots", robot).read_text(), "urdf"))
    tree.add_angles(dict.fromkeys(rig.joints, 0.0) | dict(angles), 0.0)
    return ObjectFrames(rig, LensSource(rig), Backdrop(rig), tree, may_block=True)


def mask_at(second):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=second, nanosec=0))
    return image_message(TRUE.astype(np.uint8), "mono8", header=header)


def taken(frames, pose):
    frames.hear("mask", mask_at(5))
    return frames.at_rest(PIXELS, pose, 5.0, 0.0, 0.0)


def test_a_slow_mask_is_waited_for_and_an_old_one_is_never_taken():
    frames = frames_of("turntable", mask_topic="mask")
    frames.hear("mask", mask_at(4))
    with pytest.raises(Pending, match="nothing on mask"):
        frames.at_rest(PIXELS, degrees(0, 30), 5.0, 0.0, 0.0)
    frames.hear("mask", mask_at(5))
    frame = frames.at_rest(PIXELS, degrees(0, 30), 7.0, 2.0, 0.0)
    assert overlap(frame.mask, TRUE) == 1 and (frame.position, frame.base_frame) == (None, "object")


def test_a_region_is_a_square_with_its_own_lens():
    frame = taken(frames_of("turntable", mask_topic="mask", region=(0.5, 0, 1, 1)), degrees(0, 30))
    assert frame.size == frame.mask.shape == (180, 180)
    assert frame.lens.centre_x == pytest.approx(math.tan(math.radians(20)) / 2)


def test_a_urdf_places_the_camera_in_the_plates_frame_and_tells_where_a_turn_leads():
    frames = frames_of("sim_turntable", "turntable.urdf", mask_topic="mask", pan_sign=-1)
    frame = taken(frames, degrees(90, 25))
    assert frame.base_frame == "plate" and frame.head_pose == degrees(90, 25)
    assert frame.position == pytest.approx((0, 0.5438, 0.3336), abs=1e-4)
    onward = aim(frame.neck, torch.tensor(degrees(120, 25)))
    assert (wrap(onward[0].item()), onward[1].item()) == pytest.approx(degrees(-120, 25), abs=1e-3)


def test_the_gripper_is_hidden_and_the_object_is_in_its_frame():
    frame = taken(frames_of("sim_gripper", "arm.urdf", ARM, mask_topic="mask"), degrees(0, 10))
    assert frame.base_frame == "tool0" and not frame.staging.stands
    assert frame.hidden[5, 110:130].all() and not frame.hidden[70:].any()


def test_a_camera_that_moves_needs_more_than_a_background_picture():
    assert "the camera moves" in frames_of("sim_arm", "arm.urdf", depth_topic=None).lack()


def test_a_camera_that_was_mounted_anew_is_a_fault():
    frames = frames_of(
        "sim_arm_taught",
        "arm.urdf",
        depth_topic=None,
        mask_topic="mask",
        camera_frame="camera_optical_frame",
    )
    with pytest.raises(Fault, match="teach the viewpoints again"):
        taken(frames, degrees(0, 30))


def test_an_arm_without_a_urdf_or_tf_is_refused():
    with pytest.raises(InputError, match="no URDF or TF"):
        taken(frames_of("sim_arm_taught", depth_topic=None, mask_topic="mask"), degrees(0, 30))
