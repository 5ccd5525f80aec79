"""The frames that a recorded head took on its way, dated as those of a live one are."""

import contextlib
from collections.abc import Iterator
from typing import Any

from look_around_ros.errors import Fault, InputError
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.camera_lag import History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.moving.capture import MovingCapture
from look_around_ros.rig.moving.passage import Passage


class Passing:
    """Gives nothing but the glimpses that it is handed, unless the others are `wanted`."""

    def __init__(self, lenses: LensSource, wanted: bool) -> None:
        self._lenses, self._wanted = lenses, wanted
        self._parts: tuple[Capture, Passage] | None = None
        self._frames: list[Frame] = []
        self._centred = self._has_glimpse = False
        self.obstacle = ""
        """Why some were lost, if the head has moved."""

    def new_place(self) -> None:
        self._frames, self._has_glimpse = [], False

    def begin(self, capture: Capture, history: History) -> None:
        """The recording starts, or starts again, with this `capture` for its rests."""
        if self._wanted:
            moving = MovingCapture(capture.rig, self._lenses, capture.poses)
            self._parts, self._centred = (capture, Passage(capture, history, moving)), False

    def up_to(self, glimpse: Frame | None) -> Iterator[tuple[Frame, bool]]:
        """What has been placed and then the `glimpse`, each with whether it is on the way.

        Where the head does not begin at rest, its first frame has to serve as a glimpse.
        """
        frames, self._frames = self._frames, []
        for frame in (*frames, glimpse) if glimpse else frames:
            yield frame, self._has_glimpse and frame is not glimpse
            self._has_glimpse = True

    def last(self) -> Iterator[tuple[Frame, bool]]:
        """As `up_to`, at the recording's end."""
        with contextlib.suppress(Fault, InputError):
            self.finish_way()
        return self.up_to(None)

    def offer(self, image: Any, stamp: float, now: float) -> None:
        """After the `capture` has had the image. Raises BaseMoved."""
        if self._parts:
            capture, passage = self._parts
            age = now - stamp
            passage.moving.guess = age if capture.clock.believes(age) else capture.rig.latency
            self._keep(passage.offer(image, stamp, age, now))

    def finish_way(self) -> None:
        """A glimpse was taken. Raises BaseMoved."""
        if self._parts:
            self._keep(self._parts[1].placed(all_now=True))

    def _keep(self, frames: list[Frame]) -> None:
        assert self._parts
        capture, passage = self._parts
        if passage.moving.log.moved:
            self.obstacle = self.obstacle or passage.obstacle
        for frame in frames:
            assert frame.time is not None
            if not self._centred:
                capture.poses.taken(frame.time, frame.head_pose)
                self._centred = True
            capture.poses.check_travel(frame.time)
            self._frames.append(frame)
