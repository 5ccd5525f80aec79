"""driver_node: moves in, commands and arrivals out."""

import math
import time
from collections import deque
from pathlib import Path
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from look_around_ros.errors import Fault, InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.commands import CommandPublisher, reading, tick_period
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.health import WATCH_PERIOD
from look_around_ros.nodes.limits import Limits
from look_around_ros.nodes.planner import PlannerLink
from look_around_ros.rig.driver import STILL_HOMING, Driver, Motion
from look_around_ros.rig.gate import NOT_HOMED
from look_around_ros.rig.joints import Reading
from look_around_ros.rig.protocol import MOVING, RETURNING, EpisodeState, read_pose, stamp_ns
from look_around_ros.rig.taught_driver import TaughtDriver
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.rig import POSE
from look_around_ros.settings.viewpoints import Viewpoints

_OVERTIME = 0.5
"""Seconds past the budget at which a head that has fallen behind its route is braked."""
_RECALLED = 0.2
"""Seconds of early readings that are kept beyond the settling time."""


class DriverNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("driver", graph, **options)
        self._limits = Limits(self)
        self._commands = PlannerLink(self) if self.rig.command == POSE else CommandPublisher(self)
        self._arrived = self.publisher("arrived")
        self._driver: Driver | None = None
        self._early: deque[Reading] = deque(maxlen=10_000)
        """The latest readings, while an autostart waits for the other nodes."""
        listens = self.rig.feedback and self.graph.options.autostart
        self._joints = self.follow_joints(self._on_joints) if listens else None
        self._ticks = self.every(tick_period(self.rig), self._tick)
        self._ticks.cancel()
        self._reported = Motion.STOPPED
        self._moves: deque[JointState] = deque(maxlen=10)
        self._unanswered: Header | None = None
        """Of the move under way."""
        self._overdue = math.inf
        self.listen("move", self._on_move)

    def not_ready_reason(self) -> str:
        if self.rig.feedback and not self.is_published(self.rig.joint_states_topic):
            return f"nothing publishes {self.topic(self.rig.joint_states_topic)}"
        if topic := self._commands.unheard():
            return f"nothing takes {self.rig.command} commands on {topic}"
        if not (self.rig.feedback or self.rig.home):
            return NOT_HOMED
        if not self.running and self._motion() is Motion.HOMING:
            return STILL_HOMING
        return self._limits.not_ready_reason()

    def live_facts(self) -> dict[str, str]:
        self._reported = self._motion()
        return super().live_facts() | {"motion": self._reported.value}

    def begin(self, state: EpisodeState) -> None:
        self._driver = self._new_driver()
        self._driver.recall(self._early)
        self._early.clear()
        self._unanswered, self._overdue = None, math.inf
        if self.rig.feedback and not self._joints:
            self._joints = self.follow_joints(self._on_joints)
        self._tick_again(resting=False)

    def _new_driver(self) -> Driver:
        rig, head, commands, earlier = self.rig, self._limits.head(), self._commands, self._driver
        if isinstance(commands, PlannerLink):
            return commands.driver(head)
        if rig.viewpoints:
            viewpoints = Viewpoints.read(Path(rig.viewpoints).expanduser(), rig.joints)
            return TaughtDriver(rig, head, commands.send, viewpoints)
        parked = earlier.parked if earlier and not rig.feedback else None
        return Driver(rig, head, commands.send, parked, self._limits.stops())

    def end(self, reason: str, state: EpisodeState | None) -> None:
        if self._driver:
            self._commands.hold(self._driver)
        if self._motion() is Motion.HOMING:
            self.get_logger().warning("the rig goes on to its home: that move cannot be stopped")

    def close(self) -> None:
        super().close()
        self._commands.flush()

    def _motion(self) -> Motion:
        return self._driver.motion(self.rig_time()) if self._driver else Motion.STOPPED

    def _on_joints(self, message: JointState) -> None:
        latest = reading(message, self)
        if self._driver:
            self._driver.joints.update(*latest)
            return
        self._early.append(latest)
        while latest.now - self._early[0].now > self.rig.settle + _RECALLED:
            self._early.popleft()

    def _on_move(self, message: JointState) -> None:
        self._moves.append(message)
        if self.running:
            self.update(self.state)

    def update(self, state: EpisodeState) -> None:
        """A move is made once it has both come and been announced, so a bag's never is."""
        if self._driver and state.capture != MOVING:
            self._driver.cut_short(self.rig_time())
        move = next((m for m in self._moves if stamp_ns(m) == state.move_stamp_ns), None)
        if not (move and self._driver and state.phase in (MOVING, RETURNING)):
            return
        self._moves.clear()
        try:
            if trouble := self.peers.trouble(self.episode, time.monotonic()):
                raise Fault(trouble)
            self._driver.move(state.step, read_pose(move), self.rig_time(), state.route)
        except (Fault, InputError) as error:
            self.fail(str(error))
        else:
            self._unanswered = move.header
            if state.step == 1 and state.budget.seconds is not None:
                overdue = self.rig_time() + state.budget.seconds + _OVERTIME
                self._overdue = min(self._overdue, overdue)
            self._tick_again(resting=False)

    def _tick(self) -> None:
        driver = self._driver
        assert driver is not None
        try:
            if self.rig_time() > self._overdue:
                driver.cut_short(self.rig_time())
            driver.tick(self.rig_time())
            if self.running:
                self._answer(driver)
        except Fault as fault:
            publishers = self.publisher_names(self.rig.joint_states_topic)
            flickering = driver.joints.flickering(self.rig_time())
            self.fail(f"{fault}: {publishers}" if flickering else str(fault))
        if self._reported in (Motion.UNKNOWN, Motion.BRAKING) and self._motion() != self._reported:
            self.report()
        if self.running or driver.braking(self.rig_time()):
            self._tick_again(resting=self.running and self._unanswered is None and driver.moves > 0)
            return
        self._ticks.cancel()
        if self._joints:
            self.destroy_subscription(self._joints)
            self._joints = None

    def _tick_again(self, resting: bool) -> None:
        """From now, so that a late tick is not followed by an early one.

        While the head rests, the agent decides, and every tick would hold it up.
        """
        seconds = WATCH_PERIOD if resting else tick_period(self.rig)
        self._ticks.timer_period_ns = round(seconds * 1e9)
        self._ticks.reset()

    def _answer(self, driver: Driver) -> None:
        """Not until every node has been heard, or one could die unnoticed in the first move."""
        if self._unanswered and driver.arrival and not self.peers.unheard():
            self._arrived.publish(messages.pose(driver.arrival, self._unanswered))
            self._unanswered = None
