"""What a head has yet to see, in its own angles and as finely as its lens needs."""

import math

import numpy as np
import torch
from torch import Tensor

from look_around_ros.geometry.aiming import camera_axes
from look_around_ros.planning.kinematics import Array, Kinematics
from look_around_ros.planning.sight import Sight
from look_around_ros.settings.motion import Head, Range

WANTED = 0.8
"""The share of a view that counts as within reach."""
_OVERLAPPING = 0.9
"""The share that counts as seen, so that neighbouring views overlap and nothing slips through."""
_POINTS_A_VIEW, _MOST_POINTS, _MOST_COUNTED = 14, 2**17, 2**14


class Unseen:
    """Points within reach. Each is known by the pose that would centre it, limits aside."""

    def __init__(self, head: Head, sight: Sight) -> None:
        self.head, self.sight = head, sight
        self._inner = sight.scaled(_OVERLAPPING)
        self.view = np.radians(sight.upright.fov_deg)
        """A view's extent in pan and tilt."""
        horizon = _horizon(sight)
        tilt = Range(*(head.tilt.clamp(horizon + side * math.pi / 2) for side in (-1, 1)))
        rims = WANTED / 2 * self.view
        tilts = tilt.low - rims[1], tilt.high + rims[1]
        if head.pan.high - head.pan.low >= math.tau and tilt.low < tilt.high:
            tilts = max(tilts[0], horizon - math.pi / 2), min(tilts[1], horizon + math.pi / 2)
        span = min(head.pan.high - head.pan.low + 2 * rims[0], math.tau)
        middle = 0.0 if head.pan.continuous else (head.pan.low + head.pan.high) / 2
        sizes = np.array([span, tilts[1] - tilts[0]])
        spacing = max(self.view.min() / _POINTS_A_VIEW, math.sqrt(sizes.prod() / _MOST_POINTS))
        across, down = np.ceil(np.maximum(sizes, 0) / spacing).astype(int) + 1
        grid = torch.cartesian_prod(
            torch.linspace(middle - span / 2, middle + span / 2, across),
            torch.linspace(*tilts, down),
        )
        directions = camera_axes(sight.neck, grid)[:, 0]
        self.centres: Array = grid.double().numpy()
        edges = sight.scaled(WANTED + 0.02).edges(torch.from_numpy(self.aims).float())
        visible = (edges * directions[:, None]).sum(-1).amin(1) > 0
        self._area = spacing**2
        self.centres, self.directions = self.centres[visible.numpy()], directions[visible].T

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def aims(self) -> Array:
        """[N, 2] a pose within the limits from which each is seen."""
        limits = Kinematics(self.head)
        return self.centres.clip(limits.low, limits.high)

    def travel(self, points: int) -> float:
        """Roughly the radians along rows that it takes to see so many."""
        return float(points * self._area / (WANTED * self.view[1]))

    def held(self, poses: Array, directions: Tensor) -> Tensor:
        """[N] which of `directions` [3, N] the frames at `poses` [T, 2] would see."""
        return self._inner.depth(torch.tensor(poses).float(), directions) > 0

    def gains(self, poses: Array) -> Tensor:
        """[T] how many of a sample of the points a frame at each of `poses` would see."""
        edges = self._inner.edges(torch.tensor(poses).float())
        some = self.directions[:, :: len(self) // _MOST_COUNTED + 1].contiguous()
        return torch.cat([((each @ some).amin(1) > 0).sum(1) for each in edges.split(8)])

    def see(self, pose: Array) -> None:
        if (seen := self.held(pose[None], self.directions)).any():
            left = (~seen).nonzero()[:, 0]
            self.centres, self.directions = self.centres[left.numpy()], self.directions[:, left]


def _horizon(sight: Sight) -> float:
    """The tilt at which the camera looks square to the pan's axis."""
    if (neck := sight.neck) is None:
        return 0.0
    forward = neck.aim.rotation()[:, 0]
    rising = np.cross(neck.tilt_axis, forward) @ neck.pan_axis
    angle = neck.pose.tilt - math.atan2(forward @ neck.pan_axis, rising)
    return float((angle + math.pi / 2) % math.pi - math.pi / 2)
