"""How a real object is told from its surroundings, and what gives its scale."""

from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.fields import Settings, setting

DEPTH_SUFFIX, HIDDEN_SUFFIX = ".depth.png", ".hidden.png"
"""Beside a photograph of an object: its millimetres, and where a gripper may hide it."""


@dataclass(frozen=True)
class ScanSettings(Settings):
    object_height: float | None = setting(
        None, "the object's in metres: the scale, without depth or poses", within=(0.0001, 10)
    )
    camera_distance: float | None = setting(
        None,
        "metres from the lens to the middle of the plate: the scale, without depth or poses. "
        "For command pose, from the lens to the object",
        within=(0.001, 20),
    )
    segmenter: str | None = setting(
        None,
        "a SAM model that marks the object, such as facebook/sam-vit-base, by name or folder",
        metavar="NAME|DIR",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.object_height and self.camera_distance:
            raise InputError("one length gives the scale: drop object_height or camera_distance")
