"""A 3D world behind the hardware's topics, over DDS."""

import math

import numpy as np
import pytest

from look_around_ros.rig.protocol import stamp_ns

import physics  # noqa: F401

pytest.importorskip("rclpy", reason="needs ROS 2")
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
from visualization_msgs.msg import Marker


def send(graph, topic, message):
    publisher = graph.node.create_publisher(type(message), f"/sim/{topic}", 1)
    graph.until(publisher.get_subscription_count)
    publisher.publish(message)


def yaw(pose):
    return 2 * math.atan2(pose.orientation.z, pose.orientation.w)


def test_the_room_is_hardware_on_a_clock_of_its_own(live):
    others = ["camera", "driver", "policy", "reconstruction"]
    graph = live(world="room", sim_depth=True, sim_rate=10, use_sim_time=True, without=others)
    kinds = {"clock": Clock, "joint_states": JointState, "odom": Odometry, "image_raw": Image}
    kinds |= {"depth/image_raw": Image, "truth/camera": PoseStamped}
    clock, joints, odometry, images, depths, truths = (graph.watch(*pair) for pair in kinds.items())
    graph.until(lambda: depths and truths and clock and odometry)
    points = [
        JointTrajectoryPoint(positions=angles, time_from_start=Duration(nanosec=tenths * 10**8))
        for tenths, angles in ((3, [0.0, 0.4]), (6, [0.0, 0.2]))
    ]
    send(graph, "joint_trajectory", JointTrajectory(joint_names=["pan", "tilt"], points=points))
    twist = Twist()
    twist.angular.z = 1.0
    send(graph, "cmd_vel", twist)
    began = len(clock)
    graph.until(lambda: len(clock) > began + 55)

    times = [tick.clock.sec * 10**9 + tick.clock.nanosec for tick in clock]
    assert np.median(np.diff(times)) == np.median(np.diff([stamp_ns(j) for j in joints])) == 25e6
    assert max(state.position[1] for state in joints) > 0.36
    assert joints[-1].position == pytest.approx([0.0, 0.2], abs=1e-3)
    assert yaw(odometry[-1].pose.pose) == pytest.approx(0.5, abs=0.01)
    eye = truths[-1].pose.position
    assert math.atan2(eye.y, eye.x) == pytest.approx(0.5, abs=0.01)
    assert set(np.diff([stamp_ns(image) for image in images])) == {10**8}
    assert stamp_ns(depths[-2]) in map(stamp_ns, images) and depths[-2].encoding == "16UC1"

    thing = Marker(ns="crate", type=Marker.CUBE)
    thing.pose.position, thing.scale.x, thing.scale.y, thing.scale.z = eye, 0.2, 0.2, 0.2
    thing.pose.position.x, thing.pose.position.y = 0.6, 0.33
    send(graph, "world/thing", thing)
    graph.until(lambda: np.frombuffer(depths[-1].data, "<u2").min() < 600)
