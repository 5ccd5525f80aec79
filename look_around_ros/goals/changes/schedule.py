"""What a patrol's next round visits, and how long it then rests.

A round takes the next stretch of the tour, and then the posts: the places where things have
changed. It rests at the busiest, which it goes on watching.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from look_around_ros.goals.changes.stations import Station
from look_around_ros.planning.kinematics import Array
from look_around_ros.settings.motion import Head

_SPARE = 0.85
"""The share of `revisit` that is planned for. The rest is for second looks."""
_STRETCHES, _LONGER_RESTS = (1, 2, 3, 4, 6, 8, 12, 24), (0, 2, 4, 7, 11, 16, 24, 40)
_DECIDING, _CORNER = 0.1, 0.12
"""Seconds that a stop takes besides the head's pause, and that passing a station does."""


@dataclass(frozen=True)
class Round:
    visits: list[Station]
    """It rests at the last."""
    rest: float
    seconds: float
    """That the visits are expected to take."""


class Schedule:
    def __init__(self, stations: list[Station], head: Head, rest: float, revisit: float) -> None:
        self.stations, self._head, self.rest, self.revisit = stations, head, rest, revisit
        self.passes = False
        """Whether the head passes stations without stopping."""
        self._next = 0
        self._pace = 1.0
        """The time that rounds take, over that which the head's model gives."""

    @property
    def shortest_revisit(self) -> float:
        """Seconds for the whole tour and one rest."""
        return self._seconds([self.stations[-1], *self.stations])[-1] + self.rest

    def whole_round(self) -> Round:
        return Round(self._ahead(), self.rest, self.shortest_revisit - self.rest)

    def next_round(
        self, now: float, here: Station, posts: Sequence[Station], shares: Sequence[float]
    ) -> Round:
        """The `shares` of all changes are expected at the `posts`, the largest first."""
        ahead, (used, stretches, rest) = self._ahead(), self._quickest(posts, shares)
        posts = posts[:used][::-1]
        arrivals = self._seconds([here, *ahead])[1:]
        slack = self._deadlines(ahead) - now - arrivals
        count = math.ceil(len(ahead) / stretches)
        if posts and stretches == 1:  # From then on, the tour begins and ends beside the post.
            count = ahead.index(self._nearest(posts[-1])) + 1
        while count < len(ahead):
            detour = self._seconds([ahead[count - 1], *posts, ahead[count]])[-1] + self.rest
            if detour - (arrivals[count] - arrivals[count - 1]) <= slack[count:].min():
                break
            count += 1
        self._next = (self._next + count) % len(ahead)
        visits = [*ahead[:count], *posts]
        return Round(visits, rest, self._seconds([here, *visits])[-1])

    def latest_start(self, here: Station) -> float:
        """Of the next round, for no station to be late."""
        ahead = self._ahead()
        return float((self._deadlines(ahead) - self._seconds([here, *ahead])[1:]).min())

    def note_pace(self, planned: Round, seconds: float) -> None:
        ratio = (seconds + 1) / (planned.seconds + 1)
        self._pace = min(max(self._pace * ratio ** min(0.7, planned.seconds / 20), 1.0), 20.0)

    def _quickest(
        self, posts: Sequence[Station], shares: Sequence[float]
    ) -> tuple[int, int, float]:
        """The posts, the stretches to a tour and the rest with which a change is seen soonest."""
        tour, best = self.shortest_revisit - self.rest, (0, 1, self.rest)
        least, some = (tour + self.rest) / 2, self.stations[:: len(self.stations) // 12 + 1]
        for used in range(1, len(posts) + 1):
            detour = np.mean(
                [self._seconds([each, *posts[:used][::-1], each])[-1] for each in some]
            )
            beside = self._nearest(posts[0])
            least_detour = self._seconds([beside, *posts[:used][::-1]])[-1]
            busiest, others = shares[0], sum(shares[1:used])
            for stretches, longer in itertools.product(_STRETCHES, _LONGER_RESTS):
                away = tour / stretches + (detour if stretches > 1 else least_detour)
                period = away + self.rest + longer
                if stretches > len(self.stations) or period * stretches > _SPARE * self.revisit:
                    continue
                waits = busiest * (away / period) ** 2 + others + (1 - busiest - others) * stretches
                if waits * period / 2 < least:
                    least, best = waits * period / 2, (used, stretches, self.rest + longer)
        return best

    def _nearest(self, post: Station) -> Station:
        return min(self.stations, key=lambda each: self._head.distance(each.pose, post.pose))

    def _ahead(self) -> list[Station]:
        return self.stations[self._next :] + self.stations[: self._next]

    def _deadlines(self, stations: Sequence[Station]) -> Array:
        return np.array([station.seen for station in stations]) + _SPARE * self.revisit

    def _seconds(self, way: Sequence[Station]) -> Array:
        """From the first to each."""
        poses = np.array([station.pose for station in way]).T
        travel = self._head.distance(poses[:, :-1], poses[:, 1:]) / self._head.speed
        stops = np.array([station.needs_stop or not self.passes for station in way[1:]])
        stops[-1] = True
        legs = travel + np.where(stops, self._head.pause + _DECIDING, _CORNER)
        return self._pace * np.append(0, legs.cumsum())
