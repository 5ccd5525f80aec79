"""Judges routes by the agent's forecast, and improves them by gradient descent."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.planning.kinematics import Array, Kinematics
from look_around_ros.planning.sight import Sight

_OVERSHOOT = 0.3
"""What a route pays for each squared radian beyond a limit, in each tick."""


class Descent:
    """Routes are velocities [K, T, 2] that go on from the last of `passed` [N, 2]."""

    def __init__(
        self,
        left: Callable[[Tensor], Tensor],
        height: int,
        sight: Sight,
        motion: Kinematics,
        passed: Array,
        velocity: Array,
        stride: int,
    ) -> None:
        """`left` gives the errors [K] once the shares [K, H, 2H] of all cells have been seen.

        Every `stride`th frame stands for those round it.
        """
        self._left, self._height, self._sight = left, height, sight
        self._motion, self._stride = motion, stride
        self._start, self._velocity, self._low, self._high = (
            torch.tensor(each).float() for each in (passed[-1], velocity, motion.low, motion.high)
        )
        self._passed = sight.depth(torch.tensor(passed).float(), _directions(height))

    def errors(self, routes: Tensor) -> Tensor:
        """[K], differentiable."""
        free = self._start + routes.cumsum(1) * self._motion.tick
        poses, directions = free.clamp(self._low, self._high), _directions(self._height)
        edges = self._sight.edges(poses[:, (poses.shape[1] - 1) % self._stride :: self._stride])
        with torch.no_grad():
            # Only the frame and the edge that decide a cell need a gradient, so each margin
            # carries its number in its last bits. That is far quicker than an argmax.
            numbers = torch.arange(edges.shape[1] * 4, dtype=torch.int32).view(-1, 4, 1)
            deciding = torch.stack([_deciding(each, directions, numbers) for each in edges])
        normals = edges.flatten(1, 2).mT.gather(2, deciding[:, None].expand(-1, 3, -1))
        depth = (normals * directions).sum(1).maximum(self._passed)
        seen = (0.5 + depth * (self._height / math.pi)).clamp(0, 1)
        errors = self._left(seen.unflatten(1, (self._height, -1)))
        return errors * (1 + _OVERSHOOT * (free - poses).square().sum((1, 2)))

    def improved(self, routes: Tensor, steps: int, rate: float) -> tuple[Tensor, Tensor]:
        """The best form that each route took, and its error.

        The first step changes each velocity by about `rate` times the head's speed.
        """
        routes = best = self._possible(routes)
        least = torch.full((len(routes),), torch.inf)
        momentum, scale = torch.zeros_like(routes), torch.zeros_like(routes)
        for step in range(steps + 1):
            with torch.set_grad_enabled(step < steps):
                errors = self.errors(routes := routes.detach().requires_grad_())
                slopes = torch.autograd.grad(errors.sum(), routes) if step < steps else ()
            routes, errors = routes.detach(), errors.detach()
            best = torch.where((errors < least)[:, None, None], routes, best)
            least = least.minimum(errors)
            for slope in slopes:
                momentum.lerp_(slope, 0.4 if step else 1.0)
                scale.lerp_(slope.square(), 1 / min(step + 1, 10))
                usual = (scale + 0.2 * scale.mean((1, 2), keepdim=True)).sqrt() + 1e-20
                size = rate * self._motion.speed * (1 - 0.7 * step / steps)
                routes = self._possible(routes - size * momentum / usual)
        return best, least

    def _possible(self, routes: Tensor) -> Tensor:
        """Near `routes`, within the speed and acceleration. A sharp turn spreads both ways."""
        motion = self._motion
        ramp = torch.arange(1, routes.shape[1] + 1)[:, None] * motion.change
        both = torch.stack([routes, -routes]).clamp(-motion.speed, motion.speed)
        forwards = (both - ramp).cummin(2).values + ramp
        below = forwards.minimum((both + ramp).flip(2).cummin(2).values.flip(2) - ramp)
        routes = ((below[0] - below[1]) / 2).clamp(-ramp.flip(0), ramp.flip(0))
        routes = routes.clamp(self._velocity - ramp, self._velocity + ramp)
        return routes * (self._high > self._low)


def _deciding(edges: Tensor, directions: Tensor, numbers: Tensor) -> Tensor:
    """[N] the number of the nearest of `edges` [T, 4, 3] in the frame that best holds each."""
    bits = 2 ** numbers.numel().bit_length() - 1
    margins = edges @ directions
    margins.view(torch.int32).bitwise_and_(~bits).bitwise_or_(numbers)
    return (margins.amin(1).amax(0).view(torch.int32) & bits).long()


@functools.cache
def _directions(height: int) -> Tensor:
    return sphere.directions(*sphere.pixel_angles(height)).flatten(0, 1).T.contiguous()
