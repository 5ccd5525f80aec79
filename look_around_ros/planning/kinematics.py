"""Motion that obeys a head's limits, speed and acceleration, as `Route.check` counts them.

Arrays end in an axis of pan and tilt. A velocity holds for one whole tick.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.route import MOST_WAYPOINTS, STEP, Route
from look_around_ros.settings.motion import Head

Array = NDArray[np.float64]
_FAR = 1e6
"""Radians: where a continuous joint's limits are taken to be."""


class Kinematics:
    def __init__(self, head: Head, tick: float = STEP) -> None:
        self.tick, self.speed = tick, head.speed
        self.change = head.acceleration * tick
        """The most by which a velocity differs from the one before."""
        self.low = np.maximum([head.pan.low, head.tilt.low], -_FAR)
        self.high = np.minimum([head.pan.high, head.tilt.high], _FAR)

    def stoppable(self, distance: Array) -> Array:
        """The fastest speed from which an axis comes to rest within `distance`."""
        units = np.maximum(distance, 0) / (self.tick * self.change)
        ticks = np.floor(np.sqrt(2 * units + 0.25) - 0.5)
        return self.change * (units / (ticks + 1) + ticks / 2)

    def next_velocity(
        self, pose: Array, velocity: Array, wanted: Array, ticks_left: float = math.inf
    ) -> Array:
        """The nearest to `wanted` that still lets the head rest in time, and within its limits."""
        most = min(self.speed, self.change * ticks_left)
        up = np.minimum(self.stoppable(self.high - pose), most)
        down = np.minimum(self.stoppable(pose - self.low), most)
        wanted = np.minimum(np.maximum(wanted, -down), up)
        return np.minimum(np.maximum(wanted, velocity - self.change), velocity + self.change)

    def follow(
        self, pose: Array, velocity: Array, wanted: Iterable[Array], ticks: float = math.inf
    ) -> Array:
        """[T, 2] poses under the `wanted` velocities, and then braking. They rest after `ticks`."""
        poses: list[Array] = []
        for each in wanted:
            velocity = self.next_velocity(pose, velocity, each, ticks - len(poses))
            poses.append(pose := pose + velocity * self.tick)
        while np.abs(velocity).max() > self.change * (1 + 1e-9):
            velocity = self.next_velocity(pose, velocity, np.zeros(2))
            poses.append(pose := pose + velocity * self.tick)
        return np.reshape(poses, (-1, 2))

    def through(
        self, pose: Array, velocity: Array, corners: Array, turning: float, most_ticks: int
    ) -> Array:
        """[T, 2] velocities that lead straight from corner to corner, at most `most_ticks`.

        Both axes together turn the camera at no more than `turning` radians a second.
        """
        velocities: list[Array] = []
        for corner in corners:
            while len(velocities) < most_ticks and (far := np.abs(corner - pose).max()) > 1e-6:
                way = (corner - pose) / far
                wanted = way * min(self.speed, turning / math.hypot(*way), self.stoppable(far))
                excess = max(1.0, np.abs(wanted - velocity).max() / self.change)
                velocity = self.next_velocity(
                    pose, velocity, velocity + (wanted - velocity) / excess
                )
                velocities.append(velocity)
                pose = pose + velocity * self.tick
        return np.reshape(velocities, (-1, 2))


@dataclass(frozen=True)
class Beginning:
    """The part of a route that is settled."""

    poses: Array
    """[T + 1, 2] from the route's start on."""
    pose: Array
    velocity: Array

    @classmethod
    def at_rest(cls, head: Head, route_start: Iterable[float]) -> "Beginning":
        """The start is as measured, so it may lie just outside the limits."""
        start, limits = np.array(list(route_start)), Kinematics(head)
        return cls(start[None], start.clip(limits.low, limits.high), np.zeros(2))

    @classmethod
    def of(cls, head: Head, route: Route, waypoints: int) -> "Beginning":
        poses = np.array(route.poses[: waypoints + 1])
        before = poses[-2] if waypoints > 1 else np.array(head.clamp(route.start))
        return cls(poses, poses[-1], (poses[-1] - before) / STEP)

    @property
    def ticks(self) -> int:
        return len(self.poses) - 1

    def route(self, head: Head, wanted: Array, ticks_left: float) -> Route | None:
        """Onward under the `wanted` velocities [T, 2], and to rest. None if that goes nowhere."""
        ticks = min(ticks_left, MOST_WAYPOINTS - self.ticks)
        wanted = wanted[: max(0, int(ticks))]
        moving = np.abs(wanted).max(1, initial=0).nonzero()[0]
        wanted = wanted[: moving[-1] + 1 if len(moving) else 0]
        onward = Kinematics(head).follow(self.pose, self.velocity, wanted, ticks)
        poses = np.concatenate([self.poses, onward])
        if not self.ticks and np.abs(onward - self.pose).max(initial=0) < 1e-6:
            return None
        if len(poses) == 2:  # A continuous route has two waypoints at least.
            if not self.ticks and ticks < 2:
                return None
            poses = poses[[0, 1, 1]]
        return Route.through(poses.tolist())
