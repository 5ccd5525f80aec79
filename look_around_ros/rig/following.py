"""Cutting a continuous route into short commands, for each type of controller.

Only the gate asks for them, and only with fresh readings.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from look_around_ros.rig import pace
from look_around_ros.rig.command import Command
from look_around_ros.rig.joints import JointTracker
from look_around_ros.rig.route import STEP
from look_around_ros.rig.stretch import NEGLIGIBLE, Angles, distance
from look_around_ros.rig.track import Points, Track
from look_around_ros.settings.motion import Head

_NOTICE = 0.15
"""Seconds. A route cannot change any nearer to where the head should be by now."""
_SHORTEST_LEG = 0.05
_RENEWAL = 0.07
"""Seconds before a trajectory begins to brake at which the next goes out."""
_LOOK_AHEAD = 0.3
"""Seconds of the route by which a goal with speeds lies ahead, so that the head does not brake."""
_CATCHING_UP = 3.0
"""Speed for each radian that a joint is behind."""
_SLOWEST = math.radians(1)
"""Some controllers take a speed of 0 to mean their fastest."""


class Follower(ABC):
    """One route, as points that are `STEP` apart."""

    def __init__(self, path: list[Angles], head: Head, joints: JointTracker, now: float) -> None:
        self.track = Track(path[0], head.speed, now)
        self._points = np.array([self.track.point(angles) for angles in path])
        self._head, self._joints = head, joints
        self._reach = pace.reach(joints.rig, head.speed)

    @property
    def finished(self) -> bool:
        """Whether the route's end has been commanded."""
        return self.track.goal == self.track.angles(self._points[-1]) and self._all_sent()

    def revise(self, path: list[Angles], now: float) -> None:
        """Follow `path` from now on, unless it parts from the route too soon."""
        points = np.array([self._points[0], *map(self.track.point, path[1:])])
        self._replace(points, now)

    def brake(self, now: float) -> None:
        """Come to rest as soon as the acceleration allows."""
        last = math.ceil((self._position(now) + _NOTICE) / STEP)
        if last < len(self._points) - 1:
            self._replace(np.vstack([self._points[: last + 1], self._braking(last)]), now)

    @abstractmethod
    def next_command(self, now: float, lost: bool) -> Command | None:
        """Of the moving joints, if one is due. The previous one may have been `lost`."""

    @abstractmethod
    def _position(self, now: float) -> float:
        """Seconds along the route at which the head should be."""

    @abstractmethod
    def _all_sent(self) -> bool: ...

    def _replace(self, points: Points, now: float) -> int | None:
        """Returns how many points stay as they were, or None if it is too late."""
        both = min(len(points), len(self._points))
        differs = np.abs(points[:both] - self._points[:both]).max(1) > NEGLIGIBLE
        shared = int(differs.argmax()) if differs.any() else both
        if (shared - 1) * STEP < self._position(now) + _NOTICE - NEGLIGIBLE:
            return None
        self._points = points
        return shared

    def _braking(self, last: int) -> Points:
        """The points by which each joint comes to rest soonest after point `last`."""
        if last == len(self._points) - 1:
            return self._points[:0]
        step = self._points[last] - self._points[last - 1]
        change = self._head.acceleration * STEP**2
        later = np.arange(1, math.ceil(np.abs(step).max() / change))[:, None]
        way = np.cumsum(np.sign(step) * (np.abs(step) - change * later).clip(0), 0)
        onward = self._points[last:]
        return (onward[0] + way).clip(onward.min(0), onward.max(0))


