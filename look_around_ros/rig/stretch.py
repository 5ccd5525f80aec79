"""Where joints can be, given the commands so far. Angles are the joints' own."""

from dataclasses import dataclass

Angles = dict[str, float]
NEGLIGIBLE = 1e-6


def between(angle: float, one_end: float, other_end: float) -> float:
    return sorted((angle, one_end, other_end))[1]


@dataclass
class Stretch:
    """Where one joint can be, given the commands so far: from `reached` to `reckoned`."""

    reached: float
    """The furthest reading."""
    start: float
    """The furthest that it can have been when the latest command was `sent`."""
    goal: float
    rate: float = 0.0
    sent: float = 0.0

    def reckoned(self, now: float) -> float:
        """Where it is if it has kept up with the command."""
        return self._towards_goal(self.start, max(now - self.sent, 0.0))

    def furthest(self, now: float, age: float) -> float:
        """The furthest that it can have got, with a reading of this `age`."""
        return between(self._towards_goal(self.reached, age), self.reached, self.reckoned(now))

    def _towards_goal(self, angle: float, seconds: float) -> float:
        way = self.rate * seconds if self.rate else 0.0
        return between(self.goal, angle - way, angle + way)


class Stretches(dict[str, Stretch]):
    """Where a head can be on a straight move, by joint. `Track` is the same for a route."""

    @property
    def goal(self) -> Angles:
        return {name: stretch.goal for name, stretch in self.items()}

    @property
    def reached(self) -> Angles:
        return {name: stretch.reached for name, stretch in self.items()}

    @property
    def left(self) -> float:
        return distance(self.reached, self.goal)

    def reckoned(self, now: float) -> Angles:
        return {name: stretch.reckoned(now) for name, stretch in self.items()}

    def furthest(self, now: float, age: float) -> Angles:
        return {name: stretch.furthest(now, age) for name, stretch in self.items()}

    def off_course(self, angles: Angles) -> Angles:
        return {
            name: abs(angles[name] - between(angles[name], stretch.reached, stretch.goal))
            for name, stretch in self.items()
        }

    def hear(self, angles: Angles, now: float) -> None:
        for name, stretch in self.items():
            stretch.reached = between(angles[name], stretch.reached, stretch.reckoned(now))

    def stop_at(self, stop: Angles, now: float) -> None:
        for name, stretch in self.items():
            stretch.start = stretch.goal = stop[name]


def distance(start: Angles, end: Angles) -> float:
    """The travel of the joint that moves furthest."""
    return max(abs(end[name] - angle) for name, angle in start.items())


def along(start: Angles, end: Angles, way: float) -> Angles:
    """The point that is `way` along the straight line, or its end."""
    whole = distance(start, end)
    if whole <= way + NEGLIGIBLE:
        return end
    return {name: angle + (end[name] - angle) * way / whole for name, angle in start.items()}
