"""What goes out to a controller. Angles are the joints' own."""

from dataclasses import dataclass, field

from look_around_ros.rig.stretch import Angles


@dataclass(frozen=True)
class Command:
    angles: Angles
    """Of all the rig's joints, in order."""
    seconds: float
    """In which a trajectory controller is to get there."""
    speed: float
    via: tuple[tuple[float, Angles], ...] = ()
    """For a trajectory controller: where it is to be on the way, after how many seconds."""
    speeds: Angles = field(default_factory=dict)
    """For a controller that takes speeds: those of the joints that are to go below `speed`."""
