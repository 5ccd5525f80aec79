"""Which directions a camera holds at the head's own poses."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from look_around_ros.geometry.aiming import camera_axes
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Neck

_AT_ONCE = 2**18


@dataclass(frozen=True)
class Sight:
    lens: Lens
    neck: Neck | None = None

    def scaled(self, share: float) -> "Sight":
        wide, high = share * self.lens.half_width, share * self.lens.half_height
        return Sight(dataclasses.replace(self.lens, half_width=wide, half_height=high), self.neck)

    @cached_property
    def upright(self) -> Lens:
        """A centred lens within this one, whose width lies along the pan's way."""
        lens, neck = self.lens, self.neck
        wide = max(lens.half_width - abs(lens.centre_x), lens.half_width / 2)
        high = max(lens.half_height - abs(lens.centre_y), lens.half_height / 2)
        if neck is None:
            return Lens(wide, high)
        _, left, up = neck.aim.rotation().T
        level = abs(left @ neck.tilt_axis if any(neck.tilt_axis) else up @ neck.pan_axis)
        if level < 0.2:
            return Lens(high, wide)
        return Lens(wide, high) if level > 0.98 else Lens(min(wide, high), min(wide, high))

    def edges(self, poses: Tensor) -> Tensor:
        """[..., 4, 3] for each edge of the frames at `poses` [..., 2], the normal into them."""
        if self.neck:
            return self._own_edges @ camera_axes(self.neck, poses)
        (cos_pan, cos_tilt), (sin_pan, sin_tilt) = poses.cos().unbind(-1), poses.sin().unbind(-1)
        forward = [cos_pan * cos_tilt, sin_pan * cos_tilt, sin_tilt]
        left = [-sin_pan, cos_pan, torch.zeros_like(cos_pan)]
        up = [-cos_pan * sin_tilt, left[0] * sin_tilt, cos_tilt]
        return self._own_edges @ torch.stack(forward + left + up, -1).unflatten(-1, (3, 3))

    def depth(self, poses: Tensor, directions: Tensor) -> Tensor:
        """[N] how far inside the best frame at `poses` [T, 2] each of `directions` [3, N] lies."""
        deepest = directions.new_full(directions.shape[1:], -1.0)
        for some in poses.split(max(1, _AT_ONCE // max(1, len(deepest)))) if len(poses) else ():
            deepest = deepest.maximum((self.edges(some) @ directions).amin(1).amax(0))
        return deepest

    @cached_property
    def _own_edges(self) -> Tensor:
        lens = self.lens
        wide, high = math.hypot(1, lens.half_width), math.hypot(1, lens.half_height)
        sides = [((lens.half_width + s * lens.centre_x) / wide, s / wide, 0) for s in (1, -1)]
        ends = [((lens.half_height + s * lens.centre_y) / high, 0, s / high) for s in (1, -1)]
        return torch.tensor(sides + ends)
