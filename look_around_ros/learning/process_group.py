"""The processes that `torchrun` starts, or just this one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from look_around_ros.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leader(self) -> bool:
        """The leader alone validates and writes, so machines need not share a disk."""
        return self.rank == 0

    def average(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its mean over the processes."""
        if self.size > 1 and tensors:
            flat = torch.cat([tensor.reshape(-1) for tensor in tensors]) / self.size
            dist.all_reduce(flat)
            parts = flat.split([tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.view(tensor.shape))

    def from_leader(self, make: Callable[[], T]) -> T:
        """The result of `make`, which only the leader calls."""
        if self.size == 1:
            return make()
        box: list[Any] = [make() if self.leader else None]
        dist.broadcast_object_list(box)
        return box[0]

    def share(self, batch: int) -> int:
        if batch % self.size:
            raise InputError(f"a batch of {batch} cannot be shared among {self.size} processes")
        return batch // self.size


@contextmanager
def join_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if not dist.is_torchelastic_launched():
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(device, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()
