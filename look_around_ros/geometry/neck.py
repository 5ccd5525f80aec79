"""How a head's two joints aim its camera in the fixed frame. It needs no torch.

A camera's rotation has the columns forward, left and up. It is Rz(pan) Ry(-tilt) Rx(roll).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from look_around_ros.settings.motion import Pose

Array = NDArray[np.float64]
Vector = tuple[float, float, float]
OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""A camera's rotation, times this, is that of its optical frame: right, down and forward."""
_ROUNDING = 2e-3
"""As when a URDF has 1.57 for a quarter turn."""


class Aim(NamedTuple):
    """Where the optical axis points, and the camera's clockwise turn about it, seen from behind."""

    pan: float
    tilt: float
    roll: float = 0.0

    @classmethod
    def of(cls, rotation: Array) -> "Aim":
        forward, left, up = rotation.T
        pan = math.atan2(forward[1], forward[0])
        tilt = math.atan2(forward[2], math.hypot(forward[0], forward[1]))
        level = np.array([-math.sin(pan), math.cos(pan), 0.0])
        return cls(pan, tilt, math.atan2(-up @ level, left @ level))

    def rotation(self) -> Array:
        (cos_pan, cos_tilt, cos), (sin_pan, sin_tilt, sin) = np.cos(self), np.sin(self)
        forward = np.array([cos_pan * cos_tilt, sin_pan * cos_tilt, sin_tilt])
        left = np.array([-sin_pan, cos_pan, 0.0])
        up = np.array([-cos_pan * sin_tilt, -sin_pan * sin_tilt, cos_tilt])
        return np.column_stack([forward, cos * left + sin * up, cos * up - sin * left])


@dataclass(frozen=True)
class Neck:
    """A head at one moment. `geometry.aiming` tells from it where any other pose would look."""

    pose: Pose
    """The head's own pan and tilt, in which its limits and commands are."""
    aim: Aim
    """Of the camera at that pose."""
    pan_axis: Vector
    """The unit vector about which a rising pan turns the camera from there."""
    tilt_axis: Vector
    """Likewise. It is zero on a head that cannot tilt."""
    tilt_carries_pan: bool = False

    @classmethod
    def plain(cls, pose: Pose) -> "Neck":
        """That of a head whose own pan and tilt are those of the optical axis."""
        return cls(pose, Aim(*pose), (0.0, 0.0, 1.0), (math.sin(pose.pan), -math.cos(pose.pan), 0))

    @property
    def is_plain(self) -> bool:
        plain = Neck.plain(self.pose)
        differences = [
            self.aim.rotation() - plain.aim.rotation(),
            np.subtract(self.pan_axis, plain.pan_axis),
            np.subtract(self.tilt_axis, plain.tilt_axis) * any(self.tilt_axis),
        ]
        return not self.tilt_carries_pan and all(abs(d).max() < _ROUNDING for d in differences)


def angle_between(first: Array, second: Array) -> Array:
    """[...] the radians between rotations [..., 3, 3]."""
    chord = np.linalg.norm(first - second, axis=(-2, -1))
    return 2 * np.arcsin(np.minimum(chord / math.sqrt(8), 1.0))
