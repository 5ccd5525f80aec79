"""The memory of a photo: which of its patches were seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.geometry import patches
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.memory.base import Belief, Guess, Memory
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.subjects import PHOTO

_SHOWN = (336, 224)


@dataclass(frozen=True)
class PhotoBelief(Belief):
    """With the parts that it was made of, all at its size."""

    truth: Pixels
    guess: Pixels
    guess_error: NDArray[np.float32] | None
    """As `error`, but in the seen patches too."""


class PatchMemory(Memory):
    """Beliefs have the shape of the `photo`, and show its seen patches in all their detail."""

    subject = PHOTO

    def __init__(self, photo: Image.Image) -> None:
        super().__init__()
        self._full = photo.convert("RGB")
        scale = min(most / own for most, own in zip(_SHOWN, photo.size, strict=True))
        size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
        self._shown = self._full.resize(size, Image.Resampling.BICUBIC)
        self._latest: Glimpse | None = None
        self._added = np.zeros((patches.SIDE, patches.SIDE), bool)
        self._pasted = self._added.copy()

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        self._added[patches.row_and_column(frame.pose)] = True
        self._latest = patches.Patch.of_pixels(frame.pixels, frame.pose, frame.lens, device)
        return self._latest

    def latest(self) -> Glimpse:
        assert self._latest, "nothing has been seen yet"
        return self._latest

    def paste(self) -> None:
        self._pasted = self._added.copy()

    def belief(self, guess: Guess, full: bool = False) -> PhotoBelief:
        photo = self._full if full else self._shown
        truth, seen = np.asarray(photo), _sized(self._pasted, photo.size, Image.Resampling.NEAREST)
        guessed = _sized(to_bytes(guess.pixels[0]), photo.size)
        error = unseen_error = None
        if guess.error is not None:
            error = _sized(guess.error[0, 0].cpu().numpy(), photo.size)
            unseen_error = error * ~seen
        pixels = np.where(seen[..., None], truth, guessed)
        return PhotoBelief(pixels, seen, unseen_error, truth, guessed, error)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        size = (2 * patches.PICTURE,) * 2
        seen = _sized(self._pasted, size, Image.Resampling.NEAREST)
        return Belief(_sized(shown.pixels, size), seen, None), 2 * patches.SIZE


def _sized(
    values: NDArray[Any], size: tuple[int, int], how: Image.Resampling = Image.Resampling.BILINEAR
) -> NDArray[Any]:
    return np.asarray(Image.fromarray(values).resize(size, how))
