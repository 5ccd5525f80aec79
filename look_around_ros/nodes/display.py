"""Publishing a belief for RViz. Nothing is drawn for a topic that has no subscriber."""

import time
from collections.abc import Callable

from std_msgs.msg import String

from look_around_ros.explorer import Decision, Explorer
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.drawings import DRAWINGS, Drawing
from look_around_ros.nodes.outlet import Outlet
from look_around_ros.nodes.view import View
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.results.gaze import Gaze
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route

_LARGE = ("detail", "mesh")


class _Group:
    """Topics that are drawn together, in no more than a `share` of the time."""

    def __init__(self, outlets: dict[str, Outlet], share: float) -> None:
        self._outlets, self._share = outlets, share
        self._rested_at = 0.0

    def due(self, at_once: bool = False) -> list[str]:
        wanted = [name for name, outlet in self._outlets.items() if outlet.is_wanted()]
        return wanted if at_once or time.monotonic() >= self._rested_at else []

    def draw(self, drawing: Drawing | None, at_once: bool = False) -> None:
        began = time.monotonic()
        for name in self.due(at_once):
            self._outlets[name].send(getattr(drawing, name))
            self._rested_at = began + (time.monotonic() - began) / self._share


class Display:
    """`submit` runs a job later on the explorer's own thread, which also calls the rest."""

    def __init__(self, node: GraphNode, submit: Callable[[Callable[[], None]], object]) -> None:
        self._node, self._submit = node, submit
        self.camera_frame = node.rig.camera_frame
        """As the glimpses name it."""
        names = dict.fromkeys(name for kind in DRAWINGS.values() for name in kind.topics)
        self._outlets = {name: Outlet(node, name) for name in names}
        self._small = _Group({k: v for k, v in self._outlets.items() if k not in _LARGE}, 0.25)
        self._large = _Group({k: v for k, v in self._outlets.items() if k in _LARGE}, 0.1)
        self._views = node.publisher("view")
        self._view: View | None = None
        self._drawing: Drawing | None = None
        self._is_queued = False
        node.poll(self._poll)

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
        drawing = self._note(folder, explorer, gaze, stamp_ns)
        placed = {"fixed_frame": frame.base_frame, "camera_frame": self.camera_frame}
        self.announce(View.of(self._node, explorer.subject, centre=drawing.centre, **placed))
        self._small.draw(drawing, at_once=True)
        self._large.draw(drawing, at_once=bool(decision and decision.ended))

    def show_on_the_way(self, frame: Frame, stamp_ns: int, route: Route | None = None) -> None:
        """After the memory took a frame from between two stops. It is drawn later, if at all."""
        before = self._drawing
        assert before, "an episode begins at a stop"
        before.gaze.pass_by(frame, route)
        self._note(before.folder, before.explorer, before.gaze, stamp_ns).is_on_the_way = True

    def show_end(self) -> None:
        """An episode that was cut short has no plan any more."""
        last = self._drawing
        if last and last.gaze.drop_route():
            ended = self._note(last.folder, last.explorer, last.gaze, last.stamp_ns)
            ended.is_on_the_way = last.is_on_the_way

    def _note(
        self, folder: EpisodeFolder, explorer: Explorer, gaze: Gaze, stamp_ns: int
    ) -> Drawing:
        kind = DRAWINGS[explorer.subject]
        self._drawing = kind(folder, explorer, gaze, stamp_ns, self.camera_frame)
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
