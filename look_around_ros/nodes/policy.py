"""policy_node: owns the episode. It starts, chooses each move, and stops."""

import importlib.util
import math
import time
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32MultiArray, Header, String

from look_around_ros.errors import Fault
from look_around_ros.nodes import messages
from look_around_ros.nodes.claim import ANOTHER_GRAPH, claim
from look_around_ros.nodes.health import WATCH_PERIOD, ReportingNode, heartbeat
from look_around_ros.nodes.limits import Limits
from look_around_ros.nodes.looks import Looks
from look_around_ros.nodes.services import Services
from look_around_ros.planning.choice import best_reachable
from look_around_ros.results.progress import progress_line, route_line
from look_around_ros.rig import protocol
from look_around_ros.rig.peers import SILENCE
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.sequencer.supervisor import Supervisor
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose

_TOLD_EVERY = 1.5
"""Least seconds between two lines about a route."""


class PolicyNode(ReportingNode):
    calms_down = False  # `look-around start` waits for its heartbeat.

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("policy", graph, **options)
        start = self.resolve_service_name(self.topic("look_around/start"))
        self._claim = claim(self.context.get_domain_id(), start)
        self._limits = Limits(self)
        self._announcements, self._moves = self.publisher("episode"), self.publisher("move")
        self._supervisor = Supervisor(
            self.graph, time.monotonic(), self.now_ns, self._announce, self._send_move
        )
        self._move: Header | None = None
        self._twin_heard = -math.inf
        self._looks = Looks(self, self._supervisor, self._limits)
        self._ticks = self.every(2 * WATCH_PERIOD, self._tick)
        self._untold: list[str] = []
        self._telling = self.every(0.01, self._tell)
        self.listen("health", self._on_health)
        self.listen("arrived", self._on_arrived)
        self.listen("scores", self._on_scores)
        Services(self, self._looks)
        if importlib.util.find_spec("look_around_msgs"):
            from look_around_ros.nodes.action import LookAction

            LookAction(self, self._looks)
        self._announce(self.state)
        if self.graph.options.autostart:  # The first line of a log is slow, so let it be this.
            self.get_logger().info("the look starts once all nodes are ready")
        else:
            home = self.graph.namespace(self.get_namespace())
            self.get_logger().info(
                f"nothing moves until `look-around start --namespace {home}`, or a call of {start}"
            )

    @property
    def state(self) -> EpisodeState:
        return self._supervisor.state

    @property
    def running(self) -> bool:
        return self._supervisor.running

    def not_ready_reason(self) -> str:
        now, peers = time.monotonic(), self._supervisor.peers
        if now - self._twin_heard < SILENCE:
            return ANOTHER_GRAPH
        if reason := self._supervisor.not_ready_reason(now):
            return reason
        for name in self.given & {"agent", "policy"}:
            own, run = getattr(self.graph.choice, name), peers.value("reconstruction", name)
            if own != run:
                return f"policy_node was given {name} {own}, but reconstruction_node runs {run}"
        own, run = ", ".join(self.graph.purpose.names), peers.value("reconstruction", "purpose")
        if own != run:
            return (
                f"policy_node was given {own or 'no purpose'}, but reconstruction_node "
                f"{run or 'none'}: give both the same"
            )
        return self._limits.not_ready_reason()

    def live_facts(self) -> dict[str, str]:
        return self._looks.facts()

    def warning(self) -> str:
        return self.state.reason if self.state.status == protocol.STOPPED else ""

    def close(self) -> None:
        self._tell()
        if self.running:
            self._supervisor.stop("stopped by shutdown", time.monotonic())
            self._announcements.wait_for_all_acked(Duration(seconds=0.3))
        self._looks.close()

    def destroy_node(self) -> None:
        super().destroy_node()
        self._claim.close()

    def _tick(self) -> None:
        """Between episodes, hearing a heartbeat is tick enough: this node's own come too."""
        self._supervisor.tick(time.monotonic())
        self._looks.check()
        if not self.running:
            self._ticks.cancel()

    def _on_health(self, status: Any) -> None:
        beat = heartbeat(status)
        if beat.values.get("role") == self.role and beat.values.get("boot") != self.boot:
            if beat.heard - self._twin_heard > 5 * SILENCE:
                self.get_logger().error(ANOTHER_GRAPH)
            self._twin_heard = beat.heard
        self._supervisor.hear(beat)
        self._looks.check()

    def _on_arrived(self, message: JointState) -> None:
        answer, move = message.header, self._move
        if move and (
            answer == move if self.graph.options.driver else answer.frame_id == move.frame_id
        ):
            self._supervisor.arrive(protocol.read_pose(message), time.monotonic())

    def _on_scores(self, message: Float32MultiArray) -> None:
        (label, candidates), state = messages.read_scores(message), self.state
        if (label.episode, label.step) != (state.episode, state.step) or state.pose is None:
            return
        try:
            if not label.on_the_way:
                self._decide(label, best_reachable(candidates, state.head), state.pose)
            elif label.route:
                self._supervisor.revise(label.route, time.monotonic())
        except Fault as refusal:
            self._supervisor.fail(str(refusal), time.monotonic())
        self._looks.note(label)
        if label.on_the_way and not self._supervisor.is_patrol:
            line = route_line(label.seen, label.expected_error)
            self.get_logger().info(line, throttle_duration_sec=_TOLD_EVERY)

    def _decide(self, label: protocol.ScoresLabel, best: Pose | None, pose: Pose) -> None:
        taken_ms = max(0.0, (self.now_ns() - label.received_ns) / 1e6)
        best = label.route.end if label.route else best
        due = self._supervisor.decide(best, label.ended, taken_ms, time.monotonic(), label.route)
        if due and not self._supervisor.is_patrol:
            self._untold.append(progress_line(label.step + 1, pose, label.expected_error))
            self._telling.reset()

    def _tell(self) -> None:
        """A moment after a decision: a line of log would hold up a driver in the same process."""
        self._telling.cancel()
        while self._untold:
            self.get_logger().info(self._untold.pop(0))

    def _send_move(self, state: EpisodeState, displacement: Pose) -> None:
        """A user's driver tells moves apart by their frame_id, so it gets a tag there."""
        frame = self.rig.base_frame if self.graph.options.driver else protocol.move_tag(state)
        self._move = messages.header(state.move_stamp_ns, frame)
        self._moves.publish(messages.pose(displacement, self._move))

    def _announce(self, state: EpisodeState) -> None:
        self._announcements.publish(String(data=state.encode()))
        facts = {"status": state.status, "reason": state.reason}
        if (state.episode, facts) != (self.episode, self.facts):
            self.episode, self.facts = state.episode, facts
            self.fault = state.reason if state.status == protocol.FAULT else ""
            self.beat()
            self._ticks.reset()
            if self.fault:
                self.get_logger().error(f"fault: {self.fault}. The rig holds until the next start.")
