"""Places the cameras round a real object, finds what it stands on, and gives it a scale."""

import dataclasses
import math
from collections.abc import Sequence

import cv2
import numpy as np

from look_around_ros.geometry.camera import Camera, Plane
from look_around_ros.geometry.neck import Array, Neck
from look_around_ros.geometry.turntable import Outline, Turntable, find_turntable, touching_points
from look_around_ros.memory.placed import PlacedView
from look_around_ros.memory.silhouette import Silhouette
from look_around_ros.memory.surface import Surface
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.staging import Staging
from look_around_ros.settings.motion import Pose

_MOST_COMPARED = 16
_MOST_ASTRAY = 0.4
_FROM_ABOVE = math.sin(math.radians(4))


class Stage:
    """A turntable's origin is the middle of its plate. Cameras that have positions keep them."""

    def __init__(self, staging: Staging, has_positions: bool) -> None:
        self.staging = staging
        self.turntable = None if has_positions else staging.found or Turntable()
        self.in_metres = has_positions
        self.support: Plane | None = None
        self.near = (0.0, 0.0, 0.0)
        self._floor, self._scale = 0.0, 1.0
        self._arranged: list[Silhouette] = []

    def camera(self, given: Camera) -> Camera:
        if self.turntable is None:
            return given
        camera = self.turntable.camera(given.pose, given.lens)
        position = (camera.position - (0, 0, self._floor)) * self._scale
        return dataclasses.replace(camera, position=position)

    def arrange(self, silhouettes: Sequence[Silhouette]) -> bool:
        """Returns whether there was anything new."""
        if list(silhouettes) == self._arranged:
            return False
        self._arranged, self._floor, self._scale = list(silhouettes), 0.0, 1.0
        staging, some = self.staging, _some(silhouettes)
        if self.turntable:
            outlines = [Outline(s.given.pose, s.given.lens, s.corners) for s in silhouettes]
            self.turntable = staging.found or find_turntable(
                outlines, staging.knows_lens, staging.knows_elevation, staging.up, self.turntable
            )
            measured = _distance_by_depth(self._views(some))
            self._scale = measured or 1.0
            self.in_metres = bool(measured or staging.height or staging.distance)
        views = self._views(some)
        floor = _floor(views) if staging.stands else None
        self.support = None if floor is None else Plane((0.0, 0.0, floor))
        if self.turntable:
            self._floor = (floor or 0.0) / self._scale
            self._scale = measured or self._stated_scale(views[0])
            self.support = self.support and Plane()
            self.near = (0.0, 0.0, -self._floor * self._scale)
        return True

    def to_scale(self, surface: Surface) -> Surface:
        """With exactly the stated height, if that is what gives the scale."""
        measured = any(each.depth is not None for each in self._arranged)
        if self.turntable is None or self.staging.height is None or measured:
            return surface
        factor = self.staging.height / float(np.ptp(surface.vertices[:, 2]))
        return dataclasses.replace(surface, vertices=surface.vertices * np.float32(factor))

    def doubts(self) -> list[str]:
        """What a user of the result should know."""
        found, views = [], self._views(_some(self._arranged))
        if not self.in_metres:
            found.append("the scale is unknown: state object_height or camera_distance for metres")
        if len(views) > 3 and touching_points(*_outlines(views))[1] > _MOST_ASTRAY:
            found.append(
                "the object's outlines do not fit together, so its shape and size may be wrong: "
                "check the masks of the glimpses, their angles or poses, and that it did not slip"
            )
        return found

    def as_placed(self, frame: Frame) -> Frame:
        """With a neck that tells a planner so, if the table turns the other way."""
        table, (turn, elevation) = self.turntable, frame.pose
        if table is None or table.direction > 0 or self.staging.found:
            return frame
        mirrored = Pose(-turn, elevation)
        neck = dataclasses.replace(Neck.plain(mirrored), pose=frame.pose, pan_axis=(0, 0, -1))
        return dataclasses.replace(frame, pose=mirrored, neck=neck)

    def _views(self, silhouettes: Sequence[Silhouette]) -> list[PlacedView]:
        return [PlacedView(each, self.camera(each.given), True) for each in silhouettes]

    def _stated_scale(self, view: PlacedView) -> float:
        if self.staging.distance:
            return self.staging.distance / math.dist(view.camera.position, (0, 0, self._floor))
        if self.staging.height is None:
            return 1.0
        heights = touching_points(*_outlines(self._views(_some(self._arranged))))[0][:, 2]
        if len(heights) < 4:
            heights = view.corner_rays @ view.camera.axes[1]
        return self.staging.height / max(float(np.ptp(heights)), 1e-4)


