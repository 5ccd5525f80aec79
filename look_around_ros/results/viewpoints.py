"""From where an object was seen and will be, as lines in its own frame."""

import itertools

import numpy as np

from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.neck import Aim, Array
from look_around_ros.memory.base import Memory
from look_around_ros.memory.bounds import bounding_ball
from look_around_ros.memory.surface import Box
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.results.gaze import Lines
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.motion import Pose

_SHOWN_DISTANCE = 0.58
"""Metres from the camera, for an object of unknown size. The simulated wrist's model has it too."""
_PYRAMID = 0.15
"""A camera's depth, as a share of its distance."""
_CORNERS = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
_MIRROR = np.array([1, -1, 1])
"""An object that turns one way is seen from the other."""


class Viewpoints:
    """The cameras of an object's memory, of which there is at least the `latest` frame's."""

    def __init__(self, memory: Memory, latest: Frame) -> None:
        self._cameras = [Camera.of(latest.pose, latest.lens, latest.roll, latest.position)]
        self._middle, self.in_metres = np.zeros(3), latest.position is not None
        if isinstance(memory, VolumeMemory) and (views := memory.views()):
            self._cameras, self.in_metres = [view.camera for view in views], memory.in_metres
            self._middle = bounding_ball(views, np.array(memory.near)).centre
        self._distance = float(np.linalg.norm(self._cameras[-1].position - self._middle))
        self.scale = 1.0 if self.in_metres else _SHOWN_DISTANCE / self._distance
        """From the memory's unit to the metres that are shown."""

    @property
    def centre(self) -> Array:
        return self._middle * self.scale

    def lines(self, gaze: Lines) -> Lines:
        """Each camera as a pyramid, with the path and the route of a `gaze` round the object."""
        *earlier, latest = self._cameras
        lines: Lines = {"seen": [*map(self._pyramid, earlier)], "latest": [self._pyramid(latest)]}
        for kind in ("gaze", "route"):
            lines[kind] = [self._middle + way * _MIRROR * self._distance for way in gaze[kind][:1]]
        if lines["route"]:
            x, y, z = gaze["route"][0][-1]
            pose = Pose(np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)))
            following = Camera.of(pose, latest.lens, position=lines["route"][0][-1])
            lines["route"].append(self._pyramid(following))
        return {kind: [line * self.scale for line in each] for kind, each in lines.items()}

    def _pyramid(self, camera: Camera) -> Array:
        corners = camera.position + camera.rays(_CORNERS) * _PYRAMID * self._distance
        return np.vstack([corners, camera.position])[[4, 0, 1, 4, 2, 3, 4, 0, 3, 2, 1]]


def box_edges(box: Box) -> Array:
    """[24, 3] the two ends of each edge."""
    corners = itertools.product((-0.5, 0.5), repeat=3)
    pairs = itertools.combinations(map(np.array, corners), 2)
    ends = np.concatenate([pair for pair in pairs if np.abs(pair[0] - pair[1]).sum() == 1])
    edges: Array = (ends * box.size) @ Aim(box.yaw, 0.0).rotation().T + box.centre
    return edges
