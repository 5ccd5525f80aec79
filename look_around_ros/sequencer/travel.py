"""Following a route in one thread, with a frame after each step and revisions as on a robot."""

import math
from collections.abc import Callable, Iterator

from look_around_ros.moving_explorer import REVISION_PERIOD, MovingExplorer
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import STEP, Route
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.settings.motion import Pose


def travel(
    sequencer: Sequencer, explorer: MovingExplorer, look: Callable[[Route, float], Frame | None]
) -> Iterator[Frame]:
    """Yields the frames that were used. `look` gives one, so many seconds into a route."""
    step, period = 1, round(REVISION_PERIOD / STEP)
    due = period // 2
    while (route := sequencer.route) and step * STEP < route.seconds - 1e-6:
        frame = look(route, step * STEP)
        if frame and explorer.see_on_the_way(frame):
            yield frame
        if step >= due or explorer.wants_revision:
            due = step + period
            if revised := explorer.revise(route, step * STEP + explorer.kept_lead):
                sequencer.revise(revised)
        step += 1


def pose_along(route: Route, seconds: float, wraps: bool) -> Pose:
    """Where an ideal head is. On a straight move, a pan that `wraps` goes the short way round."""
    if wraps and not route.continuous:
        pan = route.start.pan + math.remainder(route.end.pan - route.start.pan, math.tau)
        (arrival,) = route.waypoints
        route = Route(route.start, (arrival._replace(pose=Pose(pan, route.end.tilt)),))
    return route.at(seconds)
