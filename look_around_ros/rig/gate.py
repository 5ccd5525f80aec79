"""The motion gate: the one way out to a rig.

Its laws, which test_gate.py checks against the true motion of a head:

1. No move unless the user asked for it in this run. A gate is made for one started episode, and
   after its hold it only brakes.
2. No move from a stale measurement. Without feedback, the last setpoint stands in.
3. No move outside the limits, or through a forbidden arc.
4. No move faster than `speed`.
5. A hold only shortens the motion that was commanded. It may brake anywhere, but it never sends
   the head back to an old reading, or on towards a limit.

They rest on one rule: a command reaches only a short way past the latest reading. So the head is
always known to be on a short stretch of its move or route, and it soon stops if its driver is
paused or killed.

Two commands come before a gate can exist, because the head's position is not known yet: `home`,
and the slow one of turn_trial.py.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from look_around_ros.errors import Fault
from look_around_ros.rig import pace
from look_around_ros.rig.command import Command
from look_around_ros.rig.following import FOLLOWERS, Follower
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.rig.stretch import (
    NEGLIGIBLE,
    Angles,
    Stretch,
    Stretches,
    along,
    between,
    distance,
)
from look_around_ros.rig.track import Track
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Rig

_RENEWAL = 0.4
"""The share of a stretch that is left when the next command goes out."""
_RESEND = 0.5
"""Seconds without motion after which a command is taken to be lost."""
_OVERSHOOT = 0.1
"""Seconds of travel by which a head may ring about its stretch."""
_LONGEST_LAG = 0.5
_SLOWEST_START = 0.15
_SHORTEST = 0.05
_SHORTEST_HOLD = 0.2
"""Seconds. A hold that is this late, and finds the head past it, still keeps to the speed."""
NOT_HOMED = (
    "this rig reports no angle, so it must first be sent to 0, and nothing can stop that move: "
    "set home to allow it"
)


class MotionGate:
    """Works in joint angles, on a steady clock."""

    def __init__(
        self,
        rig: Rig,
        limits: dict[str, Range],
        head: Head,
        joints: JointTracker,
        send: Callable[[Command], None],
    ) -> None:
        """`limits` are those of the joints that move. `joints` must show the head at rest."""
        self._rig, self._limits, self._head, self._speed = rig, limits, head, head.speed
        self._joints, self._publish = joints, send
        self._tolerance = math.radians(rig.tolerance)
        self._reach = pace.reach(rig, head.speed)
        angles = joints.angles
        self._stretches = Stretches({name: Stretch(*[angles[name]] * 3) for name in limits})
        self._path: list[Angles] = []
        """Of a route that the head has not set off on yet."""
        self._follower: Follower | None = None
        self._held = {name: angle for name, angle in angles.items() if name not in limits}
        self._departed: float | None = None
        """When the present move began."""
        self._last_setpoint: Angles = {}
        """Of the move before. A controller may start from there, not from the head."""
        self._set_off = -math.inf
        """When the command that began it was sent."""
        self._changes: list[float] = []
        """When its first two readings of motion came."""
        self._sent, self._holding = -math.inf, False
        self.due = -math.inf
        """When the latest command should have been carried out."""

    @property
    def goal(self) -> Angles:
        """Where the head stops if it hears no more."""
        return self._course.goal

    @property
    def progress(self) -> float | None:
        """Seconds along its route that the head has been seen to get, while it follows one."""
        if self._follower:
            return self._follower.track.progress
        return 0.0 if self._path else None

    def reckoned(self, now: float) -> Angles:
        return self._course.reckoned(now)

    def strayed(self) -> str | None:
        """A joint that is where none of our commands can have put it."""
        angles = self._joints.angles
        for name, off in self._course.off_course(angles).items():
            if off > self._tolerance + self._speed * _OVERSHOOT:
                return name
        return next(
            (n for n, held in self._held.items() if abs(angles[n] - held) > self._tolerance), None
        )

    def arrived(self) -> None:
        """The move is over, so the next one may go any way."""
        self._departed = None

    def advance(self, target: Angles, now: float) -> None:
        """Send the head on towards `target`, if that is safe and needed now. Call it often."""
        self._refuse_outside(target)
        if not self._may_move(now):
            return
        if self._rig.streams:
            self._next_setpoint(target, now)
        else:
            self._next_stretch(target, now)

    def take_route(self, path: list[Angles], now: float) -> None:
        """Begin a route at rest, or revise the one that is being followed if it is not too late.

        Its points are a `route.STEP` apart, and where the head is stands in for the first.
        """
        for angles in path[1:]:
            self._refuse_outside(angles)
        if self._follower:
            self._follower.revise(path, now)
        elif self._departed is None:
            self._path = path

    def brake(self, now: float) -> None:
        """End the route as soon as the acceleration allows."""
        if self._follower:
            self._follower.brake(now)
        self._path = []

    def follow(self, now: float) -> None:
        """Send the head on along its route, as `advance` does, until `progress` is None."""
        if not self._may_move(now):
            return
        if self._follower is None:
            path, self._path = [self.goal, *self._path[1:]], []
            self._follower = FOLLOWERS[self._rig.command](path, self._head, self._joints, now)
        follower, goal = self._follower, self.goal
        if follower.finished and follower.track.left <= self._tolerance and now >= self.due:
            self._leave_route(now)
        elif not self._leapt(now) and (command := follower.next_command(now, self._lost(now))):
            if not self._changes and self._lost(now):
                self._set_off = now
            if command.angles != goal:
                self.due = now + command.seconds
            self._transmit(command, now)

    def hold(self, now: float) -> Command | None:
        """Brake, and never move again. Call it again as readings come: it may brake harder."""
        again, self._holding, joints = self._holding, True, self._joints
        if self._departed is None:
            return None
        if not self.strayed():
            self._hear(now)
            if self._follower and self._rig.command != "trajectory" and not self._leapt(now):
                self._leave_route(now)
        elif not joints.jumped(now):
            return None  # Something else has the head, or the readings are false.
        stops = self._furthest(now, later=pace.DELIVERY)
        if self._standing(now):
            stops = self._course.reached
        elif again and joints.heard - joints.still_since > _SLOWEST_START:
            return None  # It seems to stand, and a nearer stop could only start it again.
        if distance(stops, self.goal) < NEGLIGIBLE:
            return None
        # A controller starts either from where the head is or from where it should be.
        if self._follower:
            way = self._follower.track.longest_way(stops, now + pace.DELIVERY)
        else:
            way = max(distance(stops, end) for end in (self._hindmost(now), self.reckoned(now)))
        self._course.stop_at(stops, now)
        seconds = max(way / self._speed, _SHORTEST_HOLD)
        self.due = now + seconds
        return self._send(seconds, now)

    @property
    def _course(self) -> Stretches | Track:
        return self._follower.track if self._follower else self._stretches

    def _leave_route(self, now: float) -> None:
        """All that is commanded is a straight way to the goal, from wherever each joint is."""
        for name, goal in self.goal.items():
            self._stretches[name] = Stretch(self._joints.angles[name], goal, goal, self._speed, now)
        self._follower = None

    def _refuse_outside(self, angles: Angles) -> None:
        for name, angle in angles.items():
            if not self._limits[name].holds(angle):
                raise Fault(f"refused to turn {name} to {math.degrees(angle):.1f} degrees")

    def _may_move(self, now: float) -> bool:
        if self._holding or not self._joints.fresh(now) or self.strayed():
            return False
        if self._departed is None and not self._depart(now):
            return False
        self._hear(now)
        return True

    def _lost(self, now: float) -> bool:
        """Whether the latest command seems not to have reached the controller."""
        return self._course.left > self._tolerance and min(self._idle(), now - self._sent) > _RESEND

    def _depart(self, now: float) -> bool:
        joints = self._joints
        if self._rig.feedback and joints.heard - joints.still_since < _SHORTEST:
            return False
        for name, stretch in self._stretches.items():
            angle = joints.angles[name]
            setpoint = stretch.goal if abs(angle - stretch.goal) <= self._tolerance else angle
            self._stretches[name] = Stretch(*[setpoint if self._rig.streams else angle] * 3)
            self._last_setpoint[name] = setpoint
        self._departed = self._set_off = now
        self._sent, self._changes = -math.inf, []
        return True

    def _hear(self, now: float) -> None:
        changed = self._joints.still_since
        if len(self._changes) < 2 and changed > max([self._departed or 0.0, *self._changes]):
            self._changes.append(changed)
        self._course.hear(self._joints.angles, self._joints.heard if self._follower else now)

    def _next_setpoint(self, target: Angles, now: float) -> None:
        if now - self._sent < pace.SETPOINT_PERIOD:
            return
        lead = self._speed * (pace.SETPOINT_LEAD + now - self._joints.heard) + self._tolerance
        if self._course.left < min(lead, pace.LONGEST_STRETCH):
            setpoint = along(self.goal, target, self._speed * pace.SETPOINT_TRAVEL)
            if setpoint != self.goal:
                self.due = now
            for name, stretch in self._stretches.items():
                stretch.start = stretch.goal = setpoint[name]
                stretch.rate = self._speed
        self._send(0.0, now)

    def _next_stretch(self, target: Angles, now: float) -> None:
        running_out = self.goal != target and self._course.left < _RENEWAL * self._reach
        lost = self._lost(now)
        if not (running_out or lost) or self._leapt(now):
            return
        reached = self._hindmost(now)  # Timed from there, the command is never too fast.
        together = self._rig.command == "trajectory"  # Otherwise each joint goes at `speed`.
        ahead, goals = along(reached, target, self._reach), {}
        for name, stretch in self._stretches.items():
            own = between(target[name], reached[name] - self._reach, reached[name] + self._reach)
            goal = between(ahead[name] if together else own, stretch.goal, target[name])
            goals[name] = self._limits[name].clamp(goal)
        origins = [reached] if self._changes else [reached, self._last_setpoint]
        seconds = max(*(distance(origin, goals) / self._speed for origin in origins), _SHORTEST)
        # A jammed head's setpoint has run on without it, and it may yet catch up.
        starts = self.reckoned(now) if lost else self._furthest(now)
        for name, goal in goals.items():
            origin = reached[name] if self._rig.feedback else starts[name]
            rate = abs(goal - origin) / seconds if together else self._speed
            self._stretches[name] = Stretch(reached[name], starts[name], goal, rate, now)
        if not self._changes:  # Any earlier command was lost.
            self._set_off = now
        self.due = now + seconds
        self._send(seconds, now)

    def _leapt(self, now: float) -> bool:
        """Whether the latest reading is further from the one before than `speed` can explain."""
        return self._joints.latest_step > self._speed * self._joints.age(now) + STILL

    def _hindmost(self, now: float) -> Angles:
        """The furthest back that the head can be."""
        if not self._rig.feedback:
            return self.reckoned(now - pace.DELIVERY)
        angles = self._joints.angles
        return {
            name: max(angles[name], stretch.reached, key=lambda a: abs(a - stretch.goal))
            for name, stretch in self._stretches.items()
        }

    def _furthest(self, now: float, later: float = 0.0) -> Angles:
        age = math.inf if self._joints.jumped(now) else self._joints.age(now) + pace.DELIVERY
        age += self._feedback_lag(now) + later
        return self._course.furthest(now + later, age)

    def _feedback_lag(self, now: float) -> float:
        """Stamps may hide that readings are late. The start of each move shows it."""
        if not self._rig.feedback or self._departed is None:
            return 0.0
        if len(self._changes) < 2:
            return min(now - self._set_off, _LONGEST_LAG)
        first, second = self._changes
        return between(first - self._set_off - (second - first), 0.0, _LONGEST_LAG)

    def _idle(self) -> float:
        """For how long the readings have shown no motion since this move began."""
        assert self._departed is not None
        return self._joints.heard - max(self._joints.still_since, self._departed)

    def _standing(self, now: float) -> bool:
        """Whether the head stands short of its goal, jammed or without having got the command."""
        joints, timeout = self._joints, self._rig.timeout
        age = joints.age(now)
        if age > timeout / 4 or joints.jumped(now) or self._course.left <= self._tolerance:
            return False
        often = self._rig.streams or (self._follower and self._rig.command != "trajectory")
        commanded = self._set_off if often else self._sent
        unmoved = joints.heard - max(joints.still_since, commanded) - self._feedback_lag(now)
        return unmoved - age > _SLOWEST_START or self._idle() - age > timeout

    def _send(self, seconds: float, now: float) -> Command:
        return self._transmit(Command(self.goal, seconds, self._speed), now)

    def _transmit(self, command: Command, now: float) -> Command:
        via = tuple((seconds, self._for_controller(angles)) for seconds, angles in command.via)
        seconds, angles = max(command.seconds, _SHORTEST), self._for_controller(command.angles)
        self._sent, command = now, replace(command, angles=angles, seconds=seconds, via=via)
        self._publish(command)
        return command

    def _for_controller(self, moved: Angles) -> Angles:
        angles, joints = self._held | moved, self._joints
        for name, limits in self._limits.items():
            # It gets the equivalent angle nearest to the reported one, unless that proved wrong.
            if limits.continuous and not joints.shifted(name):
                angles[name] += joints.reported[name] - joints.angles[name]
        return {name: angles[name] for name in self._rig.joints}


def home(rig: Rig, angles: Angles, speed: float, send: Callable[[Command], None]) -> float:
    """Send a rig without feedback to `angles`, and return the seconds to allow for that.

    Its position is unknown, so this is the one move whose speed cannot be kept and that no hold
    can stop. It is made only if the setting `home` asks for it.
    """
    if not rig.home:
        raise Fault(NOT_HOMED)
    spans = (limits[1] - limits[0] for limits in (rig.pan_limits, rig.tilt_limits) if limits)
    seconds = math.radians(max([360, *spans])) / speed
    send(Command({name: angles[name] for name in rig.joints}, seconds, speed))
    return seconds
