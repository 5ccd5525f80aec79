"""A rig: how to command a head, where its feedback and pictures come from, and its limits."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from look_around_ros.errors import InputError
from look_around_ros.files import check_format, named_file, shipped
from look_around_ros.settings.camera import CameraSettings
from look_around_ros.settings.fields import setting
from look_around_ros.settings.motion import Pose, Range
from look_around_ros.settings.scan import ScanSettings
from look_around_ros.settings.subjects import RIG_SUBJECTS, RigSubject, rig_subject_named

FORMAT = 1
BLACK = "black"
_STEADYING_AND_CAPTURE = 0.15
"""Seconds that a glimpse takes on a real rig, besides motion, settling and latency."""
_FOR_OBJECTS = (
    *("region", "background", "depth_topic", "mask_topic", "object_frame", "object_position"),
    *ScanSettings.kinds(),
)
POSE = "pose"
"""The `command` that asks a planner for camera poses."""
_FOR_HEADS = ("pan_joint", "pan_sign", "pan_offset", "tilt_joint", "tilt_sign", "tilt_offset")
_FOR_REACH = ("pan_limits", "tilt_limits", "fixed_tilt")
_FOR_TILT = ("tilt_joint", "tilt_sign", "tilt_offset", "tilt_limits")


@dataclass(frozen=True)
class Axis:
    """How a joint's angle relates to pan or tilt."""

    joint: str
    sign: int
    offset: float

    def to_pose(self, angle: float) -> float:
        return self.sign * (angle - self.offset)

    def to_joint(self, angle: float) -> float:
        return self.sign * angle + self.offset

    def to_joint_range(self, travel: Range) -> Range:
        return Range.from_radians(*sorted(map(self.to_joint, (travel.low, travel.high))))


