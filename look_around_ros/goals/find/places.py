"""Where a thing may be, how likely each place is, and which have been searched."""

import math

import numpy as np
import torch
from numpy.typing import NDArray

from look_around_ros.geometry import sphere
from look_around_ros.geometry.aiming import camera_axes, head_poses
from look_around_ros.geometry.neck import Array, Neck
from look_around_ros.goals.focus import Focus
from look_around_ros.planning.sight import Sight
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.motion import Head

Mask = NDArray[np.bool_]
SEARCHED = 0.9
"""The share of a view's sides that counts as searched. At its very edge, a thing is cut."""
_WITHIN_REACH = 0.8
_USUAL_TILT, _TILT_SPREAD = -16.7, 15.5
"""Degrees: about those of the things in the training rooms, from `benchmarks/find.py --fit`."""
_ANYWHERE = 0.1
"""The chance that is spread evenly, for what stands where those do not."""
_PLACES_A_VIEW, _MOST_PLACES = 14, 2**17
_SAME_BASE = math.radians(1)
_PROBES = torch.tensor([[0.0, 0.0], [1.5, 0.5]])


class Places:
    """Directions in the fixed frame, spread evenly and as finely as the lens needs."""

    def __init__(self, head: Head, stops: Array | None, focus: Focus | None, first: Frame) -> None:
        self._head, self._stops, self.latest = head, stops, first
        spacing = math.radians(min(first.lens.fov_deg)) / _PLACES_A_VIEW
        numbers = torch.arange(min(int(4 * math.pi / spacing**2), _MOST_PLACES)).double()
        pan = (numbers * math.pi * (3 - math.sqrt(5))) % math.tau - math.pi
        tilt = (1 - (2 * numbers + 1) / len(numbers)).asin()
        self._on_sphere = len(numbers)
        if focus:
            held = focus.holds(pan, tilt, first.lens)
            pan, tilt = pan[held], tilt[held]
        self.directions: Array = sphere.directions(pan, tilt).numpy()
        self.chances = _chances(tilt.numpy())
        self.searched: Mask = np.zeros(len(pan), bool)
        """By a frame that the detector has finished."""
        self.within_reach = self._find_reach()
        self._base = camera_axes(first.neck, _PROBES)

    @property
    def searched_share(self) -> float:
        """Of those within reach."""
        return float((self.searched & self.within_reach).sum() / max(self.within_reach.sum(), 1))

    @property
    def searched_of_sphere(self) -> float:
        return float(self.searched.sum() / self._on_sphere)

    def rest_at(self, frame: Frame) -> None:
        """If the base has turned, other places are within reach."""
        self.latest, base = frame, camera_axes(frame.neck, _PROBES)
        if (base - self._base).abs().max() > _SAME_BASE:
            self._base, self.within_reach = base, self._find_reach()

    def aims(self, directions: Array) -> Array:
        """[N, 2] the head's poses that centre `directions` [N, 3], as nearly as it can."""
        if self._stops is not None:
            axes = camera_axes(self.latest.neck, torch.from_numpy(self._stops))[:, 0].numpy()
            return self._stops[(directions @ axes.T).argmax(1)]
        angles = torch.stack(sphere.angles(*torch.from_numpy(directions).T), -1)
        neck = self.latest.neck or Neck.plain(self.latest.pose)
        return head_poses(neck, self._head, angles)[0].numpy()

    def looking_from(self, pose: Array) -> Array:
        """[3] the optical axis at one of the head's poses."""
        return camera_axes(self.latest.neck, torch.from_numpy(pose))[0].numpy()

    def in_views(self, poses: Array, which: NDArray[np.intp] | Mask) -> torch.Tensor:
        """[T, N] whether a frame at each of `poses` [T, 2] would search each of `which`."""
        edges = self._sight(SEARCHED - 0.02).edges(torch.tensor(poses).float())
        return (edges @ torch.from_numpy(self.directions[which].T).float()).amin(1) > 0

    def _sight(self, share: float) -> Sight:
        return Sight(self.latest.lens, self.latest.neck).scaled(share)

    def _find_reach(self) -> Mask:
        edges = self._sight(_WITHIN_REACH).edges(torch.tensor(self.aims(self.directions)).float())
        return np.asarray(np.einsum("nek,nk->ne", edges.numpy(), self.directions).min(1) > 0)


def in_frame(frame: Frame, directions: Array, share: float = SEARCHED) -> Mask:
    """[N] which of `directions` [N, 3] lie in the middle `share` of the frame."""
    (forward, left, up), lens = (directions @ frame.aim.rotation()).T, frame.lens
    across = np.abs(left + lens.centre_x * forward) < share * lens.half_width * forward
    return np.asarray(
        across & (np.abs(up + lens.centre_y * forward) < share * lens.half_height * forward)
    )


def _chances(tilt: Array) -> Array:
    """Most things stand on the floor or on furniture, so a little below a camera."""
    usual = np.exp(-0.5 * ((np.degrees(tilt) - _USUAL_TILT) / _TILT_SPREAD) ** 2)
    density = usual / (math.radians(_TILT_SPREAD) * math.sqrt(math.tau))
    return np.asarray((1 - _ANYWHERE) * 2 * density / np.cos(tilt).clip(0.3) + _ANYWHERE)
