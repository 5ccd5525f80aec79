"""driver_node: moves in, commands and arrivals out."""

import time
from typing import Any

from sensor_msgs.msg import JointState

from look_around_ros.errors import Fault, InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.commands import CommandPublisher, tell_joints, tick_period
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.limits import Limits
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.gate import NOT_HOMED
from look_around_ros.rig.protocol import EpisodeState, Tag, read_pose, stamp_ns
from look_around_ros.settings.graph import Graph

_OLDEST_MOVE = 5.0
"""Seconds. An older move comes from a bag, not from a live policy."""


class DriverNode(Follower):
    """Its heartbeat tells the policy node what the head does: see `_motion`."""

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("driver", graph, **options)
        self._limits, self._commands = Limits(self), CommandPublisher(self)
        self._arrived = self.publisher("arrived")
        self._driver: Driver | None = None
        self._joints: Any = None
        self._ticks = self.every(tick_period(self.rig), self._tick)
        self._ticks.cancel()
        self._reported, self._announced = "", -1
        self.listen("move", self._on_move)

    def not_ready_reason(self) -> str:
        if self.rig.feedback and not self.publishers_of(self.rig.joint_states_topic):
            return f"nothing publishes {self.topic(self.rig.joint_states_topic)}"
        if topic := self._commands.unheard():
            return f"nothing takes {self.rig.command} commands on {topic}"
        if not (self.rig.feedback or self.rig.home):
            return NOT_HOMED
        if not self.running and self._motion() == "homing":
            return "the rig is still on its way home"
        return self._limits.not_ready_reason()

    def live_facts(self) -> dict[str, str]:
        self._reported = self._motion()
        return super().live_facts() | {"motion": self._reported}

    def begin(self, state: EpisodeState) -> None:
        limits, earlier = self._limits, self._driver
        parked = earlier.parked if earlier and not self.rig.feedback else None
        self._driver = Driver(self.rig, limits.head(), self._commands.send, parked, limits.stops())
        self._announced = -1
        if self.rig.feedback and not self._joints:
            self._joints = self.follow_joints(self._on_joints)
        self._ticks.reset()

    def end(self, reason: str, state: EpisodeState | None) -> None:
        if self._driver:
            self._commands.hold(self._driver)
        if self._motion() == "homing":
            self.get_logger().warning("the rig goes on to its home: that move cannot be stopped")

    def close(self) -> None:
        super().close()
        self._commands.flush()

    def _motion(self) -> str:
        driver, now = self._driver, time.monotonic()
        if driver is None or driver.stopped(now):
            return "stopped"
        if now < driver.homing_until:
            return "homing"
        if not self.running:
            return "braking" if driver.braking(now) else "lost"
        if not driver.placed:
            return "unknown"
        return "moving" if driver.moving(now) else "waiting"

    def _on_joints(self, message: JointState) -> None:
        if self._driver:
            tell_joints(self._driver, message, self)

    def _on_move(self, message: JointState) -> None:
        if not (self.running and self._driver):
            return
        try:
            tag, displacement = read_pose(message)
            if tag.episode != self.episode:
                return
            age = (self.now_ns() - stamp_ns(message)) / 1e9
            if trouble := self.peers.trouble(self.episode, time.monotonic()):
                raise Fault(trouble)
            if tag.step > self._driver.step and abs(age) > _OLDEST_MOVE:
                raise Fault(
                    f"a move is stamped {age:.0f} s ago: a bag is playing, or clocks differ"
                )
            self._driver.move(tag.step, displacement, time.monotonic())
        except (Fault, InputError) as error:
            self.fail(str(error))
        else:
            self._announce(self._driver)

    def _tick(self) -> None:
        driver = self._driver
        assert driver is not None
        try:
            driver.tick(time.monotonic())
            if self.running and self._announced < driver.step:
                self._announce(driver)
        except Fault as fault:
            publishers = self.publisher_names(self.rig.joint_states_topic)
            flickering = driver.joints.flickering(time.monotonic())
            self.fail(f"{fault}: {publishers}" if flickering else str(fault))
        if self._reported in ("unknown", "braking") and self._motion() != self._reported:
            self.report()
        if self.running or driver.braking(time.monotonic()):
            self._ticks.reset()  # A late tick is not followed by an early one.
            return
        self._ticks.cancel()
        if self._joints:
            self.destroy_subscription(self._joints)
            self._joints = None

    def _announce(self, driver: Driver) -> None:
        """Not until every node has been heard, or one could die unnoticed in the first move."""
        if driver.arrival is not None and not self.peers.unheard():
            self._announced = driver.step
            tag = Tag(self.episode, driver.step)
            self._arrived.publish(messages.tagged_pose(tag, driver.arrival, self.now_ns()))
