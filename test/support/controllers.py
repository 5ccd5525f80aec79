"""Models of real controllers and their motors, whose motion is the truth.

They share no code with the simulated rig, and they enforce no limits, as most real ones do not.
"""

import bisect
import itertools
import math


def short_way(angle):
    return (angle + math.pi) % math.tau - math.pi


class Motor:
    """It follows its setpoint with a lag, unless it is jammed."""

    def __init__(self, angle, lag):
        self.angle = self.setpoint = angle
        self.lag, self.jammed = lag, False

    def advance(self, seconds):
        if not self.jammed:
            share = 1 - math.exp(-seconds / self.lag) if self.lag else 1
            self.angle += (self.setpoint - self.angle) * share


class Controller:
    """A forward controller: each command is the setpoint at once."""

    def __init__(self, angles, lag=0.0):
        self.motors = {name: Motor(angle, lag) for name, angle in angles.items()}
        self.scaling = 1.0
        """A speed slider, for the controllers that have one."""

    @property
    def angles(self):
        return {name: motor.angle for name, motor in self.motors.items()}

    def take(self, command):
        for name, angle in command.angles.items():
            self.motors[name].setpoint = angle

    def advance(self, seconds):
        for motor in self.motors.values():
            motor.advance(seconds)


class SpeedController(Controller):
    """A pan-tilt unit's own: each joint goes to its goal at the given speed."""

    goals, speeds = None, None

    def take(self, command):
        self.goals = command.angles
        self.speeds = dict.fromkeys(command.angles, command.speed) | command.speeds
        assert min(self.speeds.values()) > 0

    def advance(self, seconds):
        for name, goal in (self.goals or {}).items():
            motor, way = self.motors[name], self.speeds[name] * self.scaling * seconds
            if not motor.jammed:
                motor.setpoint += max(-way, min(way, goal - motor.setpoint))
        super().advance(seconds)


class TrajectoryController(Controller):
    """It interpolates from the measured angle, or from its last setpoint, through the points.

    A joint that the URDF calls continuous is taken to the first the short way.
    """

    def __init__(self, angles, lag=0.0, from_setpoint=False, continuous=()):
        super().__init__(angles, lag)
        self.from_setpoint, self.continuous = from_setpoint, continuous
        self.lines, self.times, self.elapsed = {}, [0.0, 1.0], 0.0

    def take(self, command):
        points = [*command.via, (command.seconds, command.angles)]
        self.times, self.elapsed = [0.0, *(seconds for seconds, _ in points)], 0.0
        assert all(earlier < later for earlier, later in itertools.pairwise(self.times))
        assert all(set(angles) == set(self.motors) for _, angles in points)
        for name, motor in self.motors.items():
            start = motor.setpoint if self.from_setpoint else motor.angle
            line = [angles[name] for _, angles in points]
            turns = line[0] - start - short_way(line[0] - start) if name in self.continuous else 0
            self.lines[name] = [start, *(angle - turns for angle in line)]

    def advance(self, seconds):
        times = self.times
        self.elapsed = min(self.elapsed + seconds * self.scaling, times[-1])
        after = max(1, bisect.bisect_left(times, self.elapsed))
        share = (self.elapsed - times[after - 1]) / (times[after] - times[after - 1])
        for name, line in self.lines.items():
            self.motors[name].setpoint = line[after - 1] + share * (line[after] - line[after - 1])
        super().advance(seconds)
