"""A bag of a sweep, or a capture folder, as a world. What was never seen has no coverage."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from look_around_ros.bags.frames import glimpses
from look_around_ros.bags.storage import Bag
from look_around_ros.geometry import object_views
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.regions import square
from look_around_ros.settings.rig import Rig
from look_around_ros.stitching.stitcher import Stitcher
from look_around_ros.worlds.captures import read_capture
from look_around_ros.worlds.scene_captures import SceneCapture


def panorama_from_bag(path: Path, height: int) -> NDArray[np.uint8]:
    """RGB and coverage [H, 2H, 4]. If the base drove on, it is of the first place alone."""
    recorded = glimpses(Bag(path), Rig(), on_the_way=True)
    here = itertools.takewhile(lambda each: each.state.episode != "place 2", recorded)
    return _stitched(((each.frame, each.on_the_way) for each in here), height)


def panorama_from_capture(folder: Path, height: int) -> NDArray[np.uint8]:
    """Likewise."""
    return _stitched(((frame, False) for frame in SceneCapture(read_capture(folder))), height)


def object_from_bag(path: Path) -> NDArray[np.uint8]:
    """Bytes in `object_views.SHAPE`."""
    frames = (recorded.frame for recorded in glimpses(Bag(path), Rig()))
    return object_views.gather((frame.pose, square(frame.image(), None)) for frame in frames)


def _stitched(frames: Iterable[tuple[Frame, bool]], height: int) -> NDArray[np.uint8]:
    """Each frame comes with whether it was taken on the way."""
    stitcher = Stitcher(2 * height)  # Reducing the whole aliases less than reducing each frame.
    for frame, on_the_way in frames:
        (stitcher.add_on_the_way if on_the_way else stitcher.add)(frame)
        stitcher.settle()
    return stitcher.panorama().reduced(height).layers()
