"""Frames are placed by the URDF and odometry alone, in a 3D room, over real DDS.

LOOK_AROUND_ROOM=1 runs every case. With -s, each prints what it measured.
"""

import json
import math
import os

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("look_around_ros.simulation.physics.library")

from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation

from look_around_ros.rig.protocol import RUNNING, stamp_ns

from graphs import Probe, Processes

on_request = pytest.mark.skipif(not os.environ.get("LOOK_AROUND_ROOM"), reason="on request")


def rotation(pose):
    return Rotation.from_quat([getattr(pose.orientation, part) for part in "xyzw"])


class Room(Probe):
    def __init__(self):
        super().__init__()
        self.truths, self.odometry = self.watch("truth/camera", PoseStamped), []
        self.poses, self.infos = map(self.watch, ("glimpse/camera_pose", "glimpse/camera_info"))
        self.node.create_subscription(Odometry, "/sim/odom", self.odometry.append, 10)
        self._wheels = self.node.create_publisher(Twist, "/sim/cmd_vel", 10)

    @property
    def glimpses(self):
        return {stamp_ns(pose): pose for pose in self.poses}

    @property
    def heading_deg(self):
        return math.degrees(rotation(self.odometry[-1].pose.pose).as_rotvec()[2])

    def drive(self, forward, turn, done):
        command = Twist()
        command.linear.x, command.angular.z = forward, turn
        self.until(lambda: self._wheels.publish(command) or self.wait(0.02) or done())
        self._wheels.publish(Twist())

    def errors_deg(self):
        """Of each glimpse's orientation. One from a camera on its side has been turned upright."""
        turns = range(1, 4) if self.infos[0].header.frame_id.endswith("_upright") else [0]
        errors = []
        for stamp, placed in self.glimpses.items():
            truth = min(self.truths, key=lambda true: abs(stamp_ns(true) - stamp))
            if abs(stamp_ns(truth) - stamp) > 0.1e9 and stamp == min(self.glimpses):
                continue  # The first frames can go out before our subscription is discovered.
            apart = rotation(truth.pose).inv() * rotation(placed.pose)
            quarters = (Rotation.from_rotvec((0, 0, n * math.pi / 2)) for n in turns)
            errors.append([(apart * quarter).magnitude() for quarter in quarters])
        errors = np.degrees(errors)
        return errors[:, errors.max(0).argmin()]


@pytest.fixture
def room(request, tmp_path):
    neck, glimpses = request.param
    with Processes() as processes:
        processes.command(
            *("run", "--world", "room", "--sim-robot", neck, "--glimpses", glimpses),
            *("--sim-width", 160, "--out", tmp_path, "--device", "cpu", "--no-autostart"),
        )
        probe = Room()
        probe.start()
        probe.until(lambda: probe.glimpses and probe.odometry)
        yield probe
        probe.close()


@pytest.mark.parametrize(
    "room",
    [
        ("odd", 3),
        *(pytest.param((n, 6), marks=on_request) for n in ("pan_tilt", "tilt_pan", "odd")),
    ],
    indirect=True,
    ids=str,
)
def test_each_frame_is_within_a_degree_though_the_base_turns_in_mid_episode(room):
    room.drive(0.0, 1.0, lambda: room.heading_deg > 40)
    room.drive(0.0, 0.3, lambda: room.heading_deg > 59)
    before = len(room.glimpses)
    room.finish()
    errors = room.errors_deg()
    print(f"the base turned {room.heading_deg:.0f} degrees; errors {errors.round(4)}")
    assert room.state.status == "finished", room.state.reason
    assert len(room.glimpses) > before and errors.max() < 1
    assert {pose.header.frame_id for pose in room.poses} == {"odom"}


@on_request
@pytest.mark.parametrize("room", [("pan_tilt", 6)], indirect=True, ids=str)
def test_half_a_second_at_walking_pace_ends_the_episode(room):
    until = stamp_ns(room.odometry[-1]) + 0.5e9
    room.drive(1.0, 0.0, lambda: stamp_ns(room.odometry[-1]) > until)
    room.until(lambda: room.state.status != RUNNING)
    index = json.loads((room.finish() / "episode.json").read_text())
    print(index["ended"])
    assert "the base drove" in room.state.reason and "the base drove" in index["ended"]
    assert len(index["glimpses"]) <= 1
