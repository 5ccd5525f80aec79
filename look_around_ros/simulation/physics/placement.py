"""Where things truly are. Metres."""

from typing import NamedTuple

import numpy as np

from look_around_ros.geometry.neck import OPTICAL, Aim, Array
from look_around_ros.simulation.physics.library import mujoco


class Placement(NamedTuple):
    position: Array
    rotation: Array
    """[3, 3] whose columns are its axes."""

    @property
    def quaternion(self) -> Array:
        """x, y, z, w."""
        result = np.empty(4)
        mujoco.mju_mat2Quat(result, self.rotation.ravel())
        return np.roll(result, -1)

    @property
    def aim(self) -> Aim:
        """The pan, tilt and roll of a camera with this optical frame."""
        return Aim.of(self.rotation @ OPTICAL.T)

    def within(self, parent: "Placement") -> "Placement":
        inverse = parent.rotation.T
        return Placement(inverse @ (self.position - parent.position), inverse @ self.rotation)


class Box(NamedTuple):
    """The smallest box round a thing, along the thing's own axes."""

    centre: Placement
    size: Array
