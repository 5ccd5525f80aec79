"""What is known of how a real object is shown, so that a memory can find the rest."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from look_around_ros.geometry.neck import Vector
from look_around_ros.geometry.turntable import Turntable

OBJECT_FRAME = "object"
"""The name of a turntable's frame, where no URDF or TF places the camera."""
_UP = ("up_x", "up_y", "up_z")


@dataclass(frozen=True)
class Staging:
    """A frame that has this and no position is of a turntable, whose geometry is to be found."""

    stands: bool = True
    """Whether the object rests on something level."""
    knows_elevation: bool = True
    knows_lens: bool = True
    height: float | None = None
    """Of the object, in metres."""
    distance: float | None = None
    """Metres from the lens to the middle of the plate."""
    up: Vector | None = None
    """The plate's normal in the optical frame, if depth has shown it."""
    found: Turntable | None = None
    """The geometry, if more views than these have already told it."""

    def values(self) -> dict[str, float]:
        """For a placement message."""
        own = {name: getattr(self, name) for name in _NUMBERS}
        own |= zip(_UP, self.up or (), strict=False)
        return {name: float(value) for name, value in own.items() if value is not None}

    @classmethod
    def of_values(cls, values: Mapping[str, float]) -> "Staging | None":
        if "stands" not in values:
            return None
        own: dict[str, Any] = {name: float(values[name]) for name in _NUMBERS if name in values}
        own |= {name: bool(own.get(name)) for name in _NUMBERS[:3]}
        up: Any = tuple(float(values[name]) for name in _UP if name in values)
        return cls(**own, up=up if len(up) == 3 else None)


_NUMBERS = [field.name for field in dataclasses.fields(Staging)][:5]
