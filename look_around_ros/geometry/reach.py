"""The part of the sphere that a head can see at all, and how much error is left there."""

import math

import torch
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import locate
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.settings.motion import wrap

_MOST_RIM_VIEWS = 256


class Reach:
    """For one episode, whose head may look at the candidates `allowed` [C]."""

    def __init__(self, space: Space, allowed: Tensor, earlier: "Reach | None" = None) -> None:
        """What an `earlier` one has seen, before the base turned, stays seen."""
        self._space = space
        self._height = 256 if min(space.lens.fov_deg) < 10 else 64
        self.angles = sphere.pixel_angles(self._height, space.device)
        """The pan [2H] and the tilt [H, 1] of the directions that it tells apart."""
        self._seen = torch.zeros(
            self._height, 2 * self._height, dtype=torch.bool, device=space.device
        )
        self._visible = self._seen.clone()
        if earlier:
            self._seen = earlier._seen
        if not isinstance(space, ViewgridSpace):  # Of a lattice, only the rim's views add more.
            table = allowed.view(*map(len, space.axes))
            self._visible, allowed = self._aimed_at(table), _rim(table).flatten()
        poses = space.poses[allowed]
        for some in poses[:: len(poses) // _MOST_RIM_VIEWS + 1].split(16):
            self._visible |= self._in_view(some)

    @property
    def unseen(self) -> Tensor:
        """[H, 2H] the directions within reach that no view has held."""
        return self._visible & ~self._seen

    def see(self, poses: Tensor, roll: Tensor | None = None) -> None:
        """Count the views at `poses` [N, 2] as seen."""
        self._seen |= self._in_view(poses, roll)

    def error_ratio(self, error: Tensor | None, weights: Tensor | float = 1.0) -> float:
        """The mean error within reach, under `weights` [H, 2H], over that of the whole sphere.

        `error` [1, 1, h, 2h] is what is expected where unseen. Without it, it is taken as even.
        """
        left = ~self._seen * (1.0 if error is None else sphere.resize(error, self._height)[0, 0])
        area = sphere.sphere_mean((self._visible | self._seen) * weights).clamp(min=1e-9)
        within = sphere.sphere_mean(left * self._visible * weights) / area
        return float(within / sphere.sphere_mean(left).clamp(min=1e-12))

    def holds_any(self, weights: Tensor) -> bool:
        """Whether a direction within reach has some of `weights` [H, 2H]."""
        return bool(((self._visible | self._seen) & (weights > 0)).any())

    def _in_view(self, poses: Tensor, roll: Tensor | None = None) -> Tensor:
        return (locate(poses, self._space.lens, *self.angles, roll)[1] > 0).any(0)

    def _aimed_at(self, table: Tensor) -> Tensor:
        """[H, 2H] the directions within the limits whose nearest candidate is in `table`."""
        head, (pan, tilt) = self._space.head, self.angles
        pans, tilts = (axis.to(pan.device) for axis in self._space.axes)
        columns, rows = wrap(pan[:, None] - pans).abs().argmin(1), (tilt - tilts).abs().argmin(1)
        within = head.tilt.holds(tilt)
        if not self._space.all_round:
            within = within & head.pan.holds(head.pan.low + (pan - head.pan.low) % math.tau)
        return table[columns, rows[:, None]] & within


def _rim(table: Tensor) -> Tensor:
    """The true entries of a table that lie at its edge, or beside a false one."""
    padded = torch.nn.functional.pad(table, (1, 1, 1, 1))
    return table & ~(padded[2:, 1:-1] & padded[:-2, 1:-1] & padded[1:-1, 2:] & padded[1:-1, :-2])
