"""The frames that wait for the detector."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from look_around_ros.goals.find.places import Mask, Places, in_frame
from look_around_ros.rig.frame import Frame

_MOST_FRAMES, _MOST_BYTES = 60, 128 * 2**20
_AGEING = 0.995
"""What a frame keeps of its worth for each newer one, since the head is further from it."""


@dataclasses.dataclass(frozen=True)
class Waiting:
    frame: Frame
    places: NDArray[np.intp]
    """Those that it would search."""

    @classmethod
    def of(cls, frame: Frame, places: Places) -> "Waiting":
        own = dataclasses.replace(frame, pixels=frame.pixels.copy(), depth=None)
        return cls(own, in_frame(frame, places.directions).nonzero()[0])


class Backlog:
    """It holds only frames that show a place which has not been searched."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._frames: list[Waiting] = []

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def is_full(self) -> bool:
        size = sum(each.frame.pixels.nbytes for each in self._frames)
        return len(self) >= _MOST_FRAMES or (size >= _MOST_BYTES and len(self) > 1)

    def add(self, waiting: Waiting) -> None:
        """When it is full, the frame that the others best stand in for makes room."""
        self._drop_useless()
        if self.is_full:
            counts = self._counts()
            shares = [(self._worth(each) / counts[each.places] ** 2).sum() for each in self._frames]
            del self._frames[int(np.argmin(shares))]
        self._frames.append(waiting)

    def take(self) -> Waiting | None:
        """The one that is likeliest to show the thing."""
        self._drop_useless()
        if not self._frames:
            return None
        worths = [self._worth(each).sum() / _AGEING**n for n, each in enumerate(self._frames)]
        return self._frames.pop(int(np.argmax(worths)))

    def places(self) -> Mask:
        return self._counts() > 0

    def _counts(self) -> NDArray[np.intp]:
        held = np.concatenate([np.zeros(0, np.intp), *(each.places for each in self._frames)])
        return np.bincount(held, minlength=len(self._places.searched))

    def _worth(self, waiting: Waiting) -> NDArray[np.float64]:
        return self._places.chances[waiting.places] * ~self._places.searched[waiting.places]

    def _drop_useless(self) -> None:
        self._frames = [each for each in self._frames if self._worth(each).any()]
