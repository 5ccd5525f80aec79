"""Publishing a belief for RViz. Nothing is drawn for a topic that has no subscriber."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from std_msgs.msg import Header, String

from look_around_ros.explorer import Decision, Explorer
from look_around_ros.memory.base import Belief
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.nodes import messages, shapes
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.outlet import Outlet
from look_around_ros.nodes.view import View
from look_around_ros.results import cloud, overview, pictures
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.results.gaze import Gaze, Lines
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.subjects import OBJECT, SCENE

_PERIOD = 0.25
_LARGE = ("detail", "mesh")


class _Drawing:
    """One moment of an episode. Each topic has the method of its name, which makes the message."""

    topics: tuple[str, ...] = ("live", "markers", "belief", "seen", "uncertainty", "viewgrid")

    def __init__(
        self, folder: EpisodeFolder, explorer: Explorer, gaze: Gaze, stamp_ns: int, camera: str
    ) -> None:
        self.folder, self.explorer, self.gaze = folder, explorer, gaze
        self._stamp_ns, self._camera = stamp_ns, camera
        self.is_on_the_way = False

    @functools.cached_property
    def header(self) -> Header:
        return messages.header(self._stamp_ns, self.gaze.latest.base_frame)

    @functools.cached_property
    def shown(self) -> Belief:
        if self.is_on_the_way:
            self.folder.refresh()
        assert self.folder.shown
        return self.folder.shown

    def live(self) -> Any:
        header = messages.header(self._stamp_ns, self._camera)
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


class _SceneDrawing(_Drawing):
    topics = (*_Drawing.topics, "overview", "cloud", "detail")

    @functools.cached_property
    def _lines(self) -> Lines:
        return self.gaze.lines()

    @property
    def _centre(self) -> tuple[float, float, float]:
        return self.gaze.latest.position or (0.0, 0.0, 0.0)

    def markers(self) -> Any:
        markers = shapes.gaze_markers(self._lines, self._centre, self.header)
        return shapes.replacing_all(markers, self.header)

    def overview(self) -> Any:
        caption = f"{self.explorer.memory.seen_share():.0%} of the sphere seen"
        return messages.image(overview.overview(self.shown, self._lines, caption), self.header)

    def cloud(self) -> Any:
        return shapes.point_cloud(cloud.points(self.shown, self._centre), self.header)

    def detail(self) -> Any:
        memory = self.explorer.memory
        assert isinstance(memory, SphereMemory)
        memory.paste()
        return shapes.point_cloud(cloud.detail(memory.recording(), self._centre), self.header)


class _ObjectDrawing(_Drawing):
    topics = (*_Drawing.topics, "mesh")

    def mesh(self) -> Any:
        return shapes.replacing_all([], self.header)

    def markers(self) -> Any:
        return shapes.replacing_all([], self.header)


DRAWINGS = {SCENE: _SceneDrawing, OBJECT: _ObjectDrawing}


class _Group:
    """Topics that are drawn together, in no more than a `share` of the time."""

    def __init__(self, outlets: dict[str, Outlet], share: float) -> None:
        self._outlets, self._share = outlets, share
        self._rested_at = 0.0

    def due(self, at_once: bool = False) -> list[str]:
        wanted = [name for name, outlet in self._outlets.items() if outlet.is_wanted()]
        return wanted if at_once or time.monotonic() >= self._rested_at else []

    def draw(self, drawing: _Drawing | None, at_once: bool = False) -> None:
        began = time.monotonic()
        for name in self.due(at_once):
            self._outlets[name].send(getattr(drawing, name))
            self._rested_at = began + (time.monotonic() - began) / self._share


class Display:
    """`submit` runs a job later on the explorer's own thread, which also calls the rest."""

    def __init__(self, node: GraphNode, submit: Callable[[Callable[[], None]], object]) -> None:
        self._node, self._submit = node, submit
        names = dict.fromkeys(name for kind in DRAWINGS.values() for name in kind.topics)
        self._outlets = {name: Outlet(node, name) for name in names}
        self._small = _Group({k: v for k, v in self._outlets.items() if k not in _LARGE}, 0.25)
        self._large = _Group({k: v for k, v in self._outlets.items() if k in _LARGE}, 0.1)
        self._views = node.publisher("view")
        self._view: View | None = None
        self._drawing: _Drawing | None = None
        self._is_queued = False
        node.every(_PERIOD, self._poll)

    def announce(self, view: View) -> None:
        """Tell `look-around rviz` what there is to show."""
        if view != self._view:
            self._view = view
            self._views.publish(String(data=view.encode()))

    def show(
        self,
        folder: EpisodeFolder,
        frame: Frame,
        explorer: Explorer,
        stamp_ns: int,
        decision: Decision | None = None,
    ) -> None:
        """After the glimpse at a stop was added to `folder`."""
        before = self._drawing
        gaze = before.gaze if before and before.folder is folder else Gaze(explorer.head, frame)
        gaze.stop(frame, *((decision.best, decision.route) if decision else (None, None)))
        self.announce(View.of(self._node, explorer.subject, frame))
        drawing = self._note(folder, explorer, gaze, stamp_ns)
        self._small.draw(drawing, at_once=True)
        self._large.draw(drawing, at_once=bool(decision and decision.ended))

    def show_on_the_way(self, frame: Frame, stamp_ns: int, route: Route | None = None) -> None:
        """After the memory took a frame from between two stops. It is drawn later, if at all."""
        before = self._drawing
        assert before, "an episode begins at a stop"
        before.gaze.pass_by(frame, route)
        self._note(before.folder, before.explorer, before.gaze, stamp_ns).is_on_the_way = True

    def _note(
        self, folder: EpisodeFolder, explorer: Explorer, gaze: Gaze, stamp_ns: int
    ) -> _Drawing:
        kind = DRAWINGS[explorer.subject]
        self._drawing = kind(folder, explorer, gaze, stamp_ns, self._node.rig.camera_frame)
        for name, outlet in self._outlets.items():
            outlet.is_stale = name in kind.topics
        return self._drawing

    def _poll(self) -> None:
        if self._small.due() + self._large.due() and not self._is_queued:
            self._is_queued = True
            self._submit(self._catch_up)

    def _catch_up(self) -> None:
        self._is_queued = False
        self._small.draw(self._drawing)
        self._large.draw(self._drawing)
