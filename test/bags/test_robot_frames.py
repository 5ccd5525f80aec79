"""Anybody's bag is placed by its own TF, URDF and odometry."""

import math
from pathlib import Path
from types import SimpleNamespace as Message

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import Writer

from look_around_ros.bags.frames import glimpses
from look_around_ros.bags.storage import TYPES, Bag
from look_around_ros.geometry.neck import OPTICAL, angle_between
from look_around_ros.rig.transforms import DESCRIPTION, ODOMETRY, TF
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

from helpers import LENS, image_message
from mobile_rig import RATE, START, MobileRig, picture, ramp
from robots import header, joint_state, neck, odometry, stamped

RIG = Rig(fov=LENS.fov_deg, settle=0.1, latency=0.1)
KINDS = {
    "/tf": TF,
    "/tf_static": TF,
    "/odom": ODOMETRY,
    "/robot_description": DESCRIPTION,
    "/joint_states": "sensor_msgs/msg/JointState",
    "/eye/image": "sensor_msgs/msg/Image",
}


def typed(field, value):
    """A message of rosbags with the fields of `value`, and zeros for the rest."""
    node, detail = field
    if node == Nodetype.NAME:
        fields = TYPES.fielddefs[detail][1]
        return TYPES.types[detail](**{n: typed(f, getattr(value, n, None)) for n, f in fields})
    if node == Nodetype.BASE:
        return value or ("" if detail[0] == "string" else 0)
    inner, count = detail
    if inner[0] == Nodetype.NAME or inner[1][0] == "string":
        return [typed(inner, item) for item in value]
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    return np.array(value or [0] * count, inner[1][0])


def record(rig, topics, seconds=5.5, joints=("pan", "tilt"), tf_ends=math.inf):
    """The head rests at two poses. The latched messages come last, as they may."""
    rig.move(Pose(-0.5, 0.3), after=1.2)
    with Writer("bag", version=8) as writer:
        ways = {
            t: writer.add_connection(t, KINDS[t], typestore=TYPES) for t in (*topics, "/eye/image")
        }

        def write(time, messages):
            for topic in messages.keys() & ways.keys():
                data = TYPES.serialize_cdr(
                    typed((Nodetype.NAME, KINDS[topic]), messages[topic]), KINDS[topic]
                )
                writer.write(ways[topic], round((START + time) * 1e9), data)

        for time in np.arange(0, seconds, 1 / RATE).tolist():
            head, base, stamp = rig.head(time), rig.base(time), START + time
            tf = rig.robot.tf(stamp, head._asdict())
            tf.transforms.append(stamped("odom", "base_link", base, stamp))
            write(time, {"/tf": tf} if time < tf_ends else {})
            angles = joint_state(stamp, **dict(zip(joints, head, strict=True)))
            write(time + 0.001, {"/joint_states": angles, "/odom": odometry(base, stamp)})
            pixels = picture(rig.optical(time), rig.rng)
            write(
                time + 0.03,
                {"/eye/image": image_message(pixels, header=header(stamp, "eye_optical"))},
            )
        urdf = (
            rig.robot.urdf().replace('"pan"', f'"{joints[0]}"').replace('"tilt"', f'"{joints[1]}"')
        )
        write(seconds, {"/tf_static": rig.robot.tf(0), "/robot_description": Message(data=urdf)})
    return Bag(Path("bag"))


@pytest.mark.parametrize(
    ("topics", "joints"),
    [
        (("/tf", "/tf_static"), ("pan", "tilt")),
        (("/tf", "/tf_static", "/joint_states"), ("pan", "tilt")),
        (("/tf", "/tf_static", "/joint_states"), ("neck_yaw", "neck_pitch")),
        (("/robot_description", "/joint_states", "/odom"), ("pan", "tilt")),
        (("/robot_description", "/joint_states", "/odom"), ("neck_yaw", "neck_pitch")),
    ],
)
def test_each_rest_of_the_head_or_of_the_base_gives_a_frame_in_odom(topics, joints):
    rig = MobileRig(neck(tilt=(0, 1, 0), tilt_first=True, mount=(0.2, 0.1, 0)), ramp(3, 3.8, 60))
    frames = [glimpse.frame for glimpse in glimpses(record(rig, topics, joints=joints), RIG)]
    errors = [
        angle_between(f.aim.rotation() @ OPTICAL, rig.optical(f.time - START)) for f in frames
    ]
    assert len(frames) == 3 and max(errors) < math.radians(0.2)
    assert {frame.base_frame for frame in frames} == {"odom"}


def test_frames_from_after_a_drive_begin_another_panorama():
    bag = record(MobileRig(neck(), driven=ramp(3, 3.5, 0.5)), ("/tf", "/tf_static"))
    assert [glimpse.state.episode for glimpse in glimpses(bag, RIG)] == ["", "", "place 2"]
    assert "after glimpse 2, the base drove" in bag.notes[0]


def test_a_rest_without_tf_gives_no_glimpse_and_says_so():
    bag = record(MobileRig(neck()), ("/tf", "/tf_static", "/joint_states"), 3, tf_ends=1.3)
    assert len(list(glimpses(bag, RIG))) == 1
    assert "gave no glimpse: the TF from" in bag.notes[0]
