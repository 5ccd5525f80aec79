"""An object's views, from a mesh or from a folder of photographs at known angles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.separation import separate, square
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.subjects import VIEWS_TABLE
from look_around_ros.worlds.images import read_image
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.tables import read_table


def read_object(path: Path, up: str | None = None) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    return object_views.gather(photographs(path)) if path.is_dir() else Mesh(path, up).views()


def photographs(folder: Path) -> Iterator[tuple[Pose, Pixels]]:
    """Each as a square RGBA picture. Its own alpha, or a background picture, marks the object."""
    table = folder / VIEWS_TABLE
    rows = read_table(table, "path", "turn_deg", "elevation_deg")
    if not rows:
        raise InputError(f"{table} lists no photographs")
    empty = next((p for p in sorted(folder.iterdir()) if p.stem.lower() == "background"), None)
    background = None if empty is None else np.array(read_image(empty).convert("RGB"))
    for row in rows:
        try:
            angles = _Angles(row["turn_deg"], row["elevation_deg"])  # type: ignore[arg-type]
            pixels = np.array(read_image(folder / row["path"]))
            marked = pixels.shape[2] == 4 and pixels[..., 3].min() < 255
            pixels = square(pixels, None) if marked else separate(pixels[..., :3], background, None)
        except InputError as error:
            raise InputError(f"{table}, {row['path']}: {error}") from error
        yield Pose(math.radians(angles.turn_deg), math.radians(angles.elevation_deg)), pixels


@dataclass(frozen=True)
class _Angles(Settings):
    turn_deg: float = setting(0.0, "anticlockwise from above")
    elevation_deg: float = setting(0.0, "the camera's", within=(-95, 95))
