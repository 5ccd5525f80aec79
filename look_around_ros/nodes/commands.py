"""The four types of command that real controllers take."""

import math
import time
from typing import Any

from builtin_interfaces.msg import Duration
from rclpy.duration import Duration as Timeout
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.topics import CONTROL
from look_around_ros.rig.driver import Command, Driver

TYPES = {
    "trajectory": JointTrajectory,
    "array": Float64MultiArray,
    "joint_state": JointState,
    "float": Float64,
}


class CommandPublisher:
    def __init__(self, node: GraphNode) -> None:
        self._kind = node.rig.command
        self._latest: Command | None = None
        self._publishers = [
            node.create_publisher(TYPES[self._kind], node.topic(topic), CONTROL)
            for topic in node.rig.command_topics
        ]

    def unheard(self) -> str:
        """A topic on which a command would vanish."""
        return next((p.topic_name for p in self._publishers if not p.get_subscription_count()), "")

    def hold(self, driver: Driver) -> None:
        """The hold goes out twice, since many controllers subscribe with best effort."""
        if driver.hold(time.monotonic()) and self._latest:
            time.sleep(0.02)
            self.send(self._latest)

    def send(self, command: Command) -> None:
        self._latest = command
        for publisher, message in zip(self._publishers, self._messages(command), strict=True):
            publisher.publish(message)

    def flush(self) -> None:
        """Wait briefly for the last command to be received."""
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Timeout(seconds=0.5))

    def _messages(self, command: Command) -> list[Any]:
        names, angles = list(command.angles), list(command.angles.values())
        if self._kind == "trajectory":
            # A zero stamp means now, on any clock. Without velocities the controller interpolates
            # linearly, so the mean speed is also the peak.
            seconds, nanoseconds = divmod(math.ceil(command.seconds * 1e9), 10**9)
            point = JointTrajectoryPoint(
                positions=angles, time_from_start=Duration(sec=seconds, nanosec=nanoseconds)
            )
            return [JointTrajectory(joint_names=names, points=[point])]
        if self._kind == "joint_state":
            return [JointState(name=names, position=angles, velocity=[command.speed] * len(names))]
        if self._kind == "array":
            return [Float64MultiArray(data=angles)]
        return [Float64(data=angle) for angle in angles]
