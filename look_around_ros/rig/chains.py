"""How one frame hangs on another, step by step. A transform is [..., 4, 4], in metres.

pytransform3d is imported late, since a rig without a URDF or TF has no use for it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from look_around_ros.geometry.neck import Array
from look_around_ros.rig.readings import Readings

Angles = Mapping[str, float]
"""Of joints that are known to stand still, by name."""


def transform(rotation: Array, position: Array | Sequence[float] = (0.0, 0.0, 0.0)) -> Array:
    matrix = np.zeros((*rotation.shape[:-2], 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = rotation, position, 1
    return matrix


def transform_of_pose(poses: Array) -> Array:
    """From [..., 7]: a position, and a quaternion with its w first."""
    from pytransform3d.batch_rotations import matrices_from_quaternions

    return transform(matrices_from_quaternions(poses[..., 3:]), poses[..., :3])


def transform_of_origin(xyz: Array, rpy: Array) -> Array:
    from pytransform3d.batch_rotations import active_matrices_from_extrinsic_euler_angles

    return transform(active_matrices_from_extrinsic_euler_angles(0, 1, 2, rpy), xyz)


def quaternion(rotation: Array) -> list[float]:
    """Its x, y, z and w."""
    from pytransform3d.batch_rotations import quaternions_from_matrices

    w, x, y, z = quaternions_from_matrices(rotation[None])[0].tolist()
    return [x, y, z, w]


def inverse(transforms: Array) -> Array:
    back = transforms[..., :3, :3].swapaxes(-1, -2)
    return transform(back, -(back @ transforms[..., :3, 3:])[..., 0])


@dataclass(frozen=True, eq=False)
class Step:
    """A `child` that is fixed to its `parent`."""

    parent: str
    child: str
    origin: Array

    def at(self, times: Array, held: Angles) -> Array:
        return self.origin

    def as_last_heard(self, held: Angles) -> Array:
        return self.origin

    def needs(self, held: Angles) -> Iterator[tuple[str, Readings]]:
        """The readings that it depends on, each with its name in a message."""
        yield from ()


@dataclass(frozen=True, eq=False)
class MeasuredStep(Step):
    """One that TF or odometry reports. Here the `origin` comes after the reported pose."""

    source: str
    poses: Readings

    def at(self, times: Array, held: Angles) -> Array:
        return transform_of_pose(self.poses.at(times, 7)) @ self.origin

    def as_last_heard(self, held: Angles) -> Array:
        return transform_of_pose(np.array(self.poses.value)) @ self.origin

    def needs(self, held: Angles) -> Iterator[tuple[str, Readings]]:
        yield f"the {self.source} from {self.parent} to {self.child}", self.poses


@dataclass(frozen=True, eq=False)
class JointStep(Step):
    """One that turns or slides by `multiplier` times the angle of `joint`, plus `offset`."""

    joint: str
    axis: Array
    angles: Readings
    multiplier: float = 1.0
    offset: float = 0.0
    slides: bool = False

    def at(self, times: Array, held: Angles) -> Array:
        if self.joint in held:
            return self.as_last_heard(held)
        return self._moved(self.angles.at(times, 1)[:, 0])

    def as_last_heard(self, held: Angles) -> Array:
        angle = held.get(self.joint, self.angles.value[0] if self.angles else 0.0)
        return self._moved(np.array([angle]))[0]

    def needs(self, held: Angles) -> Iterator[tuple[str, Readings]]:
        if self.joint not in held:
            yield f"the position of joint {self.joint}", self.angles

    def _moved(self, angles: Array) -> Array:
        from pytransform3d.batch_rotations import matrices_from_compact_axis_angles

        amounts, axes = self.multiplier * angles + self.offset, np.tile(self.axis, (len(angles), 1))
        turn, shift = (0 * amounts, amounts) if self.slides else (amounts, 0 * amounts)
        rotations = matrices_from_compact_axis_angles(axes=axes, angles=turn)
        return self.origin @ transform(rotations, shift[:, None] * axes)


@dataclass(frozen=True)
class Chain:
    """The steps `down` to a frame, from the ancestor that it shares with the one it is given in."""

    down: tuple[Step, ...]
    up: tuple[Step, ...] = ()
    """From the same ancestor to that other frame."""

    def at(self, times: Array, held: Angles | None = None) -> Array:
        """[N, 4, 4] the frame's pose, which is NaN where it is not known well."""
        poses = self.along(times, held or {})[-1]
        unknown = np.isnan(poses).any((1, 2), keepdims=True)
        return np.where(unknown, np.nan, poses)

    def along(self, times: Array, held: Angles) -> list[Array]:
        """The poses [N, 4, 4] of the ancestor, and then of each step's child."""
        start = np.broadcast_to(np.eye(4), (len(times), 4, 4))
        return _joined(start, *([step.at(times, held) for step in s] for s in (self.up, self.down)))

    def as_last_heard(self, held: Angles) -> list[Array]:
        """Likewise [4, 4], with a joint that has never been heard at 0."""
        sides = ([step.as_last_heard(held) for step in steps] for steps in (self.up, self.down))
        return _joined(np.eye(4), *sides)

    def needs(self, held: Angles) -> list[tuple[str, Readings]]:
        return [need for step in (*self.up, *self.down) for need in step.needs(held)]

    def latest(self, held: Angles) -> float:
        """Up to when all its steps have been heard."""
        return min((readings.latest for _, readings in self.needs(held)), default=math.inf)

    def lack(self, time: float, held: Angles) -> str:
        """Why the pose at `time` is not known, if it is not."""
        for name, readings in self.needs(held):
            if np.isnan(readings.at(np.array([time]), 1)).any():
                return f"{name} {readings.lack(time)}"
        return ""

    def first(self, count: int) -> "Chain":
        return Chain(self.down[:count], self.up)


def _joined(start: Array, up: list[Array], down: list[Array]) -> list[Array]:
    for step in up:
        start = inverse(step) @ start
    poses = [start]
    for step in down:
        poses.append(poses[-1] @ step)
    return poses