class TrajectoryFollower(Follower):
    """Each command is the next stretch of the route, and ends by braking."""

    _last = 0
    """The last point of the route that was sent."""
    _outdated = False
    _heard = -math.inf

    def next_command(self, now: float, lost: bool) -> Command | None:
        joints, position = self._joints, self._position(now)
        # A command is timed from the latest reading, so least time is lost right after one.
        early = joints.age(now) if joints.heard > self._heard else 0.0
        self._heard = joints.heard
        running_out = not self._all_sent() and position + _RENEWAL + early >= self._last * STEP
        if not (running_out or lost or self._outdated):
            return None
        first, last = math.floor((position + _SHORTEST_LEG) / STEP) + 1, self._last_in_reach()
        first = min(first, len(self._points) - 1)
        if lost or self._outdated:
            first = min(first, last)
        elif last <= self._last or last < first:
            return None
        self._last, self._outdated = last, False
        braking = self._braking(last)
        points = np.vstack([self._points[first : last + 1], braking])
        seconds = np.cumsum(self._durations(points, first * STEP - position, now))
        # Braking covers about half the way that the route does in that time.
        steps = [*range(first, last + 1), *(last + n / 2 for n in range(1, len(braking) + 1))]
        marks = STEP * np.array(steps, float)
        self.track.command(now, points, seconds, marks)
        *via, (end, goal) = zip(seconds.tolist(), map(self.track.angles, points), strict=True)
        return Command(goal, end, self._head.speed, tuple(via))

    def _position(self, now: float) -> float:
        return self.track.mark(now)

    def _all_sent(self) -> bool:
        return self._last == len(self._points) - 1 and not self._outdated

    def _replace(self, points: Points, now: float) -> int | None:
        shared = super()._replace(points, now)
        if shared is not None and shared - 1 < self._last:
            self._last, self._outdated = shared - 1, True
        return shared

    def _last_in_reach(self) -> int:
        """The furthest point from which the head still comes to rest within reach."""
        progress, speed = self.track.progress, self._head.speed
        reading = self.track.point(self._joints.angles)
        nearest = min(math.floor(progress / STEP) + 1, len(self._points) - 1)
        horizon = math.floor((progress + self._reach / speed) / STEP + NEGLIGIBLE)
        for last in range(min(horizon, len(self._points) - 1), nearest, -1):
            points = np.vstack([reading, self._points[nearest : last + 1], self._braking(last)])
            if np.abs(np.diff(points, axis=0)).max(1).sum() <= self._reach:
                return last
        return nearest

    def _durations(self, points: Points, planned: float, now: float) -> list[float]:
        """Of the legs to `points`: as planned, unless that is too fast or too sudden."""
        track, speed, change = self.track, self._head.speed, self._head.acceleration * STEP
        start, soon = (track.point(track.reckoned(t)) for t in (now, now + pace.DELIVERY))
        speeds = np.abs(soon - start) / pace.DELIVERY
        ways = np.abs(np.diff(points, axis=0, prepend=start[None]))
        longest = track.longest_way(track.angles(points[0]), now)
        least, durations = max(planned, longest / speed, _SHORTEST_LEG), []
        for way in ways:
            durations.append(max(least, way.max() / speed, (way / (speeds + change)).max()))
            on_schedule = len(durations) == 1 and planned > 0
            speeds, least = np.maximum(way / durations[-1], speeds * on_schedule), STEP
        return durations


class _ClockedFollower(Follower):
    """It moves along the route with the clock, and waits for a head that falls behind."""

    _clock = 0.0
    _ticked: float | None = None

    def _position(self, now: float) -> float:
        return self._clock

    def _all_sent(self) -> bool:
        return self._clock >= self._end

    @property
    def _end(self) -> float:
        return (len(self._points) - 1) * STEP

    def _at(self, seconds: float) -> Points:
        before = min(math.floor(seconds / STEP), len(self._points) - 2)
        if seconds >= self._end:
            return self._points[-1]
        earlier, later = self._points[before : before + 2]
        return earlier + (seconds / STEP - before) * (later - earlier)

    def _elapsed(self, now: float, period: float) -> float | None:
        """The seconds by which to go on, or None until a `period` has passed."""
        elapsed = 0.0 if self._ticked is None else now - self._ticked
        if self._ticked is not None and elapsed < period:
            return None
        self._ticked, joints = now, self._joints
        lead = self._head.speed * (pace.SETPOINT_LEAD + now - joints.heard)
        lead = min(lead + math.radians(joints.rig.tolerance), pace.LONGEST_STRETCH)
        keeps_up = distance(self.track.angles(self._at(self._clock)), joints.angles) < lead
        return min(elapsed, 2 * period, self._end - self._clock) if keeps_up else 0.0


