"""sim_node: stands in for a rig's hardware, behind the hardware's own topics."""

import functools
import math
import random
import time
from collections import deque
from pathlib import Path
from typing import Any

import cv2
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from look_around_ros.errors import InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.commands import TYPES
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.topics import CONTROL, RESULT
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.subjects import SCENE
from look_around_ros.simulation.camera import SimulatedCamera, panorama_renderer
from look_around_ros.simulation.description import describe_rig
from look_around_ros.simulation.encodings import encode
from look_around_ros.simulation.head import SimulatedHead
from look_around_ros.simulation.objects import ObjectRenderer
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.scene_files import sample_or_file

_LONGEST_TICK = 0.025


class SimNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("sim", graph, **options)
        if self.graph.simulation is None:
            raise InputError("sim_node needs sim to be true, which keeps it away from real topics")
        rig, self.settings = self.rig, self.graph.simulation
        subject = rig.looks_at
        path = sample_or_file(self.settings.scene or subject.sample, subject)
        renderer = panorama_renderer(path) if subject.camera_turns else self._object_renderer(path)
        self.head = SimulatedHead(rig, self.settings)
        self.camera = SimulatedCamera(rig, self.settings, renderer, self.head.pose_before)
        self._random = random.Random(self.settings.sim_seed)
        self._in_flight: deque[tuple[float, int, Pixels]] = deque()
        self._readings: deque[tuple[float, dict[str, float]]] = deque()
        period = 1 / self.settings.sim_joint_rate
        self._ticks, self._ticks_a_reading = 0, math.ceil(period / _LONGEST_TICK - 1e-9)
        self._advanced = self._exposed = time.monotonic()
        self._booted_ns = self.now_ns()

        qos = QoSProfile(depth=2) if self.settings.sim_reliable else qos_profile_sensor_data
        kind = CompressedImage if rig.compressed else Image
        self._images = self.create_publisher(kind, self.topic(rig.image_topic), qos)
        self._infos = self.create_publisher(CameraInfo, self.topic(rig.camera_info_topic), qos)
        self._joints = (
            self.create_publisher(JointState, self.topic(rig.joint_states_topic), 10)
            if rig.feedback
            else None
        )
        description = self.create_publisher(String, self.topic(rig.description_topic), RESULT)
        description.publish(String(data=describe_rig(rig, self.head)))
        for topic, joint in zip(rig.command_topics, rig.joints, strict=False):
            obey = functools.partial(self._on_command, joint)
            self.create_subscription(TYPES[rig.command], self.topic(topic), obey, CONTROL)
        self.every(period / self._ticks_a_reading, self._tick)
        self.every(1 / self.settings.sim_rate, self._expose)

    def _object_renderer(self, path: Path) -> ObjectRenderer:
        """`object_present` stands in for the hand that takes the object away and puts it back."""
        name = self.settings.sim_backdrop
        backdrop = sample_or_file(name, SCENE) if name else None
        renderers = [
            ObjectRenderer(mesh, backdrop) for mesh in (None, Mesh(path, self.settings.up))
        ]

        def place(request: Any, response: Any) -> Any:
            self.camera.render, response.success = renderers[request.data], True
            return response

        self.create_service(SetBool, self.topic("object_present"), place)
        return renderers[True]

    def _on_command(self, joint: str, message: Any) -> None:
        """Like the real controllers, it refuses a malformed command only in its own log."""
        self._advance()
        try:
            self.head.obey(message, joint, self.now_ns())
        except InputError as error:
            self.complain(str(error))

    def _advance(self) -> None:
        now = time.monotonic()
        self.head.advance(now - self._advanced)
        self._advanced = now

    def _tick(self) -> None:
        while (
            self._in_flight
            and self._in_flight[0][0] + self.settings.sim_latency <= time.monotonic()
        ):
            self._publish(*self._in_flight.popleft()[1:])
        # After the frames, which would overwrite it in shared memory before a busy reader wakes.
        self._advance()
        self._readings.append((self._advanced, self.head.angles))
        while self._readings and (
            self._readings[0][0] + self.settings.sim_joint_latency <= self._advanced
        ):
            angles, header = self._readings.popleft()[1], messages.header(self.now_ns(), "")
            self._ticks += 1
            if self._joints and not self._ticks % self._ticks_a_reading:
                self._joints.publish(
                    JointState(header=header, name=list(angles), position=list(angles.values()))
                )

    def _expose(self) -> None:
        """The last row's exposure ends now. The frame's time is that of its middle."""
        if self._images.get_subscription_count():
            self._advance()
            since, self._exposed = self._advanced - self._exposed, self._advanced
            half = (self.settings.sim_exposure + self.settings.sim_readout) / 2
            stamp = self.now_ns() - round(half * 1e9)
            pixels = self.camera.expose(self.head.pose, since)
            if self._random.random() >= self.settings.sim_drop:
                self._in_flight.append((self._exposed - half, stamp, pixels))

    def _publish(self, exposed_ns: int, pixels: Pixels) -> None:
        settings, skew = self.settings, round(self.settings.sim_skew * 1e9)
        stamps = {"exposure": exposed_ns + skew, "publication": self.now_ns() + skew, "zero": 0}
        stamp = stamps.get(settings.sim_stamps, 2 * self._booted_ns - exposed_ns)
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
        info = messages.camera_info(self.camera.calibration, header)
        self._infos.publish(info if settings.sim_calibrated else CameraInfo(header=header))
