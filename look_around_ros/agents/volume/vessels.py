"""Random hollow things to practise on. No outline shows a hollow, and a set has few of them."""

import math

import torch
from torch import Tensor

from look_around_ros.agents.volume.blocks import fine_rays, shaded
from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry import ball
from look_around_ros.geometry.object_views import REACH, SIZE

_SIDES = 16


class Vessels:
    """A round or square convex body, less a smaller one that reaches through its top or is void.

    Each body is where `normals @ point < offsets` for all of its planes.
    """

    def __init__(self, rng: BatchRandom, rows: slice) -> None:
        def draw(low: float = 0.0, high: float = 1.0) -> Tensor:
            return rng.uniform(1, low=low, high=high)[rows]

        square = draw() < 0.3
        angles = torch.arange(_SIDES, device=rng.device) * (math.tau / _SIDES)
        angles = torch.where(square, (angles * 2 / math.pi + 0.1).floor() * math.pi / 2, angles)
        narrow = torch.where(square, draw(0.4, 1.0), 1.0)
        half = draw(-1.2, 0.7).exp() * narrow.sqrt()
        bottom = torch.where(square | (draw() < 0.3), 1.0, draw(0.5, 1.0))
        middle = torch.lerp((1 + bottom) / 2, torch.ones_like(bottom), draw(-1, 1).relu())
        corner = torch.where(square, (1 + narrow**2).sqrt(), 1 / math.cos(math.pi / _SIDES))
        radius = corner.hypot(half)
        normals, offsets = [], []
        for slope in ((middle - bottom) / half, (1 - middle) / half):
            sides = angles.cos(), angles.sin() / narrow, -slope.expand_as(angles)
            lengths = (planes := torch.stack(sides, -1)).norm(dim=-1)
            normals.append(planes / lengths[..., None])
            offsets.append(middle / lengths)
        ends = angles.new_tensor([[0, 0, -1], [0, 0, 1]]).expand(len(half), -1, -1)
        self._normals = torch.cat([*normals, ends], 1)
        self._outer = torch.cat([*offsets, half, half], 1) / radius
        self._inner = self._outer - 0.04 * 3 ** draw()
        self._inner[:, -1:] = torch.where(draw() < 0.7, 2.0, -2.0)

    def views(self, poses: Tensor) -> Tensor:
        """[B, N, 32, 32] at `poses` [B, N, 2], lit from the camera."""
        axes, eyes, rays = fine_rays(poses)
        normals = self._normals[:, None]
        slopes = normals @ rays
        inverse, leaving = 1 / slopes.add_(1e-9), (slopes > 0) * 1e9
        spans = []
        for offsets in (self._outer, self._inner):
            depths = (offsets[:, None, :, None] - normals @ eyes[..., None]) * inverse
            spans.append((depths - leaving, depths + (1e9 - leaving)))
        (outer_in, outer_out), (inner_in, inner_out) = spans
        first, far = outer_in.amax(2, keepdim=True), inner_out.amin(2, keepdim=True)
        opening = (inner_in.amax(2, keepdim=True) < first) & (first < far)
        hit = torch.where(opening, far, first) < outer_out.amin(2, keepdim=True)
        faces = torch.where(opening, inner_out == far, outer_in == first) & hit
        return shaded(faces, normals @ axes[:, :, 2, :, None])

    def distances(self) -> Tensor:
        """[B, 32, 32, 32] to the surface, negative inside."""
        heights = self._normals @ ball.voxel_centres(SIZE, self._normals.device).T
        outer, inner = ((heights - each[..., None]).amax(1) for each in (self._outer, self._inner))
        return outer.maximum(-inner).clamp(-REACH, REACH).view(-1, SIZE, SIZE, SIZE)
