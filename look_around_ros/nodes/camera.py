"""camera_node: one fresh, upright, undistorted frame after each arrival."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_srvs.srv import Trigger

from look_around_ros.errors import Fault, InputError, describe
from look_around_ros.nodes import messages
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.on_the_way import FrameSender
from look_around_ros.nodes.robot import RobotFeed
from look_around_ros.rig.camera_lag import History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import GLIMPSE_TOPICS
from look_around_ros.rig.pauses import TICK
from look_around_ros.rig.protocol import LOOKING, EpisodeState, next_stamp, stamp_ns
from look_around_ros.rig.separation import Backdrop
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose


class CameraNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("camera", graph, **options)
        self._lenses = self.lens_source()
        self._backdrop = Backdrop(self.rig)
        self._history = History()
        self._robot = RobotFeed(self)
        self._capture = Capture(
            self.rig, self._lenses, self._backdrop, transforms=self._robot.transforms
        )
        self._parts = {topic: self.publisher(topic) for topic in GLIMPSE_TOPICS}
        self._frames = FrameSender(self, self._lenses, self._history)
        self._held_back = False
        self._step: int | None = None
        self._sent: dict[str, Any] = {}
        self._stamp = 0
        if self.rig.looks_at.has_mask:
            service, group = self.topic("look_around/background"), ReentrantCallbackGroup()
            self.create_service(Trigger, service, self._on_background, callback_group=group)

    def not_ready_reason(self) -> str:
        for topic in (self.rig.image_topic, *self.rig.layer_topics):
            if not self.is_published(topic):
                return f"nothing publishes {self.topic(topic)}"
        objects = self._capture.objects
        return self._robot.not_ready_reason() or (objects.lack() if objects else "")

    def live_facts(self) -> dict[str, str]:
        """With the frames that the results are in, or would be if an episode began now."""
        facts, poses = super().live_facts(), self._capture.poses
        with contextlib.suppress(InputError):  # The first frame's refusal names it.
            layout = poses.layout if self.running else poses.present_layout()
            facts |= {"fixed_frame": layout.fixed_frame, "camera_frame": layout.camera_frame}
            if objects := self._capture.objects:
                facts["fixed_frame"] = objects.frame_name
        return facts

    def warning(self) -> str:
        if rate := self._capture.clock.rate:
            self.facts["frames_per_second"] = f"{rate:.1f}"
        return self._capture.clock.trouble or ""

    def begin(self, state: EpisodeState) -> None:
        speed = min(self.rig.speed, math.degrees(state.head.speed))  # The URDF's may be lower.
        rig = dataclasses.replace(self.rig, speed=max(speed, 0.1))
        robot = self._robot
        robot.listen()
        if deafness := robot.deafness():
            self.complain(deafness)
        capture = Capture(
            rig, self._lenses, self._backdrop, self._history, True, transforms=robot.transforms
        )
        self._capture = capture
        self._step, self._sent = None, {}
        self._frames.begin(state, capture)

        def on_joints(message: JointState) -> None:
            capture.hear_joints(message, self.rig_time(), self.now_ns() / 1e9)

        self.while_running(*self._watch_camera(self._on_image), timer=self.every(TICK, self._check))
        for topic in rig.layer_topics:
            assert capture.objects
            hear = functools.partial(capture.objects.hear, topic)
            self.while_running(self.follow(Image, topic, hear, 2))
        if rig.feedback:
            self.while_running(self.follow_joints(on_joints))

    def end(self, reason: str, state: EpisodeState | None) -> None:
        self._frames.end()
        self._robot.rest()

    def _watch_camera(self, on_image: Callable[[Any], None]) -> list[Any]:
        rig, kind = self.rig, CompressedImage if self.rig.compressed else Image
        subscriptions = [self.follow(kind, rig.image_topic, on_image, 2)]
        if self._lenses.needs_info:
            subscriptions.append(
                self.follow(CameraInfo, rig.camera_info_topic, self._lenses.hear, 1)
            )
        return subscriptions

    def _offer(self, capture: Capture, message: Any) -> Frame | None:
        stamp = stamp_ns(message)
        try:
            return capture.offer(
                message, stamp / 1e9, (self.now_ns() - stamp) / 1e9, self.rig_time()
            )
        except InputError as error:
            self.complain(f"dropped a frame: {error}")
            return None

    async def _on_background(self, request: Any, response: Any) -> Any:
        """Keeps a frame that was exposed after the call, with the picture at rest."""
        if self.running:
            response.message = "an episode is running"
            return response
        jointless: dict[str, Any] = {"command": "trajectory", "viewpoints": None}
        rig = dataclasses.replace(
            self.rig, feedback=False, command_joints=(), settle=0.0, **jointless
        )
        capture = Capture(rig, self._lenses, None, History(lag=self._history.lag), live=True)
        capture.want(Pose(0.0, 0.0), self.rig_time())
        done = Future()

        def attempt(message: Any = None) -> None:
            try:
                if message and (frame := self._offer(capture, message)):
                    self._backdrop.keep(frame.pixels)
                    done.set_result("")
                capture.check(self.rig_time())
            except (Fault, InputError, OSError) as error:
                capture.pose = None
                done.set_result(describe(error))

        subscriptions, timer = self._watch_camera(attempt), self.every(TICK, attempt)
        error = await done
        self.destroy_timer(timer)
        for subscription in subscriptions:
            self.destroy_subscription(subscription)
        self.report()
        response.success, response.message = not error, error or "kept: now put the object in place"
        return response

    def update(self, state: EpisodeState) -> None:
        if state.phase != LOOKING or state.pose is None:
            return
        if state.step != self._step:
            self._step, self._sent = state.step, {}
            self._capture.want(state.pose, self.rig_time())
        self._send()

    def _on_image(self, message: Any) -> None:
        self._capture.poses.awaited = self._robot.awaited()
        try:
            if frame := self._offer(self._capture, message):
                self._frames.stop()
            else:
                self._frames.offer(message)
        except Fault as fault:
            self.fail(str(fault))
            return
        if frame and self.running:
            if self._capture.objects and (unread := self._capture.objects.unread_links):
                self.complain(
                    f"cannot read the shapes of {', '.join(unread)}: they may count as object"
                )
            age_ns = 0 if frame.time is None else round((self.rig_time() - frame.time) * 1e9)
            self._stamp = next_stamp(max(0, self.now_ns() - age_ns), self._stamp)
            self._sent = messages.glimpse(
                frame, self._stamp, self._capture.poses.layout.camera_frame
            )
            self._send()

    def _send(self) -> None:
        self._held_back = self._frames.busy
        # The image goes last: its small parts are read while it is being copied.
        for topic in () if self._held_back else reversed(self._sent):
            self._parts[topic].publish(self._sent[topic])

    def _check(self) -> None:
        try:
            self._capture.check(self.rig_time())
            self._frames.tick()
            if self._held_back:
                self._send()
        except Fault as fault:
            self.fail(str(fault))
