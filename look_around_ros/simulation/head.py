"""A head with a finite speed and acceleration and hard stops, behind a controller."""

import bisect
import contextlib
import math
import random
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.controller import Controller, Plan

_HELD_ANGLE = 0.4
"""Where joints that are neither pan nor tilt begin."""
_SUBSTEP = 0.005
_RINGING, _DAMPING, _STICTION = 25.0, 0.35, math.radians(0.4)
_JAM_SECONDS = 4
_RESERVE = 3
"""The motors can do so many times what the rig asks of them."""
_REMEMBERED_STEPS = 1000


def simulated_limits(rig: Rig) -> Head:
    """The rig's own limits; without any, a continuous pan and a tilt from pole to pole."""
    pan = Range.from_degrees(*rig.pan_limits) if rig.pan_limits else Head.pan
    tilt = Range.from_degrees(*rig.tilt_limits) if rig.tilt_limits else Head.tilt
    # A fast head brakes in as short a way as a usual one.
    acceleration = math.radians(rig.acceleration) * max(1.0, rig.speed / Rig.speed) ** 2
    speed = math.radians(rig.speed)
    return Head(pan, tilt, _RESERVE * speed, acceleration=_RESERVE * acceleration)


@dataclass
class _Motor:
    stops: Range
    angle: float
    """As the encoder reads it."""
    output: float
    """Where the camera is, after the gears' play."""
    driven: float
    """Where the motor has got to, before any ringing."""
    top_speed: float = math.inf
    """The most that its command asks for, or its speed when that came."""
    velocity: float = 0.0
    ringing: float = 0.0

    def drive(self, plan: Plan, time: float, seconds: float, limits: Head) -> None:
        """Follow the plan as closely as the limits allow, and brake in time for its ends."""
        change = limits.acceleration * seconds

        def approach(way: float) -> float:
            """The speed from which it can still stop in that way."""
            return math.copysign(
                math.sqrt(change**2 + 2 * limits.acceleration * abs(way)) - change, way
            )

        before, after = plan.at(time - seconds).angle, plan.at(time).angle
        wanted = (after - before) / seconds + approach(before - self.driven)
        ahead = [after, *plan.angles[bisect.bisect_right(plan.times, time) :]]
        low, high = (self.stops.clamp(end(ahead)) - self.driven for end in (min, max))
        top = min(self.top_speed, limits.speed)
        allowed = max(-top, approach(min(low, 0.0))), min(top, approach(max(high, 0.0)))
        wanted = min(max(wanted, allowed[0]), allowed[1])
        self.velocity = min(max(wanted, self.velocity - change), self.velocity + change)
        free = self.driven + self.velocity * seconds
        self.driven = self.stops.clamp(after if abs(free - after) < 1e-9 else free)
        if not self.stops.holds(free) or abs(self.velocity) < 1e-9:
            self.velocity = 0.0


class SimulatedHead:
    def __init__(self, rig: Rig, settings: SimSettings) -> None:
        self.rig, self.settings, self.limits = rig, settings, simulated_limits(rig)
        if settings.sim_acceleration:
            self.limits = replace(self.limits, acceleration=math.radians(settings.sim_acceleration))
        start = self.rig.angles(self.limits.clamp(Pose(0.0, 0.0)))
        self.stops = {
            axis.joint: axis.to_joint_range(travel)
            for axis, travel in zip(rig.axes, (self.limits.pan, self.limits.tilt), strict=False)
        }
        self._motors: dict[str, _Motor] = {}
        for name in rig.joints:
            angle, stops = start.get(name, _HELD_ANGLE), self.stops.get(name, Range())
            self._motors[name] = _Motor(stops, angle, output=angle, driven=angle)
        self._controller = Controller(rig, self.angles)
        self._random = random.Random(settings.sim_seed)
        self._rested = math.inf
        self._path = deque([(0.0, self.pose)], _REMEMBERED_STEPS)
        self.jammed = 0.0
        """Seconds for which nothing turns."""

    @property
    def angles(self) -> dict[str, float]:
        return {name: motor.angle for name, motor in self._motors.items()}

    @property
    def pose(self) -> Pose:
        """Where the camera really points."""
        return self.rig.pose({name: motor.output for name, motor in self._motors.items()})

    def pose_before(self, seconds: float) -> Pose:
        """Where the camera really pointed so long ago."""
        end, later = self._path[-1]
        wanted = end - seconds
        for time, pose in reversed(self._path):
            if time <= wanted and time < end:
                share = (wanted - time) / (end - time)
                return Pose(*(a + share * (b - a) for a, b in zip(pose, later, strict=True)))
            end, later = time, pose
        return later

    def obey(self, message: Any, joint: str, now_ns: int) -> None:
        """See `Controller.obey`."""
        with self._commanded():
            self._controller.obey(message, joint, self.angles, now_ns)

    def command(
        self,
        goals: Mapping[str, float],
        seconds: float | None = None,
        speeds: Mapping[str, float] | None = None,
    ) -> None:
        """Go to `goals` in `seconds`, at `speeds`, or else as fast as the motors can."""
        with self._commanded():
            self._controller.go(goals, self.angles, seconds, speeds)

    def follow(self, times: Sequence[float], angles: Mapping[str, Sequence[float]]) -> None:
        """Go through each joint's `angles`, at `times` from now."""
        with self._commanded():
            self._controller.follow(times, angles, self.angles)

    @contextlib.contextmanager
    def _commanded(self) -> Iterator[None]:
        plans = self._controller.plans
        goals = {name: plan.angles[-1] for name, plan in plans.items()}
        yield
        for name, plan in plans.items():
            motor = self._motors[name]
            motor.top_speed = max(plan.top_speed() or math.inf, abs(motor.velocity))
        changed = any(abs(plans[name].angles[-1] - goal) > 1e-6 for name, goal in goals.items())
        if changed and self._rested > 0.1 and not self.jammed:
            self._rested = 0.0
            if self._random.random() < self.settings.sim_stall:
                self.jammed = _JAM_SECONDS * self.rig.timeout

    def advance(self, seconds: float) -> None:
        if seconds <= 0:
            return
        steps = math.ceil(min(seconds, 1.0) / _SUBSTEP)
        before, step = self.angles, min(seconds, 1.0) / steps
        for _ in range(steps):
            self.jammed = max(0.0, self.jammed - seconds / steps)
            if self.jammed:
                for motor in self._motors.values():
                    motor.velocity = 0.0
            else:
                self._controller.advance(step)
                for name, motor in self._motors.items():
                    self._turn(motor, self._controller.plans[name], step)
            self._path.append((self._path[-1][0] + step, self.pose))
        self._rested = self._rested + seconds if before == self.angles else 0.0

    def _turn(self, motor: _Motor, plan: Plan, seconds: float) -> None:
        time = self._controller.time
        if motor.velocity or motor.driven != plan.angles[-1] or time < plan.times[-1]:
            motor.drive(plan, time, seconds, self.limits)
        error = motor.driven - motor.angle
        if not self.settings.sim_overshoot:
            motor.angle = motor.driven
        elif abs(error) < _STICTION and abs(motor.ringing) < _STICTION * _RINGING / 4:
            motor.ringing = 0.0
        else:
            motor.ringing += (
                _RINGING**2 * error - 2 * _DAMPING * _RINGING * motor.ringing
            ) * seconds
            motor.angle = motor.stops.clamp(motor.angle + motor.ringing * seconds)
        play = math.radians(self.settings.sim_backlash) / 2
        motor.output = min(max(motor.output, motor.angle - play), motor.angle + play)
