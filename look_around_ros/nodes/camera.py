"""camera_node: one fresh, upright, undistorted frame after each arrival."""

import time
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from look_around_ros.errors import Fault, InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.follower import Follower
from look_around_ros.rig.calibration import Calibration, LensSource
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import PARTS
from look_around_ros.rig.protocol import EpisodeState, Tag, read_pose, stamp_ns
from look_around_ros.settings.graph import Graph


class CameraNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("camera", graph, **options)
        self._lenses = LensSource(self.rig)
        self._capture = Capture(self.rig, self._lenses)
        self._parts = [self.publisher(part) for part in PARTS]
        self._step = -1
        self._sent: list[Any] = []
        self._stamp = 0
        self.listen("arrived", self._on_arrived)

    def obstacle(self) -> str:
        if not self.publishers_of(self.rig.image_topic):
            return f"nothing publishes {self.topic(self.rig.image_topic)}"
        return ""

    def warning(self) -> str:
        if rate := self._capture.clock.rate:
            self.facts["frames_per_second"] = f"{rate:.1f}"
        return self._capture.clock.trouble or ""

    def begin(self, state: EpisodeState) -> None:
        rig, lenses = self.rig, self._lenses
        capture = self._capture = Capture(rig, lenses)
        self._step, self._sent = -1, []

        def on_joints(message: JointState) -> None:
            capture.joints.update(message.name, message.position, time.monotonic())

        kind = CompressedImage if rig.compressed else Image
        self.while_running(
            self.follow(kind, rig.image_topic, self._on_image, 2),
            timer=self.every(0.2, self._check),
        )
        if lenses.needs_info:
            self.while_running(self.follow(CameraInfo, rig.camera_info_topic, lenses.hear, 1))
        if rig.feedback:
            self.while_running(self.follow(JointState, rig.joint_states_topic, on_joints, 20))

    def _on_arrived(self, message: JointState) -> None:
        tag, pose = read_pose(message)
        if not self.running or tag.episode != self.episode:
            return
        if tag.step > self._step:
            self._step, self._sent = tag.step, []
            self._capture.want(pose, time.monotonic())
        self._send()

    def _on_image(self, message: Any) -> None:
        received, stamp = self.now_ns(), stamp_ns(message)
        try:
            frame = self._capture.offer(
                message, stamp / 1e9, (received - stamp) / 1e9, time.monotonic()
            )
        except InputError as error:
            self.complain(f"dropped a frame: {error}")
            return
        if frame and self.running:
            # A clock can stand still or jump back, and the parts of two glimpses must never join.
            self._stamp = self._stamp + 1 if 0 <= self._stamp - received < 10**6 else received
            self._sent = self._messages(frame)
            self._send()

    def _messages(self, frame: Frame) -> list[Any]:
        head = messages.header(self._stamp, self.rig.camera_frame)
        return [
            messages.image(frame.pixels, head),
            messages.camera_info(Calibration(frame.lens, frame.size), head),
            messages.tagged_pose(Tag(self.episode, self._step), frame.pose, self._stamp),
        ]

    def _send(self) -> None:
        for publisher, message in zip(self._parts, self._sent, strict=False):
            publisher.publish(message)

    def _check(self) -> None:
        try:
            self._capture.check(time.monotonic())
        except Fault as fault:
            self.fail(str(fault))
