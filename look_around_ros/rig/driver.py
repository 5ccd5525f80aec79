"""One episode's motion: relative moves in, arrivals out. Every command goes through the gate."""

import contextlib
import enum
import math
from collections.abc import Callable, Sequence

from look_around_ros.errors import Fault
from look_around_ros.rig import gate, turns
from look_around_ros.rig.approach import Approach
from look_around_ros.rig.command import Command
from look_around_ros.rig.gate import MotionGate
from look_around_ros.rig.joints import JointTracker, Reading
from look_around_ros.rig.pauses import Pauses
from look_around_ros.rig.peers import SILENCE
from look_around_ros.rig.route import Route
from look_around_ros.rig.stretch import Angles, distance
from look_around_ros.rig.turn_trial import TurnTrial
from look_around_ros.settings.motion import Head, Pose, Range, wrap
from look_around_ros.settings.rig import Rig

_FIRST_FEEDBACK = 3.0
"""Seconds allowed for a new subscription to be discovered."""
_LONGEST_PAUSE = 1.1
"""Seconds, in mid-move. By then the head has stopped, and nobody expects it to start again."""
_STRAYING = 0.3
"""Seconds. A shorter time off course may be one false reading."""
_BRAKED = 0.15
"""Seconds of stillness after a hold that show that the head has stopped."""
_ROUTE_START = math.radians(6)
"""How far from the head a route may begin. It is planned from a glimpse's corrected pose."""
STILL_HOMING = "the rig is still on its way home"


class Motion(str, enum.Enum):
    """What the head does, as the driver's heartbeat tells."""

    UNKNOWN = "unknown"
    """It has not been found inside its limits yet."""
    WAITING = "waiting"
    MOVING = "moving"
    HOMING = "homing"
    BRAKING = "braking"
    STOPPED = "stopped"
    LOST = "lost"
    """It was held, but no reading has shown it stop."""


