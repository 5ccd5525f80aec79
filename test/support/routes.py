"""Random continuous routes that use all of a head's speed, acceleration and limits."""

import math

from look_around_ros.rig.route import STEP, Route


def some_route(rng, head, kept, steps):
    """It begins with the poses `kept`, goes on for about `steps` more, and ends at rest."""
    axes = []
    for travel, angles in zip((head.pan, head.tilt), zip(*kept, strict=True), strict=True):
        axes.append(_wander(rng, head, travel, list(angles), steps))
    length = max(3, *map(len, axes))
    return Route.through(zip(*(a + a[-1:] * (length - len(a)) for a in axes), strict=True))


def _wander(rng, head, travel, angles, steps):
    most, change = head.speed * STEP, head.acceleration * STEP**2
    angle = travel.clamp(angles[-1])
    step = angle - travel.clamp(angles[-2]) if len(angles) > 1 else 0.0
    wanted = rng.choice([-most, most])

    def towards(goal):
        return step + max(-change, min(change, goal - step))

    def can_stop(step):
        way = sum(abs(step) - n * change for n in range(math.ceil(abs(step) / change)))
        return travel.low <= angle + math.copysign(way, step) <= travel.high

    while steps > 0 or step:
        steps -= 1
        if rng.random() < 0.1:
            wanted = rng.choice([-most, most, 0.0, rng.uniform(-most, most)])
        onward = towards(wanted if steps > 0 else 0.0)
        if not can_stop(onward):
            onward, wanted = towards(0.0), -math.copysign(most, onward)
        step = onward
        angle = travel.clamp(angle + step)
        angles.append(angle)
    return angles
