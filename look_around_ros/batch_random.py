"""Random draws that do not depend on how a batch is shared among processes."""

import math
import random

import torch
from torch import Tensor


class BatchRandom:
    """Draws for a whole batch, of which this process keeps its own rows.

    Seeded by the step, training takes the same course after a resume and on any number of
    processes.
    """

    def __init__(
        self, seed: object, rows: int, device: torch.device, rank: int = 0, processes: int = 1
    ) -> None:
        self.rows, self.device = rows, device
        self._rank, self._processes = rank, processes
        self.shared = random.Random(str(seed))
        """For draws that the whole batch shares."""
        self._generator = torch.Generator(device).manual_seed(self.shared.getrandbits(63))

    def repeated(self, times: int) -> "BatchRandom":
        """BatchRandom for a batch in which each row stands `times` times in a row."""
        seed = self.shared.getrandbits(63)
        return BatchRandom(seed, self.rows * times, self.device, self._rank, self._processes)

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        """[rows, *shape]."""
        size = (self._processes, self.rows, *shape)
        draws = torch.rand(size, generator=self._generator, device=self.device)
        return draws[self._rank] * (high - low) + low

    def normal(self, *shape: int) -> Tensor:
        return self.uniform(*shape, low=-0.99999, high=0.99999).erfinv() * math.sqrt(2)

    def integers(self, count: int) -> Tensor:
        """[rows] from 0 to `count` - 1."""
        return self.uniform(high=count).long().clamp(max=count - 1)

    def gumbel(self, *shape: int) -> Tensor:
        """Noise that, added to log-probabilities, makes their argmax a sample."""
        return -(-self.uniform(*shape, low=1e-10, high=1 - 1e-7).log()).log()
