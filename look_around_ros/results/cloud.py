"""A belief as points on a sphere."""

import functools

import numpy as np
import torch
from numpy.typing import NDArray

from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import ray_angles
from look_around_ros.memory.base import Belief
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.motion import Head, Pose

RADIUS = 2.0
"""Metres."""
FIELDS = ("x", "y", "z", "rgb", "seen", "error")


def points(belief: Belief) -> NDArray[np.float32]:
    """[N, 6] as in `FIELDS`. `rgb` holds the bits 0x00RRGGBB, and `error` is a deviation or NaN."""
    kept, positions = _even_pixels(len(belief.seen))
    red, green, blue = belief.pixels[kept].astype(np.uint32).T
    packed = (red << 16 | green << 8 | blue).view(np.float32)
    error = np.full_like(packed, np.nan) if belief.error is None else np.sqrt(belief.error[kept])
    return np.column_stack([positions, packed, belief.seen[kept].astype(np.float32), error])


def frame_edge(frame: Frame) -> list[list[float]]:
    """A closed line round a frame, just inside the sphere."""
    steps = torch.linspace(-1, 1, 9)
    grid = sphere.directions(
        *ray_angles(torch.tensor(frame.pose), frame.lens, steps, steps[:, None])
    )
    ring = torch.cat([grid[0], grid[:, -1], grid[-1].flip(0), grid[:, 0].flip(0)])
    return (ring * 0.98 * RADIUS).tolist()


def gaze_path(poses: list[Pose], head: Head) -> list[list[float]]:
    """Where the camera pointed as it went through `poses`, just inside the sphere."""
    steps = torch.linspace(0, 1, 17)[1:, None]
    legs = [torch.tensor(poses[:1])]
    for start, end in zip(poses, poses[1:], strict=False):
        legs.append(torch.tensor(start) + steps * torch.tensor(head.move(start, end)))
    return (sphere.directions(*torch.cat(legs).T) * 0.97 * RADIUS).tolist()


@functools.cache
def _even_pixels(height: int) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Fewer pixels towards the poles, so that points are as dense everywhere; and their places."""
    pan, tilt = sphere.pixel_angles(height)
    kept = (torch.arange(2 * height + 1) * tilt.cos()).floor().diff() > 0
    return kept.numpy(), (sphere.directions(pan, tilt)[kept] * RADIUS).numpy()
