"""Somebody else's bag of a head that does not stop."""

import math
from pathlib import Path

import cv2
import numpy as np
import pytest
from moving_rig import MovingRig, film
from rosbags.rosbag2 import Writer

from look_around_ros.bags.frames import glimpses
from look_around_ros.bags.storage import TYPES, Bag
from look_around_ros.geometry import optical
from look_around_ros.geometry.neck import Aim, angle_between
from look_around_ros.settings.rig import Rig

from helpers import index, look_around

BEGAN = 1_700_000_000


def message(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header(time, frame=""):
    stamp = message("builtin_interfaces/Time", *divmod(round((BEGAN + time) * 1e9), 10**9))
    return message("std_msgs/Header", stamp, frame)


def joint_state(rig, time):
    angles, none = rig.angles(time), np.zeros(0)
    position = np.array([*angles.values()])
    return message("sensor_msgs/JointState", header(time), [*angles], position, none, none)


def tf(rig, time):
    vector = cv2.Rodrigues(optical.attitude(*rig.film.at(time)))[0].ravel()
    angle = np.linalg.norm(vector)
    turn = (*(vector / angle * math.sin(angle / 2)), math.cos(angle / 2))
    parts = message("geometry_msgs/Vector3", 0, 0, 1), message("geometry_msgs/Quaternion", *turn)
    place = header(time, "base_link"), "eye_optical", message("geometry_msgs/Transform", *parts)
    return message("tf2_msgs/TFMessage", [message("geometry_msgs/TransformStamped", *place)])


def write_bag(rig, start, end, poses=joint_state):
    """The images are compressed, late, and stamped as they are sent."""
    topic = "/tf" if poses is tf else "/joint_states"
    records = [(time, topic, poses(rig, time)) for time in np.arange(start, end, 0.025)]
    for sent, *_, pixels in rig.images():
        jpeg = cv2.imencode(".jpg", pixels[..., ::-1])[1].ravel()
        image = message("sensor_msgs/CompressedImage", header(sent, "eye_optical"), "jpeg", jpeg)
        if start < sent < end:
            records.append((sent, "/eye/image/compressed", image))
    with Writer("theirs", version=8) as writer:
        connections = {}
        for time, topic, content in sorted(records, key=lambda record: record[0]):
            kind = content.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=TYPES)
            data = TYPES.serialize_cdr(content, kind)
            writer.write(connections[topic], round((BEGAN + time) * 1e9), data)
    return Path("theirs")


@pytest.mark.parametrize("poses", [joint_state, tf])
def test_a_head_that_never_rests_gives_frames_at_their_own_poses(poses):
    rig = MovingRig()
    found = list(glimpses(Bag(write_bag(rig, 1.4, 4.0, poses)), Rig(fov=(60, 45)), on_the_way=True))
    assert len(found) > 18 and [each.on_the_way for each in found[:2]] == [False, True]
    exposures = np.array([time for time, _ in rig.film.frames])
    for frame in (each.frame for each in found):
        exposed = exposures[np.abs(exposures - (frame.time - BEGAN)).argmin()]
        truth = Aim(*rig.film.at(exposed)).rotation()
        assert math.degrees(angle_between(frame.aim.rotation(), truth)) < 0.3


def test_a_head_that_turns_at_one_speed_throughout_still_replays():
    bag = write_bag(MovingRig(film(legs=((2.6, 60, 0),), sim_width=160)), 1.6, 3.6)
    assert look_around("replay", bag, "--out", "out", "--fov", 60, 45, "--agent", "inpaint") == 0
    pans = [frame["pan_deg"] for frame in index("out/theirs")["route"]]
    assert len(pans) > 14 and np.diff(pans).min() > 3 and np.diff(pans).max() < 9
