"""Frames of an object from between two stops, while its table turns."""

import contextlib
import dataclasses
import math
from collections import deque
from concurrent.futures import Future
from typing import Any, NamedTuple

from look_around_ros.errors import InputError
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.object_frames import Pending
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose

_SPACING = math.radians(8)
_MOST_SEPARATING = 3
_PATIENCE = 1.0
"""Seconds for which a picture waits for its joint states, depth and mask."""


class _Picture(NamedTuple):
    message: Any
    stamp: float
    time: float


class Turning:
    """It has the calls of a scene's `Passage`.

    Most of the picture stands still, so it cannot date the frames, and their stamps have to.
    """

    def __init__(self, stops: Capture) -> None:
        assert stops.objects
        self._stops, self._objects = stops, stops.objects
        self._waiting: deque[_Picture] = deque(maxlen=8)
        self._separating: deque[Future[Frame]] = deque()
        self._last: Pose | None = None
        rig, self.obstacle = stops.rig, ""
        if rig.is_arm or len(rig.joints) > len(rig.axes):
            self.obstacle = "an arm's frames are taken at rest"
        elif rig.segmenter and not rig.mask_topic:
            self.obstacle = "the segmenter is too slow for frames on the way"

    def offer(self, image: Any, stamp: float, age: float, now: float) -> list[Frame]:
        stops = self._stops
        if self.obstacle or self._last is None or stops.joints.missing:
            return []
        if not stops.clock.believes(age):
            self.obstacle = "the camera's stamps are not on this computer's clock"
        elif ENDLESS_HEAD.distance(stops.joints.pose, self._last) > _SPACING:
            self._last = stops.joints.pose
            self._waiting.append(_Picture(image, stamp, now - age))
        return self.placed()

    def placed(self) -> list[Frame]:
        stops, separating, frames = self._stops, self._separating, []
        while self._waiting and len(separating) < _MOST_SEPARATING:
            message, stamp, time = self._waiting[0]
            with contextlib.suppress(InputError):  # If it lasts, the next stop names it.
                try:
                    if (at := stops.poses.at(time)) is None:
                        raise Pending
                    separating.append(
                        self._objects.on_the_way(decode(message), at.pose, stamp, time)
                    )
                except Pending:
                    if stops.joints.heard < time + _PATIENCE:
                        break
            self._waiting.popleft()
        while separating and separating[0].done():
            with contextlib.suppress(InputError):
                frames.append(dataclasses.replace(separating.popleft().result(), depth=None))
        return frames

    def stop(self, now: float) -> list[Frame]:
        self._waiting.clear()
        self._last = self._stops.joints.pose
        return self.placed()

    def close(self) -> None:
        self._waiting.clear()