@dataclass(frozen=True)
class Rig(CameraSettings, ScanSettings):
    """A file in config/rigs. Limits are in pan and tilt, after sign and offset."""

    format: int = setting(FORMAT, "version of this file's format")
    subject: str = setting(
        "scene", "a camera turns in a scene, or an object turns", choices=tuple(RIG_SUBJECTS)
    )
    pan_joint: str = setting("pan", "the joint that pans, or that turns the object")
    tilt_joint: str = setting("tilt", "the joint that tilts")
    pan_sign: int = setting(1, "-1 if a positive angle pans right", choices=(1, -1))
    tilt_sign: int = setting(1, "-1 if a positive angle tilts down", choices=(1, -1))
    pan_offset: float = setting(0.0, "the joint's angle at pan 0, in degrees", within=(-720, 720))
    tilt_offset: float = setting(0.0, "the joint's angle at tilt 0, in degrees", within=(-720, 720))
    pan_continuous: bool = setting(False, "the pan has no limits and no cable to wind")
    backlash: tuple[float, float] = setting(
        (0.0, 0.0),
        "degrees of play between each encoder and the camera",
        within=(0, 10),
        metavar=("PAN", "TILT"),
    )
    tolerance: float = setting(
        2.0, "degrees from the target that count as there", within=(0.01, 45)
    )
    timeout: float = setting(
        1.0,
        "seconds without joint states that are a fault; "
        "a stall takes twice and no frame five times as long",
        within=(0.1, 60),
    )

    command: str = setting(
        "trajectory",
        "the type of command; pose asks a motion planner for camera poses",
        choices=("trajectory", "array", "joint_state", "float", POSE),
    )
    command_topic: str = setting(
        "joint_trajectory",
        "may hold {controller} and, for float, {joint}; for pose it is next_pose",
    )
    controller: str | None = setting(
        None, "the controller's name in command_topic; of several with spaces, the active one obeys"
    )
    command_joints: tuple[str, ...] = setting(
        (), "all the controller's joints in its order, if not pan then tilt; the others are held"
    )
    viewpoints: str | None = setting(
        None, "a file from `look-around teach`: an arm then moves only among these", metavar="FILE"
    )
    feedback: bool = setting(True, "false for a stepper that reports no angle")
    home: bool = setting(
        False,
        "let the first start send a stepper without feedback to 0, from wherever it is; "
        "nothing can stop that move",
    )
    failed_reading: float | None = setting(None, "what the rig reports when it cannot read a joint")
    joint_states_topic: str = setting("joint_states", "sensor_msgs/JointState feedback")
    description_topic: str = setting(
        "robot_description", "a URDF: its limits apply, and it places the frames"
    )

    image_topic: str = setting("image_raw", "Image, or CompressedImage if it ends in /compressed")
    camera_info_topic: str = setting("camera_info", "the lens, unless fov or calibration gives it")
    calibration: str | None = setting(
        None, "a camera_calibration file, YAML or INI", metavar="FILE"
    )
    rectified: bool = setting(
        False, "the images are already free of distortion, though the topic is not image_rect*"
    )
    camera_roll: float = setting(
        0.0, "degrees by which the camera is turned clockwise, seen from behind", within=(-360, 360)
    )
    latency: float = setting(0.2, "most seconds from exposure to a frame's arrival", within=(0, 30))
    region: tuple[float, float, float, float] | None = setting(
        None,
        "the part of the picture that holds the object, in shares of its width and height; "
        "all of it unless given",
        within=(0, 1),
        metavar=("LEFT", "TOP", "RIGHT", "BOTTOM"),
    )
    background: str | None = setting(
        None,
        "a file in which the `background` service keeps its picture between runs, "
        "or black for a plain black backdrop",
        metavar="FILE",
    )
    depth_topic: str | None = setting(
        None, "depth that is aligned with the images: it marks the object, and gives its scale"
    )
    mask_topic: str | None = setting(
        None, "an Image of your own that marks the object, with the stamp of the camera's"
    )
    object_frame: str | None = setting(
        None, "a TF frame in which the object does not move, if the URDF does not tell"
    )
    object_position: tuple[float, float, float] | None = setting(
        None, "of the object's middle in that frame, in metres", metavar=("X", "Y", "Z")
    )
    base_frame: str = setting("base_link", "the frame on which the head stands")
    camera_frame: str = setting(
        "camera_optical_frame", "the camera's optical frame, if its images do not name it"
    )
    fixed_frame: str | None = setting(
        None, "the frame of the results: odom where that exists, else base_frame"
    )
    poses: str = setting(
        "robot",
        "what tells how the joints aim the camera: the robot's URDF or TF where it has them, "
        "or only the settings",
        choices=("robot", "settings"),
    )
    tf_topic: str = setting("/tf", "TF; the static transforms are on its name with _static")
    odom_topic: str = setting("odom", "nav_msgs/Odometry, for a base whose motion is not in TF")
    max_drive: float = setting(
        0.1,
        "metres by which the base may move the camera before that ends the episode; "
        "up to three times as far if it turns",
        within=(0.001, 1000),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_format("the rig", self.format, FORMAT)
        if self.is_arm:
            self._check_arm()
        moved = [axis.joint for axis in self.axes]
        if len(set(moved)) < len(moved):
            raise InputError(f"pan_joint and tilt_joint are both {self.pan_joint}")
        if not set(moved) <= set(self.joints) or len(set(self.joints)) < len(self.joints):
            raise InputError(f"command_joints must name {' and '.join(moved)}, and no joint twice")
        if self.controller is None and "{controller}" in self.command_topic:
            raise InputError("this rig needs the setting controller: the controller's name")
        if self.command == "float" and len(self.joints) > 1 and "{joint}" not in self.command_topic:
            raise InputError("command float takes a topic a joint: put {joint} in command_topic")
        if self.command == "float" and len((self.controller or "").split()) > 1:
            raise InputError("command float takes only one controller")
        if not self.feedback and len(self.joints) > len(moved):
            raise InputError("joints cannot be held without feedback")
        if self.region and (self.region[0] >= self.region[2] or self.region[1] >= self.region[3]):
            raise InputError("region must be LEFT TOP RIGHT BOTTOM, with some size")

    def _check_arm(self) -> None:
        what = "viewpoints" if self.viewpoints else "command pose"
        if self.looks_at.camera_turns:
            raise InputError(f"a rig with {what} must have subject object")
        if not (self.command_joints and self.feedback and self.poses == "robot"):
            raise InputError(
                f"a rig with {what} needs command_joints, feedback and the robot's poses"
            )
        if self.viewpoints and self.command in ("joint_state", POSE):
            raise InputError(f"viewpoints need straight moves, which command {self.command} lacks")
        if self.command == POSE and not (self.object_position or self.camera_distance):
            raise InputError("command pose needs object_position or camera_distance")

    @property
    def is_arm(self) -> bool:
        """Whether its poses are the camera's turn and elevation, and not two joints' angles."""
        return bool(self.viewpoints) or self.command == POSE

    @property
    def layer_topics(self) -> list[str]:
        return [topic for topic in (self.depth_topic, self.mask_topic) if topic]

    @property
    def looks_at(self) -> RigSubject:
        return rig_subject_named(self.subject)

    @property
    def pause(self) -> float:
        """Seconds from the end of a motion to the glimpse."""
        return self.settle + self.latency + _STEADYING_AND_CAPTURE

    @property
    def axes(self) -> tuple[Axis, ...]:
        """Pan and, unless it is fixed, tilt. Of an arm, its first joint stands in."""
        if self.is_arm:
            return (Axis(self.command_joints[0], 1, 0.0),)
        pan = Axis(self.pan_joint, self.pan_sign, math.radians(self.pan_offset))
        tilt = Axis(self.tilt_joint, self.tilt_sign, math.radians(self.tilt_offset))
        return (pan, tilt) if self.fixed_tilt is None else (pan,)

    @property
    def joints(self) -> tuple[str, ...]:
        """Every joint in a command, in order."""
        return self.command_joints or tuple(axis.joint for axis in self.axes)

    @property
    def command_topics(self) -> list[str]:
        """For float, one a joint. Otherwise one a controller, and each gets every command."""
        if self.command == POSE and not self.states("command_topic"):
            return ["next_pose"]
        names = (self.controller or "").split() or [""]
        topics = [self.command_topic.replace("{controller}", name.strip("/")) for name in names]
        if self.command == "float":
            return [topics[0].replace("{joint}", joint) for joint in self.joints]
        return list(dict.fromkeys(topics))

    @property
    def compressed(self) -> bool:
        return self.image_topic.endswith("/compressed")

    @property
    def streams(self) -> bool:
        """Whether the controller jumps to each command, and so needs a stream of setpoints."""
        return self.command in ("array", "float")

    def states(self, name: str) -> bool:
        """Whether a setting differs from its default."""
        return bool(getattr(self, name) != getattr(Rig, name))

    def unused(self) -> dict[str, str]:
        """The settings that are given but have no effect on this rig, and why."""
        cases = [
            (
                not self.looks_at.has_mask,
                _FOR_OBJECTS,
                "is for objects, and this rig is for scenes",
            ),
            (self.fixed_tilt is not None, _FOR_TILT, "has no effect beside fixed_tilt"),
            (self.is_arm, _FOR_HEADS, "has no effect on an arm with viewpoints or command pose"),
            (bool(self.viewpoints), _FOR_REACH, "has no effect beside viewpoints"),
            (self.feedback, ("home",), "is only for a rig without feedback"),
            (not self.feedback, ("failed_reading", "backlash"), "has no effect without feedback"),
            (
                "{controller}" not in self.command_topic,
                ("controller",),
                "has no effect, since command_topic holds no {controller}",
            ),
        ]
        return {
            name: why
            for applies, names, why in cases
            for name in names
            if applies and self.states(name)
        }

    def pose(self, angles: Mapping[str, float]) -> Pose:
        """The pose at these joint angles."""
        moved = [axis.to_pose(angles[axis.joint]) for axis in self.axes]
        if len(moved) < 2:
            moved.append(math.radians(self.fixed_tilt or 0))
        return Pose(*moved)

    def angles(self, pose: Pose) -> dict[str, float]:
        """The joint angles at this pose."""
        return {axis.joint: axis.to_joint(a) for axis, a in zip(self.axes, pose, strict=False)}


def load_rig(name: str, overrides: Mapping[str, Any]) -> Rig:
    """A shipped rig by name, or a rig file. Paths in a file are relative to it."""
    path = named_file("rig", name, shipped("config", "rigs"), ".yaml")
    rig = Rig.read(path, overrides)
    for key, why in rig.unused().items():
        if key in overrides and key in _FOR_OBJECTS:
            raise InputError(f"{key} {why}")
    paths: dict[str, Any] = {
        key: str(path.parent / Path(getattr(rig, key)).expanduser())
        for key in ("calibration", "background", "viewpoints")
        if getattr(rig, key) not in (None, BLACK) and key not in overrides
    }
    return dataclasses.replace(rig, **paths)
