"""Turns choices in the fixed frame into poses of a head whose neck is not plain."""

import dataclasses
import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry.aiming import aim, camera_axes, head_poses
from look_around_ros.geometry.neck import Neck
from look_around_ros.geometry.spaces import LATTICE, STRIDE, Space
from look_around_ros.settings.motion import Head, Pose, Range, wrap

_SAME_BASE = math.radians(1)
_NEAR_POLE = math.radians(84)
_LEAST_GAP = math.radians(10)
_PROBES = torch.tensor([[0.0, 0.0], [1.5, 0.5]], dtype=torch.float64)


class Steering:
    """For as long as the base stays turned as it is."""

    def __init__(self, neck: Neck, head: Head) -> None:
        self.neck, self._head = neck, head
        self.gaze = _gaze(neck, head)
        """A head in the fixed frame, whose limits enclose all that the real one can aim at."""
        self._first = camera_axes(neck, _PROBES)
        self._visited = [neck.pose]
        self._offered = np.zeros((0, 5), np.float32)
        """The latest candidates: the head's pan and tilt, those in the fixed frame, and score."""

    def follows(self, neck: Neck) -> bool:
        """Whether this later neck is on a base that has not turned. If so, it is the latest."""
        if (camera_axes(neck, _PROBES) - self._first).abs().max() > _SAME_BASE:
            return False
        self.neck = neck
        self._visited.append(neck.pose)
        return True

    def reachable(self, space: Space, is_sweep: bool) -> Tensor:
        """[C] the candidates that the head can aim at, or nearly. A sweep needs the rim too."""
        field = math.radians(min(space.lens.fov_deg))
        near = field if is_sweep else 0.6 * min(LATTICE, STRIDE * field)
        return head_poses(self.neck, self._head, space.poses)[1] < near

    def to_head(self, candidates: NDArray[np.float32], same_pose: float) -> NDArray[np.float32]:
        """Rows of pan, tilt and score, as the head's own. None is where it has already been."""
        aims = torch.from_numpy(candidates[:, :2])
        poses, misses = head_poses(self.neck, self._head, aims)
        # Several candidates beyond a limit may come to one pose.
        new, beyond = torch.ones_like(misses, dtype=torch.bool), misses > 0.1 * same_pose
        visited = poses.new_tensor(self._visited)
        new[beyond] = wrap(poses[beyond, None] - visited).norm(dim=-1).amin(1) > same_pose
        self._offered = torch.cat([poses, torch.from_numpy(candidates)], 1)[new].numpy()
        return self._offered[:, [0, 1, 4]]

    def candidate_of(self, pose: Pose) -> Pose | None:
        """In the fixed frame, the best of the latest candidates that came to the head's `pose`."""
        rows = self._offered[abs(self._offered[:, :2] - pose).max(1) < 1e-4]
        return Pose(*rows[rows[:, 4].argmax(), 2:4].tolist()) if len(rows) else None

    def in_gaze(self, pose: Pose) -> Pose:
        """The same direction, on the turn that `gaze` has."""
        travel = self.gaze.pan
        middle = 0.0 if travel.continuous else (travel.low + travel.high) / 2
        return Pose(middle + wrap(pose.pan - middle), pose.tilt)


def _gaze(neck: Neck, head: Head) -> Head:
    poses = torch.cartesian_prod(_samples(head.pan, 65), _samples(head.tilt, 65))
    pans, tilts, _ = aim(neck, poses).unbind(-1)
    low, high = tilts.min().item(), tilts.max().item()
    low, high = ((low + high) / 2,) * 2 if high - low < _SAME_BASE else (low, high)
    pans = pans[(tilts.abs() < _NEAR_POLE) | (tilts.abs().min() >= _NEAR_POLE)].sort().values
    gaps = torch.cat([pans[1:], pans[:1] + math.tau]) - pans
    widest = int(gaps.argmax())
    if gaps[widest] > _LEAST_GAP:
        end = pans[widest].item()
        pan = Range.from_radians(end + gaps[widest].item() - math.tau, end)
    elif head.pan.continuous:
        pan = head.pan
    else:  # It reaches all round, but cannot pass behind itself.
        ahead = aim(neck, poses.mean(0))[0].item()
        pan = Range.from_radians(ahead - math.pi, ahead + math.pi)
    return dataclasses.replace(head, pan=pan, tilt=Range.from_radians(low, high))


def _samples(travel: Range, count: int) -> Tensor:
    low = -math.pi if travel.continuous else travel.low
    return torch.linspace(low, min(travel.high, low + math.tau), count, dtype=torch.float64)
