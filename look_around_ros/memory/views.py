"""The memory of an object: its viewgrid, with seen views in colour and guessed ones in grey."""

import dataclasses
import math

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from look_around_ros.geometry import object_views
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.viewgrid import GRIDS
from look_around_ros.memory.base import Belief, Guess, Memory
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.regions import square
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.subjects import OBJECT

_GRID = GRIDS[OBJECT]
_SHOWN, FULL = 48, 128


class ViewMemory(Memory):
    """The latest picture of each cell. The columns pass through the first frame's pan."""

    subject = OBJECT

    def __init__(self) -> None:
        super().__init__()
        self.origin: float | None = None
        """The turn of the viewgrid's first column."""
        self._latest: Glimpse | None = None
        self._waiting: dict[int, Pixels] = {}
        """In RGBA, by cell."""
        self._views: dict[int, Pixels] = {}

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        picture, angles = self._shown(frame)
        if self.origin is None:
            self.origin = math.remainder(angles.pan, _GRID.spacing[1])
        pose = torch.tensor(angles)
        for cell in _GRID.shown(pose, self.origin).nonzero().flatten().tolist():
            self._waiting[cell] = picture
        view = torch.from_numpy(object_views.as_view(picture))
        self._latest = Glimpse(
            view.to(device)[None, None], pose.to(device)[None], object_views.LENS
        )
        return self._latest

    def as_placed(self, frame: Frame) -> Frame:
        """It goes by the head's own turn and tilt, whatever else is known of the camera."""
        return dataclasses.replace(frame, pose=frame.head_pose, neck=None)

    def _shown(self, frame: Frame) -> tuple[Pixels, Pose]:
        """A square RGBA picture, and from where it was taken."""
        return np.ascontiguousarray(square(frame.image(), None)), frame.head_pose

    def latest(self) -> Glimpse:
        assert self._latest, "nothing has been seen yet"
        return self._latest

    def paste(self) -> None:
        while self._waiting:
            cell, picture = self._waiting.popitem()
            on_black = (picture[..., :3] * (picture[..., 3:] / 255)).astype(np.uint8)
            self._views[cell] = _resized(on_black, FULL)

    def belief(self, guess: Guess, full: bool = False) -> Belief:
        size = FULL if full else _SHOWN
        views = F.interpolate(guess.views(_GRID)[0], size, mode="bicubic").clamp(0, 1)
        pixels = to_bytes(_GRID.montage(views[None])[0])
        seen = np.zeros(pixels.shape[:2], bool)
        for cell, picture in self._views.items():
            place = tuple(slice(n * size, (n + 1) * size) for n in divmod(cell, _GRID.columns))
            pixels[place], seen[place] = _resized(picture, size), True
        if guess.error is None:
            return Belief(pixels, seen, None)
        errors = _GRID.montage(F.interpolate(guess.error[0], size, mode="bilinear")[None])
        return Belief(pixels, seen, errors[0, 0].cpu().numpy() * ~seen)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        return shown, _SHOWN


def _resized(picture: Pixels, size: int) -> Pixels:
    return np.asarray(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA), np.uint8)
