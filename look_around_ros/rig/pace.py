"""How far a command reaches, and how fast a rig can therefore follow a route."""

import dataclasses
import math

from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Rig

SETPOINT_PERIOD = 0.0105
"""Least seconds between setpoints. A controller at 100 Hz or less then never gets one too many."""
SETPOINT_TRAVEL = 0.01
"""Seconds of travel in one setpoint. A late one does not catch up."""
SETPOINT_LEAD = 0.2
"""Seconds of travel by which setpoints may run ahead of the head."""
DELIVERY = 0.02
"""Seconds for a message to reach the controller, or to come from it."""
LONGEST_STRETCH = math.radians(120)
"""Well under half a turn, since a controller takes a continuous joint the short way round."""
_HORIZON = Range(1.0, 2.0)
"""Seconds of travel in one timed command: `timeout`, within these bounds."""
_STREAMED = 0.85
"""The share of `speed` that a stream of setpoints keeps up."""


def reach(rig: Rig, speed: float) -> float:
    """The most travel that is commanded past the latest reading."""
    least = 3 * math.radians(rig.tolerance)
    return min(max(speed * _HORIZON.clamp(rig.timeout), least), LONGEST_STRETCH)


def routed(rig: Rig, head: Head) -> Head:
    """`head`, at the speed that it can keep up along a route and brake from in half its reach."""
    kept_up = head.speed * _STREAMED if rig.streams else head.speed
    can_brake = math.sqrt(head.acceleration * reach(rig, head.speed))
    return dataclasses.replace(head, speed=min(kept_up, can_brake))
