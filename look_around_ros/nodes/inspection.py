"""What listening to a rig reveals, each finding with its remedy."""

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.neck import Neck
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.commands import TYPES
from look_around_ros.nodes.limits import Limits
from look_around_ros.nodes.robot import RobotFeed
from look_around_ros.nodes.topics import HEARTBEAT, type_name
from look_around_ros.rig import turns
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame_clock import FrameClock
from look_around_ros.rig.gate import NOT_HOMED
from look_around_ros.rig.joints import JointTracker
from look_around_ros.rig.mounting import find_mount, settings_fit, zero
from look_around_ros.rig.protocol import stamp_ns
from look_around_ros.rig.taught_driver import viewpoint_at
from look_around_ros.settings.viewpoints import Viewpoints

OK, WARN, FAIL = "ok", "warn", "FAIL"
_LARGE_FRAME = 500_000


class Finding(NamedTuple):
    level: str
    topic: str
    text: str

    def __str__(self) -> str:
        return f"{self.level:<5}{self.topic:<11}{self.text}"


class Inspection:
    def __init__(self, node: GraphNode) -> None:
        self._node, self.rig = node, node.rig
        self.limits, self._lenses = Limits(node), node.lens_source()
        self.joints, self._clock = JointTracker(node.rig), FrameClock(node.rig.latency)
        self._robot = RobotFeed(node)
        self.poses = CameraPoses(node.rig, self._robot.transforms)
        self._joint_times: deque[float] = deque(maxlen=200)
        self._image_type = CompressedImage if node.rig.compressed else Image
        self._latest: Any = None
        self._controller_states: dict[str, str] = {}
        self.calibration: Calibration | None = None
        self.on_image: Any = None
        self.on_joints: Any = None

    def subscribe(self) -> None:
        node, rig = self._node, self.rig
        self._robot.listen()
        node.follow(self._image_type, rig.image_topic, self._hear_image, 2)
        node.follow(CameraInfo, rig.camera_info_topic, self._lenses.hear, 1)
        if rig.feedback:
            node.follow_joints(self._hear_joints)
        node.create_subscription(
            DiagnosticArray, node.topic("/diagnostics"), self._hear_diagnostics, HEARTBEAT
        )

    def findings(self) -> list[Finding]:
        limits = list(self._limits())  # It settles which turn the readings mean.
        unused = (Finding(WARN, "settings", f"{k} {why}") for k, why in self.rig.unused().items())
        parts = self._camera(), self._feedback(), self._commands(), limits, self._poses(), unused
        return [finding for part in parts for finding in part]

    def unusual_neck(self) -> Neck | None:
        """As it stands now, if the URDF describes one that the settings do not."""
        poses, rig = self.poses, self.rig
        with contextlib.suppress(InputError):
            mount = find_mount(rig, poses.transforms, poses.image_frame.lstrip("/"))
            if mount and not (poses.layout.by_settings or settings_fit(rig, mount.neck)):
                return poses.neck_as_last_heard(
                    zero(rig) if self.joints.missing else self.joints.pose
                )
        return None

    def _hear_diagnostics(self, message: DiagnosticArray) -> None:
        """From Jazzy on, ros2_control's manager reports each controller's state here."""
        for status in message.status:
            if status.name.endswith("Controllers Activity"):
                self._controller_states |= {pair.key: pair.value for pair in status.values}

    def _hear_image(self, message: Any) -> None:
        stamp = stamp_ns(message) / 1e9
        self._clock.exposure(stamp, self._node.now_ns() / 1e9 - stamp, time.monotonic())
        self._latest, self.poses.image_frame = message, message.header.frame_id
        if self.on_image:
            self.on_image(message)

    def _hear_joints(self, message: JointState) -> None:
        self.joints.update(message.name, message.position, time.monotonic())
        node = self._node
        self.poses.transforms.hear_joints(message, node.rig_time(), node.now_ns() / 1e9)
        if self.rig.pan_joint in message.name:
            self._joint_times.append(time.monotonic())
        if self.on_joints:
            self.on_joints(message)

    def _camera(self) -> Iterator[Finding]:
        topic, message = self.rig.image_topic, self._latest
        if message is None:
            yield Finding(
                FAIL,
                "camera",
                self._absence(topic, "image_topic", self._image_type, Image, CompressedImage),
            )
            return
        rate = self._clock.rate or 0
        slow = (
            "" if rate >= 2 else ": glimpses will be slow; raise the frame rate, or raise timeout"
        )
        yield Finding(
            WARN if slow else OK,
            "camera",
            f"{rate:.1f} frames a second on {self._node.topic(topic)}{slow}",
        )
        offered = {info.qos_profile.reliability for info in self._node.publishers_of(topic)}
        if ReliabilityPolicy.BEST_EFFORT in offered and len(message.data) > _LARGE_FRAME:
            yield Finding(
                WARN,
                "QoS",
                "large best-effort frames get lost: make the camera reliable, or compress",
            )
        else:
            yield Finding(
                OK, "QoS", "best effort" if ReliabilityPolicy.BEST_EFFORT in offered else "reliable"
            )
        if self._node.now_ns() == 0:
            yield Finding(
                WARN, "clock", "nothing publishes /clock: bridge it, or drop use_sim_time"
            )
        elif trouble := self._clock.trouble:
            remedy = "set latency (--move measures it), or synchronise the clocks"
            yield Finding(WARN, "clock", f"{trouble}: {remedy}")
        else:
            yield Finding(OK, "clock", "the camera's stamps are on our clock")
        yield from self._picture(message)

    def _picture(self, message: Any) -> Iterator[Finding]:
        try:
            height, width = decode(message).shape[:2]
        except InputError as error:
            yield Finding(FAIL, "encoding", str(error))
            return
        yield Finding(
            OK,
            "encoding",
            f"{width}x{height} {getattr(message, 'encoding', None) or message.format}",
        )
        try:
            found = self.calibration = self._lenses.calibration((height, width))
        except InputError as error:
            yield Finding(FAIL, "lens", str(error))
        else:
            model = found.model if found.distortion else "no distortion"
            yield Finding(OK, "lens", f"{found.lens}, {model}")

    def _feedback(self) -> Iterator[Finding]:
        rig, times = self.rig, self._joint_times
        if not (rig.feedback or rig.home):
            yield Finding(FAIL, "joints", NOT_HOMED)
        elif not rig.feedback:
            yield Finding(OK, "joints", "none are reported, so poses are as commanded")
        elif not (self.joints.angles or self.joints.other_names):
            yield Finding(
                FAIL,
                "joints",
                self._absence(rig.joint_states_topic, "joint_states_topic", JointState),
            )
        elif complaint := self.joints.complaint(time.monotonic()):
            publishers = self._node.publisher_names(rig.joint_states_topic)
            remedy = (
                "set pan_joint and tilt_joint" if self.joints.missing else f"look at {publishers}"
            )
            yield Finding(FAIL, "joints", f"{complaint}: {remedy}")
        else:
            rate = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
            slow = "" if rate * rig.timeout > 2 else ": raise that rate, or raise timeout"
            pose = "pan {:.1f}, tilt {:.1f}".format(*self.joints.pose.degrees())
            yield Finding(
                FAIL if slow else OK, "joints", f"{pose}, {rate:.0f} readings a second{slow}"
            )

    def _commands(self) -> Iterator[Finding]:
        findings = list(self._command_topics())
        if self.rig.command != "float":  # Of several controllers, one is enough.
            findings = [f for f in findings if f.level != FAIL] or findings
        yield from findings

    def _command_topics(self) -> Iterator[Finding]:
        node, kind = self._node, TYPES[self.rig.command]
        for topic in map(node.topic, self.rig.command_topics):
            takers = node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic))
            if names := [info.node_name for info in takers if info.topic_type == type_name(kind)]:
                yield self._takers(names, topic, kind)
            elif takers:
                yield Finding(
                    FAIL,
                    "commands",
                    f"{topic} takes {takers[0].topic_type}, not {kind.__name__}: set command",
                )
            else:
                remedy = f"start the controller, or set command_topic{self._others(kind)}"
                yield Finding(FAIL, "commands", f"nothing subscribes to {topic}: {remedy}")

    def _takers(self, names: list[str], topic: str, kind: Any) -> Finding:
        """A controller of ros2_control subscribes even while it is inactive."""
        for name in names:
            state = self._controller_states.get(f"{name}.state")
            if state not in (None, "active"):
                remedy = f"run `ros2 control set_controller_state {name} active`, or set controller"
                return Finding(FAIL, "commands", f"controller {name} is {state}: {remedy}")
            if state is None and topic.split("/")[-2:-1] == [name]:
                doubt = "may be inactive: see `ros2 control list_controllers`, or try --move"
                return Finding(
                    WARN, "commands", f"controller {name} listens on {topic} but {doubt}"
                )
        return Finding(OK, "commands", f"{', '.join(names)} takes {kind.__name__} on {topic}")

    def _limits(self) -> Iterator[Finding]:
        if obstacle := self.limits.not_ready_reason():
            yield Finding(FAIL, "limits", obstacle)
            return
        head = self.limits.head()
        if self.rig.is_arm:
            yield self._viewpoint()
            return
        try:
            if not self.joints.missing:
                turns.place(self.joints, turns.joint_limits(self.rig, head), self.limits.stops())
        except Fault as fault:
            yield Finding(FAIL, "limits", f"{fault}, or check the signs and offsets")
        else:
            yield Finding(OK, "limits", f"pan {head.pan}, tilt {head.tilt}")
        for name, other in self.limits.unclear().items():
            yield Finding(WARN, "limits", other.explanation(name))

    def _viewpoint(self) -> Finding:
        rig = self.rig
        if rig.viewpoints is None or self.joints.missing:
            return Finding(OK, "limits", "those of the viewpoints or of the planner")
        viewpoints = Viewpoints.read(Path(rig.viewpoints).expanduser(), rig.joints)
        try:
            name = viewpoint_at(viewpoints, self.joints.angles, rig.tolerance)
        except Fault as fault:
            return Finding(FAIL, "limits", str(fault))
        others = len(viewpoints.ways_from(name)) - 1
        return Finding(OK, "limits", f"at viewpoint {name}, from which moves lead to {others} more")

    def _poses(self) -> Iterator[Finding]:
        try:
            layout = self.poses.layout
        except InputError as error:
            yield Finding(FAIL, "poses", str(error))
            return
        if lack := self.poses.lack(self._node.rig_time() - self.rig.timeout, zero(self.rig)):
            yield Finding(FAIL, "poses", lack)
        else:
            frames = f"{layout.camera_frame} in {layout.fixed_frame}"
            yield Finding(OK, "poses", f"{frames}, from {layout.sources()}")
        if doubt := self._robot.deafness() or self._robot.loose_odometry(layout):
            yield Finding(WARN, "poses", doubt)

    def _absence(self, topic: str, setting: str, kind: Any, *similar: Any) -> str:
        name, publishers = self._node.topic(topic), self._node.publishers_of(topic)
        if not publishers:
            others = self._others(kind, *similar)
            return f"nothing publishes {name}: start its driver, or set {setting}{others}"
        if publishers[0].topic_type != type_name(kind):
            return f"{name} is {publishers[0].topic_type}, not {kind.__name__}: set {setting}"
        sender = self._node.publisher_names(topic)
        return f"{sender} sends nothing on {name}: look at its log, and at the network"

    def _others(self, *kinds: Any) -> str:
        wanted = set(map(type_name, kinds))
        names = [
            name for name, types in self._node.get_topic_names_and_types() if wanted & set(types)
        ]
        own = {
            self._node.resolve_topic_name(self._node.topic(t))
            for t in (self.rig.image_topic, self.rig.joint_states_topic, *self.rig.command_topics)
        }
        others = [name for name in names if name not in own and "/look_around/" not in name]
        return f" (there is {', '.join(others)})" if others else ""
