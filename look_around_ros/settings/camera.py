"""A camera on an ideal head, for episodes and benchmarks without ROS."""

import math
from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.motion import Head, Pose, Range

DEFAULT_FOV = (60.0, 45.0)


@dataclass(frozen=True)
class MeshSettings(Settings):
    up: str | None = setting(
        None,
        "a mesh's up axis, if not its format's (y for OBJ and GLB, else z)",
        choices=("x", "y", "z"),
    )


@dataclass(frozen=True)
class CameraSettings(Settings):
    """What an ideal head and a real rig have in common. Pan is positive left, tilt positive up."""

    fov: tuple[float, float] | None = setting(
        None,
        "field of view in degrees; 60 45 for a simulated camera, CameraInfo's for a real one",
        within=(1, 170),
        metavar=("H", "V"),
    )
    pan_limits: tuple[float, float] | None = setting(
        None, "the pan's travel in degrees", within=(-3600, 3600), metavar=("MIN", "MAX")
    )
    tilt_limits: tuple[float, float] | None = setting(
        None, "the tilt's travel in degrees", within=(-180, 180), metavar=("MIN", "MAX")
    )
    fixed_tilt: float | None = setting(
        None,
        "for a rig with one joint, such as a turntable: its camera's elevation in degrees",
        within=(-90, 90),
    )
    speed: float = setting(60.0, "degrees a second of the faster axis", within=(0.1, 3600))
    acceleration: float = setting(
        240.0, "degrees a second squared of each axis, along a route", within=(1, 1e5)
    )
    settle: float = setting(0.5, "seconds to wait after a move", within=(0, 60))

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limits in (("pan_limits", self.pan_limits), ("tilt_limits", self.tilt_limits)):
            if limits and limits[0] > limits[1]:
                raise InputError(f"{name} must be MIN then MAX, not {limits[0]:g} {limits[1]:g}")


@dataclass(frozen=True)
class IdealCamera(CameraSettings):
    """Without limits, the pan is continuous and the tilt reaches both poles."""

    start: tuple[float, float] | None = setting(
        None,
        "the first glimpse's pose in degrees; the nearest to 0 0 unless given",
        within=(-3600, 3600),
        metavar=("PAN", "TILT"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start and not self.head.holds(*map(math.radians, self.start)):
            raise InputError("start {:g} {:g} is outside the head's limits".format(*self.start))

    @property
    def head(self) -> Head:
        pan = Range.from_degrees(*self.pan_limits) if self.pan_limits else Head.pan
        tilt = Range.from_degrees(*self.tilt_limits) if self.tilt_limits else Head.tilt
        if self.fixed_tilt is not None:
            tilt = Range.from_degrees(self.fixed_tilt, self.fixed_tilt)
        speed, acceleration = math.radians(self.speed), math.radians(self.acceleration)
        return Head(pan, tilt, speed, self.settle, acceleration)

    @property
    def start_pose(self) -> Pose:
        return self.head.clamp(Pose(*map(math.radians, self.start or (0, 0))))
