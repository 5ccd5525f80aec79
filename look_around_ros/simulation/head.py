"""A head with a finite speed and hard stops, which takes commands as real controllers do."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass

from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings

_HELD_ANGLE = 0.4
"""Where joints that are neither pan nor tilt begin."""
_SUBSTEP = 0.005
_RINGING, _DAMPING, _STICTION = 25.0, 0.35, math.radians(0.4)
_JAM_SECONDS = 4


def simulated_limits(rig: Rig) -> Head:
    """The rig's own limits; without any, a continuous pan and a tilt from pole to pole."""
    pan = Range.from_degrees(*rig.pan_limits) if rig.pan_limits else Head.pan
    tilt = Range.from_degrees(*rig.tilt_limits) if rig.tilt_limits else Head.tilt
    return Head(pan, tilt, 3 * math.radians(rig.speed))


@dataclass
class _Motor:
    stops: Range
    angle: float
    """As the encoder reads it."""
    output: float
    """Where the camera is, after the gears' play."""
    setpoint: float
    goal: float
    speed: float = 0.0
    velocity: float = 0.0


class SimulatedHead:
    def __init__(self, rig: Rig, settings: SimSettings) -> None:
        self.rig, self.settings, self.limits = rig, settings, simulated_limits(rig)
        start = self.rig.angles(self.limits.clamp(Pose(0.0, 0.0)))
        self.stops = {
            axis.joint: axis.to_joint_range(travel)
            for axis, travel in zip(rig.axes, (self.limits.pan, self.limits.tilt), strict=False)
        }
        self._motors: dict[str, _Motor] = {}
        for name in rig.joints:
            angle, stops = start.get(name, _HELD_ANGLE), self.stops.get(name, Range())
            self._motors[name] = _Motor(stops, angle, output=angle, setpoint=angle, goal=angle)
        self._random = random.Random(settings.sim_seed)
        self._rested = math.inf
        self.jammed = 0.0
        """Seconds for which nothing turns."""

    @property
    def angles(self) -> dict[str, float]:
        return {name: motor.angle for name, motor in self._motors.items()}

    @property
    def pose(self) -> Pose:
        """Where the camera really points."""
        return self.rig.pose({name: motor.output for name, motor in self._motors.items()})

    def command(
        self,
        goals: Mapping[str, float],
        seconds: float | None = None,
        speeds: Mapping[str, float] | None = None,
    ) -> None:
        """Go to `goals` in `seconds`, at `speeds`, or else as fast as the motors can."""
        changed = any(abs(goal - self._motors[name].goal) > 1e-6 for name, goal in goals.items())
        if changed and self._rested > 0.1 and not self.jammed:
            self._rested = 0.0
            if self._random.random() < self.settings.sim_stall:
                self.jammed = _JAM_SECONDS * self.rig.timeout
        for name, goal in goals.items():
            motor = self._motors[name]
            motor.goal = motor.stops.clamp(goal)
            wanted = abs(motor.goal - motor.setpoint) / seconds if seconds else math.inf
            motor.speed = min(speeds[name] if speeds else wanted, self.limits.speed)

    def advance(self, seconds: float) -> None:
        steps = max(1, math.ceil(min(seconds, 1.0) / _SUBSTEP))
        before = self.angles
        for _ in range(steps):
            self.jammed = max(0.0, self.jammed - seconds / steps)
            if self.jammed:
                continue
            for motor in self._motors.values():
                self._turn(motor, min(seconds, 1.0) / steps)
        self._rested = self._rested + seconds if before == self.angles else 0.0

    def _turn(self, motor: _Motor, seconds: float) -> None:
        reach = motor.speed * seconds
        motor.setpoint = min(max(motor.goal, motor.setpoint - reach), motor.setpoint + reach)
        error = motor.setpoint - motor.angle
        if not self.settings.sim_overshoot:
            motor.angle = motor.setpoint
        elif abs(error) < _STICTION and abs(motor.velocity) < _STICTION * _RINGING / 4:
            motor.velocity = 0.0
        else:
            motor.velocity += (
                _RINGING**2 * error - 2 * _DAMPING * _RINGING * motor.velocity
            ) * seconds
            motor.angle = motor.stops.clamp(motor.angle + motor.velocity * seconds)
        play = math.radians(self.settings.sim_backlash) / 2
        motor.output = min(max(motor.output, motor.angle - play), motor.angle + play)
