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
"""The step between candidates, unless the lens is narrow."""
NARROW_DEG = 30.0
STRIDE = 0.8
"""The most that neighbouring views of a narrow lens lie apart, as a share of its field."""
CPU = torch.device("cpu")
_SAME_POSE = 0.035


@dataclass(frozen=True)
class Space:
    """The sphere: a fine lattice within the head's limits, every pose one move from any other."""

    name: ClassVar[str] = "sphere"
    follows_lens: ClassVar[bool] = True
    lens: Lens
    head: Head = Head()
    origin: float = 0.0
    """A pan through which the lattice passes."""
    device: torch.device = CPU

    @cached_property
    def narrow(self) -> bool:
        """Whether the lattice is made for the lens, so that its views overlap however small."""
        return self.follows_lens and min(self.lens.fov_deg) < NARROW_DEG - 1e-6

    @property
    def all_round(self) -> bool:
        """Whether the pan travels a whole turn."""
        return self.head.pan.high - self.head.pan.low >= math.tau

    @cached_property
    def axes(self) -> tuple[Tensor, Tensor]:
        """The lattice's pans and tilts, rising, on the CPU."""
        tilt = Range(*(self.head.tilt.clamp(end) for end in (-math.pi / 2, math.pi / 2)))
        if not self.narrow:
            return _lattice(self.head.pan, self.origin), _lattice(tilt, 0.0)
        wide, high = (STRIDE * math.radians(fov) for fov in self.lens.fov_deg)
        return _strides(self.head.pan, self.origin, wide), _strides(tilt, 0.0, high)

    @cached_property
    def poses(self) -> Tensor:
        """[C, 2] the candidates."""
        return torch.cartesian_prod(*self.axes).to(self.device)

    @cached_property
    def same_pose(self) -> float:
        """Radians within which two poses count as one."""
        return math.radians(min(self.lens.fov_deg)) / 20 if self.narrow else _SAME_POSE

    @cached_property
    def coarse(self) -> "Space":
        """The same on the usual lattice, for work that is too costly for a narrow lens's many."""
        return _Coarse(self.lens, self.head, self.origin, self.device) if self.narrow else self

    @cached_property
    def nearest_coarse(self) -> Tensor:
        """[C] the nearest candidate of `coarse` to each of a lattice's."""
        pans, tilts = (
            wrap(own[:, None] - theirs).abs().argmin(1)
            for own, theirs in zip(self.axes, self.coarse.axes, strict=True)
        )
        return (pans[:, None] * len(self.coarse.axes[1]) + tilts).flatten().to(self.device)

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

    def pooled(self, maps: Tensor) -> Tensor:
        """[B, C] the sum of `maps` [B, H, 2H] over each candidate's view."""
        sums = maps.flatten(1) @ self.coarse.footprints(maps.shape[1]).T
        return sums[:, self.nearest_coarse] if self.narrow else sums


@dataclass(frozen=True)
class _Coarse(Space):
    follows_lens: ClassVar[bool] = False


@dataclass(frozen=True)
class ViewgridSpace(Space):
    """The cells of a viewgrid whose column 0 is at `origin`. A move stays in a neighbourhood."""

    name: ClassVar[str] = "viewgrid"
    follows_lens: ClassVar[bool] = False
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


@dataclass(frozen=True)
class ListedSpace(Space):
    """Only the `listed` poses, such as those taught to an arm or those of some photographs."""

    name: ClassVar[str] = "listed"
    follows_lens: ClassVar[bool] = False
    listed: tuple[tuple[float, float], ...] = ()
    moves: frozenset[tuple[int, int]] | None = None
    """From which of them to which a move may go, by their numbers. Any, unless given."""

    @cached_property
    def poses(self) -> Tensor:
        return torch.tensor(self.listed, dtype=torch.float32, device=self.device)

    def ways(self, poses: Tensor) -> Tensor:
        if self.moves is None:
            return super().ways(poses)
        linked = poses.new_zeros(len(self.listed), len(self.listed))
        for start, end in self.moves:
            linked[start, end] = 1
        return linked[self.separation(poses).argmin(1)]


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


def _strides(travel: Range, through: float, stride: float) -> Tensor:
    """Even steps, none over the usual one, of which a whole number make at most `stride`."""
    span = min(travel.high - travel.low, math.tau)
    steps = math.ceil(span / stride - 1e-4) * math.ceil(stride / LATTICE)
    if span < math.tau:
        return torch.linspace(travel.low, travel.high, steps + 1, dtype=torch.float64).float()
    middle, angles = _middle(travel), torch.arange(steps, dtype=torch.float64) * (span / steps)
    return (middle + wrap(through + angles - middle)).sort().values.float()
