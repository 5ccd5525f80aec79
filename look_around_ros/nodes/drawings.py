"""The messages that show one moment of an episode, for each subject."""

import functools
from typing import Any

import numpy as np
from std_msgs.msg import Header

from look_around_ros.explorer import Explorer
from look_around_ros.goals.checks import focus_of
from look_around_ros.memory.base import Belief
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.nodes import messages, shapes
from look_around_ros.results import cloud, overview, pictures
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.results.gaze import Gaze, Lines
from look_around_ros.results.viewpoints import Viewpoints
from look_around_ros.settings.subjects import OBJECT, SCENE, Subject

_MESH_CELLS = 40


class Drawing:
    """Each topic has the method of its name, which makes the message."""

    topics: tuple[str, ...] = ("live", "markers", "belief", "seen", "uncertainty", "viewgrid")

    def __init__(
        self, folder: EpisodeFolder, explorer: Explorer, gaze: Gaze, stamp_ns: int, camera: str
    ) -> None:
        self.folder, self.explorer, self.gaze = folder, explorer, gaze
        self.stamp_ns, self._camera = stamp_ns, camera
        self.is_on_the_way = False

    @functools.cached_property
    def header(self) -> Header:
        return messages.header(self.stamp_ns, self.gaze.latest.base_frame)

    @functools.cached_property
    def shown(self) -> Belief:
        if self.is_on_the_way:
            self.folder.refresh()
        assert self.folder.shown
        return self.folder.shown

    @property
    def centre(self) -> tuple[float, float, float]:
        return self.gaze.latest.position or (0.0, 0.0, 0.0)

    def live(self) -> Any:
        header = messages.header(self.stamp_ns, self._camera)
        return messages.image(overview.live(self.gaze.latest), header)

    def belief(self) -> Any:
        return messages.image(self.shown.pixels, self.header)

    def seen(self) -> Any:
        return messages.image(self.shown.seen * np.uint8(255), self.header)

    def uncertainty(self) -> Any:
        return messages.image(pictures.uncertainty(self.shown), self.header)

    def viewgrid(self) -> Any:
        views = self.explorer.memory.viewgrid(self.shown)
        return messages.image(pictures.viewgrid(*views), self.header)


class _SceneDrawing(Drawing):
    topics = (*Drawing.topics, "overview", "cloud", "detail")

    @functools.cached_property
    def _lines(self) -> Lines:
        return self.gaze.lines()

    def markers(self) -> Any:
        markers = shapes.gaze_markers(self._lines, self.centre, self.header)
        return shapes.replacing_all(markers, self.header)

    def overview(self) -> Any:
        caption = f"{self.explorer.memory.seen_share():.0%} of the sphere seen"
        if focus_of(self.explorer.goal):
            caption = f"{self.explorer.coverage():.0%} of the focus covered"
        return messages.image(overview.overview(self.shown, self._lines, caption), self.header)

    def cloud(self) -> Any:
        return shapes.point_cloud(cloud.points(self.shown, self.centre), self.header)

    def detail(self) -> Any:
        memory = self.explorer.memory
        assert isinstance(memory, SphereMemory)
        memory.paste()
        return shapes.point_cloud(cloud.detail(memory.recording(), self.centre), self.header)


class _ObjectDrawing(Drawing):
    topics = (*Drawing.topics, "mesh")

    @functools.cached_property
    def _viewpoints(self) -> Viewpoints:
        return Viewpoints(self.explorer.memory, self.gaze.latest)

    @property
    def centre(self) -> tuple[float, float, float]:
        x, y, z = self._viewpoints.centre.tolist()
        return x, y, z

    def markers(self) -> Any:
        markers = shapes.viewpoint_markers(self._viewpoints.lines(self.gaze.lines()), self.header)
        return shapes.replacing_all(markers, self.header)

    def mesh(self) -> Any:
        memory = self.explorer.memory
        surface = memory.surface(_MESH_CELLS) if isinstance(memory, VolumeMemory) else None
        scale = self._viewpoints.scale
        markers = shapes.surface_markers(surface, scale, self.header) if surface else []
        return shapes.replacing_all(markers, self.header)


DRAWINGS: dict[Subject, type[Drawing]] = {SCENE: _SceneDrawing, OBJECT: _ObjectDrawing}
