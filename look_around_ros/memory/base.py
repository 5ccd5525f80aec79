"""What every memory does: it takes in frames, and joins them to an agent's guess at the rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.subjects import Subject


@dataclass(frozen=True)
class Belief:
    """What was seen, the guess at the rest, and how wrong that may be, as pictures."""

    pixels: Pixels
    """[H, W, 3] seen pixels as they were seen, and the guess elsewhere."""
    seen: NDArray[np.bool_]
    """[H, W]."""
    error: NDArray[np.float32] | None
    """[H, W] the expected squared error, zero where seen; None if the agent cannot tell."""


class Guess(Protocol):
    """What a memory reads of an agent's `Prediction`."""

    @property
    def pixels(self) -> Tensor: ...

    @property
    def error(self) -> Tensor | None: ...

    def panorama(self) -> Tensor: ...

    def views(self, grid: Viewgrid) -> Tensor: ...


class Memory(ABC):
    """What was seen of one subject. It can serve one episode after another.

    A decision waits for `add`, so that is quick, and the slow work is left to `paste`.
    """

    subject: ClassVar[Subject]

    def __init__(self) -> None:
        self.is_sweep = False
        """Whether a sweep fills it. A scene is then also saved as a recording."""

    @abstractmethod
    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        """Take in a frame, and return it as an agent on `device` that uses `detail` gets it.

        Its pixels must stay as they are until the next `paste`.
        """

    def add_on_the_way(
        self, frame: Frame, device: torch.device, detail: int | None
    ) -> Glimpse | None:
        """As `add`, for a frame from between two stops. None if it is dropped.

        A memory that has no use for such frames drops them all.
        """
        return None

    def as_placed(self, frame: Frame) -> Frame:
        """A frame that was just added, with the pose and the neck from which to plan."""
        return frame

    def seen_share(self) -> float | None:
        """How much of the subject was seen, from 0 to 1, if that can be told. It is quick."""
        return None

    def notices(self) -> list[str]:
        """Lines for the user, on what the frames have shown of the rig since the last call."""
        return []

    @abstractmethod
    def latest(self) -> Glimpse:
        """The latest frame as `add` returned it, but in all its detail."""

    @abstractmethod
    def paste(self) -> None:
        """Paste the frames that were added since the last call."""

    @abstractmethod
    def belief(self, guess: Guess, full: bool = False) -> Belief:
        """The pasted frames over `guess`, at the size for display or at `full` resolution."""

    @abstractmethod
    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        """A displayed belief as views side by side, and the size of one."""
