"""Picks the first frame that surely shows the pose at which the head has arrived."""

import math
import zlib
from collections import deque
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry import object_views
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.rig.rectify import rectify
from look_around_ros.rig.separation import Backdrop
from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.settings.rig import Rig

Thumbnail = NDArray[np.float32]
_REST_SPAN = 0.09
"""Least seconds between two frames that are compared for motion."""
_EXPOSURE_PATIENCE = 2.0
_SAME_CLOCK = 2.0
"""A stamp older than this, or in the future, is taken to be on another clock."""
_REAL_TURN = math.radians(3)
_ANY_HEAD = Head(Range(), Range())


class FrameClock:
    """Bounds when frames were exposed, whether stamps are right, skewed, zero or backwards."""

    def __init__(self, latency: float) -> None:
        self._latency = latency
        self._ages: deque[float] = deque(maxlen=30)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._stamp = -math.inf

    def exposure(self, stamp: float, age: float, now: float) -> float:
        """The earliest exposure of a frame that arrives `now`, `age` after its `stamp`."""
        if stamp <= self._stamp:
            self._ages.clear()
        self._stamp = stamp
        self._ages.append(age)
        self._arrivals.append(now)
        queued = age - min(self._ages)
        believed = stamp > 0 and 0 <= age < _SAME_CLOCK
        return now - max(queued + self._latency, age if believed else 0)

    @property
    def rate(self) -> float | None:
        """Frames a second, lately."""
        span = self._arrivals[-1] - self._arrivals[0] if self._arrivals else 0
        return (len(self._arrivals) - 1) / span if span > 0 else None

    @property
    def trouble(self) -> str | None:
        """What is wrong with the stamps."""
        if len(self._arrivals) < 3:
            return None
        if len(self._ages) < 2:
            return (
                "the camera's stamps are zero"
                if self._stamp == 0
                else "the camera's stamps do not advance"
            )
        age = min(self._ages)
        if not -0.05 <= age < _SAME_CLOCK:
            return f"the camera's clock is {abs(age):.1f} s {'behind' if age > 0 else 'ahead'}"
        return None


@dataclass(frozen=True)
class _Sight:
    thumbnail: Thumbnail
    pose: Pose


