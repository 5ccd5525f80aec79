"""The gate's laws, as statements about where a head really is."""

import math

HORIZON = 1.0
"""Seconds of travel that a head may make beyond what its driver knows."""
BRAKING = 0.25
"""Seconds of travel in which a hold stops a head whose readings are in order."""
SLACK = math.radians(0.05)


class Broken(AssertionError):
    def __init__(self, law, text):
        super().__init__(f"{law}: {text}")
        self.law = law


def distance(start, end):
    return max(abs(end[name] - angle) for name, angle in start.items())


class Judge:
    """It is told what the user did and what the driver was shown, and it watches the head."""

    def __init__(self, limits, speed, tolerance, lag, angles, delivery=0.02):
        """`delivery` is the most seconds that a command takes to reach the controller."""
        self.delivery = delivery
        self.limits, self.speed, self.tolerance, self.lag = limits, speed, tolerance, lag
        self.moved_by_hand(angles)

    def moved_by_hand(self, angles):
        self.angles = self.began = self.known = self.stopped_at = angles
        self.run_on, self.furthest = 0.0, None

    def started(self):
        outside = max(self._outside(name, self.angles[name]) for name in self.limits)
        if outside <= self.tolerance:
            self.stopped_at = self.furthest = None

    def stopped(self, informed, goal, commanded=None):
        """By a hold or a kill, on its way to `goal`: straight, or through `commanded` places."""
        if self.stopped_at is None:
            self.commanded = commanded
            seconds = (BRAKING if informed else HORIZON) + 2 * self.lag + self.delivery
            self.run_on = self.speed * seconds + self.tolerance
            self.stopped_at, self.goal, self.furthest = self.angles, goal, dict(self.angles)

    def came_to_rest(self):
        if self.stopped_at:
            self.stopped_at, self.run_on, self.furthest = self.angles, 0.0, None

    def watch(self, angles, seconds, freed):
        before, self.angles = self.angles, angles
        if not freed and distance(before, angles) > self.speed * seconds * 1.001:
            raise Broken("speed", f"{math.degrees(distance(before, angles) / seconds):.0f} deg/s")
        if self.stopped_at:
            self._watch_stopped(angles, freed)
        for name in angles:
            if self._outside(name, angles[name]) > self._outside(name, before[name]) + 1e-9:
                raise Broken("limits", f"{name} is at {math.degrees(angles[name]):.2f}")
        blind = distance(self.known, angles) if self.known else 0
        if blind > self.speed * (HORIZON + self.lag + self.delivery) + 2 * self.tolerance:
            raise Broken("stale", f"{math.degrees(blind):.0f} degrees past the latest reading")

    def _watch_stopped(self, angles, freed):
        if (way := distance(self.stopped_at, angles)) > self.run_on + SLACK:
            raise Broken(
                "hold" if self.run_on else "unasked", f"{math.degrees(way):.1f} degrees on"
            )
        if self.furthest and self.commanded:
            self._watch_route(angles, freed)
            return
        for name, furthest in (self.furthest or {}).items():
            forward = math.copysign(1, self.goal[name] - self.stopped_at[name])
            back = (furthest - angles[name]) * forward
            if back > self.speed * self.delivery + SLACK and not freed:
                raise Broken("hold", f"{name} went {math.degrees(back):.1f} degrees back")
            if back < 0 or freed:
                self.furthest[name] = angles[name]

    def _watch_route(self, angles, freed):
        for name, angle in angles.items():
            passed = [place[name] for place in self.commanded]
            beyond = max(min(passed) - angle, angle - max(passed))
            if beyond > self.speed * self.delivery + SLACK and not freed:
                raise Broken("hold", f"{name} went {math.degrees(beyond):.1f} degrees astray")

    def _outside(self, name, angle):
        low, high = self.limits.get(name, [self.began[name]] * 2)
        return max(low - angle - 1e-6, angle - high - 1e-6, 0)
