"""policy_node: owns the episode. It starts, chooses each move, and stops."""

import math
import time
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float32MultiArray, Header, String
from std_srvs.srv import Trigger

from look_around_ros.errors import Fault
from look_around_ros.nodes import messages
from look_around_ros.nodes.claim import ANOTHER_GRAPH, claim
from look_around_ros.nodes.health import WATCH_PERIOD, ReportingNode, heartbeat
from look_around_ros.nodes.limits import Limits
from look_around_ros.nodes.waits import Waits
from look_around_ros.planning.choice import best_reachable
from look_around_ros.results.progress import progress_line
from look_around_ros.rig import protocol
from look_around_ros.rig.driver import Motion
from look_around_ros.rig.peers import SILENCE
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.sequencer.supervisor import Supervisor
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Pose

_LONGEST_START = 60.0
_NOT_STOPPED = {
    Motion.HOMING: "the episode is over, but nothing can stop the rig on its way home",
    None: "the episode is over, but the head has not been seen to stop",
}


class PolicyNode(ReportingNode):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("policy", graph, **options)
        start = self.resolve_service_name(self.topic("look_around/start"))
        self._claim = claim(self.context.get_domain_id(), start)
        self._limits, self._waits = Limits(self), Waits(self)
        self._announcements, self._moves = self.publisher("episode"), self.publisher("move")
        self._supervisor = Supervisor(
            self.graph, time.monotonic(), self.now_ns, self._announce, self._send_move
        )
        self._move: Header | None = None
        self._twin_heard = -math.inf
        self.every(2 * WATCH_PERIOD, lambda: self._supervisor.tick(time.monotonic()))
        self.listen("health", self._on_health)
        self.listen("arrived", self._on_arrived)
        self.listen("scores", self._on_scores)
        for name, answer in (("start", self._on_start), ("stop", self._on_stop)):
            service, group = self.topic(f"look_around/{name}"), ReentrantCallbackGroup()
            self.create_service(Trigger, service, answer, callback_group=group)
        self._announce(self.state)
        if not self.graph.options.autostart:
            self.get_logger().info(
                f"nothing moves until: ros2 service call {start} std_srvs/srv/Trigger"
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
        return self._limits.not_ready_reason()

    def warning(self) -> str:
        return self.state.reason if self.state.status == protocol.STOPPED else ""

    def close(self) -> None:
        if self.running:
            self._supervisor.stop("stopped by shutdown", time.monotonic())
            self._announcements.wait_for_all_acked(Duration(seconds=0.3))

    def destroy_node(self) -> None:
        super().destroy_node()
        self._claim.close()

    async def _on_start(self, request: Any, response: Any) -> Any:
        """Answers once the driver has found the head inside its limits."""
        supervisor = self._supervisor
        refusal = "an episode is already running" if self.running else self.not_ready_reason()
        if refusal:
            response.message = refusal
            return response
        supervisor.start(self._limits.head(), time.monotonic())
        episode = self.episode
        if self.graph.options.driver:
            await self._waits.until(
                lambda: not self.running or supervisor.motion not in (None, Motion.UNKNOWN),
                _LONGEST_START,
            )
        response.success = self.episode != episode or self.state.status != protocol.FAULT
        response.message = episode if response.success else self.state.reason
        return response

    async def _on_stop(self, request: Any, response: Any) -> Any:
        """Answers once the head is known to have stopped."""
        supervisor, was_running = self._supervisor, self.running
        supervisor.stop("stopped on request", time.monotonic())
        response.success, response.message = True, "nothing was running"
        if not self.graph.options.driver:
            if was_running:
                response.message = "your driver was told to stop"
            return response
        at_rest = (Motion.STOPPED,) if was_running else (Motion.STOPPED, Motion.LOST, None)
        final = (*at_rest, Motion.HOMING, Motion.LOST)
        await self._waits.until(lambda: supervisor.motion in final, 2 * SILENCE)
        if supervisor.motion not in at_rest:
            response.success = False
            response.message = _NOT_STOPPED.get(supervisor.motion, _NOT_STOPPED[None])
        elif was_running:
            response.message = "stopped"
        return response

    def _on_health(self, status: Any) -> None:
        beat = heartbeat(status)
        if beat.values.get("role") == self.role and beat.values.get("boot") != self.boot:
            if beat.heard - self._twin_heard > 5 * SILENCE:
                self.get_logger().error(ANOTHER_GRAPH)
            self._twin_heard = beat.heard
        self._supervisor.hear(beat)
        self._waits.check()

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

    def _decide(self, label: protocol.ScoresLabel, best: Pose | None, pose: Pose) -> None:
        taken_ms = max(0.0, (self.now_ns() - label.received_ns) / 1e6)
        best = label.route.end if label.route else best
        if self._supervisor.decide(best, label.ended, taken_ms, time.monotonic(), label.route):
            self.get_logger().info(progress_line(label.step + 1, pose, label.expected_error))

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
            if self.fault:
                self.get_logger().error(f"fault: {self.fault}. The rig holds until the next start.")
