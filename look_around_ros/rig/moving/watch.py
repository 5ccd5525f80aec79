"""Follows a camera's stream: which images are new, and how far the picture moved between them."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.freezing import Repeats
from look_around_ros.rig.moving.cadence import Cadence
from look_around_ros.rig.moving.flow import Sketch
from look_around_ros.rig.moving.search import Sighting
from look_around_ros.rig.rectify import Optics

MOST_BYTES = 256 * 2**20
"""Of the frames that wait to be dated."""
_MOST_WAITING = 400
_PERIOD = 0.045
"""Least seconds between the images that are looked at, unless the picture moves far in that."""
_NEAR, _FAR = 0.015, 0.12
"""Shares of the field of view. A slow head is given the time to turn by the first."""
_NARROW = math.radians(25)
"""Through a narrower lens every image is looked at, since the picture may set off fast."""


class Watch:
    def __init__(self, lenses: LensSource, poses: CameraPoses, speed: float) -> None:
        """The head's `speed` is in radians a second."""
        self._lenses, self._poses, self._speed = lenses, poses, speed
        self.cadence, self._repeats = Cadence(), Repeats()
        self.optics: Optics | None = None
        self._latest: tuple[Sighting, Sketch] | None = None
        self._stamp, self._spin = math.nan, np.zeros(3)
        self._lately: deque[str] = deque(maxlen=30)
        """What each of the latest images would mean, if none could be dated."""
        self.period = 0.0
        """Seconds between the latest two images that were looked at."""

    def trouble(self) -> str:
        return max(self._lately, key=self._lately.count, default="the camera sends none")

    def see(self, image: Any, stamp: float, age: float, now: float) -> Sighting | None:
        """None for an image that is a copy of an earlier one, or too soon after the last."""
        self._repeats.hear(image.data, now)
        copied = self._repeats.repeated or self._repeats.new < now
        if copied and stamp and stamp == self._stamp:
            return None
        self._stamp, beat = stamp, self.cadence.beat(stamp, now)
        if self._latest:
            earlier, sketch = self._latest
            seconds, view = beat.time - earlier.beat.time, sketch.optics.narrowest
            far = view < _NARROW or np.linalg.norm(self._spin) * _PERIOD > _FAR * view
            if copied and not sketch.flat:
                self._lately.append("the camera repeats its frames")
                return None
            if 0 <= seconds < max(0.0 if far else _PERIOD, min(_NEAR * view / self._speed, 0.3)):
                return None
        pixels = image if isinstance(image, np.ndarray) else decode(image)
        calibration = self._lenses.calibration((pixels.shape[0], pixels.shape[1]))
        if (optics := Optics(calibration, self._poses.upright_deg)) != self.optics:
            self.optics, self._latest = optics, None
        assert self.optics
        sighting = Sighting(beat, now, age, pixels)
        sketch = Sketch(pixels, self.optics)
        if self._latest:
            self._link(*self._latest, sighting, sketch)
        self._latest = sighting, sketch
        return sighting

    def _link(self, earlier: Sighting, before: Sketch, later: Sighting, after: Sketch) -> None:
        self.period = max(later.beat.time - earlier.beat.time, 1e-3)
        shift = later.shift = before.shift_to(after, self._spin * min(self.period, 0.3))
        if shift is None:
            followed = earlier.shift is not None and earlier.shift.whole
            later.cut = followed and after.contrast > before.contrast / 2
            self._lately.append("the pictures have too little detail, or move too fast to follow")
            return
        self._spin = shift.turn[:3] / max(self.period, (self.cadence.period or 0.0) / 2)
        later.moved = shift.angle > 0.3 * after.pixel + 3 * np.sqrt(
            np.trace(shift.covariance[:3, :3])
        )
        self._lately.append(
            "the pictures do not move as the joints say (`look-around check --move` tells why)"
            if later.moved
            else "the picture stands still while the head turns"
        )

    @staticmethod
    def make_room(waiting: deque[Sighting], held: Sequence[Sighting]) -> None:
        """Let go of all but the latest pictures of a rest, and thin the others out evenly."""
        if len(waiting) > _MOST_WAITING:
            waiting.popleft()
        last = [waiting[index] for index in range(-min(3, len(waiting)), 0)]
        if len(last) == 3 and all(s.shift and s.shift.whole and not s.moved for s in last):
            last[0].pixels = None
        kept = [s for s in (*held, *waiting) if s.pixels is not None]
        while (
            len(kept) > 3
            and sum(s.pixels.nbytes for s in kept if s.pixels is not None) > MOST_BYTES
        ):
            times = np.array([s.beat.time for s in kept])
            kept.pop(1 + int((times[2:] - times[:-2]).argmin())).pixels = None
