"""An object's views, from a mesh or from a folder of photographs at known angles."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.regions import square
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.scan import ScanSettings
from look_around_ros.worlds.captures import read_capture
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.object_captures import ObjectCapture


def read_object(path: Path, up: str | None = None) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    return object_views.gather(photographs(path)) if path.is_dir() else Mesh(path, up).views()


def photographs(folder: Path, scan: ScanSettings | None = None) -> Iterator[tuple[Pose, Pixels]]:
    """The nearest to each view, as a square RGBA picture whose alpha marks the object."""
    capture = read_capture(folder)
    shown = ObjectCapture(capture, None, scan)
    if all("elevation_deg" in each.values for each in capture.photographs):
        angles = ((p.values["turn_deg"], p.values["elevation_deg"]) for p in capture.photographs)
        poses = [Pose(*map(math.radians, each)) for each in angles]
    else:
        poses = shown.poses
    for number in shown.usable(object_views.nearest_to_cells(poses).values()):
        cut = shown.cut(number)
        assert not isinstance(cut, InputError)
        yield poses[number], square(np.dstack([cut.pixels, cut.mask]), None)