class Capture:
    """When in doubt there is no frame, and `waiting` says why. Times are on a steady clock."""

    def __init__(self, rig: Rig, lenses: LensSource, backdrop: Backdrop | None) -> None:
        """With a `backdrop`, a rig for objects gives the object alone."""
        self.rig, self._lenses, self._backdrop = rig, lenses, backdrop
        self.joints = JointTracker(rig)
        self.clock = FrameClock(rig.latency)
        self.pose: Pose | None = None
        """Where a frame is wanted, if one is."""
        self.waiting = ""
        self._since = 0.0
        self._recent: deque[tuple[float, Thumbnail]] = deque(maxlen=30)
        self.previous: _Sight | None = None
        """The last frame that was taken."""
        self._checksum, self._changed = 0, -math.inf

    def want(self, pose: Pose, now: float) -> None:
        self.pose, self._since = pose, now
        self.waiting = f"no frame on {self.rig.image_topic}"
        self._recent.clear()

    def offer(self, message: Any, stamp: float, age: float, now: float) -> Frame | None:
        """The frame in an image message, if it is the one that was wanted.

        Raises InputError for one that is broken or has no lens; the wait for another goes on.
        """
        exposed = self.clock.exposure(stamp, age, now)
        sample = np.frombuffer(message.data, np.uint8)[::31].tobytes()
        if (checksum := zlib.crc32(sample)) != self._checksum:
            self._checksum, self._changed = checksum, now
        if self.pose is None:
            return None
        try:
            return self._consider(message, self.pose, exposed, now)
        except InputError as error:
            self.waiting = str(error)
            raise

    def _consider(self, message: Any, pose: Pose, exposed: float, now: float) -> Frame | None:
        self.waiting = "every frame was exposed before the head arrived"
        if exposed < self._since - 3 * _REST_SPAN:
            return None
        pixels = decode(message)
        small = thumbnail(pixels)
        earlier = [picture for time, picture in self._recent if exposed - time >= _REST_SPAN]
        self._recent.append((exposed, small))
        if exposed < self._since or not earlier:
            return None
        self.waiting = self._pose_doubt(pose, exposed, now) or self._picture_doubt(
            _Sight(small, pose), earlier[-1], now
        )
        if self.waiting:
            return None
        calibration = self._lenses.calibration((pixels.shape[0], pixels.shape[1]))
        pixels, lens = rectify(pixels, calibration, self.rig.camera_roll)
        if self.rig.subject == "object" and self._backdrop:
            pixels, lens = self._backdrop.cut_out(pixels), object_views.LENS
        self.previous, self.pose = _Sight(small, pose), None
        if self.rig.feedback:
            trailing = _ANY_HEAD.move(self.joints.pose, self.joints.gaze)
            pose = Pose(pose.pan + trailing.pan, pose.tilt + trailing.tilt)
        return Frame(pixels, pose, lens)

    def check(self, now: float) -> None:
        """Raises Fault once a frame is overdue."""
        if self.pose is not None and now - self._since > 5 * self.rig.timeout + self.rig.latency:
            raise Fault(f"no glimpse after {now - self._since:.0f} s: {self.waiting}")

    def _pose_doubt(self, pose: Pose, exposed: float, now: float) -> str:
        if not self.rig.feedback:
            return ""
        if complaint := self.joints.complaint(now):
            return complaint
        if (
            _ANY_HEAD.distance(self.joints.pose, pose) > 2 * STILL
            or self.joints.still_since > exposed
        ):
            return "the head moved after it had arrived"
        return "" if self.joints.heard >= exposed else "the joint states are older than the frames"

    def _picture_doubt(self, sight: _Sight, earlier: Thumbnail, now: float) -> str:
        small = sight.thumbnail
        gradient = np.abs(np.diff(small, axis=0)).mean() + np.abs(np.diff(small, axis=1)).mean()
        # This much is a shift of about a tenth of a thumbnail's pixel.
        if _change(small, earlier, 0.7) > 0.3 + 0.05 * gradient:
            return "the picture does not come to rest"
        converging = abs(small.mean() - earlier.mean()) > 0.5 + 0.01 * small.mean()
        if converging and now - self._since < min(_EXPOSURE_PATIENCE, 3 * self.rig.timeout):
            return "the exposure is still changing"
        # An object can look the same from two sides; a scene with any detail cannot.
        detail = min(np.abs(small - np.roll(small, 3, axis)).mean() for axis in (0, 1))
        if self.rig.subject == "object" or detail < 1:
            return ""
        previous = self.previous
        turned = previous and _ANY_HEAD.distance(previous.pose, sight.pose) > _REAL_TURN
        if previous and turned and _change(small, previous.thumbnail, 0.9) < 0.2 * detail:
            return "the picture still shows the previous pose: the camera is frozen or far behind"
        if self._changed < self.joints.moving_until - _REST_SPAN:
            return "the picture stopped changing before the head stopped: the camera is frozen"
        return ""


def thumbnail(pixels: Pixels) -> Thumbnail:
    thinning = max(1, min(pixels.shape[:2]) // 192)
    thin = np.ascontiguousarray(pixels[::thinning, ::thinning, 1]).astype(np.float32)
    return np.asarray(cv2.resize(thin, (64, 48), interpolation=cv2.INTER_AREA), np.float32)


def _change(a: Thumbnail, b: Thumbnail, share: float) -> float:
    """The difference that `share` of the picture's blocks stay under, brightness aside.

    Blocks without detail cannot show motion, so only those with some are counted.
    """

    def blocks(picture: Thumbnail) -> Thumbnail:
        return picture.reshape(6, 8, 8, 8).swapaxes(1, 2).reshape(48, 64)

    gain = np.median((a + 1) / (b + 1))
    detail = np.maximum(blocks(a).std(1), blocks(b).std(1))
    differences = blocks(np.abs(a - b * gain)).mean(1)[detail >= 0.25 * detail.mean()]
    return float(np.quantile(differences, share))
