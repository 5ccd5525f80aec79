"""replay_node: shows a bag's glimpses and beliefs at their recorded pace. It commands nothing."""

import contextlib
import threading
import time
from pathlib import Path
from typing import Any

from look_around_ros.bags.storage import Bag
from look_around_ros.errors import InputError, run_reporting
from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.display import Display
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
        self._closing = threading.Event()
        self._player = threading.Thread(target=self._play)
        self._player.start()

    def close(self) -> None:
        self._closing.set()
        self._player.join()

    def _play(self) -> None:
        status = run_reporting("replay_node", self._show_all)
        if status or self.graph.options.once:
            self.exit_status = status

    def _show_all(self) -> int:
        choice, out = self.graph.choice, Path(self.graph.options.out).expanduser()
        agent = choice.agent if "agent" in self.given else None
        previous = None
        with contextlib.closing(replay(self._bag, self.rig, agent, choice.device, out)) as steps:
            for folder, recorded in steps:
                due = previous[0] + recorded.time - previous[1] if previous else 0
                if self._closing.wait(min(due - time.monotonic(), _LONGEST_WAIT)):
                    break
                previous, now = (time.monotonic(), recorded.time), self.now_ns()
                self._glimpses.publish(
                    messages.image(
                        recorded.frame.image(), messages.header(now, self.rig.camera_frame)
                    )
                )
                self._display.show(folder, recorded.frame, recorded.state.head, now)
        return 0
