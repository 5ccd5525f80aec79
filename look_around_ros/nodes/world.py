"""A 3D world behind sim_node's topics, with a clock of its own."""

import time
from typing import Any

from geometry_msgs.msg import Twist
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from look_around_ros.errors import InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.hardware import HardwareNode
from look_around_ros.nodes.topics import CONTROL
from look_around_ros.nodes.world_hand import Hand
from look_around_ros.nodes.world_poses import WorldPoses
from look_around_ros.nodes.world_truth import WorldTruth
from look_around_ros.settings.world import DEPTH_TOPIC
from look_around_ros.simulation.physics.filming import Filming
from look_around_ros.simulation.physics.world import World

_EPOCH_NS = 1000 * 10**9
"""Where simulated time begins, so that a skewed stamp is still positive."""
_LONGEST_CATCH_UP = 1.0


class WorldTopics:
    """On simulated time, the world takes one short step a tick, and waits for a late frame."""

    def __init__(self, node: HardwareNode) -> None:
        self._node, self.world = node, World(node.graph)
        self._own_clock = bool(node.get_parameter("use_sim_time").value)
        self._filming = Filming(self.world, waits=self._own_clock)
        self._poses, self._truth = WorldPoses(node, self.world), WorldTruth(node, self.world)
        self._clock = self._depth = None
        if self._own_clock:
            self._clock = node.create_publisher(Clock, node.topic("/clock"), 1)
        if node.graph.world and node.graph.world.sim_depth:
            self._depth = node.create_publisher(Image, node.topic(DEPTH_TOPIC), node.image_qos)
        if self.world.robot.drives:
            node.create_subscription(Twist, node.topic("cmd_vel"), self._on_twist, CONTROL)
        if node.graph.options.autostart and node.rig.looks_at.has_mask:
            self._hand = Hand(node, self.world)
        self._epoch_ns = node.booted_ns = _EPOCH_NS if self._own_clock else node.now_ns()
        self._advanced = time.monotonic()
        node.stand_in(self.world.robot.description, self._obey, self._tick)

    def close(self) -> None:
        self._filming.close()

    def _stamp(self, seconds: float) -> int:
        return self._epoch_ns + round(seconds * 1e9)

    def _obey(self, message: Any, joint: str) -> None:
        self._catch_up()
        self.world.controller.obey(message, joint, self.world.angles, self._stamp(self.world.time))

    def _on_twist(self, twist: Twist) -> None:
        self._catch_up()
        try:
            self.world.drive(twist.linear.x, twist.angular.z, left=twist.linear.y)
        except InputError as error:
            self._node.complain(str(error))

    def _catch_up(self) -> None:
        if not self._own_clock:
            now, stamp = time.monotonic(), self._node.now_ns()
            self._advance(min(now - self._advanced, _LONGEST_CATCH_UP))
            self._advanced, self._epoch_ns = now, stamp - round(self.world.time * 1e9)

    def _advance(self, seconds: float) -> None:
        depth = bool(self._depth and self._depth.get_subscription_count())
        self._filming.advance(seconds, self._node.watched, depth)

    def _tick(self) -> None:
        node, world = self._node, self.world
        steps = not (self._clock and self._filming.overdue)
        if steps and self._clock:
            self._advance(node.tick_period)
            stamp = messages.header(self._stamp(world.time), "").stamp
            self._clock.publish(Clock(clock=stamp))
        self._catch_up()
        now_ns = self._stamp(world.time)
        for shot in self._filming.arrivals():
            calibration = self._filming.camera.calibration
            header = node.publish_frame(shot.pixels, calibration, self._stamp(shot.time), now_ns)
            if self._depth and shot.millimetres is not None:
                self._depth.publish(messages.image(shot.millimetres, header, "16UC1"))
            self._truth.publish_camera(shot.camera, header)
        if steps:
            node.publish_joints(world.time, world.angles, now_ns)
            self._poses.publish(now_ns)
