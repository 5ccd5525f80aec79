"""The camera's pose comes from the robot's description, or is not given at all."""

import contextlib
import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
import torch

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.aiming import camera_axes
from look_around_ros.geometry.neck import Aim, angle_between
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

from robots import Link, base_at, joint_state, matrix, neck, odometry, random_neck, stamped

START, EXACT = 100.0, math.radians(0.05)
REST = Pose(0.4, -0.3)


def described(robot, image_frame="eye_optical", **settings):
    poses = CameraPoses(Rig(**settings))
    poses.transforms.describe(Urdf(robot.urdf(), ""))
    poses.image_frame = image_frame
    return poses


def upright(poses, rotation):
    return rotation @ Aim(0, 0, -math.radians(poses.upright_deg)).rotation()


def rotation_of(placement):
    return Aim(*placement.pose, placement.roll).rotation()


def path(time):
    """Pan, tilt and the base, which turns through 180 degrees from north."""
    return 0.9 * math.sin(time), 0.6 * math.cos(time), base_at(150 + 40 * time)


@pytest.mark.parametrize("source", ["urdf", "tf"])
@pytest.mark.parametrize("seed", range(6))
def test_any_moving_neck_on_a_turning_base_is_placed_between_its_readings(seed, source):
    robot = random_neck(seed)
    poses = described(robot)
    if source == "tf":
        poses = CameraPoses(Rig(camera_frame="eye_optical"))
        poses.transforms.hear_static(robot.tf(0))
    tree = poses.transforms
    for time in np.arange(0, 1.5, 0.04):
        (pan, tilt, base), stamp, now = path(time), START + time, time + 0.03
        tree.hear_joints(joint_state(stamp, pan=pan, tilt=tilt), now, START + now)
        if source == "tf":
            message = robot.tf(stamp, {"pan": pan, "tilt": tilt})
            message.transforms.append(stamped("odom", "base_link", base, stamp))
            tree.hear_tf(message, now, START + now)
        else:
            tree.hear_odometry(odometry(base, stamp), now, START + now)
    times = np.linspace(0.01, 1.4, 9)
    truth = np.array([upright(poses, robot.camera(*path(time))) for time in times])
    assert angle_between(poses.rotations(times), truth).max() < EXACT
    placed = poses.at(times[4])
    assert placed.base_frame == "odom" and angle_between(rotation_of(placed), truth[4]) < EXACT
    assert placed.position == pytest.approx(robot.optical(*path(times[4]))[:3, 3], abs=1e-3)
    assert placed.head_pose == pytest.approx(path(times[4])[:2], abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_frames_neck_tells_where_any_other_pose_would_look(seed):
    robot = random_neck(seed)
    poses = described(robot)
    axes = camera_axes(poses.at(0, REST).neck, torch.tensor([-1.0, 0.8]).double()).numpy()
    assert angle_between(axes.T, upright(poses, robot.camera(-1.0, 0.8))) < EXACT


def test_a_plain_neck_gives_exactly_the_joints_angles():
    placed = described(neck()).at(0, REST)
    assert (placed.pose, placed.roll, placed.neck, placed.base_frame) == (
        REST,
        0,
        None,
        "base_link",
    )


def test_a_camera_on_its_side_gives_upright_pictures_in_a_frame_of_their_own():
    poses = described(neck(mount=(math.pi / 2, 0, 0)))
    assert (poses.upright_deg, poses.layout.camera_frame) == (90, "eye_optical_upright")
    assert poses.at(0, REST).neck is None


@pytest.mark.parametrize("image_frame", ["", "camera_link", "somewhere", "/eye_optical"])
def test_the_optical_frame_is_found_whatever_the_images_name(image_frame):
    robot = neck(tilt_first=True, mount=(0.1, 0.3, 0.2))
    placed = described(robot, image_frame).at(0, REST)
    assert angle_between(rotation_of(placed), robot.camera(*REST)) < EXACT


@pytest.mark.parametrize("last", ["optical under another name", "body", "no camera"])
def test_a_description_without_an_optical_frame_is_read_by_convention(last):
    robot = neck(tilt=(0, 1, 0), tilt_first=True)
    truth, robot.links[-1].name = robot.camera(*REST), "webcam"
    del robot.links[{"body": 4, "no camera": 3}.get(last, 5) :]
    placed = described(robot, "" if last == "no camera" else robot.links[-1].name).at(0, REST)
    assert angle_between(rotation_of(placed), truth) < EXACT


def test_two_cameras_that_look_different_ways_are_not_guessed_between():
    poses = described(neck(), "")
    rear = stamped("tilt_link", "rear_optical", matrix(), 0)
    poses.transforms.hear_static(Message(transforms=[rear]))
    with pytest.raises(InputError, match="set camera_frame"):
        poses.at(0, REST)


@pytest.mark.parametrize(
    "settings",
    [
        {"tilt_sign": -1},
        {"pan_offset": 40},
        {"tilt_offset": 3},
        {"pan_sign": -1, "tilt_sign": -1, "camera_roll": 180},
        {"poses": "settings"},
    ],
)
def test_settings_that_describe_the_head_are_believed_over_the_urdf(settings):
    poses = described(neck(mount=(0, 0.04, 0)), **settings)
    placed = poses.at(0, REST)
    assert (placed.pose, placed.roll) == (REST, 0)
    assert poses.upright_deg == settings.get("camera_roll", 0)


def test_on_a_neck_that_settings_cannot_describe_they_only_name_the_heads_angles():
    robot = neck(tilt_first=True)
    placed = described(robot, pan_sign=-1, tilt_offset=10).at(0, REST)
    truth = robot.camera(-REST.pan, REST.tilt + math.radians(10))
    assert angle_between(rotation_of(placed), truth) < EXACT


@pytest.mark.parametrize("child", ["base_link", "base_footprint"])
def test_a_rig_without_a_urdf_still_follows_its_base(child):
    poses = CameraPoses(Rig())
    poses.transforms.hear_odometry(odometry(base_at(60), START, child), 0, START)
    placed = poses.at(0, REST)
    assert placed.base_frame == "odom"
    assert placed.pose == pytest.approx((REST.pan + math.radians(60), REST.tilt))


def test_the_odometry_of_another_robot_is_left_alone():
    poses = described(neck())
    poses.transforms.hear_odometry(odometry(base_at(60), START, "rover/base"), 0, START)
    assert poses.at(0, REST).base_frame == "base_link"


def test_the_urdf_is_matched_to_tf_under_a_prefix():
    robot = neck(tilt_first=True)
    poses = described(robot, "r1/eye_optical")
    links = [stamped("r1/camera_link", "r1/eye_optical", robot.links[-1].pose({}), 0)]
    poses.transforms.hear_static(Message(transforms=links))
    base = stamped("r1/odom", "r1/base_link", base_at(60), START)
    poses.transforms.hear_tf(Message(transforms=[base]), 0, START)
    placed = poses.at(0, REST)
    assert placed.base_frame == "r1/odom"
    assert angle_between(rotation_of(placed), robot.camera(*REST, base_at(60))) < EXACT


def test_below_a_joint_that_is_never_reported_results_are_in_the_link_that_it_carries():
    robot = neck()
    robot.links.insert(0, Link("torso", "waist"))
    assert described(robot).at(0, REST).base_frame == "torso"


def test_nothing_is_given_for_a_time_that_is_not_known_well():
    poses = described(neck())
    for time, heading in [(0, 0), (1, 0), (1.1, 5), (1.6, 30), (1.7, 35)]:
        poses.transforms.hear_odometry(odometry(base_at(heading), START + time), time, START + time)
    for again in (2, 3):
        poses.transforms.hear_odometry(odometry(base_at(35), START + 1.7), again, START + again)
    lacks = {-1: "does not reach back", 1.3: "has a gap", 2.7: "odom to base_link is 1.0 s old"}
    for time, lack in lacks.items():
        assert poses.at(time, REST) is None and lack in poses.lack(time, REST)
    known = ~np.isnan(poses.rotations([-1, 0.5, 1.05, 1.3, 1.65, 2.7], REST)).all((1, 2))
    assert known.tolist() == [False, True, True, False, True, False]


def test_a_fixed_frame_that_does_not_exist_is_named():
    poses = described(neck(), fixed_frame="map")
    assert poses.at(0, REST) is None and "fixed_frame map" in poses.lack(0, REST)


def moved(robot, *bases, heard_first=True):
    poses = described(robot)
    if heard_first:
        poses.transforms.hear_odometry(odometry(base_at(), START), 0, START)
    poses.taken(0, Pose(-1.2, -1.2))
    for time, base in enumerate(bases, 1):
        poses.transforms.hear_odometry(odometry(base, START + time), time, START + time)
        poses.transforms.add_angles({"pan": 1.2, "tilt": 1.2}, time)
        poses.check_travel()


@pytest.mark.parametrize("base", [base_at(0, 0.05), base_at(60), base_at(180)])
def test_neither_a_long_neck_nor_a_turn_on_the_spot_counts_as_driving(base):
    robot = neck(at=(0.12, 0, 1))
    robot.links[3].xyz = (0, 0, 0.2) if base[0, 3] else (0.06, 0, 0)
    moved(robot, base)


@pytest.mark.parametrize(
    ("reach", "base"), [(0, base_at(0, 0.25)), (0, base_at(90, 0.5)), (0.6, base_at(60))]
)
def test_a_base_that_carries_the_camera_far_ends_the_episode(reach, base):
    with pytest.raises(Fault, match="the base drove"):
        moved(neck(at=(reach, 0, 1)), base)


def test_odometry_that_begins_late_does_not_let_the_base_turn_unnoticed():
    moved(neck(), base_at(20), base_at(20), heard_first=False)
    with pytest.raises(Fault, match="odom was not joined to base_link"):
        moved(neck(), base_at(20), base_at(25), heard_first=False)


@pytest.mark.parametrize("fixed_frame", [None, "ptu_base_link"])
def test_a_base_that_nothing_joins_to_the_head_may_move_only_if_the_settings_say_so(fixed_frame):
    poses = CameraPoses(Rig(base_frame="ptu_base_link", fixed_frame=fixed_frame))
    poses.taken(0, REST)
    with contextlib.nullcontext() if fixed_frame else pytest.raises(Fault, match="not joined"):
        for time in (1, 2):
            poses.transforms.hear_odometry(odometry(base_at(9 * time), time), time, time)
            poses.check_travel()


def test_a_camera_on_a_joint_that_is_set_by_hand_is_placed_by_the_settings():
    robot = neck()
    robot.links[3].joint = "clamp"
    assert described(robot).at(0, REST).pose == REST


def test_tf_in_which_the_camera_does_not_turn_with_the_head_is_refused():
    poses = CameraPoses(Rig())
    lift = stamped("base_link", "camera_optical_frame", matrix(), START)
    poses.transforms.hear_tf(Message(transforms=[lift]), 0, START)
    poses.taken(0, Pose(0, 0))
    with pytest.raises(Fault, match=r"in TF camera_optical_frame.* has not"):
        poses.taken(0, REST)
