"""What a rig keeps between episodes to tell an object from its surroundings."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.files import write_whole
from look_around_ros.rig import masks
from look_around_ros.rig.differences import differing
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.regions import Region, square
from look_around_ros.rig.segmenter import Segmenter
from look_around_ros.settings.rig import BLACK, Rig


class Backdrop:
    """A rig's picture of the scene without the object, or the model that does without one."""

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
        self.segmenter = Segmenter(rig.segmenter) if rig.segmenter else None

    def lack(self, camera_moves: bool = False) -> str:
        rig = self._rig
        if not rig.looks_at.has_mask or rig.mask_topic or rig.depth_topic or rig.segmenter:
            return ""
        if camera_moves and rig.background != BLACK:
            return (
                "the camera moves, so no one picture shows the empty scene: set depth_topic, "
                "mask_topic or segmenter, or background to black"
            )
        if self._picture is not None or rig.background == BLACK:
            return ""
        return "no picture of the empty scene: take the object away and call look_around/background"

    def keep(self, picture: Pixels) -> None:
        if self._file:
            write_whole(self._file, cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        self._picture = picture

    def mask(self, pixels: Pixels, hidden: masks.Mask | None = None) -> Pixels:
        """Of the rig's region, or else of the whole picture. `hidden` is of the same.

        Raises InputError unless it shows an object in that scene.
        """
        if lack := self.lack():
            raise InputError(lack)
        picture, region = self._picture, self._rig.region
        if picture is not None and picture.shape != pixels.shape:
            raise InputError(masks.OTHER_SIZE)
        if region:
            pixels, picture = square(pixels, region), _square(picture, region)
        try:
            try:
                return differing(pixels, picture, hidden)
            except masks.OtherSceneError:  # A backdrop need only fill the central square.
                mask = np.zeros(pixels.shape[:2], np.uint8)
                central = square(pixels, None), _square(picture, None), _square(hidden, None)
                square(mask, None)[:] = differing(*central)
                return mask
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


def _square(picture: Any, region: Region | None) -> Any:
    return None if picture is None else np.ascontiguousarray(square(picture, region))
