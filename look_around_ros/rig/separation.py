"""Cuts an object out of a camera's picture, by comparing it with the empty scene."""

from pathlib import Path

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.files import write_whole
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.rig import BLACK, Rig

Region = tuple[float, float, float, float]
_DIFFERENT = 14
"""Levels by which some channel must differ from the background."""
_WORKING_SIZE = 256


def separate(pixels: Pixels, background: Pixels | None, region: Region | None) -> Pixels:
    """The region as a square RGBA picture whose alpha marks the object.

    Without a `background` picture, the backdrop is taken to be black.
    """
    if background is None:
        background = np.zeros_like(pixels)
    if background.shape != pixels.shape:
        raise InputError("the background picture has another size than the frames: take it again")
    crop = square(pixels, region)
    here, empty = (
        cv2.resize(picture, (_WORKING_SIZE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        for picture in (crop, square(background, region))
    )
    # An object changes a camera's exposure. The corners, which it never reaches, tell by how much.
    steps = np.linspace(-1, 1, _WORKING_SIZE) ** 2
    corners = steps[:, None] + steps > 1
    gain = np.median((here[corners] + 4) / (empty[corners] + 4), axis=0)
    differs = np.abs(cv2.blur(here - np.minimum(empty * gain, 255), (2, 2))).max(-1) > _DIFFERENT
    if differs[corners].mean() > 0.3:
        raise InputError(
            "the scene around the object does not match the background picture: take it again, "
            "or make region larger than the object"
        )
    kernel = np.ones((3, 3), np.uint8)
    mask = cv2.morphologyEx(differs.astype(np.uint8) * 255, cv2.MORPH_OPEN, kernel)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel, iterations=2)
    return np.dstack([crop, cv2.resize(mask, (len(crop),) * 2)]).astype(np.uint8)


def square(pixels: Pixels, region: Region | None) -> Pixels:
    """The `region` padded to a square, or else the largest central square."""
    height, width = pixels.shape[:2]
    side = min(height, width)
    if region is None:
        return pixels[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
    left, top, right, bottom = (
        round(s * n) for s, n in zip(region, (width, height) * 2, strict=True)
    )
    crop = pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
    spare = [max(crop.shape[:2]) - n for n in crop.shape[:2]]
    return np.pad(crop, [(n // 2, n - n // 2) for n in spare] + [(0, 0)])


class Backdrop:
    """A rig's picture of the scene without the object."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._picture: Pixels | None = None
        self._file = (
            None if rig.background in (None, BLACK) else Path(rig.background or "").expanduser()
        )
        if self._file and self._file.exists():
            stored = (
                cv2.imdecode(np.fromfile(self._file, np.uint8), cv2.IMREAD_COLOR)
                if self._file.stat().st_size
                else None
            )
            if stored is None:
                raise InputError(f"background {self._file} is not a picture")
            self._picture = np.ascontiguousarray(stored[..., ::-1])

    def lack(self) -> str:
        if (
            self._rig.subject == "scene"
            or self._picture is not None
            or self._rig.background == BLACK
        ):
            return ""
        return "no picture of the empty scene: take the object away and call look_around/background"

    def keep(self, picture: Pixels) -> None:
        if self._file:
            write_whole(self._file, cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        self._picture = picture

    def cut_out(self, pixels: Pixels) -> Pixels:
        if lack := self.lack():
            raise InputError(lack)
        return separate(pixels, self._picture, self._rig.region)
