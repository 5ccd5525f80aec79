"""An object's views, from a mesh or from a folder of photographs at known angles."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.rig import masks
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.hidden_backdrop import recover_backdrop
from look_around_ros.rig.separation import OTHER_SIZE, separate, square
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.file_kinds import VIEWS_TABLE
from look_around_ros.settings.motion import Pose
from look_around_ros.worlds.images import read_image
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.tables import read_table

_MOST_COMPARED = 18
_NO_BACKGROUND = (
    "the backdrop is not black, and the folder has no background picture. Add a photograph of the "
    "empty scene as background.jpg, or save the photographs as PNG with the object marked by alpha"
)


def read_object(path: Path, up: str | None = None) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    return object_views.gather(photographs(path)) if path.is_dir() else Mesh(path, up).views()


def photographs(folder: Path) -> Iterator[tuple[Pose, Pixels]]:
    """The nearest to each view, as a square RGBA picture whose alpha marks the object."""
    table = folder / VIEWS_TABLE
    rows = read_table(table, "path", "turn_deg", "elevation_deg")
    if not rows:
        raise InputError(f"{table} lists no photographs")
    poses, separator, found = [], _Separator(folder, [row["path"] for row in rows]), False
    for row in rows:
        with _naming(table, row["path"]):
            angles = _Angles(row["turn_deg"], row["elevation_deg"])  # type: ignore[arg-type]
        poses.append(Pose(math.radians(angles.turn_deg), math.radians(angles.elevation_deg)))
    for index in object_views.nearest_to_cells(poses).values():
        with _naming(table, rows[index]["path"]):
            pixels = separator.cut_out(rows[index]["path"])
        found = found or bool(pixels[..., 3].any())
        yield poses[index], pixels
    # One picture alone may be transparent: that of a flat object, edge on.
    if not found:
        raise InputError(f"{table}: no object found: every photograph is transparent")


@contextlib.contextmanager
def _naming(table: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{table}, {name}: {error}") from error


class _Separator:
    """Marks the object by alpha, a background picture, a black backdrop, or else by its turning."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        self._folder, self._names = folder, names
        self._file = next(
            (p for p in sorted(folder.iterdir()) if p.stem.lower() == "background"), None
        )
        self._empty, self._size = masks.BLACK_SCENE, None
        if self._file:
            picture = np.array(read_image(self._file).convert("RGB"))
            self._empty, self._size = masks.shrink(square(picture, None)), picture.shape[:2]

    def cut_out(self, name: str) -> Pixels:
        pixels = np.array(read_image(self._folder / name))
        if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
            return square(pixels, None)
        if self._size and self._size != pixels.shape[:2]:
            raise InputError(OTHER_SIZE)
        crop = square(pixels[..., :3], None)
        try:
            return separate(crop, self._empty)
        except masks.NoObjectError as error:
            seen = f"the same as {self._file.name}" if self._file else "only the backdrop"
            raise InputError(f"{error}: its central square shows {seen}") from error
        except masks.OtherSceneError as error:
            if self._file:
                raise InputError(
                    f"{error}: take {self._file.name} again, from the same place and in the same "
                    "light, and keep the object out of the corners of the central square"
                ) from error
            if self._empty is not masks.BLACK_SCENE:
                raise InputError(_NO_BACKGROUND) from error
        self._empty = self._recovered()
        return self.cut_out(name)

    def _recovered(self) -> Pixels:
        names = self._names[:: math.ceil(len(self._names) / _MOST_COMPARED)]
        pictures = (read_image(self._folder / name).convert("RGB") for name in names)
        try:
            empty = recover_backdrop([masks.shrink(square(np.array(p), None)) for p in pictures])
        except masks.NoObjectError as error:
            raise InputError(
                f"{error}: nothing changes from one photograph to the next. If the object looks "
                f"the same all round: {_NO_BACKGROUND}"
            ) from error
        if empty is None:
            raise InputError(f"cannot tell the object from its surroundings: {_NO_BACKGROUND}")
        return empty


@dataclass(frozen=True)
class _Angles(Settings):
    turn_deg: float = setting(0.0, "anticlockwise from above")
    elevation_deg: float = setting(0.0, "the camera's", within=(-95, 95))
