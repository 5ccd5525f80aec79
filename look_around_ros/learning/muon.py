"""Muon (Jordan and others, 2024) for convolutions, which torch's own does not take."""

from collections.abc import Iterable

import torch
from torch import Tensor

from look_around_ros.precision import fast_dtype

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.775, 2.0315)
_FEWEST_ROWS = 16


def suits_muon(weight: Tensor) -> bool:
    """Whether it is a hidden layer's matrix. Outputs and biases are left to AdamW."""
    return weight.ndim > 1 and len(weight) >= _FEWEST_ROWS


class Muon(torch.optim.AdamW):
    """AdamW, but groups marked `muon` step along their momentum, made orthogonal."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if group.get("muon"):
                self._step(group["params"], group["lr"], group["weight_decay"])
        super().step()

    def _step(self, weights: Iterable[Tensor], rate: float, decay: float) -> None:
        for weight in weights:
            if (gradient := weight.grad) is None:
                continue
            state = self.state[weight]
            state.setdefault("step", torch.zeros((), device=weight.device))
            momentum = state.setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonal(gradient.lerp(momentum, _MOMENTUM).flatten(1))
            # As large as AdamW's steps are, so that one learning rate serves both.
            size = 0.2 * max(update.shape) ** 0.5
            weight.mul_(1 - rate * decay).sub_(update.view_as(weight), alpha=rate * size)
            weight.grad = None


def _orthogonal(matrix: Tensor) -> Tensor:
    """With its singular values brought near 1 by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    first, third, fifth = _QUINTIC
    matrix = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = torch.addmm(matrix, third * square + fifth * square @ square, matrix, beta=first)
    return matrix.float()
