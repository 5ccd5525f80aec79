"""A space lists the poses among which a policy chooses, and which of them one move reaches."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import torch
from torch import Tensor

from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import footprints
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.settings.motion import Head, Range, wrap

LATTICE = math.radians(7.5)
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Space:
    """The sphere: a fine lattice within the head's limits, every pose one move from any other."""

    name: ClassVar[str] = "sphere"
    lens: Lens
    head: Head = Head()
    origin: float = 0.0
    """A pan through which the lattice passes."""
    device: torch.device = CPU

    @cached_property
    def poses(self) -> Tensor:
        """[C, 2] the candidates."""
        tilt = Range(*(self.head.tilt.clamp(end) for end in (-math.pi / 2, math.pi / 2)))
        pans, tilts = _lattice(self.head.pan, self.origin), _lattice(tilt, 0.0)
        return torch.cartesian_prod(pans, tilts).to(self.device)

    def ways(self, poses: Tensor) -> Tensor:
        """[B, C] the number of legal moves that lead from `poses` [B, 2] to each candidate."""
        return poses.new_ones(len(poses), len(self.poses))

    def seconds(self, poses: Tensor) -> Tensor:
        """[B, C] the time from `poses` [B, 2] to a glimpse at each candidate."""
        seconds: Tensor = self.head.seconds(poses.T[..., None], self.poses.T)
        return seconds

    def separation(self, poses: Tensor) -> Tensor:
        """[..., C] how far each candidate is from `poses` [..., 2], whole turns aside."""
        return wrap(self.poses - poses[..., None, :]).norm(dim=-1)

    @lru_cache(maxsize=2)  # noqa: B019
    def footprints(self, height: int) -> Tensor:
        """[C, H x 2H] the share of each panorama pixel in each candidate's view."""
        return footprints(self.poses, self.lens, height).flatten(1)


@dataclass(frozen=True)
class ViewgridSpace(Space):
    """The cells of a viewgrid whose column 0 is at `origin`. A move stays in a neighbourhood."""

    name: ClassVar[str] = "viewgrid"
    grid: Viewgrid = Viewgrid()

    @cached_property
    def poses(self) -> Tensor:
        pan, tilt = self.grid.poses(self.device).unbind(-1)
        middle = _middle(self.head.pan)
        return torch.stack([middle + wrap(pan + self.origin - middle), tilt], -1)

    def ways(self, poses: Tensor) -> Tensor:
        targets = self.grid.targets(self.grid.nearest(poses, self.origin))
        ways = poses.new_zeros(len(poses), self.grid.cells)
        ways.scatter_add_(1, targets, torch.ones_like(targets, dtype=ways.dtype))
        return ways * self.head.holds(*self.poses.T)


@dataclass(frozen=True)
class RingSpace(ViewgridSpace):
    """A turntable: the grid's azimuths at the head's one tilt, each one move from any other."""

    name: ClassVar[str] = "ring"

    @cached_property
    def poses(self) -> Tensor:
        pan = ViewgridSpace(self.lens, self.head, self.origin, self.device, self.grid).poses[
            : self.grid.columns, 0
        ]
        return torch.stack([pan, torch.full_like(pan, self.head.tilt.low)], -1)

    def ways(self, poses: Tensor) -> Tensor:
        return self.head.holds(*self.poses.T).float().expand(len(poses), -1)


def _middle(travel: Range) -> float:
    return 0.0 if travel.continuous else (travel.low + travel.high) / 2


def _lattice(travel: Range, through: float) -> Tensor:
    """Angles one step apart over at most a turn, with both ends of a shorter travel."""
    steps = torch.arange(round(math.tau / LATTICE), dtype=torch.float64)
    middle = _middle(travel)
    angles = middle + wrap(through + steps * LATTICE - middle)
    if travel.high - travel.low < math.tau:
        inner = (angles > travel.low + LATTICE / 8) & (angles < travel.high - LATTICE / 8)
        angles = torch.cat([angles[inner], angles.new_tensor([travel.low, travel.high])])
    return angles.unique().float()
