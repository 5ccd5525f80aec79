"""Which of a bag's topics are the rig's, and what it tells of the robot."""

import contextlib
import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from look_around_ros.bags.storage import Bag, Record
from look_around_ros.errors import InputError
from look_around_ros.rig.layout import GEOMETRY
from look_around_ros.rig.mounting import find_mount
from look_around_ros.rig.transforms import DESCRIPTION, ODOMETRY, TF, Transforms
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.rig import Rig

Topics = Counter[tuple[str, str]]
_KINDS = {
    "image_topic": ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"),
    "joint_states_topic": ("sensor_msgs/msg/JointState",),
    "camera_info_topic": ("sensor_msgs/msg/CameraInfo",),
}
_JOINTS = (*GEOMETRY, "fixed_tilt", "command_joints", "backlash", "failed_reading", "feedback")
FIRST_SECONDS = 5.0
"""In which each source of a topic has spoken."""


@dataclass
class Survey:
    rig: Rig
    """With the bag's names for its topics."""
    transforms: Transforms = field(default_factory=Transforms)
    """With all that is latched, wherever in the bag it comes."""
    streams: dict[str, str] = field(default_factory=dict)
    """The kinds of the topics of TF and odometry."""
    image_frame: str = ""
    has_odometry: bool = False
    without_joints: bool = False
    """Whether the camera moves in the robot's frames, though the bag lacks the rig's joints."""

    def hear(self, record: Record) -> None:
        """One of `streams`. Raises InputError if it is broken."""
        tree, now = self.transforms, record.time_ns / 1e9
        hear = tree.hear_odometry if record.kind == ODOMETRY else tree.hear_tf
        hear(record.message(), now, now)


def survey(bag: Bag, rig: Rig, topics: Topics, needs_info: bool) -> Survey:
    """Raises InputError, naming what the bag lacks."""
    names, lacks = {}, {}
    for setting, kinds in _KINDS.items():
        options = _options(topics, kinds, getattr(rig, setting), not rig.states(setting))
        is_info = setting == "camera_info_topic"
        if is_info and not needs_info:
            continue
        if len(options) == 1:
            names[setting] = options[0]
        elif options:
            lacks[setting] = f"one choice among {', '.join(options)} (set {setting})"
        elif not (rig.looks_at.has_mask and is_info):
            wanted = f"/{getattr(rig, setting).lstrip('/')}{' (or set fov)' if is_info else ''}"
            lacks[setting] = f"{kinds[0].rpartition('/')[2]} messages on {wanted}"
    for setting in ("depth_topic", "mask_topic"):
        if name := getattr(rig, setting):
            if len(options := _options(topics, _KINDS["image_topic"], name, False)) == 1:
                names[setting] = options[0]
            else:
                lacks[setting] = f"Image messages on /{name.lstrip('/')}"
    if rig.is_arm:
        raise InputError("an arm's bag is replayed by its episode's glimpses, and it has none")
    found = Survey(dataclasses.replace(rig, **names))  # type: ignore[arg-type]
    if "image_topic" in names:
        _read_robot(bag, found, topics)
    if found.without_joints:
        lacks.pop("joint_states_topic", None)
    if lacks:
        raise InputError(f"it lacks {' and '.join(lacks.values())}")
    return found


def _options(topics: Topics, kinds: tuple[str, ...], name: str, or_any: bool) -> list[str]:
    """The topic of that name if it is there, else those that end so, else perhaps any that fit."""
    fitting = [topic for topic, kind in topics if kind in kinds and "/look_around/" not in topic]
    wanted = "/" + name.lstrip("/")
    named = [t for t in fitting if t == wanted] or [t for t in fitting if t.endswith(wanted)]
    return named or (fitting if or_any else [])


def _read_robot(bag: Bag, found: Survey, topics: Topics) -> None:
    rig, tree = found.rig, found.transforms

    def nearest(kind: str, name: str) -> str:
        """Of several robots' topics, that in the camera's namespace."""
        options, home = _options(topics, (kind,), name, False), rig.image_topic
        near = [t for t in options if home.startswith(t.removesuffix(name.lstrip("/")))]
        return max(near, key=len) if near else options[0] if len(options) == 1 else ""

    static, urdf = (
        nearest(TF, f"{rig.tf_topic}_static"),
        nearest(DESCRIPTION, rig.description_topic),
    )
    streams = {nearest(TF, rig.tf_topic): TF, nearest(ODOMETRY, rig.odom_topic): ODOMETRY}
    found.streams = {topic: kind for topic, kind in streams.items() if topic}
    if not (static or urdf or found.streams):
        return
    firsts: dict[str, float] = {}
    wanted = {static, urdf, rig.image_topic, rig.joint_states_topic, *found.streams}
    for record in (record for record in bag.records(wanted) if record.topic in wanted):
        now = record.time_ns / 1e9
        if record.topic == urdf:
            tree.describe(Urdf(record.message().data, urdf))
            continue
        with contextlib.suppress(InputError):
            if record.topic == static:
                tree.hear_static(record.message())
            elif record.topic == rig.image_topic:
                found.image_frame = found.image_frame or record.message().header.frame_id
            elif now - firsts.setdefault(record.topic, now) > FIRST_SECONDS:
                continue
            elif record.topic == rig.joint_states_topic:
                tree.hear_joints(record.message(), now, now)
            else:
                found.hear(record)
    if rig.looks_at.has_mask:
        return
    misnamed = any(tree.angles.values()) and any(map(rig.states, ("pan_joint", "tilt_joint")))
    if not (misnamed or all(tree.angles[axis.joint] for axis in rig.axes)) and rig.poses == "robot":
        changes: dict[str, Any] = {name: getattr(Rig, name) for name in _JOINTS}
        changes |= {"pan_joint": "the camera's pan", "tilt_joint": "the camera's tilt"}
        free = dataclasses.replace(rig, **changes)
        if find_mount(free, tree, found.image_frame.lstrip("/"), without_joints=True):
            found.rig, found.without_joints = free, True
    found.has_odometry = bool(tree.odometry_frames)
