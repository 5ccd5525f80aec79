"""Telling objects, scenes and bags apart by the names of their files."""

from pathlib import Path

from look_around_ros.files import shipped
from look_around_ros.settings.subjects import OBJECT, SCENE, RigSubject

UP_BY_MESH_SUFFIX = {".off": "z", ".stl": "z", ".ply": "z"} | dict.fromkeys(
    (".obj", ".glb", ".gltf", ".dae"), "y"
)
VIEWS_TABLE = "views.csv"
"""Lists the photographs in an object's folder."""
RECORDING = "panorama.png"
"""In a sweep's folder: what was seen, and nothing guessed."""


def subject_of_file(name: str) -> RigSubject:
    """An object for a mesh, a folder of photographs or a sample object's name; else a scene."""
    samples = {path.stem for path in shipped("sim", "objects").iterdir()}
    path = Path(name).expanduser()
    is_object = (
        name in samples
        or path.suffix.lower() in UP_BY_MESH_SUFFIX
        or (path / VIEWS_TABLE).is_file()
    )
    return OBJECT if is_object else SCENE


def is_storage(name: str) -> bool:
    """Whether this is a bag's storage file."""
    return name.removesuffix(".zstd").endswith((".mcap", ".db3")) and not name.startswith(".")


def is_ros1(name: str) -> bool:
    """Whether this is a ROS 1 bag. A recorder that was killed leaves `.bag.active`."""
    return name.lower().endswith((".bag", ".bag.active")) and not name.startswith(".")
