"""A camera in an object's own frame, whose z is up. It needs no torch."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import OPTICAL, Aim, Array
from look_around_ros.settings.motion import Pose


@dataclass(frozen=True, eq=False)
class Camera:
    axes: Array
    """[3, 3] rows right, down and forward: the transpose of its optical frame's rotation."""
    position: Array
    lens: Lens

    @classmethod
    def of(
        cls, pose: Pose, lens: Lens, roll: float = 0.0, position: ArrayLike | None = None
    ) -> "Camera":
        """From the object's turn and the camera's elevation, which say which way it looks.

        Without a `position` it looks at the origin, from where a ball of radius 1 fills its view.
        """
        axes = (Aim(math.pi - pose.pan, -pose.tilt, roll).rotation() @ OPTICAL).T
        if position is None:
            position = axes[2] / -math.sin(math.atan(min(lens.half_width, lens.half_height)))
        return cls(axes, np.asarray(position, float), lens)

    @property
    def pose(self) -> Pose:
        """The turn and the elevation from which `of` makes these axes, given the `roll`."""
        aim = Aim.of(self.axes.T @ OPTICAL.T)
        return Pose(math.remainder(math.pi - aim.pan, math.tau), -aim.tilt)

    @property
    def roll(self) -> float:
        return Aim.of(self.axes.T @ OPTICAL.T).roll

    def rays(self, places: Array) -> Array:
        """[N, 3] one unit ahead, through `places` [N, 2] of the picture, from -1 to 1."""
        lens = self.lens
        ahead = places * (lens.half_width, lens.half_height) + (lens.centre_x, lens.centre_y)
        return np.column_stack([ahead, np.ones(len(ahead))]) @ self.axes

    def matrix(self) -> Array:
        """[3, 4] from a point to its place in the picture times its depth, and that depth."""
        lens = self.lens
        inner = np.array([[1, 0, -lens.centre_x], [0, 1, -lens.centre_y], [0, 0, 1]])
        inner = inner / np.array([[lens.half_width], [lens.half_height], [1]])
        return inner @ np.column_stack([self.axes, -self.axes @ self.position])


def pose_towards(eye: Array, target: Array) -> Pose:
    """The turn and the elevation of a camera at `eye` that looks at `target`."""
    x, y, z = eye - target
    return Pose(-math.atan2(y, x), math.atan2(z, math.hypot(x, y)))


@dataclass(frozen=True)
class Plane:
    """What an object stands on."""

    point: tuple[float, float, float] = (0.0, 0.0, 0.0)
    normal: tuple[float, float, float] = (0.0, 0.0, 1.0)
    """A unit vector, to the object's side."""
