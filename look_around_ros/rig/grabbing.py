"""A camera that is a function, which may block, return at once or hand out buffered frames."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.rig.frame import Pixels

_PERIOD = 0.02
"""Least seconds between two calls, except while a buffer is emptied."""
_MOST_QUEUED_A_SECOND = 60
_QUEUED_AT_FIRST = 200
_WAITED = 0.005
"""A call that is idle for this many seconds has waited for the camera."""
_REPEATS = 10
"""A function that gives one picture this often in a row, and at once, has no buffer."""


class Grabbed(NamedTuple):
    pixels: Pixels | None
    """None if the camera gave nothing."""
    time: float
    """When it was asked for, on the steady clock."""


def differ(one: Pixels | None, other: Pixels | None) -> bool:
    """Whether two pictures may differ in any pixel."""
    return one is None or other is None or not np.array_equal(one, other)


class Grabber:
    def __init__(self, grab: Callable[[], Any]) -> None:
        self._grab = grab
        self._asked = time.monotonic() - _QUEUED_AT_FIRST / _MOST_QUEUED_A_SECOND
        self._floats_reach_255 = False

    def next(self) -> Grabbed:
        time.sleep(max(0.0, self._asked + _PERIOD - time.monotonic()))
        self._asked = time.monotonic()
        picture = self._grab()
        return Grabbed(None if picture is None else self._rgb(picture), self._asked)

    def drain(self) -> None:
        """Drop the frames that have queued up since the last one, as OpenCV's captures do."""
        waits, repeats = 0, 0
        previous: Pixels | None = None
        for _ in range(round((time.monotonic() - self._asked) * _MOST_QUEUED_A_SECOND)):
            self._asked, used = time.monotonic(), time.process_time()
            picture = self._grab()
            idle = time.monotonic() - self._asked - (time.process_time() - used)
            if picture is None:
                return
            pixels = self._rgb(picture)
            waits = waits + 1 if idle > _WAITED else 0
            repeats = 0 if differ(pixels, previous) else repeats + 1
            if waits == 2 or repeats == _REPEATS:  # One wait may be the work of a busy machine.
                return
            previous = pixels

    def _rgb(self, picture: Any) -> Pixels:
        """A copy in RGB bytes, since the function may use its array again."""
        if isinstance(picture, tuple):
            raise InputError("grab() gave a tuple: return only the picture, or None without one")
        array = np.asarray(picture)
        if array.ndim == 2:
            array = array[..., None]
        if array.dtype.kind not in "uif" or array.shape[2:] not in ((1,), (3,), (4,)):
            raise InputError(
                "grab() must give RGB or grey pixels of the shape (height, width, 3) or "
                f"(height, width), not {array.dtype} of the shape {array.shape}"
            )
        if not array.size:
            raise InputError("grab() gave an empty picture: return None without one")
        array = self._bytes(array[..., :3])
        if array.shape[2] == 1:
            return np.asarray(cv2.cvtColor(array, cv2.COLOR_GRAY2RGB), np.uint8)
        return array

    def _bytes(self, array: Any) -> Pixels:
        if array.dtype == np.uint8:
            return np.array(array, order="C")
        if array.dtype == np.uint16:
            array = array / 257
        elif array.dtype.kind == "f":
            if not np.isfinite(array).all():
                raise InputError("grab() gave pixels that are not finite")
            self._floats_reach_255 |= bool(array.max() > 2)
            array = array if self._floats_reach_255 else array * 255
        return np.ascontiguousarray(array.round().clip(0, 255), np.uint8)
