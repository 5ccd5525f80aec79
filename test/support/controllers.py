"""Models of real controllers and their motors, whose motion is the truth.

They share no code with the simulated rig, and they enforce no limits, as most real ones do not.
"""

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

    goals, speed = None, 0.0

    def take(self, command):
        self.goals, self.speed = command.angles, command.speed

    def advance(self, seconds):
        way = self.speed * self.scaling * seconds
        for name, goal in (self.goals or {}).items():
            motor = self.motors[name]
            if not motor.jammed:
                motor.setpoint += max(-way, min(way, goal - motor.setpoint))
        super().advance(seconds)


class TrajectoryController(Controller):
    """It interpolates from the measured angle, or from its last setpoint, to the point.

    A joint that the URDF calls continuous is taken there the short way.
    """

    def __init__(self, angles, lag=0.0, from_setpoint=False, continuous=()):
        super().__init__(angles, lag)
        self.from_setpoint, self.continuous = from_setpoint, continuous
        self.lines, self.elapsed, self.seconds = {}, 0.0, 1.0

    def take(self, command):
        assert set(command.angles) == set(self.motors) and command.seconds > 0
        for name, goal in command.angles.items():
            motor = self.motors[name]
            start = motor.setpoint if self.from_setpoint else motor.angle
            way = short_way(goal - start) if name in self.continuous else goal - start
            self.lines[name] = start, way
        self.elapsed, self.seconds = 0.0, command.seconds

    def advance(self, seconds):
        self.elapsed += seconds * self.scaling
        for name, (start, way) in self.lines.items():
            self.motors[name].setpoint = start + way * min(1.0, self.elapsed / self.seconds)
        super().advance(seconds)
