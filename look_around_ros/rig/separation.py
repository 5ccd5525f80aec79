"""Cuts an object out of a camera's picture, by comparing it with the empty scene."""

from pathlib import Path

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.files import write_whole
from look_around_ros.rig import masks
from look_around_ros.rig.frame import Pixels
from look_around_ros.settings.rig import BLACK, Rig

Region = tuple[float, float, float, float]
OTHER_SIZE = "the background picture has another size than the frames: take it again"


def separate(crop: Pixels, empty: Pixels) -> Pixels:
    """A square picture in RGBA, whose alpha marks what the `empty` scene at `masks.SIZE` lacks."""
    mask = masks.object_mask(masks.shrink(crop), empty).view(np.uint8) * np.uint8(255)
    return np.dstack([crop, cv2.resize(mask, (len(crop),) * 2)])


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
        known = self._picture is not None or self._rig.background == BLACK
        if known or not self._rig.looks_at.has_mask:
            return ""
        return "no picture of the empty scene: take the object away and call look_around/background"

    def keep(self, picture: Pixels) -> None:
        if self._file:
            write_whole(self._file, cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        self._picture = picture

    def cut_out(self, pixels: Pixels) -> Pixels:
        """The rig's region in RGBA. Raises InputError unless it shows an object in that scene."""
        if lack := self.lack():
            raise InputError(lack)
        picture, region = self._picture, self._rig.region
        if picture is not None and picture.shape != pixels.shape:
            raise InputError(OTHER_SIZE)
        empty = masks.BLACK_SCENE if picture is None else masks.shrink(square(picture, region))
        try:
            return separate(square(pixels, region), empty)
        except masks.NoObjectError as error:
            retake = "" if picture is None else ", or take the background picture again without it"
            raise InputError(f"{error}: put it in view and inside region{retake}") from error
        except masks.OtherSceneError as error:
            cause = (
                "the backdrop is not black: take the object away and call look_around/background"
                if picture is None
                else f"{error}: take it again"
            )
            raise InputError(f"{cause}, or make region larger than the object") from error