def _some(silhouettes: Sequence[Silhouette]) -> Sequence[Silhouette]:
    return silhouettes[:: math.ceil(len(silhouettes) / _MOST_COMPARED) or 1]


def _outlines(views: Sequence[PlacedView]) -> tuple[list[Camera], list[Array]]:
    return [view.camera for view in views], [view.silhouette.corners for view in views]


def _floor(views: Sequence[PlacedView]) -> float | None:
    """The height of what the object stands on. Silhouettes alone leave a keel below it."""
    if levels := [level for view in views if (level := _level_around(view)) is not None]:
        return float(np.median(levels))
    if len(views) < 2 or any(-view.camera.axes[2, 2] < _FROM_ABOVE for view in views):
        return None
    heights = touching_points(*_outlines(views))[0][:, 2]
    if len(heights) < 2:
        return None
    lower = heights[heights <= (heights.min() + heights.max()) / 2]
    # Of a rounded foot they lie above the floor, and with a shadow below it.
    return float(np.percentile(lower, 25))


def _level_around(view: PlacedView) -> float | None:
    """By depth: the commonest height just round the object's foot."""
    if len(own := view.measured) < 10:
        return None
    points, size = view.surroundings, np.ptp(own, axis=0).max()
    foot = own[own[:, 2] <= np.percentile(own[:, 2], 5)]
    middle = np.median(foot, axis=0)
    reach = np.linalg.norm(foot - middle, axis=1).max() + 0.2 * size
    near = points[np.linalg.norm(points - middle, axis=1) < reach, 2]
    near = near[abs(near - middle[2]) < 0.2 * size]
    if len(near) < 10 or np.subtract(*np.percentile(near, [70, 30])) > 0.03 * size:
        return None
    return float(np.median(near))


def _distance_by_depth(views: Sequence[PlacedView]) -> float | None:
    """Metres from the camera to the origin, given cameras that are 1 from it.

    At that distance, the nearest points that one view measures just touch a side view's outline.
    """
    views = [view for view in views if len(view.measured) >= 10]
    if not views:
        return None
    clouds = [view.measured - view.camera.position for view in views]
    rough = np.median([np.percentile(np.linalg.norm(cloud, axis=1), 90) for cloud in clouds])
    distances = []
    for view, cloud in zip(views, clouds, strict=True):
        for other in views:
            eye, side = view.camera.position, other.camera.position
            if not -0.8 < eye @ side < 0.8:
                continue
            # Planes through the other camera, round the part of its outline that faces this one.
            normals = _facing_planes(other, eye)
            if len(normals):
                reach = np.percentile(cloud @ normals.T, 99.7, axis=0)
                distances.append(np.percentile(-reach / (normals @ (eye - side)), 80))
    agreeing = [distance for distance in distances if 0.6 < distance / rough < 1.6]
    return float(np.median(agreeing) if agreeing else rough)


def _facing_planes(view: PlacedView, eye: Array) -> Array:
    """[N, 3] outward normals of planes that touch the view's outline on the side of `eye`."""
    corners = cv2.approxPolyDP(view.silhouette.corners.astype(np.float32), 0.002, True)[:, 0]
    rays = view.camera.rays(corners.astype(float))
    normals = np.cross(rays, np.roll(rays, 1, axis=0))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= -np.sign(normals @ rays.mean(0))[:, None]
    whole = np.maximum(abs(corners), np.roll(abs(corners), 1, axis=0)).max(1) < 0.98
    return normals[whole & (normals @ (eye - view.camera.position) > 0.45)]
