"""reconstruction_node: runs the agent once a glimpse, shows its belief and keeps it on disk."""

import dataclasses
import functools
import json
import math
import os
import queue
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from look_around_ros.agents.checkpoint import load_chosen
from look_around_ros.errors import InputError, MissingExtraError, describe
from look_around_ros.nodes import messages
from look_around_ros.nodes.display import Display
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.goal_display import GoalDisplay
from look_around_ros.nodes.labels import Labeller
from look_around_ros.nodes.view import View
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import FRAME_PARTS, LAYERS, PARTS, GlimpseParts, StampedFrame
from look_around_ros.rig.protocol import LOOKING, MOVING, EpisodeState, ScoresLabel, finding_rows
from look_around_ros.sequencer.agent_work import AgentWork, rehearse
from look_around_ros.sequencer.taught import taught_space
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import ENDLESS_HEAD

_SAME_POSE = math.radians(6)
"""A glimpse's pose differs from the arrival's only by half the backlash."""
_NO_CANDIDATES = np.zeros((0, 3), np.float32)
_REVISION_TICK = 0.1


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
        self._work: AgentWork | None = None
        self._unused: StampedFrame | None = None
        self._latest_stamp: int | None = None
        self._glimpses = 0
        self._answer: Any = None
        """The scores of the latest glimpse, once they exist."""
        self._revising = self._prepared = False
        self._goal_display = GoalDisplay(self)
        self._parts, self._display, self._scores = (
            GlimpseParts(),
            Display(self, lambda job: self._submit(job, self._drawn)),
            self.publisher("scores"),
        )
        self._display.announce(View.of(self, self.rig.looks_at))
        for part in (*PARTS, *LAYERS.values()):
            self.listen(part, functools.partial(self._on_part, part))
        # From now, since a new subscription can take seconds to be discovered and miss frames.
        self._frame_parts = GlimpseParts(FRAME_PARTS)
        for part in FRAME_PARTS:
            self.listen(part, functools.partial(self._on_frame_part, part))
        save = self.topic("look_around/save")
        self.create_service(Trigger, save, self._on_save, callback_group=ReentrantCallbackGroup())

    def live_facts(self) -> dict[str, str]:
        choice = self.graph.choice
        facts = {"agent": choice.agent, "policy": choice.policy}
        return super().live_facts() | facts | {"purpose": ", ".join(self.graph.purpose.names)}

    def begin(self, state: EpisodeState) -> None:
        self._work, self._unused, self._glimpses = None, None, 0
        space = taught_space(self.rig, state.head, self._agent)
        focus = tuple(angle for region in self._goal_display.regions for angle in region)
        purpose, self._prepared = dataclasses.replace(self.graph.purpose, focus=focus), False
        self._work = work = AgentWork(
            self._agent, self.graph.choice, state, self._out, purpose, space
        )
        self._submit(work.prepare, functools.partial(self._on_prepared, work))
        if state.capture == MOVING:
            revise = functools.partial(self._ask_for_revision, work)
            self.while_running(timer=self.every(_REVISION_TICK, revise))

    def end(self, reason: str, state: EpisodeState | None) -> None:
        work, episode = self._work, self.episode
        if work is None:
            return

        def finish() -> None:
            self._display.show_end()
            work.finish(reason, state.decision_ms if state else ())
            if work.folder.glimpses:
                self._tell(work)
                self.get_logger().info(f"{reason}: saved in {work.folder.path}")

        def finished(error: str) -> None:
            if error:
                self.get_logger().error(f"could not save the episode: {error}")
                self.fault = self.fault or error
            self.facts = {
                "closed": episode,
                "frame": work.base_frame,
                "findings": json.dumps(finding_rows(work.explorer.findings())),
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
        if work is None:
            return
        work.hear(state, self.rig_time())
        if state.phase != LOOKING or state.pose is None or not self._prepared:
            return
        if state.step < self._glimpses:
            if self._answer is not None:
                self._scores.publish(self._answer)
        elif glimpse and ENDLESS_HEAD.distance(glimpse.frame.head_pose, state.pose) < _SAME_POSE:
            self._glimpses, self._answer, self._unused = state.step + 1, None, None
            label = ScoresLabel(state.episode, state.step, self.now_ns())
            frame = dataclasses.replace(glimpse.frame, time=self.rig_time())
            self._run(work, functools.partial(self._see, work, label, frame, glimpse.stamp_ns))

    def _on_prepared(self, work: AgentWork, error: str) -> None:
        if work is self._work and error:
            self.fail(error)
        elif work is self._work and self.running:
            self._prepared = True
            self.update(self.state)

    def _on_part(self, part: str, message: Any) -> None:
        if part == "glimpse":
            self._display.camera_frame = message.header.frame_id
        glimpse = self._parts.add(part, message)
        if glimpse and glimpse.stamp_ns != self._latest_stamp:
            self._latest_stamp = glimpse.stamp_ns
            if self.running:
                self._unused = glimpse
                self.update(self.state)

    def _on_frame_part(self, part: str, message: Any) -> None:
        work = self._work
        if work and self.running and (passed := self._frame_parts.add(part, message)):
            exposed = self.rig_time() - (self.now_ns() - passed.stamp_ns) / 1e9
            work.offer(passed._replace(frame=dataclasses.replace(passed.frame, time=exposed)))
            self._run(work, functools.partial(self._see_on_the_way, work))

    def _ask_for_revision(self, work: AgentWork) -> None:
        """Frames ask too, so a revision waits neither for frames nor behind them."""
        if self.state.route and not self._revising:
            self._revising = True
            self._run(work, functools.partial(self._revise, work))

    def _see(self, work: AgentWork, label: ScoresLabel, frame: Frame, stamp_ns: int) -> None:
        began = time.monotonic()
        label, decision = work.see(label, frame)
        scores = messages.scores(label, decision.candidates)
        if work is self._work:
            self._answer = scores
        self._scores.publish(scores)
        taken_ms = 1000 * (time.monotonic() - began)
        time.sleep(0.01)  # On few cores, drawing would hold up the move that is on its way.
        named = self._labeller.label(work.explorer.glimpse(), label.step) if self._labeller else {}
        work.folder.add(frame, decision, taken_ms, **named)
        self._display.show(work.folder, frame, work.explorer, stamp_ns, decision)
        self._show_goal(work, frame)
        self._tell(work)

    def _see_on_the_way(self, work: AgentWork) -> None:
        if used := work.see_next():
            self._display.show_on_the_way(used.frame, used.stamp_ns, self.state.route)
        self._revise(work)

    def _revise(self, work: AgentWork) -> None:
        self._revising = False
        if self.running and (label := work.revision(self.rig_time)):
            self._scores.publish(messages.scores(label, _NO_CANDIDATES))
        self._tell(work)

    def _tell(self, work: AgentWork) -> None:
        for notice in work.notices():
            self.get_logger().warning(notice)
        news = work.folder.findings.news()
        for line in news:
            self.get_logger().info(line)
        if news:
            self._show_goal(work, None)

    def _show_goal(self, work: AgentWork, frame: Frame | None) -> None:
        findings = work.explorer.findings()
        self._finished.put(lambda: self._goal_display.show(frame, work.regions, findings))

    def _run(self, work: AgentWork, job: Callable[[], None]) -> None:
        """A job whose failure ends the episode."""
        self._submit(job, lambda error: self.fail(error) if error and work is self._work else None)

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
