"""Robots with any neck on a base that moves, their true poses, and their messages."""

import math
from dataclasses import dataclass, field
from types import SimpleNamespace as Message

import numpy as np
from scipy.spatial.transform import Rotation

from look_around_ros.geometry.neck import OPTICAL

LIMIT = 1.2
OPTICAL_RPY = (-math.pi / 2, 0, -math.pi / 2)


def matrix(xyz=(0, 0, 0), rpy=(0, 0, 0), rotvec=(0, 0, 0)):
    pose = np.eye(4)
    pose[:3, :3] = (Rotation.from_euler("xyz", rpy) * Rotation.from_rotvec(rotvec)).as_matrix()
    pose[:3, 3] = xyz
    return pose


@dataclass
class Link:
    name: str
    joint: str | None = None
    axis: tuple = (0, 0, 1)
    xyz: tuple = (0, 0, 0)
    rpy: tuple = (0, 0, 0)

    def pose(self, angles):
        return matrix(self.xyz, self.rpy, np.multiply(self.axis, angles.get(self.joint, 0)))


def neck(pan=(0, 0, 1), tilt=(0, -1, 0), tilt_first=False, mount=(0, 0, 0), at=(0, 0, 1)):
    joints = [Link("pan_link", "pan", pan), Link("tilt_link", "tilt", tilt)]
    camera = Link("camera_link", xyz=(0.06, 0, 0), rpy=mount)
    optical = Link("eye_optical", rpy=OPTICAL_RPY)
    return Robot([Link("post", xyz=at), *joints[:: -1 if tilt_first else 1], camera, optical])


def random_neck(seed):
    """Any order, signs and mount, with axes that lean and do not meet."""
    rng = np.random.default_rng(seed)
    signs, leans = rng.choice([-1, 1], 2), rng.normal(0, 0.2, (2, 3))
    axes = [v / np.linalg.norm(v) for v in signs[:, None] * np.eye(3)[[2, 1]] + leans]
    mount = rng.uniform(-math.pi, math.pi), *rng.uniform(-0.4, 0.4, 2)
    robot = neck(*map(tuple, axes), tilt_first=bool(seed % 2), mount=mount)
    robot.links[0].rpy = (*rng.uniform(-0.2, 0.2, 2), rng.uniform(-math.pi, math.pi))
    robot.links[2].xyz = tuple(rng.uniform(-0.05, 0.05, 3))
    return robot


@dataclass
class Robot:
    links: list = field(default_factory=list)
    """From base_link to the optical frame."""

    def pairs(self):
        return zip(["base_link", *(link.name for link in self.links)], self.links, strict=False)

    def urdf(self):
        def words(numbers):
            return " ".join(str(float(number)) for number in numbers)

        joints = (
            f'<joint name="{link.joint or "to_" + link.name}" '
            f'type="{"revolute" if link.joint else "fixed"}"><parent link="{parent}"/>'
            f'<child link="{link.name}"/><origin xyz="{words(link.xyz)}" rpy="{words(link.rpy)}"/>'
            f'<axis xyz="{words(link.axis)}"/><limit lower="{-LIMIT}" upper="{LIMIT}"/></joint>'
            for parent, link in self.pairs()
        )
        return f"<robot>{''.join(joints)}</robot>"

    def optical(self, pan, tilt, base=None):
        pose = np.eye(4) if base is None else base
        for link in self.links:
            pose = pose @ link.pose({"pan": pan, "tilt": tilt})
        return pose

    def camera(self, pan, tilt, base=None):
        """Its rotation, with the columns forward, left and up."""
        return self.optical(pan, tilt, base)[:3, :3] @ OPTICAL.T

    def tf(self, time, angles=None):
        """The moving links' message or, without `angles`, the fixed ones'."""
        return Message(
            transforms=[
                stamped(parent, link.name, link.pose(angles or {}), time)
                for parent, link in self.pairs()
                if bool(link.joint) == bool(angles)
            ]
        )


def header(time, frame=""):
    seconds, nanoseconds = divmod(round(time * 1e9), 10**9)
    return Message(stamp=Message(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def _position_and_turn(pose):
    turn = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
    return (Message(**dict(zip("xyzw", v.tolist(), strict=False))) for v in (pose[:3, 3], turn))


def stamped(parent, child, pose, time):
    position, turn = _position_and_turn(pose)
    moved = Message(translation=position, rotation=turn)
    return Message(header=header(time, parent), child_frame_id=child, transform=moved)


def odometry(pose, time, child="base_link"):
    position, turn = _position_and_turn(pose)
    inner = Message(pose=Message(position=position, orientation=turn))
    return Message(header=header(time, "odom"), child_frame_id=child, pose=inner)


def joint_state(time, **angles):
    return Message(header=header(time), name=list(angles), position=list(angles.values()))


def base_at(heading_deg=0.0, x=0.0):
    return matrix((x, 0, 0), (0, 0, math.radians(heading_deg)))
