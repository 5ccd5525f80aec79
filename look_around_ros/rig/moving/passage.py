"""An episode's frames on the way and its still glimpses, from one stream of images."""

from typing import Any

from look_around_ros.errors import Fault
from look_around_ros.rig.camera_lag import History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.moving.capture import MovingCapture

_MARGIN = 0.04
"""Seconds by which a frame's first row may be older than the measured latency says."""


class Passage:
    """Runs beside a `Capture`, and gives it the measured latency, so that it waits just so long."""

    def __init__(self, stops: Capture, history: History, moving: MovingCapture) -> None:
        """The `history` is that of `stops`."""
        self._stops, self._history, self.moving = stops, history, moving
        self._stopped = False
        self.obstacle = self.moving.obstacle()
        """Why the head has to stop for each glimpse, once that is known."""

    def offer(self, image: Any, stamp: float, age: float, now: float) -> list[Frame]:
        """As `MovingCapture.offer`. Raises Fault if the first glimpse has proved wrong."""
        return self._note(self.moving.offer(image, stamp, age, now))

    def placed(self, all_now: bool = False) -> list[Frame]:
        return self._note(self.moving.placed(all_now), at_rest=all_now)

    def stop(self, now: float) -> list[Frame]:
        """A live episode took a still glimpse. Returns the last frames of the way there."""
        self.moving.first_view.taken(now)
        frames = self.placed(all_now=self._stopped)
        self._stopped = True
        return frames

    def close(self) -> None:
        self._history.dated, self._stops.clock.latency = False, self._stops.rig.latency

    def _note(self, frames: list[Frame], at_rest: bool = False) -> list[Frame]:
        latency, history = self.moving.latency, self._history
        if latency is None:
            self.close()
        else:
            most = self._stops.clock.latency = max(latency, 0.0) + _MARGIN
            history.dated, history.lag = True, max(0.0, most - self._stops.rig.latency)
        if fault := self.moving.first_view.fault:
            raise Fault(fault)
        self.obstacle = self.obstacle or self.moving.obstacle(at_rest)
        return frames
