"""How far a base has carried the camera since a panorama began."""

import math

import numpy as np

from look_around_ros.errors import Fault
from look_around_ros.geometry.neck import Array, angle_between
from look_around_ros.rig.chains import Chain, inverse

_OFF_CENTRE = 0.3
"""Metres. A turn on the spot may swing a camera that is this far out."""
_UNNOTICED_TURN = math.radians(1)


class BaseMoved(Fault):
    """So far that later frames do not belong with the earlier ones."""


class Travel:
    """The camera is taken to stay where it was on the base, so the neck's motion does not count."""

    def __init__(self, chain: Chain, base: Array, camera: Array) -> None:
        """`chain` leads to the base. `base` and `camera` are their poses at the start."""
        self._chain, self._start, self._camera = chain, base, inverse(base) @ camera[:, 3]

    def refuse_driving(self, time: float | None, max_drive: float) -> None:
        """At `time`, or as last heard."""
        shift, turn = self._motion(time)
        allowed = max_drive + min(2 * _OFF_CENTRE * math.sin(turn / 2), 2 * max_drive)
        if shift > allowed:
            raise BaseMoved(
                f"the base drove, and moved the camera by more than {allowed:.2f} m, which would "
                "spoil the panorama"
            )

    def refuse_any(self, fixed_frame: str, max_drive: float) -> None:
        """For a base whose motion is known, but not in the `fixed_frame`."""
        shift, turn = self._motion(None)
        if turn > _UNNOTICED_TURN or shift > max_drive:
            raise BaseMoved(
                f"the base moved, but odom was not joined to {fixed_frame} when the episode began: "
                f"join them or, if the head is not on that base, set fixed_frame to {fixed_frame}"
            )

    def _motion(self, time: float | None) -> tuple[float, float]:
        """In metres and radians."""
        chain, start = self._chain, self._start
        now = chain.as_last_heard({})[-1] if time is None else chain.at(np.array([time]))[0]
        shift = np.linalg.norm((now - start) @ self._camera)
        return float(shift), float(angle_between(now[:3, :3], start[:3, :3]))
