"""`since` and a patrol in the 3D room, over real DDS. LOOK_AROUND_ROOM=1 runs it."""

import math
import os
import signal
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("look_around_ros.simulation.physics.library")

from geometry_msgs.msg import Point, Twist, Vector3
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from look_around_ros.rig.protocol import RUNNING

from graphs import Probe, Processes
from helpers import index

pytestmark = pytest.mark.skipif(not os.environ.get("LOOK_AROUND_ROOM"), reason="on request")
RUN = ("run", "--world", "room", "--sim-width", 160, "--no-autostart", "--out", "out")
LIMITS = ("--pan-limits", -10, 30, "--tilt-limits", -3, 1, "--device", "cpu", "--rest", 3)


class Room(Probe):
    def __init__(self):
        super().__init__()
        kinds = {"world/thing": Marker, "world/lamp": ColorRGBA, "cmd_vel": Twist}
        self.to = {n: self.node.create_publisher(k, f"/sim/{n}", 10) for n, k in kinds.items()}
        self.markers, self.joints = self.watch("findings"), []
        self.node.create_subscription(JointState, "/sim/joint_states", self.joints.append, 10)

    @property
    def marked(self):
        return sum(each.ns == "change" for shown in self.markers[-1:] for each in shown.markers)

    def put_box(self, name, x, y):
        box = Marker(ns=name, type=Marker.CUBE, scale=Vector3(x=0.2, y=0.2, z=0.2))
        box.pose.position, box.pose.orientation.w = Point(x=x, y=y, z=0.85), 1.0
        box.color = ColorRGBA(r=0.2, g=0.3, b=0.8, a=1.0)
        self.to["world/thing"].publish(box)
        self.wait(0.5)
        return math.degrees(math.atan2(y, x))


def test_since_reports_a_box_under_other_light_after_the_base_has_turned():
    with Processes() as processes:
        processes.command(*RUN, *LIMITS, "--glimpses", 3)
        room = Room()
        earlier = room.episode()
        pan = room.put_box("first", 1.8, 0.15)
        room.to["world/lamp"].publish(ColorRGBA(r=0.6, g=0.5, b=0.4))
        for _ in range(10):
            room.to["cmd_vel"].publish(Twist(angular=Vector3(z=0.3)))
            room.wait(0.05)
        room.wait(2)
        processes.command("start", "--since", earlier.name, "--glimpses", 20, name="since")
        room.until(lambda: room.state.episode != earlier.name, 90)
        report = index(room.finish())
        print(report["ended"], report["coverage"], report["changes"])
        assert [change["pan_deg"] for change in report["changes"]] == pytest.approx([pan], abs=3)
        assert room.marked == 1
        room.close()


def test_a_patrol_reports_a_box_and_after_a_kill_it_waits_and_remembers():
    with Processes() as processes:
        processes.command(*RUN, *LIMITS, "--patrol")
        room = Room()
        room.start()
        room.until(lambda: room.state.step > 5 or room.state.status != RUNNING, 120)
        pan = room.put_box("second", 1.6, 0.9)
        room.to["world/lamp"].publish(ColorRGBA(r=1.2, g=1.2, b=1.2))
        room.until(lambda: room.marked or room.state.status != RUNNING, 120)
        step, folder = room.state.step, Path("out", room.state.episode)
        room.until(lambda: room.state.step > step + 2 or room.state.status != RUNNING, 120)
        assert room.state.status == RUNNING, room.state.reason
        os.killpg(processes.running["command"][0].pid, signal.SIGKILL)
        report = index(folder)
        print(report["patrol"], report["notices"], report["changes"])
        assert [change["pan_deg"] for change in report["changes"]] == pytest.approx([pan], abs=3)
        room.close()

        processes.command(*RUN, *LIMITS, "--patrol", name="again")
        room = Room()
        room.ready()
        room.wait(2)
        assert np.ptp([joints.position for joints in room.joints], axis=0).max() < 1e-3
        room.start()  # The new room lacks the box.
        room.until(lambda: room.marked or room.state.status != RUNNING, 120)
        assert room.call("stop").message == "stopped"
        report = index(room.finish())
        print(report["patrol"], report["notices"], report["changes"])
        assert len(report["changes"]) == 1 and report["ended"] == "stopped on request"
        room.close()
