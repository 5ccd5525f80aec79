"""The camera's pose in the fixed frame at any recent time. Times are on a steady clock."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from look_around_ros.errors import Fault
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim, Array, Neck, Vector, angle_between
from look_around_ros.rig.chains import Angles, inverse
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.layout import Layout, find_layout
from look_around_ros.rig.mounting import head_steps, neck_along
from look_around_ros.rig.transforms import BODY, Transforms
from look_around_ros.rig.travel import Travel
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose, wrap
from look_around_ros.settings.rig import Rig

_CLEAR_TURN = math.radians(5)


@dataclass(frozen=True)
class Placement:
    """The part of a Frame that says where it was taken."""

    pose: Pose
    roll: float
    position: Vector | None
    neck: Neck | None
    base_frame: str

    @property
    def head_pose(self) -> Pose:
        return self.neck.pose if self.neck else self.pose

    def frame(self, pixels: Pixels, lens: Lens, time: float | None, **more: Any) -> Frame:
        return Frame(pixels, lens=lens, time=time, **vars(self), **more)


class CameraPoses:
    """For one episode. From its first glimpse on, it keeps to one fixed frame and its sources.

    A head that is given as `resting` at a pose needs no readings of its own two joints.
    """

    def __init__(self, rig: Rig, transforms: Transforms | None = None) -> None:
        self.rig, self.transforms = rig, transforms or Transforms()
        self.image_frame = ""
        """The frame that the camera's messages name."""
        self.without_joints = False
        """Whether the head's pan and tilt only stand for the camera's, as TF gives them."""
        self.awaited = ""
        """Why the first glimpse has to wait for a source that has not been heard yet."""
        self._found: tuple[tuple[int, str], Layout] | None = None
        self._kept: Layout | None = None
        self._travel: Travel | None = None
        self._loose: Travel | None = None
        self._first_view: tuple[Pose, Array] | None = None
        self._turns = {axis.joint: 0.0 for axis in rig.axes}

    @property
    def layout(self) -> Layout:
        """Raises InputError if the robot's description is unclear."""
        return self._kept or self.present_layout()

    @property
    def upright_deg(self) -> float:
        """The roll to take out of the pictures. Placements are those of the turned pictures."""
        return self.layout.upright_deg

    @property
    def latest(self) -> float:
        """The newest time that is known."""
        return self.layout.chain.latest({})

    def held(self, resting: Pose | None) -> Angles:
        return self.rig.angles(resting) if resting else {}

    def at(self, time: float, resting: Pose | None = None) -> Placement | None:
        """None where it is not known well, and `lack` says why."""
        layout, times, pose = self.layout, np.array([time]), resting or self._head_pose(time)
        if pose is None or self.lack_of_frame():
            return None
        if layout.is_bare:
            return Placement(pose, 0.0, None, None, layout.fixed_frame)
        poses = [each[0] for each in layout.chain.along(times, self.held(resting))]
        if np.isnan(poses[-1]).any():
            return None
        neck = neck_along(self.rig, layout.chain, poses, pose, layout.camera)
        x, y, z = poses[-1][:3, 3].tolist()
        if neck.is_plain:
            return Placement(pose, 0.0, (x, y, z), None, layout.fixed_frame)
        return Placement(Pose(*neck.aim[:2]), neck.aim.roll, (x, y, z), neck, layout.fixed_frame)

    def rotations(self, times: ArrayLike, resting: Pose | None = None) -> Array:
        """[N, 3, 3] the camera's at `times` [N], and NaN where they are not known well."""
        layout = self.layout
        poses = layout.chain.at(np.asarray(times, float), self.held(resting))
        return poses[:, :3, :3] @ layout.camera

    def aim_as_last_heard(self) -> Aim:
        layout = self.layout
        return Aim.of(layout.chain.as_last_heard({})[-1][:3, :3] @ layout.camera)

    def neck_as_last_heard(self, pose: Pose) -> Neck:
        chain, camera = self.layout.chain, self.layout.camera
        return neck_along(self.rig, chain, chain.as_last_heard(self.held(pose)), pose, camera)

    def lack(self, time: float, resting: Pose | None = None) -> str:
        """Why there is no placement at `time`, if there is none."""
        return self.lack_of_frame() or self.layout.chain.lack(time, self.held(resting))

    def lack_of_frame(self) -> str:
        return "" if self._kept else self.awaited or self.layout.lack

    def taken(self, time: float, resting: Pose) -> None:
        """A glimpse was taken. The first is the panorama's centre."""
        if self._kept is None:
            layout = self._kept = self.layout
            if layout.carrier.needs({}):
                poses = layout.chain.along(np.array([time]), self.held(resting))
                self._travel = Travel(
                    layout.carrier, poses[len(layout.carrier.down)][0], poses[-1][0]
                )
        self._check_head_shows(resting)
        for joint, angle in self.rig.angles(resting).items():
            if readings := self.transforms.angles[joint]:  # The driver knows which turn they mean.
                error = angle - readings.value[0]
                self._turns[joint] = error - wrap(error)

    def check_travel(self, time: float | None = None) -> None:
        """Raises BaseMoved if the base, at `time` or as last heard, is too far from its start."""
        if self._travel:
            self._travel.refuse_driving(time, self.rig.max_drive)
        if self._kept and not (self._kept.follows_base or self.rig.fixed_frame):
            self._loose = self._loose or self._loose_odometry()
            if self._loose:
                self._loose.refuse_any(self._kept.fixed_frame, self.rig.max_drive)

    def _check_head_shows(self, pose: Pose) -> None:
        """TF may hang the camera on some other joint than the head's."""
        layout = self.layout
        if self.without_joints or all(head_steps(self.rig, layout.chain.down)):
            return
        poses = layout.chain.as_last_heard({})
        on_carrier = (inverse(poses[len(layout.carrier.down)]) @ poses[-1])[:3, :3]
        self._first_view = first_pose, first = self._first_view or (pose, on_carrier)
        turned = ENDLESS_HEAD.distance(first_pose, pose)
        if turned > _CLEAR_TURN and angle_between(first, on_carrier) < _CLEAR_TURN / 5:
            raise Fault(
                f"the head has turned, but in TF {layout.camera_frame} has not: mend that, or "
                "set poses to settings"
            )

    def _loose_odometry(self) -> Travel | None:
        """Of a base that may well carry the head, though the fixed frame does not allow for it."""
        tree = self.transforms
        if not (self.rig.looks_at.camera_turns and tree.odometry_frames):
            return None
        for base in (self.layout.fixed_frame, *sorted(BODY)):
            chain = tree.chain(base, tree.prefix + "odom")
            if chain and chain.needs({}):
                pose = chain.as_last_heard({})[-1]
                return Travel(chain, pose, pose)
        return None

    def present_layout(self) -> Layout:
        tree = self.transforms
        if self._found is None or self._found[0] != (tree.changes, self.image_frame):
            layout = find_layout(self.rig, tree, self.image_frame.lstrip("/"), self.without_joints)
            self._found = (tree.changes, self.image_frame), layout
        return self._found[1]

    def _head_pose(self, time: float) -> Pose | None:
        if self.without_joints:
            rotation = self.rotations([time])[0]
            return None if np.isnan(rotation).any() else Pose(*Aim.of(rotation)[:2])
        angles = {
            joint: float(self.transforms.angles[joint].at(np.array([time]), 1)[0, 0]) + turns
            for joint, turns in self._turns.items()
        }
        return None if math.isnan(sum(angles.values())) else self.rig.pose(angles)
