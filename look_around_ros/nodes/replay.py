"""replay_node: shows a bag's glimpses and beliefs at their recorded pace. It commands nothing."""

import math
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from look_around_ros.bags.storage import Bag
from look_around_ros.errors import InputError, run_reporting
from look_around_ros.explorer import Explorer
from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.display import Display
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.sequencer.replay import replay
from look_around_ros.settings.graph import Graph

_LONGEST_WAIT, _TURN = 5.0, 0.1


class ReplayNode(GraphNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("replay", graph, **options)
        if not self.graph.options.bag:
            raise InputError("bag must name the bag to replay")
        self._bag = Bag(Path(self.graph.options.bag).expanduser())
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._display, self._glimpses = Display(self, self._jobs.put), self.publisher("glimpse")
        self._offset = -math.inf
        """From the bag's clock to the steady one."""
        self._closing = threading.Event()
        self._player = threading.Thread(target=self._play)
        self._player.start()

    def close(self) -> None:
        self._closing.set()
        self._player.join()

    def _play(self) -> None:
        status = run_reporting("replay_node", self._show_all)
        if not self._closing.is_set():
            self.exit_status = status

    def _show_all(self) -> int:
        choice, out = self.graph.choice, Path(self.graph.options.out).expanduser()
        agent = choice.agent if "agent" in self.given else None
        replay(
            self._bag,
            self.rig,
            agent,
            choice.device,
            out,
            show=self._show,
            show_on_the_way=self._show_on_the_way,
        )
        if not self.graph.options.once:
            self._draw_for(math.inf)
        return 0

    def _show(self, folder: EpisodeFolder, explorer: Explorer, frame: Frame) -> None:
        now = self._stamp_when_due(frame)
        header = messages.header(now, self.rig.camera_frame)
        self._glimpses.publish(messages.image(frame.image(), header))
        self._display.show(folder, frame, explorer, now)

    def _show_on_the_way(self, frame: Frame) -> None:
        self._display.show_on_the_way(frame, self._stamp_when_due(frame))

    def _stamp_when_due(self, frame: Frame) -> int:
        """At the recorded pace."""
        assert frame.time is not None
        self._draw_for(min(self._offset + frame.time - time.monotonic(), _LONGEST_WAIT))
        self._offset = time.monotonic() - frame.time
        return self.now_ns()

    def _draw_for(self, seconds: float) -> None:
        """Serve late subscribers meanwhile. Closing ends the replay as Ctrl-C would."""
        end = time.monotonic() + seconds
        while not self._closing.wait(min(max(end - time.monotonic(), 0.0), _TURN)):
            while not self._jobs.empty():
                self._jobs.get()()
            if time.monotonic() >= end:
                return
        raise KeyboardInterrupt
