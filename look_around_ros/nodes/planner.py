"""The part of driver_node that talks to a motion planner, for `command: pose`."""

import dataclasses
import math
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from std_msgs.msg import Empty

from look_around_ros.geometry.camera import Camera
from look_around_ros.nodes import messages
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.robot import RobotFeed
from look_around_ros.nodes.topics import CONTROL
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.planned_driver import PlannedDriver
from look_around_ros.rig.protocol import next_stamp, stamp_ns
from look_around_ros.settings.motion import Head


class PlannerLink:
    """It stands in for a `CommandPublisher`."""

    def __init__(self, node: Follower) -> None:
        self._node, self._robot = node, RobotFeed(node)
        topic = node.topic(node.rig.command_topics[0])
        self._requests = node.create_publisher(PoseStamped, topic, CONTROL)
        self._cancels = node.create_publisher(Empty, f"{topic}/cancel", CONTROL)
        node.create_subscription(PoseStamped, f"{topic}/refused", self._on_refused, CONTROL)
        node.listen("scores", self._on_scores)
        self._driver: PlannedDriver | None = None
        self._stamp = 0

    def driver(self, head: Head) -> PlannedDriver:
        """For a new episode."""
        node, robot = self._node, self._robot
        robot.listen()
        self._driver = PlannedDriver(node.rig, head, robot.transforms, self, node.get_logger().info)
        return self._driver

    def unheard(self) -> str:
        return "" if self._requests.get_subscription_count() else str(self._requests.topic_name)

    def hold(self, driver: Driver) -> None:
        driver.hold(self._node.rig_time())
        self._robot.rest()

    def flush(self) -> None:
        self._cancels.wait_for_all_acked(Duration(seconds=0.5))

    def ask(self, camera: Camera, frame: str) -> None:
        """With the camera's roll, so that its pictures are upright once that is undone."""
        roll = cv2.Rodrigues(np.array([0, 0, math.radians(self._node.rig.camera_roll)]))[0]
        rolled = dataclasses.replace(camera, axes=roll.T @ camera.axes)
        self._stamp = next_stamp(self._node.now_ns(), self._stamp)
        self._requests.publish(messages.camera_pose(rolled, messages.header(self._stamp, frame)))

    def cancel(self) -> None:
        self._cancels.publish(Empty())

    def _on_refused(self, message: Any) -> None:
        if self._driver and stamp_ns(message) == self._stamp:
            self._driver.refused(self._node.rig_time())

    def _on_scores(self, message: Any) -> None:
        label, candidates = messages.read_scores(message)
        if self._driver and label.episode == self._node.episode and not label.on_the_way:
            self._driver.candidates = candidates
