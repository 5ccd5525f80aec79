"""An object's views, from a mesh or from a folder of photographs at known angles."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.rig.separation import separate, square
from look_around_ros.worlds.images import read_image
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.tables import read_table

VIEWS_TABLE = "views.csv"


def read_object(path: Path, up: str | None = None) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    return _photographs(path) if path.is_dir() else Mesh(path, up).views()


def _photographs(folder: Path) -> NDArray[np.uint8]:
    """Each counts as the nearest view. The object is marked by alpha or by a background picture."""
    table = folder / VIEWS_TABLE
    rows = read_table(table, "path", "turn_deg", "elevation_deg")
    if not rows:
        raise InputError(f"{table} lists no photographs")
    empty = next((p for p in sorted(folder.iterdir()) if p.stem.lower() == "background"), None)
    background = None if empty is None else np.array(read_image(empty).convert("RGB"))
    views = np.zeros(object_views.SHAPE, np.uint8)
    for row in rows:
        try:
            cell = object_views.nearest_cell(
                *(math.radians(float(row[k])) for k in ("turn_deg", "elevation_deg"))
            )
        except (ValueError, OverflowError) as error:
            raise InputError(f"{table}: the angles of {row['path']} are not numbers") from error
        pixels = np.array(read_image(folder / row["path"]))
        if pixels.shape[2] == 3:
            pixels = separate(pixels, background, None)
        elif pixels.shape[0] != pixels.shape[1]:
            pixels = square(pixels, None)
        views[cell] = np.append((object_views.as_view(pixels) * 255).round(), 255)
    return views
