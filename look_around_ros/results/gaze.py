"""Where the camera has looked and is going to, as lines of directions in the fixed frame."""

import functools
import math
from collections import deque
from dataclasses import dataclass

import numpy as np
import torch

from look_around_ros.geometry.aiming import camera_axes
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Array, Neck
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import ENDLESS_HEAD, Head, Pose

COLOURS = {
    "seen": (255, 255, 255),
    "gaze": (0, 230, 255),
    "route": (255, 70, 220),
    "latest": (255, 200, 0),
}
"""Of each kind of line, from the hindmost."""
CASING = (16, 16, 16)
"""Every line has an edge of this colour, so that it shows against the sky too."""
Lines = dict[str, list[Array]]
"""By kind, each line as unit vectors [N, 3]."""

MOST_LEGS, MOST_OUTLINES = 300, 24
"""Older ones are forgotten, so that an endless patrol stays legible and cheap."""
_STEP = math.radians(4)
_LOOK_AHEAD = 8
"""Waypoints that the head may pass between two frames."""
_SIDE = np.linspace(-1, 1, 8, endpoint=False)
_ACROSS = np.concatenate([_SIDE, np.ones(8), -_SIDE, -np.ones(8), [-1]])
_DOWN = np.concatenate([-np.ones(8), _SIDE, np.ones(8), -_SIDE, [-1]])


@dataclass(frozen=True)
class _Leg:
    """A straight move of the head, which ends at the `neck`'s pose."""

    neck: Neck | None
    end: Pose
    move: Pose

    @functools.cached_property
    def directions(self) -> Array:
        return _axes(self.neck, _straight(np.subtract(self.end, self.move), self.move))[:, 0]


class Gaze:
    """Of one episode. Taking note is quick, and the work is left to `lines`."""

    def __init__(self, head: Head, first: Frame) -> None:
        self._head = head
        self.latest = first
        self._legs: deque[_Leg] = deque(maxlen=MOST_LEGS)
        self._outlines: deque[Array] = deque(maxlen=MOST_OUTLINES)
        self._is_at_stop = False
        self._route: Route | None = None
        self._passed = 0
        """Of the route's poses, the one that is nearest to the latest frame."""

    def stop(self, frame: Frame, best: Pose | None, route: Route | None) -> None:
        """The head rests at `frame`. It goes on to `best`, straight or along a `route`."""
        self._reach(frame)
        self._is_at_stop, self._route, self._passed = True, route, 0
        if route is None and best is not None:
            here = frame.head_pose
            self._route = Route.through([here, np.add(here, self._head.move(here, best))])

    def pass_by(self, frame: Frame, route: Route | None) -> None:
        """The head is on its way, along the `route` as it was revised."""
        self._reach(frame)
        self._is_at_stop, self._route = False, route or self._route
        if self._route:
            near = self._route.poses[self._passed : self._passed + _LOOK_AHEAD]
            distances = [ENDLESS_HEAD.distance(frame.head_pose, pose) for pose in near]
            self._passed += min(range(len(near)), key=distances.__getitem__, default=0)

    def drop_route(self) -> bool:
        """Returns whether there was one."""
        dropped, self._route = self._route, None
        return dropped is not None

    def lines(self) -> Lines:
        frame = self.latest
        lines: Lines = {kind: [] for kind in COLOURS}
        lines["seen"] = list(self._outlines)
        lines["latest"] = [outline(frame.aim.rotation().T, frame.lens)]
        if self._legs:
            later = (leg.directions[1:] for leg in self._legs)
            lines["gaze"] = [np.concatenate([self._legs[0].directions[:1], *later])]
        poses = np.array(self._route.poses[self._passed :] if self._route else [])
        if self._route and len(poses) > 1:
            legs = map(_straight, poses, np.diff(poses, axis=0))
            axes = _axes(frame.neck, np.concatenate([poses[:1], *(leg[1:] for leg in legs)]))
            lines["route"].append(axes[:, 0])
            if not self._route.continuous:
                lines["route"].append(outline(axes[-1], frame.lens))
        return lines

    def _reach(self, frame: Frame) -> None:
        before, self.latest = self.latest, frame
        if self._is_at_stop:
            self._outlines.append(outline(before.aim.rotation().T, before.lens))
        if frame is not before:
            move = self._head.move(before.head_pose, frame.head_pose)
            self._legs.append(_Leg(frame.neck, frame.head_pose, move))


def outline(axes: Array, lens: Lens) -> Array:
    """A closed line round the view of a camera with the rows forward, left and up."""
    left = -(_ACROSS * lens.half_width + lens.centre_x)
    up = -(_DOWN * lens.half_height + lens.centre_y)
    rays = np.column_stack([np.ones_like(left), left, up])
    directions: Array = rays @ axes / np.linalg.norm(rays, axis=1, keepdims=True)
    return directions


def _straight(start: Array, move: Pose | Array) -> Array:
    """[N, 2] poses from `start` to the end of the `move`."""
    count = 1 + max(1, math.ceil(max(map(abs, move)) / _STEP))
    return start + np.linspace(0, 1, count)[:, None] * move


def _axes(neck: Neck | None, poses: Array) -> Array:
    return camera_axes(neck, torch.from_numpy(poses)).numpy()
