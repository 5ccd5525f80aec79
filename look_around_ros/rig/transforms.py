"""A robot's tree of frames over the last seconds, from its URDF, joint states, TF and odometry.

It takes messages from rclpy and from bags alike. Each comes with the time of its arrival twice:
`now` on a steady clock, on which all lookups are, and `ros_now` on that of the stamps.
"""

import contextlib
import dataclasses
import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from look_around_ros.errors import InputError
from look_around_ros.geometry.neck import Array
from look_around_ros.rig.chains import (
    Chain,
    JointStep,
    MeasuredStep,
    Step,
    inverse,
    transform_of_origin,
    transform_of_pose,
)
from look_around_ros.rig.protocol import stamp_ns
from look_around_ros.rig.readings import Readings, measured_at
from look_around_ros.rig.urdf import Urdf, axis, link, vector

TF, ODOMETRY = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
DESCRIPTION = "std_msgs/msg/String"
_LONGEST_DELAY, _LONGEST_JOINT_DELAY = 10.0, 1.0
"""An older stamp is taken to be on another clock."""
BODY = {"base_link", "base_footprint"}
"""Two names for a mobile base. They differ only in height."""


class Transforms:
    """Where several sources tell of one frame, joint states come first, then TF, then the rest."""

    def __init__(self, angles: dict[str, Readings] | None = None) -> None:
        self.urdf = Urdf(None, "")
        self.angles = defaultdict(Readings) if angles is None else angles
        """Of each joint, without jumps of a whole turn."""
        self.changes = 0
        """Rises whenever the tree's shape may have changed."""
        self.prefix = ""
        """That TF puts before the names of the URDF's links."""
        self._described: dict[str, Step] = {}
        self._static: dict[str, Step] = {}
        self._moving: dict[str, MeasuredStep] = {}
        self._odometry: dict[str, MeasuredStep] = {}

    def describe(self, urdf: Urdf, prefix: str = "") -> None:
        """A joint that cannot be read is left out, since it may be a wheel's or a finger's."""
        self._described = {}
        for name in urdf.joints:
            with contextlib.suppress(InputError):
                if step := self._step(urdf, name, prefix):
                    self._described[step.child] = step
        self.urdf, self.prefix = urdf, prefix
        self.changes += 1

    def hear_static(self, message: Any) -> None:
        for stamped in message.transforms:
            parent, child = _names(stamped)
            if pose := _pose(stamped.transform.translation, stamped.transform.rotation):
                self._static[child] = Step(parent, child, transform_of_pose(np.array(pose)))
                self.changes += 1

    def hear_tf(self, message: Any, now: float, ros_now: float) -> None:
        for stamped in message.transforms:
            pose = _pose(stamped.transform.translation, stamped.transform.rotation)
            self._hear(self._moving, "TF", stamped, pose, now, ros_now)

    def hear_odometry(self, message: Any, now: float, ros_now: float) -> None:
        pose = _pose(message.pose.pose.position, message.pose.pose.orientation)
        self._hear(self._odometry, "odometry", message, pose, now, ros_now)

    def hear_joints(
        self, message: Any, now: float, ros_now: float, angles: Mapping[str, float] | None = None
    ) -> None:
        """`angles` are the message's own, once corrected."""
        if angles is None:
            angles = dict(zip(message.name, message.position, strict=False))
        time = measured_at(message, now, ros_now, _LONGEST_JOINT_DELAY)
        self.add_angles(angles, time, stamp_ns(message))

    def add_angles(self, angles: Mapping[str, float], time: float, stamp_ns: int = 0) -> None:
        for name, angle in angles.items():
            if not math.isfinite(angle):
                continue
            if readings := self.angles[name]:
                angle -= math.tau * round((angle - readings.value[0]) / math.tau)
            else:
                self.changes += 1
            self.angles[name].add((float(angle),), time, stamp_ns)

    def forget_motion(self) -> None:
        """Keep only what is latched."""
        for readings in self.angles.values():
            readings.clear()
        self._moving, self._odometry = {}, {}
        self.changes += 1

    @property
    def frames(self) -> set[str]:
        tables = self._described, self._static, self._moving, self._odometry
        return {name for t in tables for step in t.values() for name in (step.parent, step.child)}

    @property
    def odometry_frames(self) -> set[str]:
        """Those in which a base's motion is reported."""
        named = {frame for frame in self.frames if frame.rpartition("/")[2] == "odom"}
        return named | {step.parent for step in self._odometry.values()}

    def lineage(self, frame: str) -> list[Step]:
        """The steps from the root down to `frame`."""
        steps = self._without_odometry(frame)
        root, below = steps[0].parent if steps else frame, {step.child for step in steps}
        for step in self._odometry.values():
            # Its child need not be the root: a URDF often has base_footprint above base_link.
            inner = self._without_odometry(step.child)
            top = inner[0].parent if inner else step.child
            if step.parent not in {root, *below} and (top == root or {top, root} <= BODY):
                origin = inverse(Chain(tuple(inner)).as_last_heard({})[-1])
                joined = dataclasses.replace(step, child=root, origin=origin)
                return [*self._without_odometry(step.parent), joined, *steps]
        return steps

    def chain(self, frame: str, within: str) -> Chain | None:
        """None if the two are not joined. It keeps to today's sources, whatever is heard later."""
        down, up = self.lineage(frame), self.lineage(within)
        if (down[0].parent if down else frame) != (up[0].parent if up else within):
            return None
        shared = sum(a.child == b.child for a, b in zip(down, up, strict=False))
        return Chain(tuple(down[shared:]), tuple(up[shared:]))

    def lookup(self, frame: str, within: str, times: ArrayLike) -> Array:
        """[N, 4, 4] the poses of `frame` at `times` [N]; NaN where they are not known well."""
        times, chain = np.asarray(times, float), self.chain(frame, within)
        return chain.at(times) if chain else np.full((len(times), 4, 4), np.nan)

    def lack(self, frame: str, within: str, time: float) -> str:
        """Why `lookup` gives nothing at `time`, if it does not."""
        chain = self.chain(frame, within)
        return chain.lack(time, {}) if chain else f"no URDF or TF joins {frame} to {within}"

    def _without_odometry(self, frame: str) -> list[Step]:
        steps: dict[str, Step] = {}
        while (step := self._carrier(frame)) and step.parent not in steps:
            steps[frame], frame = step, step.parent
        return list(steps.values())[::-1]

    def _carrier(self, frame: str) -> Step | None:
        described = self._described.get(frame)
        if isinstance(described, JointStep) and described.angles:
            return described
        step = self._static.get(frame) or self._moving.get(frame) or described
        if step is None and frame == "base_link" and "base_footprint" in self._moving:
            carrier = self._moving["base_footprint"]
            return None if carrier.parent == frame else Step(carrier.child, frame, np.eye(4))
        return step

    def _hear(
        self,
        table: dict[str, MeasuredStep],
        source: str,
        message: Any,
        pose: tuple[float, ...] | None,
        now: float,
        ros_now: float,
    ) -> None:
        parent, child = _names(message)
        if pose is None or parent == child:
            return
        if child not in table or table[child].parent != parent:
            table[child] = MeasuredStep(parent, child, np.eye(4), source, Readings())
            self.changes += 1
        poses, time = table[child].poses, measured_at(message, now, ros_now, _LONGEST_DELAY)
        # A quaternion and its negative are one rotation, but only the nearer can be interpolated.
        if poses and sum(a * b for a, b in zip(pose[3:], poses.value[3:], strict=True)) < 0:
            pose = (*pose[:3], *(-part for part in pose[3:]))
        poses.add(pose, time, stamp_ns(message), now - time)

    def _step(self, urdf: Urdf, name: str, prefix: str) -> Step | None:
        joint = urdf.joints[name]
        kind, parent, child = joint.get("type"), link(joint, "parent"), link(joint, "child")
        if not (parent and child) or kind in ("floating", "planar"):
            return None
        origin = transform_of_origin(*(vector(joint, "origin", key) for key in ("xyz", "rpy")))
        if kind == "fixed":
            return Step(prefix + parent, prefix + child, origin)
        leader, multiplier, offset = urdf.leader(name)
        moves = leader, axis(joint), self.angles[leader], multiplier, offset, kind == "prismatic"
        return JointStep(prefix + parent, prefix + child, origin, *moves)


def _names(message: Any) -> tuple[str, str]:
    """ROS 1 often wrote a slash before them. Odometry may leave the base unnamed."""
    parent, child = message.header.frame_id.lstrip("/"), message.child_frame_id.lstrip("/")
    return parent or "odom", child or "base_link"


def _pose(position: Any, turn: Any) -> tuple[float, ...] | None:
    """None for what is no pose."""
    pose = position.x, position.y, position.z, turn.w, turn.x, turn.y, turn.z
    return pose if math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.1 else None
