"""The topics of a rig's hardware, for a simulator to stand behind."""

import functools
import math
from collections import deque
from collections.abc import Callable
from typing import Any

import cv2
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Header, String

from look_around_ros.errors import InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.commands import TYPES
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.topics import CONTROL, RESULT
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.graph import Graph
from look_around_ros.simulation.encodings import encode

_LONGEST_TICK = 0.025
_LONGEST_STREAMED_TICK = 0.0125
"""A world's ticks are its clock, which a stream of setpoints needs finer."""


class HardwareNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("sim", graph, **options)
        if self.graph.simulation is None:
            raise InputError("sim_node needs sim to be true, which keeps it away from real topics")
        rig, self.settings = self.rig, self.graph.simulation
        self._readings: deque[tuple[float, dict[str, float]]] = deque()
        period = 1 / self.settings.sim_joint_rate
        longest = _LONGEST_STREAMED_TICK if self.graph.world and rig.streams else _LONGEST_TICK
        self._ticks, self._ticks_a_reading = 0, math.ceil(period / longest - 1e-9)
        self.tick_period, self.booted_ns = period / self._ticks_a_reading, self.now_ns()
        qos = QoSProfile(depth=2) if self.settings.sim_reliable else qos_profile_sensor_data
        kind, self.image_qos = CompressedImage if rig.compressed else Image, qos
        self._images = self.create_publisher(kind, self.topic(rig.image_topic), qos)
        self._infos = self.create_publisher(CameraInfo, self.topic(rig.camera_info_topic), qos)
        self._joints = (
            self.create_publisher(JointState, self.topic(rig.joint_states_topic), 10)
            if rig.feedback
            else None
        )

    @property
    def watched(self) -> bool:
        return bool(self._images.get_subscription_count())

    def stand_in(
        self, urdf: str, obey: Callable[[Any, str], None], tick: Callable[[], None]
    ) -> None:
        """`obey` gets each command, and the joint of its topic."""

        def on_command(joint: str, message: Any) -> None:
            """Like the real controllers, it refuses a malformed command only in its own log."""
            try:
                obey(message, joint)
            except InputError as error:
                self.complain(str(error))

        rig = self.rig
        description = self.create_publisher(String, self.topic(rig.description_topic), RESULT)
        description.publish(String(data=urdf))
        for topic, joint in zip(rig.command_topics, rig.joints, strict=False):
            callback = functools.partial(on_command, joint)
            self.create_subscription(TYPES[rig.command], self.topic(topic), callback, CONTROL)
        self.every(self.tick_period, tick)

    def publish_joints(self, now: float, angles: dict[str, float], now_ns: int) -> None:
        """Call it each tick. Only some readings go out, and maybe late."""
        self._readings.append((now, angles))
        while self._readings and self._readings[0][0] + self.settings.sim_joint_latency <= now:
            angles, header = self._readings.popleft()[1], messages.header(now_ns, "")
            self._ticks += 1
            if self._joints and not self._ticks % self._ticks_a_reading:
                self._joints.publish(
                    JointState(header=header, name=list(angles), position=list(angles.values()))
                )

    def publish_frame(
        self, pixels: Pixels, calibration: Calibration, exposed_ns: int, now_ns: int
    ) -> Header:
        settings, skew = self.settings, round(self.settings.sim_skew * 1e9)
        stamps = {"exposure": exposed_ns + skew, "publication": now_ns + skew, "zero": 0}
        stamp = stamps.get(settings.sim_stamps, 2 * self.booted_ns - exposed_ns)
        header = messages.header(max(stamp, 0), self.rig.camera_frame)
        if self.rig.compressed:
            jpeg = messages.as_bytes(cv2.imencode(".jpg", encode(pixels, "bgr8"))[1])
            self._images.publish(
                CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=jpeg)
            )
        else:
            self._images.publish(
                messages.image(encode(pixels, settings.sim_encoding), header, settings.sim_encoding)
            )
        info = messages.camera_info(calibration, header)
        self._infos.publish(info if settings.sim_calibrated else CameraInfo(header=header))
        return header
