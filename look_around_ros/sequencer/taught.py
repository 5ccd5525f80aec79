"""The poses that an arm's agent may choose among."""

from pathlib import Path
from typing import Any

from look_around_ros.agents.base import Agent
from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.geometry.spaces import ListedSpace
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.settings.motion import Head
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.viewpoints import Viewpoints


def taught_space(rig: Rig, head: Head, agent: Agent[Any]) -> ListedSpace | None:
    """None unless the rig has viewpoints. The driver finds the way to any that moves lead to."""
    if rig.viewpoints is None:
        return None
    if not isinstance(agent.new_memory(), VolumeMemory):
        raise InputError("taught viewpoints need an agent without a grid, such as volume")
    viewpoints = Viewpoints.read(Path(rig.viewpoints).expanduser(), rig.joints)
    numbers = {name: number for number, name in enumerate(viewpoints.taught)}
    moves = frozenset((numbers[a], numbers[b]) for a in numbers for b in viewpoints.ways_from(a))
    poses = tuple(viewpoint.pose for viewpoint in viewpoints.taught.values())
    return ListedSpace(object_views.LENS, head, device=agent.device, listed=poses, moves=moves)
