"""A rig that is a Python object, as a source of glimpses.

All its methods are called from one thread, so no frame is seen while `move_to` runs.
"""

import math
import time
from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import ArrayLike

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig import turns
from look_around_ros.rig.appearance import Appearance
from look_around_ros.rig.approach import Approach
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.camera_lag import LONGEST_LAG, History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.grabbing import Grabbed, Grabber, differ
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.rig.pauses import TICK
from look_around_ros.rig.route import Route
from look_around_ros.rig.separation import Backdrop
from look_around_ros.rig.settling import REST_SPAN
from look_around_ros.sequencer.loop import Source
from look_around_ros.settings.motion import Head, Pose, Range, wrap
from look_around_ros.settings.rig import Rig

_IN_RADIANS = "pose() must give radians, and these look like degrees"


class CameraRig(Protocol):
    """What `look` needs. If it also has `pose()`, which gives a Pose, that is its feedback."""

    @property
    def lens(self) -> Lens: ...

    @property
    def head(self) -> Head: ...

    def move_to(self, pose: Pose, /) -> object:
        """Go to a pan and tilt in radians, and return once the head is there."""

    def grab(self) -> ArrayLike | None:
        """The camera's next picture in RGB, or None if there is none."""


class LiveSource(Source):
    def __init__(
        self, device: CameraRig, rig: Rig, head: Head, start: Pose | None, latency_known: bool
    ) -> None:
        """`rig` holds the settings of `device`. One without feedback needs a `start`."""
        self._device, self._rig, self._head, self._start = device, rig, head, start
        self._latency_known = latency_known
        self._limits = turns.joint_limits(rig, head)
        self._camera, self._history = Grabber(device.grab), History()
        backdrop = Backdrop(rig)
        if backdrop.lack():
            raise InputError(
                "an object needs a background: the file of a picture without it, or 'black'"
            )
        lenses = LensSource(rig, device.lens)
        self._capture = Capture(rig, lenses, backdrop, self._history, live=True, ticked=False)
        self._pose: Pose | None = None
        """Where the head rests, once that is known. An endless pan counts its turns."""
        self._reading = Pose(0.0, 0.0)
        """What `pose()` last gave."""

    def start(self) -> Pose:
        if self._rig.feedback:
            self._read_joints()
            self._place()
            if self._start is None:
                self._come_to_rest(None, time.monotonic())
            else:
                self._await_joints(None, watching=False)
            self._place()  # It may have been moving when it was first placed.
            self._pose = self._capture.joints.pose
        if self._start is not None:
            self._move(self._start)
        return self._arrival()

    def follow(self, route: Route) -> Pose:
        self._move(route.end)
        return self._arrival()

    def capture(self) -> Frame:
        capture, now = self._capture, time.monotonic()
        capture.want(self._arrival(), now - self._rig.latency)  # That has been waited already.
        capture.waiting = "grab() gives no picture"
        while True:
            if frame := self._offer(self._next()):
                return frame
            capture.check(time.monotonic())

    def _arrival(self) -> Pose:
        assert self._pose is not None
        pan, tilt = self._pose
        return Pose(wrap(pan) if self._head.pan.continuous else pan, tilt)

    def _move(self, target: Pose) -> None:
        """The one place that commands the head."""
        origin = self._pose
        if self._rig.feedback:
            self._check_unmoved()
        route = Route.direct(self._head, origin or target, self._aim(target))
        began = time.monotonic()
        self._capture.move_begins(began)
        self._device.move_to(self._command(route.end))
        if self._rig.feedback:
            self._find_joints(route)
        due = began + (route.seconds if origin else self._longest_move(route.end))
        self._come_to_rest(route.end, due)
        self._pose = self._capture.joints.pose if self._rig.feedback else route.end

    def _aim(self, target: Pose) -> Pose:
        """The target, by the short way of an endless pan and clear of an ambiguous end."""
        if self._pose is not None and self._head.pan.continuous:
            target = Pose(self._pose.pan + wrap(target.pan - self._pose.pan), target.tilt)
        if not self._rig.feedback:
            return self._head.clamp(target)
        joints = self._capture.joints
        return self._rig.pose(
            {
                name: turns.unambiguous(name, self._limits[name], joints).clamp(angle)
                for name, angle in self._rig.angles(target).items()
            }
        )

    def _command(self, aim: Pose) -> Pose:
        """An endless pan gets the equivalent angle that is nearest to the reported one."""
        if self._rig.feedback and self._head.pan.continuous:
            aim = Pose(self._reading.pan + wrap(aim.pan - self._reading.pan), aim.tilt)
        return self._head.clamp(aim)

    def _longest_move(self, end: Pose) -> float:
        """Seconds to `end` from anywhere within the limits."""
        ways = [
            math.pi if travel.continuous else max(angle - travel.low, travel.high - angle)
            for travel, angle in zip((self._head.pan, self._head.tilt), end, strict=True)
        ]
        return max(ways) / self._head.speed

    def _come_to_rest(self, aim: Pose | None, due: float) -> None:
        """Returns `settle` and `latency` after the head has stopped, at `aim` if there is one.

        `due` is when it should have, going by its speed.
        """
        rig = self._rig
        self._camera.drain()
        returned = time.monotonic()
        # Frames that come sooner than this may have been exposed on the way.
        first = self._watch_until(returned + rig.latency, watching=False)
        self._offer(first)
        last = self._watch_until(first.time + max(rig.settle, REST_SPAN))
        if self._showed_arrival(first.pixels, last.pixels):
            self._capture.move_begins(first.time - rig.latency)
        elif not rig.feedback:
            self._watch_until(due + rig.settle + rig.latency)
        if rig.feedback:
            self._await_joints(aim)
        # No move has measured the lag yet, so a real camera may still show the time before this.
        unmeasured = self._history.latest is None and not self._latency_known
        if unmeasured and self._may_have_moved(aim) and differ(first.pixels, last.pixels):
            self._watch_until(returned + LONGEST_LAG + rig.settle)

    def _may_have_moved(self, aim: Pose | None) -> bool:
        if aim is None or self._pose is None:
            return aim is not None
        return bool(self._head.distance(self._pose, aim) > STILL)

    def _showed_arrival(self, first: Pixels | None, last: Pixels | None) -> bool:
        """Whether the first picture after a move had left the previous view, and then stayed.

        If not, `move_to` returned early or the camera is late.
        """
        setup, previous = self._capture.setup, self._history.latest
        if first is None or last is None or not setup.shows_all_motion:
            return False
        early, late = Appearance.of(first, self._rig), Appearance.of(last, self._rig)
        left = previous is None or early.flat or setup.moved(early, previous.appearance)
        return left and not setup.moved(late, early)

    def _await_joints(self, aim: Pose | None, watching: bool = True) -> None:
        """Returns once the readings rest, at `aim` if there is one."""
        rig, joints = self._rig, self._capture.joints
        approach = Approach(rig, self._head.speed, time.monotonic())
        while True:
            now = time.monotonic()
            try:
                short = 0.0 if aim is None else self._head.distance(joints.pose, aim)
                there = approach.there(short, joints, now)
            except Fault as fault:
                raise self._with_hint(fault, lambda pose: self._is_near(pose, aim)) from None
            if there and joints.at_rest() and now - joints.still_since >= rig.settle + rig.latency:
                return
            approach.check(now - rig.latency)
            grabbed = self._next()
            if watching:
                self._offer(grabbed)

    def _watch_until(self, end: float, watching: bool = True) -> Grabbed:
        """Keep reading the camera and the joints. Returns the first picture from `end` on."""
        while True:
            grabbed = self._next()
            if watching:
                self._offer(grabbed)
            missing = grabbed.pixels is None and grabbed.time < end + REST_SPAN
            if grabbed.time >= end and not missing:
                return grabbed

    def _next(self) -> Grabbed:
        grabbed = self._camera.next()
        if self._rig.feedback:
            self._read_joints()
        return grabbed

    def _offer(self, grabbed: Grabbed) -> Frame | None:
        if grabbed.pixels is None:
            return None
        try:
            return self._capture.offer(grabbed.pixels, 0.0, 0.0, grabbed.time)
        except InputError:  # The next frame may do. If none does, this is the fault's reason.
            return None

    def _read_joints(self) -> None:
        """Take a new reading. Raises Fault if none comes within `timeout`, or if they flicker."""
        end = time.monotonic() + self._rig.timeout
        while True:
            if reading := _as_pose(self._device.pose()):  # type: ignore[attr-defined]
                self._reading, joints = reading, self._capture.joints
                joints.update(self._rig.joints, reading, time.monotonic())
                if joints.flickering(time.monotonic()):
                    raise Fault("the angles from pose() flicker")
                return
            if time.monotonic() > end:
                raise Fault(f"feedback lost: no angles from pose() for {self._rig.timeout:.1f} s")
            time.sleep(TICK)

    def _place(self) -> None:
        try:
            turns.place(self._capture.joints, self._limits, {})
        except Fault as fault:
            raise self._with_hint(fault, lambda pose: self._head.holds(*pose)) from None

    def _find_joints(self, route: Route) -> None:
        """After a move that no reading followed, a reading that wraps means the turn on its way."""
        joints = self._capture.joints = JointTracker(self._rig)
        self._read_joints()
        for name, *ends in zip(self._rig.joints, route.start, route.end, strict=False):
            way, reported = Range.from_radians(min(ends), max(ends)), joints.reported[name]
            on_the_way = abs(reported - way.clamp(reported)) <= STILL
            may_wrap = self._limits[name].continuous or abs(reported) <= math.tau + STILL
            if may_wrap and not on_the_way:
                turns_off = round((reported - sum(ends) / 2) / math.tau)
                joints.place(name, reported - turns_off * math.tau)

    def _check_unmoved(self) -> None:
        self._read_joints()
        pose = self._capture.joints.pose
        if not self._is_near(pose, self._pose):
            raise Fault(
                "the head is at pan {:.1f}, tilt {:.1f}, where we did not send it: something else "
                "moves it, or its readings are false".format(*pose.degrees())
            )

    def _is_near(self, pose: Pose, other: Pose | None) -> bool:
        tolerance = math.radians(self._rig.tolerance)
        return other is not None and bool(self._head.distance(pose, other) <= tolerance)

    def _with_hint(self, fault: Fault, fits: Callable[[Pose], bool]) -> Fault:
        """The fault, with a hint if the reading `fits` when it is taken as degrees."""
        beyond_radians = max(map(abs, self._reading)) > math.pi
        if beyond_radians and fits(Pose(*map(math.radians, self._reading))):
            return Fault(f"{fault} ({_IN_RADIANS})")
        return fault


def _as_pose(reading: Any) -> Pose | None:
    """None for a reading that failed."""
    if reading is None:
        return None
    try:
        pose = Pose(*map(float, reading))
    except (TypeError, ValueError) as error:
        raise InputError(f"pose() must give a pan and a tilt, not {reading!r}") from error
    return pose if all(map(math.isfinite, pose)) else None
