"""These names have moved."""

from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.memory.base import Belief

__all__ = ["Belief", "to_bytes"]