class Driver:
    """It boots disarmed: only step 0, which goes nowhere, arms it.

    Call `tick` often. It and `move` raise Fault, after which the owner calls `hold`, and goes on
    with `tick` for as long as the driver is `braking`.
    """

    def __init__(
        self,
        rig: Rig,
        head: Head,
        send: Callable[[Command], None],
        parked: Angles | None = None,
        stops: dict[str, Range] | None = None,
    ) -> None:
        """`parked` is where a rig without feedback was left, and `stops` are the URDF's limits."""
        self.rig, self.head, self._send, self._stops = rig, head, send, stops or {}
        self._limits, self._parked = turns.joint_limits(rig, head), parked
        self.joints = JointTracker(rig)
        self.moves = 0
        """How many have been taken, and so the step of the next."""
        self._placed = not rig.feedback
        """Whether the head has been found inside its limits."""
        self.arrival: Pose | None = None
        """The measured pose, once the head has settled at this step's target."""
        self._approach = Approach(rig, head.speed, -math.inf)
        self._homing_until = -math.inf
        self._gate: MotionGate | None = None
        self._trial: TurnTrial | None = None
        self._target: Angles = {}
        self._route_turns: float | None = None
        """Added to the pans of this step's continuous route, if it has one."""
        self._pauses = Pauses()
        self._heard: float | None = None
        self._on_course = 0.0
        self._held_at: float | None = None
        self._seen_to_stop = False
        self._recalled = 0.0
        """Seconds of readings from before the first move."""

    @property
    def parked(self) -> Angles | None:
        """Where the head ends up if it is given no further command."""
        return self._gate.goal if self._gate else self._parked

    def recall(self, readings: Sequence[Reading]) -> None:
        """Those from just before the episode: a head that rested then need not settle again."""
        for reading in readings:
            self.joints.update(*reading)
        self._recalled = readings[-1].now - readings[0].now if readings else 0.0

    def move(self, step: int, displacement: Pose, now: float, route: Route | None = None) -> None:
        """Apply each step once, in order. A repeat changes nothing, unless it revises a `route`.

        A continuous `route` is followed in place of the `displacement`.
        """
        if self._held_at is not None:
            return
        if step < self.moves:
            if route and step == self.moves - 1 and self._gate and self._on_route:
                self._gate.take_route(self._path(route), now)
            return
        self._allow_for_pause(now)
        if step != self.moves or (step > 0 and self.arrival is None):
            raise Fault(f"move {step} is out of turn, as after a node's restart")
        if not all(map(math.isfinite, displacement)) or (step == 0 and any(displacement)):
            raise Fault(f"move {step} is not a possible displacement: {displacement}")
        self._route_turns = None
        if self._gate and route:
            self._route_turns = self._turns_to(route.start)
            self._gate.take_route(self._path(route), now)
        elif self._gate:
            self._target = self._displaced(displacement)
        elif not self.rig.feedback and self._parked is None:
            zero = self.rig.angles(self.head.clamp(Pose(0.0, 0.0)))
            self._homing_until = now + gate.home(self.rig, zero, self.head.speed, self._send)
            self._parked = zero
        self.moves, self.arrival = step + 1, None
        self._approach = Approach(self.rig, self.head.speed, max(now, self._homing_until))
        if self._gate and route:
            self._gate.follow(now)
        elif self._gate:
            self._reckon(now)
            self._gate.advance(self._within_reach(self._target), now)

    def cut_short(self, now: float) -> None:
        """Brake a continuous route, and arrive wherever that ends."""
        if self._gate and self._on_route:
            self._gate.brake(now)
            self._target = self._gate.goal

    def tick(self, now: float) -> Pose | None:
        """Returns the measured pose on the one tick at which the head has arrived."""
        self._reckon(now)
        if self._held_at is not None:
            if self._gate and self.braking(now):
                self._gate.hold(now)
            elif self._trial and self.braking(now):
                self._finish_trial(self._trial, now)
            return None
        self._allow_for_pause(now)
        if not self._check_feedback(now):
            return None
        if not self._placed and self.joints.fresh(now):
            turns.place(self.joints, self._limits, self._stops)
            self._placed = True
        if self._gate:
            self._check_course(self._gate, now)
        if not self.moves or self.arrival is not None:
            return None
        there = self._advance(self._gate, now) if self._gate else self._arm(now)
        if there:
            pan, tilt = self.joints.pose
            if self._route_turns is not None:
                self._target = self.rig.angles(self.joints.pose)
            self.arrival = Pose(wrap(pan) if self.head.pan.continuous else pan, tilt)
        else:
            self._approach.check(now)
        return self.arrival

    def hold(self, now: float) -> Command | None:
        """Stop a move where it is, and take no other. Returns the command, if one was needed."""
        if self._held_at is None:
            self._held_at = now
        self._reckon(now)
        return self._gate.hold(now) if self._gate else None

    def motion(self, now: float) -> Motion:
        if now < self._homing_until:
            return Motion.HOMING
        if self._held_at is not None:
            unconfirmed = Motion.BRAKING if self.braking(now) else Motion.LOST
            return Motion.STOPPED if self._stopped(now) else unconfirmed
        if not self._placed:
            return Motion.UNKNOWN
        gaining = now - self._approach.progressed < self._approach.patience
        return Motion.MOVING if self._under_way and gaining else Motion.WAITING

    def braking(self, now: float) -> bool:
        """Whether, after a hold, readings may yet show that the head must be braked harder."""
        patience = SILENCE + self.rig.timeout
        unsettled = self._under_way or self._trial is not None
        return unsettled and self._held_at is not None and now - self._held_at < patience

    def _stopped(self, now: float) -> bool:
        """Whether, after a hold, the head is known to have stopped."""
        assert self._held_at is not None
        still = self.joints.heard - max(self.joints.still_since, self._held_at)
        carried_out = self._gate is not None and self.joints.heard > self._gate.due + _BRAKED
        braked = carried_out and still >= _BRAKED and self.joints.fresh(now)
        self._seen_to_stop |= braked or not (self._under_way or self._trial)
        return self._seen_to_stop

    @property
    def _under_way(self) -> bool:
        return self._gate is not None and self.arrival is None

    def _displaced(self, displacement: Pose) -> Angles:
        start = self.rig.pose(self._target)
        way = self.head.move((0.0, 0.0), displacement)
        target = Pose(start.pan + way.pan, start.tilt + way.tilt)
        if not self.head.holds(*target):
            raise Fault(
                "refused a move to pan {:.1f}, tilt {:.1f}: outside the limits".format(
                    *target.degrees()
                )
            )
        return self.rig.angles(self.head.clamp(target))

    @property
    def _on_route(self) -> bool:
        return self._gate is not None and self._gate.progress is not None

    def _turns_to(self, start: Pose) -> float:
        """The whole turns from a route's `start` to the head. Raises Fault if it is elsewhere."""
        if not self.rig.feedback:
            raise Fault("refused a route: a rig without feedback cannot follow one")
        pose = self.joints.pose
        if not self.head.distance(start, pose) <= _ROUTE_START + math.radians(self.rig.tolerance):
            raise Fault("refused a route that does not begin where the head is")
        return math.tau * round((pose.pan - start.pan) / math.tau)

    def _path(self, route: Route) -> list[Angles]:
        assert self._route_turns is not None
        route.check(self.head)
        turned = (Pose(pan + self._route_turns, tilt) for pan, tilt in route.poses)
        return [self._within_reach(self.rig.angles(pose)) for pose in turned]

    def _within_reach(self, angles: Angles) -> Angles:
        return {
            name: turns.unambiguous(name, self._limits[name], self.joints).clamp(angle)
            for name, angle in angles.items()
        }

    def _arm(self, now: float) -> bool:
        joints = self.joints
        if self._trial:
            if not self._trial.passed(now):
                return False
            self._trial = None
            turns.refuse_outside(joints, self._limits)
        elif not (joints.fresh(now) and joints.at_rest(self._approach.progressed - self._recalled)):
            return False
        elif self.rig.feedback:  # It may have been moving when it was first placed.
            turns.place(joints, self._limits, self._stops)
            doubtful = turns.doubtful(joints, self._limits, self._stops)
            if doubtful and not self.rig.streams:
                self._trial = TurnTrial(joints, doubtful, self.head.speed, self._send)
                return False
        self._gate = MotionGate(self.rig, self._limits, self.head, self.joints, self._send)
        self._target, self._on_course = self._gate.goal, now
        return True

    def _finish_trial(self, trial: TurnTrial, now: float) -> None:
        """Even after a hold, a joint that was sent to the wrong turn must be told to stay."""
        with contextlib.suppress(Fault):
            if not trial.passed(now):
                return
        self._trial = None

    def _advance(self, motion: MotionGate, now: float) -> bool:
        """Returns whether the head has settled at its target."""
        if (progress := motion.progress) is not None:
            self._approach.on_route(progress, self.joints, now)
            motion.follow(now)
            self._target = motion.goal
            return False
        joints, aim = self.joints, self._within_reach(self._target)
        motion.advance(aim, now)
        if not self._approach.there(distance(aim, joints.angles), joints, now):
            return False
        if motion.goal != aim or not (joints.fresh(now) and joints.at_rest(motion.due)):
            return False
        motion.arrived()
        return True

    def _reckon(self, now: float) -> None:
        """Without feedback, the setpoint stands in for the readings."""
        if not self.rig.feedback and self._parked is not None:
            angles = self._gate.reckoned(now) if self._gate else self._parked
            self.joints.update(angles, angles.values(), now)

    def _allow_for_pause(self, now: float) -> None:
        pause = self._pauses.since_last_call(now)
        if pause > (_LONGEST_PAUSE if self._under_way else SILENCE):
            raise Fault(f"driver_node was suspended for {pause:.1f} s")
        self._approach.progressed += pause
        self._on_course += pause
        self._heard = now if self._heard is None else max(self._heard + pause, self.joints.heard)

    def _check_feedback(self, now: float) -> bool:
        """Returns whether there is any yet."""
        assert self._heard is not None
        joints, unheard = self.joints, now - self._heard
        if joints.missing and not (
            self.rig.feedback and unheard > _FIRST_FEEDBACK + self.rig.timeout
        ):
            return False
        if complaint := joints.complaint(joints.heard + unheard):
            raise Fault(complaint)
        return True

    def _check_course(self, motion: MotionGate, now: float) -> None:
        name = motion.strayed()
        if name is None:
            self._on_course = now
        elif self.joints.heard - self._on_course > _STRAYING:
            angle = math.degrees(self.joints.reported[name])
            raise Fault(
                f"joint {name} is at {angle:.1f} degrees, where we did not send it: "
                "something else moves it, or its readings are false"
            )
