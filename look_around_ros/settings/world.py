"""The settings of the 3D worlds, which MuJoCo simulates."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings

DEPTH_TOPIC = "depth/image_raw"
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Setup:
    """What a world is made of, by the names of shipped files."""

    scenery: str
    robot: str
    spot: Vector
    """Where the object stands, in the frame of its carrier."""
    carrier: str | None = None
    """The link that carries the object. Without one it stays where it is put."""
    hangs: bool = False
    """Whether the object's top is at the `spot`, and not its foot."""
    drives: bool = False
    start: Mapping[str, float] = dataclasses.field(default_factory=dict)
    """The joints' first angles, where not 0."""


def _arm(lift: float, elbow: float, wrist: float) -> dict[str, float]:
    return {"shoulder_lift_joint": lift, "elbow_joint": elbow, "wrist_2_joint": wrist}


SETUPS = {
    "room": Setup("room", "pan_tilt", (0.85, -0.7, 0.75), drives=True),
    "turntable": Setup("table", "turntable", (0.02, -0.012, 0.0), "plate"),
    "arm": Setup("table", "arm", (0.02, -0.012, 0.0), start=_arm(1.3657, -1.1583, -1.2546)),
    "gripper": Setup(
        "table", "arm", (-0.02, 0.0, -0.07), "tool0", True, start=_arm(1.0107, -2.1809, 1.1703)
    ),
}
_HONOURED = {
    *("scene", "up", "sim_fov", "sim_width", "sim_rate", "sim_latency", "sim_exposure"),
    *("sim_readout", "sim_skew", "sim_stamps", "sim_reliable", "sim_calibrated", "sim_encoding"),
    *("sim_distortion", "sim_auto_exposure", "sim_drop", "sim_seed"),
    *("sim_joint_rate", "sim_joint_latency"),
}


@dataclass(frozen=True)
class WorldSettings(Settings):
    world: str | None = setting(
        None,
        "simulate in 3D, on a rig that fits and on simulated time (needs the mujoco extra)",
        choices=tuple(SETUPS),
    )
    sim_robot: str | None = setting(
        None,
        "the robot in that world: a URDF, or the room's pan_tilt, tilt_pan or odd neck",
        metavar="NAME|FILE",
    )
    sim_depth: bool = setting(False, "that world's camera also publishes depth/image_raw")

    @classmethod
    def chosen(cls, values: Mapping[str, Any]) -> "WorldSettings | None":
        settings = cls(**cls.own(values))
        if settings.world is None and settings != cls():
            raise InputError(f"{', '.join(cls.own(values))} needs world to be set")
        return settings if settings.world else None

    @property
    def setup(self) -> Setup:
        return SETUPS[str(self.world)]

    @property
    def rig(self) -> str:
        """The shipped rig that fits."""
        return f"sim_{self.world}"

    def sharing_depth(self, rig: Rig) -> tuple["WorldSettings", Rig]:
        """A rig for objects uses the world's depth, and the world has it if the rig wants it."""
        if not (self.sim_depth or rig.depth_topic == DEPTH_TOPIC):
            return self, rig
        rig = dataclasses.replace(rig, depth_topic=rig.depth_topic or DEPTH_TOPIC)
        return dataclasses.replace(self, sim_depth=True), rig

    def refuse_misfits(self, rig: Rig, simulation: SimSettings) -> None:
        if rig.looks_at.camera_turns != self.setup.drives:
            raise InputError(
                f"world {self.world} is not for {rig.subject}s: change the rig or the launch file"
            )
        for name, value in dataclasses.asdict(simulation).items():
            if name not in _HONOURED and value != getattr(SimSettings, name):
                raise InputError(f"{name} is only for the simple simulator: drop it, or world")
        if self.sim_depth and simulation.sim_distortion:
            raise InputError("sim_depth is only for a lens without sim_distortion")
