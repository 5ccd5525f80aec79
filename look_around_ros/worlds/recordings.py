"""A bag of a sweep as a world. What the camera never reached has no coverage."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.bags.frames import glimpses
from look_around_ros.bags.storage import Bag
from look_around_ros.geometry import object_views
from look_around_ros.geometry.exposure import Exposure
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.spaces import CPU
from look_around_ros.settings.rig import Rig


def panorama_from_bag(path: Path, height: int) -> NDArray[np.uint8]:
    """RGB and coverage [H, 2H, 4]."""
    mosaic, exposure = Mosaic(1, height), Exposure(CPU)
    for frame in (recorded.frame for recorded in glimpses(Bag(path), Rig())):
        mosaic.paste(exposure.match(Glimpse.of_pixels(frame.pixels, frame.pose, frame.lens, CPU)))
    return mosaic.recording()


def object_from_bag(path: Path) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    return object_views.gather((r.frame.pose, r.frame.image()) for r in glimpses(Bag(path), Rig()))
