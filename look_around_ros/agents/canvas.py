"""The panorama on which an agent gathers the many frames of a route."""

import copy
import functools
import math

import torch
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse, read_frames

HEIGHT = 128


class Canvas(Mosaic):
    """A small mosaic on which a frame costs only the pixels near it."""

    def __init__(self, batch: int, device: torch.device | None = None) -> None:
        super().__init__(batch, HEIGHT, device)

    @classmethod
    def of(cls, panoramas: Tensor, seen: Tensor) -> "Canvas":
        """As if frames had shown what is `seen` [H, 2H] of `panoramas` [B, 3, H, 2H]."""
        canvas = cls(len(panoramas), panoramas.device)
        canvas._sums[:, :3], canvas._sums[:, 3] = panoramas * seen, seen
        return canvas

    def paste(self, glimpse: Glimpse) -> None:
        lens, (pans, tilts, rays) = glimpse.lens, _pixels(self._sums.device)
        corner = math.hypot(
            lens.half_width + abs(lens.centre_x), lens.half_height + abs(lens.centre_y)
        )
        ahead = (sphere.directions(*glimpse.pose.T) @ rays).amax(0)
        near = (ahead > math.cos(math.atan(corner))).nonzero().T
        colours, margins = read_frames(glimpse, pans[near], tilts[near], HEIGHT)
        weights = margins.clamp(min=0)
        sums = torch.cat([colours * weights, weights], 1)[:, :, 0]
        self._sums.flatten(2).scatter_add_(2, near.expand_as(sums), sums)

    def plus(self, glimpse: Glimpse) -> "Canvas":
        """A copy with one more frame."""
        other = copy.copy(self)
        other._sums = self._sums.clone()
        other.paste(glimpse)
        return other


@functools.lru_cache(maxsize=2)
def _pixels(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The pan [N], the tilt [N] and the direction [3, N] of each."""
    pan, tilt = (a.flatten() for a in torch.broadcast_tensors(*sphere.pixel_angles(HEIGHT, device)))
    return pan, tilt, sphere.directions(pan, tilt).T.contiguous()
