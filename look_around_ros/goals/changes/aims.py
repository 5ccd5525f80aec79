"""From directions in the fixed frame to the head's own poses."""

import math

import numpy as np
import torch

from look_around_ros.geometry import sphere
from look_around_ros.geometry.aiming import head_poses
from look_around_ros.geometry.neck import Neck
from look_around_ros.goals.focus import Focus
from look_around_ros.planning.kinematics import Array
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.motion import Head

_MOST_BLUR = 1 / 24
"""Of a view's shorter side."""


def poses_towards(directions: Array, frame: Frame, head: Head, stops: Array | None) -> Array:
    """[N, 2] that centre `directions` [N, 3], as far as the limits and any `stops` let them."""
    aims = torch.stack(sphere.angles(*torch.from_numpy(directions).double().T), 1)
    poses = head_poses(frame.neck or Neck.plain(frame.pose), head, aims)[0].numpy()
    return nearest_stops(poses, head, stops)


def nearest_stops(poses: Array, head: Head, stops: Array | None) -> Array:
    if stops is None:
        return poses
    return stops[[head.distance(pose, stops.T).argmin() for pose in poses]]


def in_focus(directions: Array, focus: Focus | None) -> Array:
    """Which of `directions` [..., 3] matter."""
    if focus is None:
        return np.ones(directions.shape[:-1], bool)
    return focus.holds(*sphere.angles(*torch.from_numpy(directions).movedim(-1, 0))).numpy()


def shorter_side(frame: Frame) -> float:
    """Radians."""
    return math.radians(min(frame.lens.fov_deg))


def is_sharp(frame: Frame) -> bool:
    return frame.blur <= _MOST_BLUR * shorter_side(frame)
