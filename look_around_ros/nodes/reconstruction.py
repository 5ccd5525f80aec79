"""reconstruction_node: runs the agent once a glimpse, shows its belief and keeps it on disk."""

import dataclasses
import functools
import math
import os
import queue
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from look_around_ros.agents.checkpoint import load_chosen
from look_around_ros.errors import InputError, MissingExtraError, describe
from look_around_ros.explorer import Explorer, rehearse
from look_around_ros.goals.loading import load_goal
from look_around_ros.nodes import messages
from look_around_ros.nodes.display import Display
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.labels import Labeller
from look_around_ros.nodes.view import View
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import PARTS, GlimpseParts, StampedFrame
from look_around_ros.rig.protocol import LOOKING, EpisodeState, ScoresLabel
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import ENDLESS_HEAD

_SAME_POSE = math.radians(6)
"""A glimpse's pose differs from the arrival's only by half the backlash."""


@dataclasses.dataclass
class _Work:
    """One episode, as the worker sees it."""

    explorer: Explorer
    folder: EpisodeFolder
    glimpses: int = 0
    scores: Any = None
    ended: str = "unfinished"


class ReconstructionNode(Follower):
    """Everything slow runs in order on one worker thread, so the executor never waits."""

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("reconstruction", graph, **options)
        self._out = Path(self.graph.options.out).expanduser().absolute()
        self._out.mkdir(parents=True, exist_ok=True)
        if not os.access(self._out, os.W_OK):
            raise InputError(f"cannot write to {self._out}")
        self._agent = load_chosen(self.graph.choice, self.graph.budget, self.rig.looks_at)
        self._labeller = Labeller(self, self._agent) if self.graph.options.recogniser else None
        self._worker = ThreadPoolExecutor(1)
        self._worker.submit(rehearse, self._agent, self.graph).result()
        self._finished: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._wake = self.create_guard_condition(self._collect)
        self._work: _Work | None = None
        self._unused: StampedFrame | None = None
        self._latest_stamp: int | None = None
        self._parts, self._display, self._scores = (
            GlimpseParts(),
            Display(self, lambda job: self._submit(job, self._drawn)),
            self.publisher("scores"),
        )
        self._display.announce(View.of(self, self.rig.looks_at))
        for part in PARTS:
            self.listen(part, functools.partial(self._on_part, part))
        save = self.topic("look_around/save")
        self.create_service(Trigger, save, self._on_save, callback_group=ReentrantCallbackGroup())

    def live_facts(self) -> dict[str, str]:
        choice = self.graph.choice
        return super().live_facts() | {"agent": choice.agent, "policy": choice.policy}

    def begin(self, state: EpisodeState) -> None:
        choice, self._work, self._unused = self.graph.choice, None, None
        explorer = Explorer(
            self._agent,
            choice.policy,
            state.head,
            state.budget,
            state.episode,
            goal=load_goal(choice.goal),
        )
        about = {"agent": choice.agent, "goal": choice.goal, "episode": state.episode}
        self._work = _Work(
            explorer, EpisodeFolder(self._out / Path(state.episode).name, explorer, about)
        )

    def end(self, reason: str, state: EpisodeState | None) -> None:
        work, episode = self._work, self.episode
        if work is None:
            return

        def finish() -> None:
            for glimpse, taken in zip(
                work.folder.glimpses, state.decision_ms if state else (), strict=False
            ):
                glimpse["decision_ms"] = taken
            work.ended = reason
            if work.folder.glimpses:
                work.folder.save(reason)
                self.get_logger().info(f"{reason}: saved in {work.folder.path}")

        def finished(error: str) -> None:
            if error:
                self.get_logger().error(f"could not save the episode: {error}")
                self.fault = self.fault or error
            self.facts = {
                "closed": episode,
                "folder": str(work.folder.path) if work.folder.glimpses and not error else "",
            }
            self.report()

        self._submit(finish, finished)

    def close(self) -> None:
        super().close()
        self._worker.shutdown()
        self._collect()

    def update(self, state: EpisodeState) -> None:
        """A glimpse counts once it has come and the head is known to be where it was taken."""
        work, glimpse = self._work, self._unused
        if work is None or state.phase != LOOKING or state.pose is None:
            return
        if state.step < work.glimpses:
            if work.scores is not None:
                self._scores.publish(work.scores)
        elif glimpse and ENDLESS_HEAD.distance(glimpse.frame.head_pose, state.pose) < _SAME_POSE:
            work.glimpses, work.scores, self._unused = state.step + 1, None, None
            label = ScoresLabel(state.episode, state.step, self.now_ns())
            frame = dataclasses.replace(glimpse.frame, time=time.monotonic())
            self._submit(
                functools.partial(self._see, work, label, frame, glimpse.stamp_ns),
                lambda error: self.fail(error) if error and work is self._work else None,
            )

    def _on_part(self, part: str, message: Any) -> None:
        glimpse = self._parts.add(part, message)
        if glimpse and glimpse.stamp_ns != self._latest_stamp:
            self._latest_stamp = glimpse.stamp_ns
            if self.running:
                self._unused = glimpse
                self.update(self.state)

    def _see(self, work: _Work, label: ScoresLabel, frame: Frame, stamp_ns: int) -> None:
        began = time.monotonic()
        decision = work.explorer.see(frame)
        label = dataclasses.replace(
            label, expected_error=decision.expected_error, ended=decision.ended
        )
        work.scores = messages.scores(label, decision.candidates)
        self._scores.publish(work.scores)
        taken_ms = 1000 * (time.monotonic() - began)
        time.sleep(0.02)  # In one process, drawing would compete with the move that is on its way.
        named = self._labeller.label(work.explorer.glimpse(), label.step) if self._labeller else {}
        work.folder.add(frame, decision, taken_ms, **named)
        self._display.show(work.folder, frame, work.explorer, stamp_ns, decision)

    def _drawn(self, error: str) -> None:
        if error:
            self.complain(f"could not draw the belief: {error}")

    async def _on_save(self, request: Any, response: Any) -> Any:
        work, done = self._work, Future()

        def save() -> None:
            if not (work and work.folder.glimpses):
                raise InputError("nothing has been seen yet")
            work.folder.save(work.ended)

        self._submit(save, done.set_result)
        error = await done
        response.success, response.message = not error, error or str(work and work.folder.path)
        return response

    def _submit(self, job: Callable[[], None], then: Callable[[str], None]) -> None:
        """Run `job` on the worker, and `then` on the executor with its error, if it had one."""

        def run() -> None:
            error = ""
            try:
                job()
            except (InputError, OSError, MissingExtraError) as known:
                error = describe(known)
            except Exception as unknown:  # An agent may be anyone's code; the rig must still hold.
                self.get_logger().error(traceback.format_exc())
                error = f"the agent failed: {describe(unknown)}"
            self._finished.put(functools.partial(then, error))
            self._wake.trigger()

        self._worker.submit(run)

    def _collect(self) -> None:
        while not self._finished.empty():
            self._finished.get()()
