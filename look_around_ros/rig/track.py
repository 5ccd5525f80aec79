"""Where a head can be along a route, given the commands so far. Angles are the joints' own."""

import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.joints import STILL
from look_around_ros.rig.pace import SETPOINT_TRAVEL
from look_around_ros.rig.stretch import NEGLIGIBLE, Angles

Points = NDArray[np.float64]
"""[N, joints] angles, or [N] times."""


class Track:
    """A line of closely spaced points, from the furthest reading to where the commands end.

    Each point has the time at which it is due, and its `mark`: the seconds along the route.
    """

    def __init__(self, start: Angles, speed: float, now: float) -> None:
        self._names, self._speed = tuple(start), speed
        self._points = self.point(start)[None]
        self._due, self._marks = np.array([now]), np.zeros(1)
        self._aside = np.zeros(len(start))
        """How far the latest reading is from the line. A lagging head cuts corners."""
        self._replaced: list[tuple[float, Points]] = []
        """Where earlier commands went on to, and until when: the next may have been lost."""

    def point(self, angles: Angles) -> Points:
        return np.array([angles[name] for name in self._names])

    def angles(self, point: Points) -> Angles:
        return dict(zip(self._names, point.tolist(), strict=True))

    @property
    def goal(self) -> Angles:
        return self.angles(self._points[-1])

    @property
    def reached(self) -> Angles:
        return self.angles(self._within_bounds(self._points[0] + self._aside))

    @property
    def progress(self) -> float:
        """The mark of the furthest reading."""
        return float(self._marks[0])

    @property
    def left(self) -> float:
        """The travel from the furthest reading to the goal."""
        return float(self._travel()[-1] + np.abs(self._aside).max())

    def mark(self, now: float) -> float:
        """That of `reckoned`."""
        return float(np.interp(now, self._due, self._marks))

    def reckoned(self, now: float) -> Angles:
        """Where the head is if it has kept up with the commands."""
        return self.angles(np.array([np.interp(now, self._due, a) for a in self._points.T]))

    def furthest(self, now: float, age: float) -> Angles:
        """The furthest that it can have got, with a reading of this `age`."""
        by_speed = int(np.searchsorted(self._travel(), self._speed * age))
        return self.angles(self._points[min(by_speed, self._first_due(now))])

    def off_course(self, angles: Angles) -> Angles:
        point = self.point(angles)
        return self.angles(np.abs(point - self._within_bounds(point)))

    def hear(self, angles: Angles, heard: float) -> None:
        offsets = self.point(angles) - self._points[: self._first_due(heard) + 1]
        apart = np.linalg.norm(offsets, axis=1)
        passed = np.flatnonzero(apart <= max(apart.min(), STILL) + NEGLIGIBLE)
        nearest = passed[-1]
        self._aside = offsets[nearest]
        self._keep(slice(nearest, None))
        if apart[nearest] < 2 * STILL + self._speed * SETPOINT_TRAVEL:
            self._replaced = [old for old in self._replaced if old[0] > self._due[0]]

    def longest_way(self, end: Angles, now: float) -> float:
        """To `end`, from anywhere that the head or its controller's setpoint can be by `now`."""
        possible = self._points[: self._first_due(now) + 1]
        origins = np.vstack([possible, possible[0] + self._aside])
        return float(np.abs(origins - self.point(end)).max())

    def command(self, now: float, points: Points, seconds: Points, marks: Points) -> None:
        """From `now` it is to go through `points`, each that many `seconds` later."""
        start, mark = self.point(self.reckoned(now)), self.mark(now)
        corners = np.column_stack([[now, *(now + seconds)], [mark, *marks], [start, *points]])
        steps = np.abs(np.diff(corners[:, 2:], axis=0)).max(1) / self._speed
        counts = np.ceil(np.maximum(steps, np.diff(corners[:, 1])) / SETPOINT_TRAVEL).clip(1)
        ends = np.concatenate([[0], np.cumsum(counts)])
        added = np.column_stack([np.interp(np.arange(ends[-1] + 1), ends, c) for c in corners.T])
        past = np.searchsorted(self._due, now)
        if past < len(self._due):
            self._replaced = [*self._replaced[-2:], (self._due[-1], self._points[past:])]
        self._keep(slice(0, past))
        self._due = np.concatenate([self._due, added[:, 0]])
        self._marks = np.concatenate([self._marks, added[:, 1]])
        self._points = np.vstack([self._points, added[:, 2:]])

    def stop_at(self, stop: Angles, now: float) -> None:
        point = self.point(stop)
        possible = self._points[: self._first_due(now) + 1]
        self._keep(slice(0, np.abs(possible - point).max(1).argmin() + 1))
        self._points = np.vstack([self._points, point])
        self._due = np.append(np.minimum(self._due, now - NEGLIGIBLE), now)
        self._marks = np.append(self._marks, self._marks[-1])

    def _first_due(self, now: float) -> int:
        """The first point that is not due before `now`, or else the last."""
        return min(int(np.searchsorted(self._due, now)), len(self._due) - 1)

    def _travel(self) -> Points:
        return np.cumsum(np.abs(np.diff(self._points, axis=0, prepend=self._points[:1])).max(1))

    def _within_bounds(self, point: Points) -> Points:
        possible = np.vstack([self._points, *(points for _, points in self._replaced)])
        return point.clip(possible.min(0) - STILL, possible.max(0) + STILL)

    def _keep(self, part: slice) -> None:
        self._points, self._due = self._points[part], self._due[part]
        self._marks = self._marks[part]
