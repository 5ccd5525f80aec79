"""A route that passes given poses in their order, without stopping at them."""

import numpy as np

from look_around_ros.planning.kinematics import Array, Beginning, Kinematics
from look_around_ros.rig.route import STEP, Route
from look_around_ros.settings.motion import Head

_LONGEST = 120
"""Steps, after which the route ends at the next pose."""


def route_past(
    head: Head, beginning: Beginning, poses: Array, near: float, steps_left: float
) -> Route | None:
    """Within about `near` radians of each of `poses` [N, 2], and to rest at the last."""
    limits, corners = Kinematics(head), [beginning.pose]
    for each in poses:
        corners.append(np.clip(corners[-1] + head.move(corners[-1], each), limits.low, limits.high))
    pose, velocity = beginning.pose, beginning.velocity
    velocities: list[Array] = []
    for number, corner in enumerate(corners[1:], 1):
        if number == len(poses) or len(velocities) > _LONGEST:
            velocities += list(limits.through(pose, velocity, corner[None], np.inf, 4 * _LONGEST))
            break
        # The straighter the way goes on, the less it has to brake.
        bend = np.abs(_way(corners[number + 1] - corner) - _way(corner - pose)).max()
        swing = 2 * near / head.speed * head.acceleration
        passing = min(head.speed, swing / max(bend, 1e-6))
        beyond = min(passing**2 / (2 * head.acceleration), np.abs(corners[-1] - corner).max())
        for _ in range(4 * _LONGEST):
            if (far := np.abs(corner - pose).max()) <= max(
                near / 2, np.abs(velocity).max() * STEP / 2
            ):
                break
            wanted = _way(corner - pose) * min(head.speed, float(limits.stoppable(far + beyond)))
            velocity = limits.next_velocity(pose, velocity, wanted)
            velocities.append(velocity)
            pose = pose + velocity * STEP
    return beginning.route(head, np.reshape(velocities, (-1, 2)), steps_left)


def _way(step: Array) -> Array:
    return step / max(np.abs(step).max(), 1e-9)
