"""What a goal is. docs/goals.md shows how to write one."""

from dataclasses import dataclass

import torch
from torch import Tensor

from look_around_ros.memory.base import Memory
from look_around_ros.rig.frame import Frame


@dataclass(frozen=True)
class Progress:
    """An episode so far."""

    frame: Frame
    """The latest."""
    memory: Memory
    glimpses: int
    seconds: float
    """Since the first glimpse."""
    on_the_way: bool = False
    """Whether the frame is from between two stops."""


class Goal:
    """What matters, and when it is done. It is asked after every glimpse.

    The budget still ends an episode, and the head's limits still hold.
    """

    def weights(self, pan: Tensor, tilt: Tensor, progress: Progress) -> Tensor:
        """[N] how much each of the directions `pan` and `tilt` [N] matters: 0 or more.

        Angles are radians, and `pan` runs from -pi to pi. The camera is never aimed at a 0.
        """
        return torch.ones_like(pan)

    def done(self, progress: Progress) -> str | None:
        """Why the goal is met, or None while it is not."""
        return None


class Everything(Goal):
    """All directions matter alike, until the budget is spent."""
