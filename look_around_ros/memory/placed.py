"""A silhouette with its camera: what it says of any point in space."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry.camera import Camera, Plane
from look_around_ros.geometry.neck import Array
from look_around_ros.memory.silhouette import Floats, Silhouette, sample, signed_distances

_FLOOR = 0.1
"""The share of an object's size, above its lowest point, below which nothing is an occluder."""


@dataclass(frozen=True, eq=False)
class PlacedView:
    """Points are [3, N], and distances are in the unit of the camera's position."""

    silhouette: Silhouette
    camera: Camera
    in_metres: bool
    support: Plane | None = None

    @property
    def depth(self) -> Floats | None:
        """Readings are of use only if the cameras' unit is theirs."""
        return self.silhouette.depth if self.in_metres else None

    @cached_property
    def corner_rays(self) -> Array:
        """[N, 3] unit vectors round the silhouette."""
        rays = self.camera.rays(self.silhouette.corners)
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    @cached_property
    def measured(self) -> Array:
        """[N, 3] some of the points of the object whose depth was read."""
        if self.depth is None:
            return np.zeros((0, 3))
        points, read = self._points(
            self.depth[::4, ::4], self.silhouette.middle, self.silhouette.half
        )
        return points[read]

    @property
    def surroundings(self) -> Array:
        """[N, 3] some points of what lies round the object, given a `depth`."""
        assert self.silhouette.around is not None
        points, read = self._points(self.silhouette.around, np.zeros(2), np.ones(2))
        return points[read]

    @cached_property
    def unsure_corners(self) -> NDArray[np.bool_]:
        """[N] those at which the object may go on, beyond the picture or behind something."""
        return (self.known(torch.from_numpy(self.silhouette.corners.T).float()) < 0.01).numpy()

    @property
    def is_whole(self) -> bool:
        """Whether it shows how far the object reaches on every side."""
        return not self.unsure_corners.any()

    def project(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Their places [2, N] in the picture, and their depths [N]."""
        matrix = points.new_tensor(self.camera.matrix())
        ahead = torch.addmm(matrix[:, 3:], matrix[:, :3], points)
        depths = ahead[2].clamp(min=1e-9)
        return (ahead[:2] / depths).clamp_(-1e3, 1e3), depths

    def distances(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """How far outside the silhouette they are [1 or 2, N], and how far within what is known."""
        places, depths = self.project(points)
        # Beside and behind the camera, distances must not shrink to nothing.
        scale = depths.clamp(min=depths.amax().item() / 10) * self.camera.lens.half_width
        return self.silhouette.to_outlines(places) * scale, self.known(places) * scale

    def known(self, places: Tensor) -> Tensor:
        """[N] how far `places` [2, N] are from the picture's edge and from what hides things."""
        known = self.silhouette.to_edge(places)
        return (
            known if self._occluders is None else known.minimum(sample(self._occluders, places)[0])
        )

    def bins(self, points: Tensor, side: float) -> tuple[Tensor, int]:
        """The number of the ray through each point, for rays about `side` apart; and how many."""
        places, depths = self.project(points)
        silhouette, lens = self.silhouette, self.camera.lens
        spans = 2 * silhouette.half * (lens.half_width, lens.half_height) * depths.mean().item()
        columns, rows = (spans / side).clip(1, 1000).astype(int).tolist()
        across, down = silhouette.in_window(places).add_(1).div_(2).clamp_(0, 1 - 1e-6)
        return (down * rows).long() * columns + (across * columns).long(), rows * columns

    @cached_property
    def _occluders(self) -> Tensor | None:
        """[1, h, w] the distance to what hides part of the picture, in half picture widths."""
        hidden = self.silhouette.hidden
        if len(self.measured):
            hidden = self._in_front() if hidden is None else hidden | self._in_front()
        if hidden is None or not hidden.any():
            return None
        grown = cv2.dilate(hidden.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        return torch.from_numpy(signed_distances(grown) * np.float32(2 / hidden.shape[1]))[None]

    def _in_front(self) -> NDArray[np.bool_]:
        """The pixels that show something nearer than the object, other than what it stands on."""
        around = self.silhouette.around
        assert around is not None
        points, read = self._points(around, np.zeros(2), np.ones(2))
        plane = self.support or Plane((0.0, 0.0, self.measured[:, 2].min()))
        clear = (points - plane.point) @ plane.normal > _FLOOR * np.ptp(self.measured, axis=0).max()
        nearest = np.percentile((self.measured - self.camera.position) @ self.camera.axes[2], 10)
        nearer = (read & clear & (around < nearest)).view(np.uint8)
        return cv2.morphologyEx(nearer, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) > 0

    def _points(self, depth: Floats, middle: Array, half: Array) -> tuple[Array, NDArray[np.bool_]]:
        """[h, w, 3] of a window's `depth`, and where there is a reading."""
        steps = ((np.arange(count) + 0.5) * 2 / count - 1 for count in depth.shape[::-1])
        places = middle + half * np.stack(np.meshgrid(*steps), -1).reshape(-1, 2)
        rays = self.camera.rays(places).reshape(*depth.shape, 3)
        return self.camera.position + rays * depth[..., None], depth > 0
