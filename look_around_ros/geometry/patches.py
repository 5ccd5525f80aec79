"""A picture as a grid of patches, each of which is one glimpse.

A patch has the pose and the field of view that it would have if the picture were a panorama, so
that the episodes of patches and of cameras are stepped and stored alike.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.spaces import Space
from look_around_ros.settings.motion import Head

SIDE, SIZE = 14, 16
"""Patches along a picture's edge, and pixels along a patch's."""
COUNT, PICTURE = SIDE * SIDE, SIDE * SIZE
USUAL_START = COUNT // 3
"""The first patch, where one must be named. It is off the centre, as a random one mostly is."""
LENS = Lens.from_fov(360 / SIDE, 180 / SIDE)


class Patch(Glimpse):
    """A glimpse that is cut from a picture, and so has no perspective."""


def patch_poses(device: torch.device | None = None) -> Tensor:
    """[196, 2] row by row from the top left."""
    centres = -sphere.pixel_centres(SIDE, device)
    return torch.cartesian_prod(centres * torch.pi / 2, centres * torch.pi).flip(-1)


def patch_at(poses: Tensor) -> Tensor:
    """[...] the number of the patch that holds each of `poses` [..., 2]."""
    pan, tilt = poses.unbind(-1)
    column, row = ((0.5 - turns) * SIDE for turns in (pan / (2 * torch.pi), tilt / torch.pi))
    return row.long().clamp(0, SIDE - 1) * SIDE + column.floor().long() % SIDE


def row_and_column(pose: tuple[float, float]) -> tuple[int, int]:
    """Of the patch that holds a pose."""
    return divmod(int(patch_at(torch.tensor(pose))), SIDE)


def cut(pictures: Tensor) -> Tensor:
    """[B, 196, C, 16, 16] from [B, C, 224, 224]."""
    grid = pictures.unflatten(3, (SIDE, SIZE)).unflatten(2, (SIDE, SIZE))
    return grid.permute(0, 2, 4, 1, 3, 5).flatten(1, 2)


def join(patches: Tensor) -> Tensor:
    """[B, C, 224, 224] from [B, 196, C, 16, 16]."""
    return patches.unflatten(1, (SIDE, SIDE)).permute(0, 3, 1, 4, 2, 5).flatten(4).flatten(2, 3)


def spread_over_pixels(values: Tensor) -> Tensor:
    """[B, 1, 224, 224] from one value a patch [B, 196]."""
    return join(values[..., None, None, None].expand(-1, -1, 1, SIZE, SIZE))


@dataclass(frozen=True)
class PatchSpace(Space):
    """Any patch is one move from any other, and takes no time."""

    name: ClassVar[str] = "patches"
    follows_lens: ClassVar[bool] = False
    lens: Lens = LENS
    head: Head = Head(speed=math.inf, pause=0.0)

    @cached_property
    def poses(self) -> Tensor:
        return patch_poses(self.device)
