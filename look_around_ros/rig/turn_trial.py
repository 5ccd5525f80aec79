"""Finding out which turn a joint is on, where its reading could mean two.

A reading of 320 degrees may be a servo at -40, or a joint that really is at 320. Commanding the
wrong one throws it a whole turn. So it is first told, very slowly, to go where we think it is.
"""

import math
from collections.abc import Callable

from look_around_ros.errors import Fault
from look_around_ros.rig.command import Command
from look_around_ros.rig.joints import STILL, JointTracker

_SPEED = math.radians(10)
_WATCH = 0.5
"""Seconds of stillness under a command that show it to be where the joints are."""
_REPEAT = 0.15
_MOST_CORRECTIONS = 2
_LONG_STEP = math.radians(3)


class TurnTrial:
    """For a controller that takes a duration or a speed, with the head at rest."""

    def __init__(
        self,
        joints: JointTracker,
        doubtful: list[str],
        speed: float,
        send: Callable[[Command], None],
    ) -> None:
        self._joints, self._doubtful, self._send = joints, doubtful, send
        self._speed, self._angles = min(speed, _SPEED), joints.angles
        self._corrections = dict.fromkeys(doubtful, 0)
        self._since: float | None = None
        self._sent = -math.inf
        self._long_step = math.inf
        """When the first of the latest readings that each took one was heard."""

    def passed(self, now: float) -> bool:
        """Call it often. A joint that sets off is on the other turn, and is told to stay there."""
        joints = self._joints
        leapt = joints.latest_step > 2 * self._speed * joints.age(now) + STILL
        if not joints.fresh(now) or joints.jumped(now) or leapt:
            return False
        if joints.latest_step > _LONG_STEP:
            # After a silence a long step is possible, but so is one false reading.
            self._long_step = min(self._long_step, joints.heard)
            if joints.heard == self._long_step:
                return False
        else:
            self._long_step = math.inf
        for name in self._doubtful:
            if self._since is not None and self._moved(name, now):
                self._correct(name)
        if self._since is None:
            self._since, self._sent = now, -math.inf
        if now - joints.age(now) - self._since > _WATCH:
            return True
        if now - self._sent > _REPEAT and now - self._since < 2 * _REPEAT:
            ordered = {name: self._angles[name] for name in joints.rig.joints}
            self._send(Command(ordered, math.tau / self._speed, self._speed))
            self._sent = now
        return False

    def _moved(self, name: str, now: float) -> bool:
        """After a correction, it runs on until the new command takes effect."""
        run_on = self._speed * (self._joints.age(now) + _REPEAT) if self._corrections[name] else 0
        return abs(self._joints.angles[name] - self._angles[name]) > 2 * STILL + run_on

    def _correct(self, name: str) -> None:
        angle = self._joints.angles[name]
        self._corrections[name] += 1
        if self._corrections[name] > _MOST_CORRECTIONS:
            raise Fault(f"joint {name} moves whichever turn it is sent to: publish its URDF")
        self._joints.place(name, angle - math.copysign(math.tau, angle - self._angles[name]))
        self._angles[name], self._since = self._joints.angles[name], None