class SetpointFollower(_ClockedFollower):
    """For a controller that jumps to each command."""

    def next_command(self, now: float, lost: bool) -> Command | None:
        elapsed = self._elapsed(now, pace.SETPOINT_PERIOD)
        if elapsed is None:
            return None
        later = min(self._clock + elapsed + NEGLIGIBLE, self._end) if elapsed else self._clock
        earlier, setpoint = self.track.point(self.track.goal), self._at(later)
        excess = np.abs(setpoint - earlier).max() / (self._head.speed * pace.SETPOINT_TRAVEL)
        if excess > 1:
            later = self._clock + (later - self._clock) / excess
            setpoint = earlier + (setpoint - earlier) / excess
        if elapsed or (setpoint != earlier).any():
            self._clock = later
            self.track.command(now, setpoint[None], np.array([NEGLIGIBLE]), np.array([later]))
        return Command(self.track.goal, 0.0, self._head.speed)


class SpeedFollower(_ClockedFollower):
    """For a controller that takes each joint to its goal at a speed of its own."""

    def next_command(self, now: float, lost: bool) -> Command | None:
        elapsed = self._elapsed(now, STEP - _SHORTEST_LEG / 2)
        if elapsed is None:
            return None
        self._clock = min(self._clock + elapsed + NEGLIGIBLE, self._end) if elapsed else self._clock
        track, joints, fastest = self.track, self._joints, self._head.speed
        reading, reckoned = track.point(joints.angles), track.point(track.reckoned(now))
        likely = reading + reckoned - track.point(track.reckoned(joints.heard))
        goal = self._turning_points().clip(reading - self._reach, reading + self._reach)
        soon, onward = self._at(self._clock + STEP), np.sign(goal - likely)
        speeds = np.maximum(
            onward * (soon - reckoned) / STEP, onward * (soon - likely) * _CATCHING_UP
        ).clip(min(_SLOWEST, fastest), fastest)
        if self._all_sent():
            speeds[:] = fastest
        # A slow joint would otherwise creep on towards a far goal long after its driver had died.
        within = speeds * (_LOOK_AHEAD + STEP)
        goal = goal.clip(reckoned - within, reckoned + within)
        seconds = np.unique(np.abs(goal - reckoned) / speeds + NEGLIGIBLE)
        ways = np.minimum(speeds * seconds[:, None], np.abs(goal - reckoned))
        points = np.vstack([(reckoned + np.sign(goal - reckoned) * ways)[:-1], goal])
        marks = self._clock + np.minimum(seconds, _LOOK_AHEAD)
        track.command(now, points, seconds, marks)
        return Command(track.angles(goal), STEP, fastest, speeds=track.angles(speeds))

    def _turning_points(self) -> Points:
        """Where each joint is a little later, or where it turns back before then."""
        times = self._clock + np.linspace(0, _LOOK_AHEAD, 7)[1:]
        ahead = np.array([self._at(time) for time in times])
        directions = np.sign(np.diff(ahead, axis=0))
        turned = np.maximum.accumulate(directions, 0) - np.minimum.accumulate(directions, 0) > 1
        return ahead[(~turned).sum(0), np.arange(ahead.shape[1])]


FOLLOWERS: dict[str, type[Follower]] = {
    "trajectory": TrajectoryFollower,
    "array": SetpointFollower,
    "float": SetpointFollower,
    "joint_state": SpeedFollower,
}
