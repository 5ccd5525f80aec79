"""Turns the four types of command into setpoints, as real controllers do."""

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from look_around_ros.errors import InputError
from look_around_ros.rig.protocol import stamp_ns
from look_around_ros.settings.rig import Rig

_INSTANT = 1e-9


class Setpoint(NamedTuple):
    angle: float
    velocity: float


@dataclass(frozen=True)
class Plan:
    """One joint's angles over time: straight between them, or cubic if it has `velocities`."""

    times: Sequence[float]
    angles: Sequence[float]
    velocities: Sequence[float] | None = None

    def at(self, time: float) -> Setpoint:
        time = max(time, self.times[0])
        after = bisect.bisect_right(self.times, time)
        if after == len(self.times):
            return Setpoint(self.angles[-1], 0.0)
        span = self.times[after] - self.times[after - 1]
        share, start = (time - self.times[after - 1]) / span, self.angles[after - 1]
        mean = (self.angles[after] - start) / span
        first, last = self.velocities[after - 1 : after + 1] if self.velocities else (mean, mean)
        square, cube = share * (3 * mean - 2 * first - last), share**2 * (first + last - 2 * mean)
        return Setpoint(
            start + span * share * (first + square + cube), first + 2 * square + 3 * cube
        )

    def top_speed(self) -> float:
        """A jump asks for all the speed that there is."""
        points = itertools.pairwise(zip(self.times, self.angles, strict=True))
        speeds = [abs(b - a) / (end - start) for (start, a), (end, b) in points]
        return max(speeds) if speeds and not self.velocities else math.inf


class Controller:
    """Works in joint angles, on a clock of its own that `advance` moves on.

    Like ros2_control, it checks no limits, and a new command replaces the old one whole.
    """

    def __init__(self, rig: Rig, angles: Mapping[str, float]) -> None:
        self._rig, self.time = rig, 0.0
        self.plans = {name: Plan([0.0], [angles[name]]) for name in rig.joints}

    def advance(self, seconds: float) -> None:
        self.time += seconds

    @property
    def setpoints(self) -> dict[str, Setpoint]:
        return {name: plan.at(self.time) for name, plan in self.plans.items()}

    def obey(self, message: Any, joint: str, measured: Mapping[str, float], now_ns: int) -> None:
        """Take a message of the rig's type of command. A `float` is for `joint`.

        Raises InputError for one that a real controller refuses, and the old motion goes on.
        """
        kind = self._rig.command
        if kind == "float":
            self.go({joint: message.data}, measured)
        elif kind == "array":
            self.go(self._by_joint(message.data), measured)
        elif kind == "joint_state":
            goals, speeds = map(self._by_joint, (message.position, message.velocity))
            self.go(goals, measured, speeds=speeds)
        else:
            stamp = stamp_ns(message)
            self._obey_trajectory(message, measured, (stamp - now_ns) / 1e9 if stamp else 0.0)

    def go(
        self,
        goals: Mapping[str, float],
        measured: Mapping[str, float],
        seconds: float | None = None,
        speeds: Mapping[str, float] | None = None,
    ) -> None:
        """To `goals` in `seconds`, at `speeds`, or else in one jump."""
        for name, goal in goals.items():
            start, span = measured[name], seconds or 0.0
            if speeds and speeds[name] <= 0:
                goal = start
            elif speeds:
                span = abs(goal - start) / speeds[name]
            self._plan(name, start, [span], [goal])

    def follow(
        self,
        times: Sequence[float],
        angles: Mapping[str, Sequence[float]],
        measured: Mapping[str, float],
        velocities: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        """From the `measured` angles through each joint's `angles`, at `times` from now."""
        for name, points in angles.items():
            self._plan(name, measured[name], times, points, velocities and velocities[name])

    def _plan(
        self,
        name: str,
        start: float,
        times: Sequence[float],
        angles: Sequence[float],
        speeds: Any = None,
    ) -> None:
        moments = [self.time + time for time in times]
        if times[0] > _INSTANT:
            moments, angles = [self.time, *moments], [start, *angles]
            speeds = speeds and [self.plans[name].at(self.time).velocity, *speeds]
        else:
            moments[0] = min(moments[0], self.time)
        self.plans[name] = Plan(moments, angles, speeds or None)

    def _obey_trajectory(self, message: Any, measured: Mapping[str, float], delay: float) -> None:
        names, points = list(message.joint_names), message.points
        if sorted(names) != sorted(self._rig.joints):
            raise self._misfit()
        times = [delay + p.time_from_start.sec + p.time_from_start.nanosec / 1e9 for p in points]
        if not times or times[-1] < 0 or any(a >= b for a, b in itertools.pairwise(times)):
            raise InputError("refused a trajectory that is empty, over, or not in order of time")

        def columns(field: str) -> dict[str, list[float]]:
            rows = [self._by_joint(getattr(point, field), names) for point in points]
            return {name: [row[name] for row in rows] for name in names}

        cubic = all(len(point.velocities) for point in points)
        if any(points[-1].velocities):
            raise InputError("refused a trajectory that does not end at rest")
        self.follow(times, columns("positions"), measured, columns("velocities") if cubic else None)

    def _by_joint(self, values: Sequence[float], names: Sequence[str] = ()) -> dict[str, float]:
        if len(values) != len(self._rig.joints) or not all(map(math.isfinite, values)):
            raise self._misfit()
        return dict(zip(names or self._rig.joints, values, strict=True))

    def _misfit(self) -> InputError:
        joints = ", ".join(self._rig.joints)
        return InputError(f"refused a command that does not fit the joints {joints}")
