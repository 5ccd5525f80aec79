"""policy_node: owns the episode. It starts, chooses each move, and stops."""

import dataclasses
import math
import secrets
import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32MultiArray, String
from std_srvs.srv import Trigger

from look_around_ros.nodes import messages
from look_around_ros.nodes.claim import ANOTHER_GRAPH, claim
from look_around_ros.nodes.health import WATCH_PERIOD, ReportingNode, heartbeat
from look_around_ros.nodes.limits import Limits
from look_around_ros.nodes.waits import Waits
from look_around_ros.planning.choice import best_reachable
from look_around_ros.results.progress import progress_line
from look_around_ros.rig import protocol
from look_around_ros.rig.peers import SILENCE, Peers
from look_around_ros.rig.protocol import EpisodeState, Tag, read_pose
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose

WAITING_FOR_NODES = "waiting for "
_RESEND = 1.0
"""Seconds. Every node answers a repeat with its last answer, so a lost message only delays."""
_LONGEST_DECISION = 60.0
_LONGEST_SAVE = 600.0
_NOTHING = "nothing was running"
_WRITERS = ("reconstruction", "recorder")


class PolicyNode(ReportingNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("policy", graph, **options)
        start = self.resolve_service_name(self.topic("look_around/start"))
        self._claim = claim(self.context.get_domain_id(), start)
        self.state = EpisodeState()
        self._limits = Limits(self)
        self._peers = Peers(self.role, self.graph.nodes, time.monotonic())
        self._announcements, self._moves = self.publisher("episode"), self.publisher("move")
        self._step, self._move = -1, Pose(0.0, 0.0)
        self._target: Pose | None = None
        self._measured: Pose | None = None
        self._sent = self._deadline = 0.0
        self._twin_heard = -math.inf
        self._waits = Waits(self)
        self.every(2 * WATCH_PERIOD, self._tick)
        self.listen("health", self._on_health)
        self.listen("arrived", self._on_arrived)
        self.listen("scores", self._on_scores)
        for name, answer in (("start", self._on_start), ("stop", self._on_stop)):
            service, group = self.topic(f"look_around/{name}"), ReentrantCallbackGroup()
            self.create_service(Trigger, service, answer, callback_group=group)
        self._announce()
        if not self.graph.options.autostart:
            self.get_logger().info(
                f"nothing moves until: ros2 service call {start} std_srvs/srv/Trigger"
            )

    @property
    def running(self) -> bool:
        return self.state.status == protocol.RUNNING

    def not_ready_reason(self) -> str:
        peers, now = self._peers, time.monotonic()
        if now - self._twin_heard < SILENCE:
            return ANOTHER_GRAPH
        spent = () if self.running else self.state.tickets
        behind = [role for role in peers.roles if peers.value(role, "ticket") in spent]
        if absent := dict.fromkeys(peers.unheard() + peers.silent(now) + behind):
            return WAITING_FOR_NODES + ", ".join(f"{role}_node" for role in absent)
        for name in self.given & {"agent", "policy"}:
            own, run = getattr(self.graph.choice, name), peers.value("reconstruction", name)
            if own != run:
                return f"policy_node was given {name} {own}, but reconstruction_node runs {run}"
        theirs = (peers.value(role, "obstacle") for role in peers.roles)
        return self._limits.not_ready_reason() or next(filter(None, theirs), "")

    def warning(self) -> str:
        return self.state.reason if self.state.status == protocol.STOPPED else ""

    def close(self) -> None:
        if self.running:
            self._end(protocol.STOPPED, "stopped by shutdown")
            self._announcements.wait_for_all_acked(Duration(seconds=0.3))

    def destroy_node(self) -> None:
        super().destroy_node()
        self._claim.close()

    async def _on_start(self, request: Any, response: Any) -> Any:
        """Answers once the driver has found the head inside its limits."""
        response.message = (
            "an episode is already running" if self.running else self.not_ready_reason()
        )
        if response.message:
            return response
        self._begin()
        episode = self.episode
        if self.graph.options.driver:
            await self._waits.until(
                lambda: not self.running or self._motion() not in ("", "unknown"), _LONGEST_DECISION
            )
        response.success = self.episode != episode or self.state.status != protocol.FAULT
        response.message = episode if response.success else self.state.reason
        return response

    async def _on_stop(self, request: Any, response: Any) -> Any:
        """Answers once the head is known to have stopped."""
        was_running = self.running
        # When idle, it calls off an autostart. While saving, there is nothing left to stop.
        if self.state.status in (protocol.RUNNING, protocol.IDLE) and not self.state.saving:
            self._end(protocol.STOPPED, "stopped on request")
        if not self.graph.options.driver:
            response.success = True
            response.message = "your driver was told to stop" if was_running else _NOTHING
            return response
        harmless = ("stopped",) if was_running else ("stopped", "lost", "")
        known = (*harmless, "homing", "lost")
        await self._waits.until(lambda: self._motion() in known, 2 * SILENCE)
        response.success = self._motion() in harmless
        if response.success:
            response.message = "stopped" if was_running else _NOTHING
        elif self._motion() == "homing":
            response.message = "the episode is over, but nothing can stop the rig on its way home"
        else:
            response.message = "the episode is over, but the head has not been seen to stop"
        return response

    def _motion(self) -> str:
        """What the driver says of the head, once it has joined the latest episode."""
        joined = self.episode and self._peers.value("driver", "episode") == self.episode
        return self._peers.value("driver", "motion") if joined else ""

    def _begin(self) -> None:
        peers = self._peers
        self.episode, self.fault = time.strftime("%Y%m%d-%H%M%S-") + secrets.token_hex(2), ""
        self.state = EpisodeState(
            self.episode,
            protocol.RUNNING,
            head=self._limits.head(),
            budget=self.graph.budget,
            subject=self.rig.subject,
            agent=peers.value("reconstruction", "agent"),
            policy=peers.value("reconstruction", "policy"),
            tickets=tuple(peers.value(role, "ticket") for role in peers.roles),
        )
        self._step, self._target = -1, None
        self._deadline = time.monotonic() + _LONGEST_DECISION
        peers.begin_episode()
        self._announce()

    def _on_health(self, status: Any) -> None:
        beat = heartbeat(status)
        if beat.values.get("role") == self.role and beat.values.get("boot") != self.boot:
            if beat.heard - self._twin_heard > 5 * SILENCE:
                self.get_logger().error(ANOTHER_GRAPH)
            self._twin_heard = beat.heard
        self._peers.hear(beat)
        self._tick()
        if not self.running and (folder := self._folder()) and folder != self.state.folder:
            self.state = dataclasses.replace(self.state, folder=folder)
            self._announce()
        self._waits.check()

    def _folder(self) -> str:
        closed = self.episode and self._peers.value("reconstruction", "closed") == self.episode
        return self._peers.value("reconstruction", "folder") if closed else ""

    def _tick(self) -> None:
        peers, now = self._peers, time.monotonic()
        peers.tick(now)
        if not self.running:
            return
        if self._motion() in ("moving", "homing"):  # However slowly, the head makes progress.
            self._deadline = max(self._deadline, now + _LONGEST_DECISION)
        if trouble := peers.trouble(self.episode, now):
            self._end(protocol.FAULT, trouble)
        elif now > self._deadline:
            unanswered = f"no answer to move {max(self._step, 0)}"
            self._end(protocol.FAULT, "saving does not end" if self.state.saving else unanswered)
        elif self.state.saving:
            writers = [role for role in _WRITERS if role in peers.roles]
            if all(peers.value(role, "closed") == self.episode for role in writers):
                self._end(protocol.FINISHED, self.state.reason)
        elif self._step < 0:
            if all(peers.value(role, "episode") == self.episode for role in peers.roles):
                self._next(Pose(0.0, 0.0))
        elif now - self._sent > _RESEND:
            self._send()

    def _on_arrived(self, message: JointState) -> None:
        tag, pose = read_pose(message)
        if self._current(tag):
            self._measured = pose
            self._target = self._target or pose  # The driver rebases on this same reading.

    def _on_scores(self, message: Float32MultiArray) -> None:
        tag, candidates = messages.read_scores(message)
        if not (self._current(tag) and self._measured and self._target):
            return
        head, measured = self.state.head, self._measured
        best = best_reachable(candidates, head)
        verdict = self.state.budget.verdict(tag.step + 1, tag.expected_error, best is not None)
        if best and not verdict:
            move, self._target = head.move(self._target, best), best
            self._next(move)
        taken_ms = max(0.0, (self.now_ns() - (tag.stamp_ns or self.now_ns())) / 1e6)
        self.state = dataclasses.replace(
            self.state, decision_ms=(*self.state.decision_ms, round(taken_ms, 2))
        )
        self.get_logger().info(progress_line(tag.step + 1, measured, tag.expected_error))
        if verdict:
            self.state = dataclasses.replace(self.state, reason=verdict)
            self._deadline = time.monotonic() + _LONGEST_SAVE
            self._announce()

    def _current(self, tag: Tag) -> bool:
        looking = self.running and not self.state.saving
        return looking and (tag.episode, tag.step) == (self.episode, self._step)

    def _next(self, move: Pose) -> None:
        self._step, self._move, self._measured = self._step + 1, move, None
        travel = self.state.head.seconds((0, 0), move) + 10 * self.rig.timeout
        self._deadline = time.monotonic() + 4 * travel + _LONGEST_DECISION
        self._send()

    def _send(self) -> None:
        self._sent = time.monotonic()
        self._moves.publish(
            messages.tagged_pose(Tag(self.episode, self._step), self._move, self.now_ns())
        )

    def _end(self, status: str, reason: str) -> None:
        self.state = dataclasses.replace(
            self.state, status=status, reason=reason, folder=self._folder()
        )
        self.fault = reason if status == protocol.FAULT else ""
        self._announce()
        if self.fault:
            self.get_logger().error(f"fault: {reason}. The rig holds until the next start.")

    def _announce(self) -> None:
        self._announcements.publish(String(data=self.state.encode()))
        self.facts = {"status": self.state.status, "reason": self.state.reason}
        self.beat()
