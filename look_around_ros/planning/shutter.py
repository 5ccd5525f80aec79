"""What the frames on the way tell of the camera: how long it exposes, and how often."""

import math
import statistics
from collections import deque

from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import STEP
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose

_RECENT = 7
_LONGEST_GAP = 1.0
_SLOWEST = 0.02
"""Views a second. Under it, the blur tells too little."""


class Shutter:
    def __init__(self) -> None:
        self._frames: deque[tuple[float, Pose, float]] = deque(maxlen=3)
        self._exposures: deque[float] = deque(maxlen=_RECENT)
        self._gaps: deque[float] = deque(maxlen=2 * _RECENT)

    @property
    def exposure(self) -> float | None:
        """Seconds, of late. None until a few frames were taken in motion."""
        return statistics.median(self._exposures) if len(self._exposures) > 2 else None

    @property
    def interval(self) -> float:
        """Seconds between frames. No plan counts on more than ten a second."""
        return max(STEP, statistics.median_low(self._gaps)) if len(self._gaps) > 2 else STEP

    def rest(self) -> None:
        self._frames.clear()

    def see(self, frame: Frame) -> None:
        if frame.time is None:
            return
        if self._frames:
            if (gap := frame.time - self._frames[-1][0]) <= 0:
                return
            self._gaps.append(min(gap, _LONGEST_GAP))
        self._frames.append((frame.time, frame.head_pose, frame.blur))
        if len(self._frames) == 3:
            (began, first, _), (_, middle, blur), (ended, last, _) = self._frames
            moves = ENDLESS_HEAD.move(first, middle), ENDLESS_HEAD.move(middle, last)
            speed = sum(math.hypot(*move) for move in moves) / (ended - began)
            if ended - began < 2 * _LONGEST_GAP and speed > _SLOWEST * 2 * frame.lens.half_width:
                self._exposures.append(blur / speed)
