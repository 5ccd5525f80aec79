"""driver_node: moves in, commands and arrivals out."""

import time
from typing import Any

from sensor_msgs.msg import JointState

from look_around_ros.errors import Fault, InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.commands import CommandPublisher
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.limits import Limits
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.protocol import EpisodeState, Tag, read_pose, stamp_ns
from look_around_ros.settings.graph import Graph

TICK = 0.02
_OLDEST_MOVE = 5.0
"""Seconds. An older move comes from a bag, not from a live policy."""


class DriverNode(Follower):
    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("driver", graph, **options)
        self._limits, self._commands = Limits(self), CommandPublisher(self)
        self._arrived = self.publisher("arrived")
        self._driver: Driver | None = None
        self.listen("move", self._on_move)

    def obstacle(self) -> str:
        if self.rig.feedback and not self.publishers_of(self.rig.joint_states_topic):
            return f"nothing publishes {self.topic(self.rig.joint_states_topic)}"
        if topic := self._commands.unheard():
            return f"nothing takes {self.rig.command} commands on {topic}"
        return self._limits.obstacle()

    def begin(self, state: EpisodeState) -> None:
        parked = self._driver.setpoint if self._driver and not self.rig.feedback else None
        driver = self._driver = Driver(self.rig, self._limits.head(), self._commands.send, parked)

        def on_joints(message: JointState) -> None:
            driver.joints.update(message.name, message.position, time.monotonic())

        if self.rig.feedback:
            self.while_running(self.follow_joints(on_joints))
        self.while_running(timer=self.every(TICK, self._tick))

    def end(self, reason: str, state: EpisodeState | None) -> None:
        if self._driver:
            self._commands.hold(self._driver)

    def close(self) -> None:
        super().close()
        self._commands.flush()

    def _on_move(self, message: JointState) -> None:
        if not (self.running and self._driver):
            return
        try:
            tag, displacement = read_pose(message)
            if tag.episode != self.episode:
                return
            if abs(age := (self.now_ns() - stamp_ns(message)) / 1e9) > _OLDEST_MOVE:
                raise Fault(
                    f"a move is stamped {age:.0f} s ago: a bag is playing, or clocks differ"
                )
            self._driver.move(tag.step, displacement, time.monotonic())
        except (Fault, InputError) as error:
            self.fail(str(error))
        else:
            self._announce(self._driver)

    def _tick(self) -> None:
        if not (self.running and self._driver):
            return
        try:
            if self._driver.tick(time.monotonic()):
                self._announce(self._driver)
        except Fault as fault:
            publishers = self.publisher_names(self.rig.joint_states_topic)
            flickering = self._driver.joints.flickering(time.monotonic())
            self.fail(f"{fault}: {publishers}" if flickering else str(fault))

    def _announce(self, driver: Driver) -> None:
        if driver.arrival is not None:
            tag = Tag(self.episode, driver.step)
            self._arrived.publish(messages.tagged_pose(tag, driver.arrival, self.now_ns()))
