"""Picks the first frame that surely shows the pose at which the head has arrived."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from look_around_ros.errors import Fault, InputError
from look_around_ros.rig.appearance import Appearance
from look_around_ros.rig.base_watch import PATIENCE, BaseWatch
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.camera_lag import LONGEST_LAG, History, Lag, View
from look_around_ros.rig.camera_poses import CameraPoses, Placement
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.frame_clock import FrameClock
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.rig.object_frames import ObjectFrames, Pending
from look_around_ros.rig.pauses import RunningTime
from look_around_ros.rig.rectify import rectify
from look_around_ros.rig.separation import Backdrop
from look_around_ros.rig.settling import REST_SPAN, Look, Settling
from look_around_ros.rig.setups import REAL_TURN, setup_of
from look_around_ros.rig.transforms import Transforms
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose
from look_around_ros.settings.rig import Rig

_LONGEST_SEPARATION = 50.0


class _Fit(NamedTuple):
    """A frame that shows the head at rest. Where the base was may not be known yet."""

    pixels: Pixels
    look: Look
    exposed: float
    """Most likely."""
    latest: float
    """When it can have been exposed at the latest."""
    stamp: float


class Capture:
    """When in doubt there is no frame, and `waiting` says why. Times are on a steady clock."""

    def __init__(
        self,
        rig: Rig,
        lenses: LensSource,
        backdrop: Backdrop | None,
        history: History | None = None,
        live: bool = False,
        ticked: bool = True,
        transforms: Transforms | None = None,
    ) -> None:
        """With a `backdrop`, a rig for objects gives the object alone.

        A `live` head, unlike a recorded one, waits for its frame. If it is `ticked`, its owner
        calls `check` every `pauses.TICK`, and a longer gap means that the process was not running.
        """
        self.rig, self._lenses, self._live = rig, lenses, live
        self._notices_pauses = live and ticked
        self.setup = setup_of(rig)
        self.joints = JointTracker(rig)
        self.poses = CameraPoses(rig, transforms)
        self._base = BaseWatch(self.poses)
        self.objects = None
        if backdrop and rig.looks_at.has_mask:
            may_block = not self._notices_pauses
            self.objects = ObjectFrames(rig, lenses, backdrop, self.poses.transforms, may_block)
        self._fit: _Fit | None = None
        self.clock = FrameClock(rig.latency)
        self.pose: Pose | None = None
        """Where a frame is wanted, if one is."""
        self.waiting = ""
        self.is_unplaced = False
        """Whether a frame is only waiting to learn where the base was."""
        self._history = history or History()
        self._lag = Lag(self.setup, self._history, live)
        self._running = RunningTime()
        self._settling = Settling(rig, self.setup)
        self._since = self._paused_before = self._known_wait = 0.0
        self._refusal = ""
        """Why the last frame that came at the right time was of no use."""
        self._taken: float | None = None
        self._first_pose: Pose | None = None
        self._real_turn = REAL_TURN

    def hear_joints(self, message: Any, now: float, ros_now: float) -> None:
        """A JointState that came `now`, which is `ros_now` on the clock of its stamp."""
        self.joints.update(message.name, message.position, now)
        angles = self.joints.outputs(message.name, message.position)
        self.poses.transforms.hear_joints(message, now, ros_now, angles)

    def want(self, pose: Pose, now: float) -> None:
        self._keep_time(now)
        self.pose, self._since, self._paused_before = pose, now, self._running.paused
        self.is_unplaced = False
        if self.objects:
            self.objects.new_rest()
        self.waiting = f"no frame on {self.rig.image_topic}"
        self._refusal, self._known_wait, self._fit = "", 0.0, None
        if not self.rig.feedback:
            self.poses.transforms.add_angles(self.rig.angles(pose), now)
        if not self.rig.feedback and (latest := self._history.latest):
            travel = max(abs(a - b) for a, b in zip(pose, latest.pose, strict=True))
            start = self._stop - math.degrees(travel) / self.rig.speed - REST_SPAN
            self._lag.not_moved_by(start, self._lag.paused_at_start)

    def move_begins(self, time: float) -> None:
        """Measure the camera's lag from `time`, before which the next move cannot have shown."""
        self._lag.not_moved_by(time, self._running.paused)

    def offer(self, image: Any, stamp: float, age: float, now: float) -> Frame | None:
        """The frame in an image message or in contiguous RGB pixels, if it is the wanted one.

        Raises InputError for one that is broken or has no lens; the wait for another goes on.
        Raises Fault if no frame can be right.
        """
        self._keep_time(now)
        if hasattr(image, "header"):
            self.poses.image_frame = image.header.frame_id
            if self.objects:
                self.objects.image_frame = image.header.frame_id
        dated = self.clock.exposure(stamp, age, now)
        exposed = min(dated, self._running.earliest(now) - self.clock.latency)
        self._history.repeats.hear(image.data, now)
        if self.pose is None or exposed < self._since - REST_SPAN:
            if self.pose is not None:
                self.waiting = "every frame was exposed before the head arrived"
            if self._worth_a_look(exposed, now):
                with contextlib.suppress(InputError):
                    self._look(_pixels(image), dated, exposed)
            return None
        try:
            pixels = _pixels(image)
            look = self._look(pixels, dated, exposed)
            self.waiting = self._doubt(look, self.pose, age, now)
            if not (self.waiting or self._fit):
                times = (now - age,) * 2 if self.clock.believes(age) else (exposed, now)
                self._fit = _Fit(pixels, look, *times, stamp)
            return self._take_if_placed(self.pose, now)
        except InputError as error:
            self.waiting = self._refusal = str(error)
            raise

    def check(self, now: float) -> None:
        """Raises Fault once a frame is overdue. Time in which we did not run is not counted."""
        self._keep_time(now)
        self.watch_base(now)
        if self.rig.segmenter and self.objects and self.objects.is_separating:
            self._known_wait = min(self._waited(now), _LONGEST_SEPARATION)
        allowed = 5 * self.rig.timeout + self.rig.latency + self._known_wait
        if self.pose is not None and self._waited(now) > allowed:
            reason = self._refusal or self.waiting
            raise Fault(f"no glimpse after {now - self._since:.0f} s: {reason}")

    def watch_base(self, now: float) -> None:
        """Raises Fault once it has driven too far."""
        with contextlib.suppress(InputError):  # A frame's refusal names it.
            self._base.tick(now)
        held_up = now if self.poses.awaited else self._base.moved_at
        if self.pose is not None:
            self._known_wait = max(self._known_wait, min(held_up - self._since, PATIENCE))

    def _keep_time(self, now: float) -> None:
        if self._notices_pauses:
            self._running.tick(now)
        running, joints = self._running, self.joints
        if self._lag.start == -math.inf:
            self._lag.not_moved_by(now, running.paused)
        if not (joints.missing or self.rig.is_arm):
            self._first_pose = self._first_pose or joints.pose
        if self._head_unmoved:
            self._lag.not_moved_by(running.earliest(joints.heard), running.paused)

    def _waited(self, now: float) -> float:
        return now - self._since - (self._running.paused - self._paused_before)

    @property
    def _head_unmoved(self) -> bool:
        """Whether the joints have stayed where this episode's latest glimpse was taken."""
        return self._taken is not None and self.joints.still_since <= self._taken

    @property
    def _stop(self) -> float:
        """By when the head had come to rest."""
        return self.joints.still_since if self.rig.feedback else self._since - self.rig.settle

    def _worth_a_look(self, exposed: float, now: float) -> bool:
        """Decoding costs time, so before the arrival only some frames are looked at."""
        looks = self._settling.looks
        if looks and 0 <= exposed - looks[-1].exposed < REST_SPAN:
            return False
        if self.pose is not None or not self.rig.feedback:
            return True
        return not self._head_unmoved and (self._lag.needs_frames or exposed >= self._stop)

    def _look(self, pixels: Pixels, dated: float, exposed: float) -> Look:
        look = Look(Appearance.of(pixels, self.rig), exposed)
        self._settling.looks.append(look)
        self._lag.see(look.appearance, dated, self._running.paused)
        return look

    @property
    def _base_moved(self) -> bool:
        """Since the latest glimpse. Then the pictures' motion tells nothing of the head's."""
        return self._base.moved_at > (-math.inf if self._taken is None else self._taken)

    def _turned(self, pose: Pose) -> bool:
        latest = self._history.latest
        return latest is not None and ENDLESS_HEAD.distance(latest.pose, pose) > self._real_turn

    def _doubt(self, look: Look, pose: Pose, age: float, now: float) -> str:
        if look.exposed < self._since:
            return "every frame was exposed before the head arrived"
        still_from = self._stop + max(self._history.lag or 0.0, 0.0)
        if doubt := self._pose_doubt(pose, look.exposed, now) or self._freeze_doubt(look, pose):
            return doubt
        if self._base_moved:
            turning = self._base.keeps_moving(now, self._waited(now))
            doubt = "" if turning else self._settling.doubt(still_from, self._waited(now))
            return self._lag_doubt(look, still_from) or doubt
        return (
            self._lag_doubt(look, self._shown_from(look, pose, age))
            or self._settling.doubt(still_from, self._waited(now))
            or self._lag_doubt(
                look, self._lag.confirmed_from(self._stop, look.appearance, self._running.paused)
            )
        )

    def _pose_doubt(self, pose: Pose, exposed: float, now: float) -> str:
        if not self.rig.feedback:
            return ""
        if complaint := self.joints.complaint(now):
            return complaint
        away = not self.rig.is_arm and ENDLESS_HEAD.distance(self.joints.pose, pose) > 2 * STILL
        if away or self._stop > exposed:
            return "the head moved after it had arrived"
        if self._running.earliest(self.joints.heard) < exposed:
            return "the joint states are older than the frames"
        return ""

    def _freeze_doubt(self, look: Look, pose: Pose) -> str:
        appearance, latest, repeats = look.appearance, self._history.latest, self._history.repeats
        if appearance.flat:
            return ""
        if repeats.repeated and self._history.noisy:
            return "the camera repeats one frame: it is frozen"
        if latest is None or not self._turned(pose):
            return ""
        if self._base_moved:
            return "" if repeats.changed > latest.time else "the camera is frozen"
        if self.setup.surely_unmoved(appearance, latest.appearance):
            return "the picture still shows the previous pose: the camera is frozen or far behind"
        start = self._lag.start if self.rig.feedback and self._taken else latest.time
        if (repeats.new if self._history.noisy else repeats.changed) <= start:
            return "the head has moved, but no pixel has changed: the camera is frozen"
        paused = self._running.paused - self._lag.paused_at_start
        unseen = REST_SPAN + self.setup.unseen_turn_deg / self.rig.speed
        stopped_early = repeats.changed + paused + unseen < self.joints.moving_until
        if stopped_early and not self.setup.too_plain(appearance):
            return "the picture stopped changing before the head stopped: the camera is frozen"
        return ""

    def _shown_from(self, look: Look, pose: Pose, age: float) -> float:
        """The exposure from which frames show the head where it now rests."""
        lag, hinted = self._history.lag, self.clock.unexplained(age)
        if self._turned(pose):
            shown = self._lag.shown_from(self._stop, look.appearance, hinted)
            # Before an episode's first glimpse, the move was not ours, and its start is unknown.
            return max(shown, self._stop + (lag or 0.0)) if self._taken is None else shown
        if lag is None and self._live and self._history.latest is None:
            # Nothing has measured the lag yet, so whatever hints at one is believed.
            first = self._first_pose
            moved = first and ENDLESS_HEAD.distance(first, pose) > REAL_TURN
            if moved:
                lag = LONGEST_LAG
            elif hinted < 2 * LONGEST_LAG:
                lag = hinted
        return self._stop + (lag or 0.0)

    def _lag_doubt(self, look: Look, until: float) -> str:
        if look.exposed >= until:
            return ""
        self._known_wait = max(self._known_wait, until - self._since)
        return "the pictures are behind the head"

    def _take_if_placed(self, pose: Pose, now: float) -> Frame | None:
        fit, poses, self.is_unplaced = self._fit, self.poses, self._fit is not None
        if fit is None:
            return None
        if not self._base.has_heard(fit.latest, pose):
            self.waiting = poses.lack(now, pose)
            return None
        self._fit, earliest = None, fit.look.exposed - max(self._history.lag or 0.0, 0.0)
        self.waiting = self._base.doubt(earliest, fit.latest, pose, self._waited(now))
        if self.waiting:
            return None
        return self._take(fit, pose, (earliest + fit.latest) / 2, now)

    def _take(self, fit: _Fit, pose: Pose, placed_at: float, now: float) -> Frame | None:
        gaze, poses = pose, self.poses
        if self.rig.feedback:
            trailing = ENDLESS_HEAD.move(self.joints.pose, self.joints.gaze)
            gaze = Pose(pose.pan + trailing.pan, pose.tilt + trailing.tilt)
        poses.check_travel(placed_at)
        if (placement := poses.at(placed_at, gaze)) is None:
            self.waiting = poses.lack(placed_at, gaze)
            return None
        try:
            frame = self._frame(fit, placement)
        except Pending as pending:
            self.waiting = str(pending)
            return None
        poses.taken(placed_at, gaze)
        self._lag.taken(self._taken is not None and self._turned(pose) and not self._base_moved)
        self._real_turn = self.setup.least_turn(frame.lens)
        history = self._history
        if history.noisy is not False:
            history.noisy = self._settling.noisy
        history.latest, self.pose, self._taken = View(fit.look.appearance, pose, now), None, now
        return frame

    def _frame(self, fit: _Fit, placement: Placement) -> Frame:
        if self.objects:
            if self.poses.awaited and self._taken is None:
                raise Pending(self.poses.awaited)
            pose = placement.pose
            return self.objects.at_rest(fit.pixels, pose, fit.stamp, fit.exposed, self._stop)
        calibration = self._lenses.calibration((fit.pixels.shape[0], fit.pixels.shape[1]))
        return placement.frame(
            *rectify(fit.pixels, calibration, self.poses.upright_deg), fit.exposed
        )


def _pixels(image: Any) -> Pixels:
    if isinstance(image, np.ndarray):
        return image
    from look_around_ros.rig.decoding import decode  # Only messages need rosbags.

    return decode(image)
