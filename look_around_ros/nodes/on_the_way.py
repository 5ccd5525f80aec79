"""The part of camera_node that sends frames while the head moves."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from look_around_ros.errors import InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.topics import TOPICS
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.camera_lag import History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.moving.capture import MovingCapture, Timing
from look_around_ros.rig.moving.passage import Passage
from look_around_ros.rig.protocol import MOVING, EpisodeState, next_stamp, stamp_ns
from look_around_ros.rig.turning import Turning

_SPACING = 0.015
"""Seconds between frames. A long burst would overrun shared memory, which a user may keep small."""


class FrameSender:
    """Its calls raise Fault if the first glimpse proves wrong, or if the base has driven off."""

    def __init__(self, node: Follower, lenses: LensSource, history: History) -> None:
        self._node, self._lenses, self._history = node, lenses, history
        topics = (topic for topic in TOPICS if topic.partition("/")[0] == "frame")
        self._publishers = {topic: node.publisher(topic) for topic in topics}
        self._timing = Timing()
        self._parts: tuple[Capture, Passage | Turning] | None = None
        self._queue: deque[Frame] = deque()
        self._stamp, self._due, self._first_stop = 0, 0.0, math.inf

    @property
    def busy(self) -> bool:
        """Whether frames have still to go out, before which no glimpse may."""
        return bool(self._queue)

    def begin(self, state: EpisodeState, capture: Capture) -> None:
        self._node.facts.pop("still", None)
        self._first_stop = math.inf
        if state.capture == MOVING and capture.objects:
            self._parts = capture, Turning(capture)
            self.tick()
        elif state.capture == MOVING:
            moving = MovingCapture(capture.rig, self._lenses, capture.poses, self._timing)
            self._parts = capture, Passage(capture, self._history, moving)
            self.tick()

    def end(self) -> None:
        self._close()
        self._queue.clear()

    def offer(self, message: Any) -> None:
        node, stamp = self._node, stamp_ns(message)
        age = (node.now_ns() - stamp) / 1e9
        self._ask(lambda passage: passage.offer(message, stamp / 1e9, age, node.rig_time()))

    def tick(self) -> None:
        self._ask(lambda passage: passage.placed())

    def stop(self) -> None:
        """A still glimpse was taken."""
        now = self._node.rig_time()
        self._ask(lambda passage: passage.stop(now))
        self._first_stop = min(self._first_stop, now)

    def _ask(self, question: Callable[[Passage | Turning], list[Frame]]) -> None:
        node = self._node
        if self._parts is None:
            return
        capture, passage = self._parts
        try:
            frames = question(passage)
        except InputError as error:
            if self._first_stop < math.inf:  # Until then CameraInfo may be on its way.
                node.complain(f"dropped a frame: {error}")
            frames = []
        self._queue.extend(f for f in frames if f.time is not None and f.time > self._first_stop)
        self._send(capture)
        if (latency := self._timing.latency) is not None:
            seconds = latency, self._timing.readout.seconds, self._timing.exposure.seconds
            names = "latency_s", "readout_s", "exposure_s"
            node.facts |= {name: f"{s:.3f}" for name, s in zip(names, seconds, strict=True)}
        if passage.obstacle and "still" not in node.facts:
            node.facts["still"] = passage.obstacle
            node.report()
        if not self._queue and (passage.obstacle or node.state.capture != MOVING):
            self._close()

    def _send(self, capture: Capture) -> None:
        node = self._node
        if not self._queue or self._due - _SPACING <= node.rig_time() < self._due:
            return
        frame = self._queue.popleft()
        assert frame.time is not None
        capture.poses.check_travel(frame.time)
        exposed_ns = node.now_ns() - round((node.rig_time() - frame.time) * 1e9)
        self._stamp = next_stamp(max(0, exposed_ns), self._stamp)
        name = capture.poses.layout.camera_frame
        parts = messages.glimpse(frame, self._stamp, name, "frame")
        for topic in sorted(parts.keys() & self._publishers.keys()):
            self._publishers[topic].publish(parts[topic])
        self._due = node.rig_time() + _SPACING

    def _close(self) -> None:
        if self._parts:
            self._parts[1].close()
        self._parts = None
