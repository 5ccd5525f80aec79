"""The settings of the simulated rig."""

from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.camera import MeshSettings
from look_around_ros.settings.fields import setting

ENCODINGS = (
    *("rgb8", "bgr8", "rgba8", "bgra8", "mono8", "rgb16", "mono16"),
    *("yuv422", "yuv422_yuy2", "nv21", "bayer_rggb8", "bayer_gbrg16"),
)


@dataclass(frozen=True)
class SimSettings(MeshSettings):
    """The simulated rig is well-behaved unless asked otherwise."""

    scene: str | None = setting(
        None,
        "a panorama or a mesh to simulate, or a sample's name; courtyard or mug unless given",
        metavar="NAME|FILE",
    )
    sim_fov: tuple[float, float] | None = setting(
        None, "the true field of view, if not fov", within=(1, 170), metavar=("H", "V")
    )
    sim_backdrop: str | None = setting(
        None,
        "a photograph, or a sample scene's name, behind the object; black unless given",
        metavar="NAME|FILE",
    )
    sim_width: int = setting(640, "pixels across a frame", within=(32, 4096))
    sim_rate: float = setting(15.0, "frames a second", within=(0.5, 120))
    sim_latency: float = setting(0.1, "seconds from exposure to publication", within=(0, 10))
    sim_exposure: float = setting(0.0, "seconds of exposure, which blurs a turn", within=(0, 0.5))
    sim_readout: float = setting(
        0.0, "seconds from the top row's exposure to the bottom row's", within=(0, 0.2)
    )
    sim_skew: float = setting(
        0.0, "seconds by which the camera's clock is ahead", within=(-1e6, 1e6)
    )
    sim_stamps: str = setting(
        "exposure",
        "what a frame's stamp holds",
        choices=("exposure", "publication", "zero", "backwards"),
    )
    sim_reliable: bool = setting(True, "false for a best-effort camera")
    sim_calibrated: bool = setting(True, "false for a CameraInfo full of zeros")
    sim_encoding: str = setting("rgb8", "of raw frames", choices=ENCODINGS)
    sim_distortion: tuple[float, ...] = setting(
        (), "4 coefficients for equidistant, 5 for plumb_bob or 8 for rational_polynomial"
    )
    sim_auto_exposure: bool = setting(False, "the gain drifts towards a mid-grey picture")
    sim_drop: float = setting(0.0, "the chance that a frame is lost", within=(0, 1))
    sim_joint_rate: float = setting(
        40.0, "joint states a second; feedback false sends none", within=(0.1, 200)
    )
    sim_joint_latency: float = setting(
        0.0, "seconds by which joint states are late, under fresh stamps", within=(0, 2)
    )
    sim_acceleration: float | None = setting(
        None,
        "the most that the motors can do, in degrees a second squared; "
        "three times acceleration unless given, and more for a fast head",
        within=(1, 1e6),
    )
    sim_backlash: float = setting(0.0, "degrees of play that the encoders miss", within=(0, 10))
    sim_overshoot: bool = setting(False, "the joints ring, and stop a little short")
    sim_stall: float = setting(0.0, "the chance that the head jams in a move", within=(0, 1))
    sim_seed: int = setting(0, "seed of the faults", within=(0, 2**31))

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sim_distortion) not in (0, 4, 5, 8):
            raise InputError("sim_distortion takes 4, 5 or 8 coefficients")
