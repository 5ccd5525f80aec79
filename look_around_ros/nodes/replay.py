"""replay_node: shows a bag's glimpses and beliefs at their recorded pace. It commands nothing."""

import math
import threading
import time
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

_LONGEST_WAIT = 5.0


class ReplayNode(GraphNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("replay", graph, **options)
        if not self.graph.options.bag:
            raise InputError("bag must name the bag to replay")
        self._bag = Bag(Path(self.graph.options.bag).expanduser())
        self._display, self._glimpses = Display(self), self.publisher("glimpse")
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
        if (status or self.graph.options.once) and not self._closing.is_set():
            self.exit_status = status

    def _show_all(self) -> int:
        choice, out = self.graph.choice, Path(self.graph.options.out).expanduser()
        agent = choice.agent if "agent" in self.given else None
        replay(self._bag, self.rig, agent, choice.device, out, show=self._show)
        return 0

    def _show(self, folder: EpisodeFolder, explorer: Explorer, frame: Frame) -> None:
        """At the recorded pace. Closing ends the replay as Ctrl-C would."""
        assert frame.time is not None
        due = self._offset + frame.time - time.monotonic()
        if self._closing.wait(min(max(due, 0.0), _LONGEST_WAIT)):
            raise KeyboardInterrupt
        self._offset, now = time.monotonic() - frame.time, self.now_ns()
        header = messages.header(now, self.rig.camera_frame)
        self._glimpses.publish(messages.image(frame.image(), header))
        self._display.show(folder, frame, explorer, now)
