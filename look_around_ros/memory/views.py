"""The memory of an object: its viewgrid, with seen views in colour and guessed ones in grey."""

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
from look_around_ros.settings.subjects import OBJECT

_GRID = GRIDS[OBJECT]
_SHOWN, _FULL = 48, 128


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
        if self.origin is None:
            self.origin = math.remainder(frame.pose.pan, _GRID.spacing[1])
        picture, pose = _square(frame), torch.tensor(frame.pose)
        for cell in _GRID.shown(pose, self.origin).nonzero().flatten().tolist():
            self._waiting[cell] = picture
        view = torch.from_numpy(object_views.as_view(picture))
        self._latest = Glimpse(view.to(device)[None, None], pose.to(device)[None], frame.lens)
        return self._latest

    def latest(self) -> Glimpse:
        assert self._latest, "nothing has been seen yet"
        return self._latest

    def paste(self) -> None:
        while self._waiting:
            cell, picture = self._waiting.popitem()
            on_black = (picture[..., :3] * (picture[..., 3:] / 255)).astype(np.uint8)
            self._views[cell] = _resized(on_black, _FULL)

    def belief(self, guess: Guess, full: bool = False) -> Belief:
        size = _FULL if full else _SHOWN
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


def _square(frame: Frame) -> Pixels:
    """In RGBA: the frame if it is square, or else the square round its object."""
    height, width = frame.size
    if height == width or frame.mask is None:
        return frame.image()
    left, top, across, down = cv2.boundingRect(frame.mask)
    scale = _FULL / (1.15 * max(across, down, 1))
    shift = [_FULL / 2 - scale * (left + across / 2), _FULL / 2 - scale * (top + down / 2)]
    transform = np.column_stack([np.eye(2) * scale, shift])
    parts = [cv2.warpAffine(part, transform, (_FULL, _FULL)) for part in (frame.pixels, frame.mask)]
    return np.dstack(parts).astype(np.uint8)


def _resized(picture: Pixels, size: int) -> Pixels:
    return np.asarray(cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA), np.uint8)
