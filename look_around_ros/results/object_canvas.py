"""The canvas of an object: its viewgrid, with seen views in colour and guessed ones in grey."""

import math

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry.viewgrid import GRIDS
from look_around_ros.results.belief import Belief, GlimpseAt, to_bytes
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.file_kinds import VIEWS_TABLE

_GRID = GRIDS["object"]
_SHOWN, _FULL = 48, 128


class ObjectCanvas:
    def __init__(self, first: Frame) -> None:
        self._origin = math.remainder(first.pose.pan, _GRID.spacing[1])
        self._seen: dict[int, Pixels] = {}
        self._angles: list[tuple[float, float]] = []

    def paste(self, frame: Frame, glimpse: GlimpseAt) -> None:
        self._angles.append(frame.pose.degrees())
        for cell in (
            _GRID.shown(torch.tensor(frame.pose), self._origin).nonzero().flatten().tolist()
        ):
            assert frame.mask is not None
            on_black = (frame.pixels * (frame.mask[..., None] / 255)).astype(np.uint8)
            self._seen[cell] = np.asarray(
                cv2.resize(on_black, (_FULL, _FULL), interpolation=cv2.INTER_AREA), np.uint8
            )

    def belief(self, prediction: Prediction, full: bool = False) -> Belief:
        size = _FULL if full else _SHOWN
        views = F.interpolate(prediction.views(_GRID)[0], size, mode="bicubic").clamp(0, 1)
        pixels = to_bytes(_GRID.montage(views[None])[0])
        seen = np.zeros(pixels.shape[:2], bool)
        for cell, picture in self._seen.items():
            place = tuple(slice(n * size, (n + 1) * size) for n in divmod(cell, _GRID.columns))
            pixels[place], seen[place] = (
                cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA),
                True,
            )
        return Belief(pixels, seen, None)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        return shown, _SHOWN

    def recording(self, names: list[str]) -> dict[str, bytes]:
        rows = (
            f"{name},{a:.3f},{b:.3f}\n" for name, (a, b) in zip(names, self._angles, strict=False)
        )
        return {VIEWS_TABLE: "".join(["path,turn_deg,elevation_deg\n", *rows]).encode()}
