"""The canvas of a photo that is seen patch by patch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry import patches
from look_around_ros.results import pictures
from look_around_ros.results.belief import Belief, GlimpseAt, to_bytes
from look_around_ros.rig.frame import Frame, Pixels

_SHOWN = (336, 224)
_STEPS = 7
_ROWS = ("truth", "prediction + seen", "prediction", "predicted error", "true error", "seen")


class PhotoCanvas:
    """Beliefs have the photo's own shape. It knows the truth, so it also draws the true error."""

    def __init__(self, photo: Image.Image) -> None:
        self._full = photo.convert("RGB")
        scale = min(most / own for most, own in zip(_SHOWN, photo.size, strict=True))
        size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
        self._shown = self._full.resize(size, Image.Resampling.BICUBIC)
        self._seen = np.zeros((patches.SIDE, patches.SIDE), bool)
        self._glimpses = 0
        self._steps: dict[int, list[Pixels]] = {}

    def paste(self, frame: Frame, glimpse: GlimpseAt) -> None:
        self._seen.flat[int(patches.patch_at(torch.tensor(frame.pose)))] = True
        self._glimpses += 1

    def belief(self, prediction: Prediction, full: bool = False) -> Belief:
        photo = self._full if full else self._shown
        truth, seen = np.asarray(photo), _sized(self._seen, photo.size, Image.Resampling.NEAREST)
        guess, error = _sized(to_bytes(prediction.pixels[0]), photo.size), None
        if prediction.error is not None:
            error = _sized(prediction.error[0, 0].cpu().numpy(), photo.size)
        pasted = np.where(seen[..., None], truth, guess)
        if not full:
            actual = np.square((guess.astype(np.float32) - truth) / 255).mean(-1)
            errors = map(pictures.heat, (0 * actual if error is None else error, actual))
            self._steps[self._glimpses] = [truth, pasted, guess, *errors, truth * seen[..., None]]
        return Belief(pasted, seen, None if error is None else error * ~seen)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        size = (2 * patches.PICTURE,) * 2
        seen = _sized(self._seen, size, Image.Resampling.NEAREST)
        return Belief(_sized(shown.pixels, size), seen, None), 2 * patches.SIZE

    def recording(self, names: list[str]) -> dict[str, bytes]:
        """Figure 7 of SimGlim."""
        counts = np.unique(np.linspace(1, self._glimpses, _STEPS).round().astype(int)).tolist()
        columns = {f"glimpse {count}": self._steps[count] for count in counts}
        return {"steps.png": pictures.png(pictures.table(columns, _ROWS))}


def _sized(
    values: NDArray[Any], size: tuple[int, int], how: Image.Resampling = Image.Resampling.BILINEAR
) -> NDArray[Any]:
    return np.asarray(Image.fromarray(values).resize(size, how))
