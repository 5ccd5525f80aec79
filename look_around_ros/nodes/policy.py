"""policy_node: owns the episode. It starts, chooses each move, and stops."""

import dataclasses
import secrets
import time
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32MultiArray, String
from std_srvs.srv import Trigger

from look_around_ros.nodes import messages
from look_around_ros.nodes.health import Peers, ReportingNode
from look_around_ros.nodes.limits import Limits
from look_around_ros.results.progress import progress_line
from look_around_ros.rig import protocol
from look_around_ros.rig.choice import best_reachable
from look_around_ros.rig.protocol import EpisodeState, Tag, read_pose
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose

WAITING_FOR_NODES = "waiting for "
_RESEND = 1.0
"""Seconds. Every node answers a repeat with its last answer, so a lost message only delays."""
_LONGEST_DECISION = 60.0


class PolicyNode(ReportingNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("policy", graph, **options)
        self.state = EpisodeState()
        self._limits = Limits(self)
        self._peers = Peers([role for role in self.graph.nodes if role != self.role])
        self._announcements, self._moves = self.publisher("episode"), self.publisher("move")
        self._step, self._move = -1, Pose(0.0, 0.0)
        self._target: Pose | None = None
        self._measured: Pose | None = None
        self._sent = self._deadline = 0.0
        self._ticks = self.every(0.1, self._tick)
        self._ticks.cancel()
        self.listen("health", self._on_health)
        self.listen("arrived", self._on_arrived)
        self.listen("scores", self._on_scores)
        self.create_service(Trigger, self.topic("look_around/start"), self._on_start)
        self.create_service(Trigger, self.topic("look_around/stop"), self._on_stop)
        self._announce()
        if not self.graph.options.autostart:
            start = self.resolve_service_name(self.topic("look_around/start"))
            self.get_logger().info(
                f"nothing moves until: ros2 service call {start} std_srvs/srv/Trigger"
            )

    @property
    def running(self) -> bool:
        return self.state.status == protocol.RUNNING

    def obstacle(self) -> str:
        if silent := self._peers.silent():
            return WAITING_FOR_NODES + ", ".join(f"{role}_node" for role in silent)
        theirs = (self._peers.value(role, "obstacle") for role in self._peers.roles)
        return self._limits.obstacle() or next(filter(None, theirs), "")

    def warning(self) -> str:
        return self.state.reason if self.state.status == protocol.STOPPED else ""

    def close(self) -> None:
        if self.running:
            self._end(protocol.STOPPED, "stopped by shutdown")
            self._announcements.wait_for_all_acked(Duration(seconds=0.3))

    def _on_start(self, request: Any, response: Any) -> Any:
        response.message = "an episode is already running" if self.running else self.obstacle()
        if not response.message:
            self.episode, self.fault = time.strftime("%Y%m%d-%H%M%S-") + secrets.token_hex(2), ""
            head, choice = self._limits.head(), self.graph.choice
            self.state = EpisodeState(
                self.episode,
                protocol.RUNNING,
                "",
                head,
                self.graph.budget,
                self.rig.subject,
                choice.agent,
                choice.policy,
            )
            self._step, self._target = -1, None
            self._deadline = time.monotonic() + _LONGEST_DECISION
            self._peers.forget_boots()
            self._ticks.reset()
            self._announce()
            response.success, response.message = True, self.episode
        return response

    def _on_stop(self, request: Any, response: Any) -> Any:
        response.success, response.message = (
            True,
            "stopped" if self.running else "nothing was running",
        )
        if self.state.status in (
            protocol.RUNNING,
            protocol.IDLE,
        ):  # Idle: it calls off an autostart.
            self._end(protocol.STOPPED, "stopped on request")
        return response

    def _on_health(self, status: Any) -> None:
        self._peers.hear(status)
        self._tick()

    def _tick(self) -> None:
        if not self.running:
            return
        peers, now = self._peers, time.monotonic()
        if trouble := peers.trouble(self.episode):
            self._end(protocol.FAULT, trouble)
        elif now > self._deadline:
            self._end(protocol.FAULT, f"no answer to move {max(self._step, 0)}")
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
            self._end(protocol.FINISHED, verdict)

    def _current(self, tag: Tag) -> bool:
        return self.running and (tag.episode, tag.step) == (self.episode, self._step)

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
        self.state = dataclasses.replace(self.state, status=status, reason=reason)
        self._ticks.cancel()
        self.fault = reason if status == protocol.FAULT else ""
        self._announce()
        if self.fault:
            self.get_logger().error(f"fault: {reason}. The rig holds until the next start.")

    def _announce(self) -> None:
        self._announcements.publish(String(data=self.state.encode()))
        self.facts = {"status": self.state.status, "reason": self.state.reason}
        self.report()
