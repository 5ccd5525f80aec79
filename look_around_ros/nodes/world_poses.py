"""A simulated robot's odometry and TF."""

import importlib.util
from typing import Any

from geometry_msgs.msg import Point, Pose, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Odometry

from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.topics import RESULT
from look_around_ros.simulation.physics.placement import Placement
from look_around_ros.simulation.physics.world import World

ODOM = "odom"


def pose_message(placement: Placement) -> Pose:
    position = dict(zip("xyz", placement.position.tolist(), strict=True))
    orientation = dict(zip("xyzw", placement.quaternion.tolist(), strict=True))
    return Pose(position=Point(**position), orientation=Quaternion(**orientation))


class WorldPoses:
    """The links go out on TF unless a robot_state_publisher gives them. Odometry is exact."""

    def __init__(self, node: GraphNode, world: World) -> None:
        self._node, self._world, self._robot = node, world, world.robot
        self._odometry = self._tf = None
        self._gives_links = True
        if self._robot.drives:
            self._odometry = node.create_publisher(Odometry, node.topic(node.rig.odom_topic), 10)
        if importlib.util.find_spec("tf2_msgs"):  # ROS's wheels lack it.
            from tf2_msgs.msg import TFMessage

            self._message = TFMessage
            self._tf = node.create_publisher(TFMessage, node.topic("/tf"), 100)
            static = node.create_publisher(TFMessage, node.topic("/tf_static"), RESULT)
            static.publish(TFMessage(transforms=self._links(0, fixed=True)))
            node.every(1.0, self._look_for_another)

    def publish(self, now_ns: int) -> None:
        base = self._world.link(self._robot.root)
        if self._odometry and self._odometry.get_subscription_count():
            message = Odometry(
                header=messages.header(now_ns, ODOM), child_frame_id=self._robot.root
            )
            message.pose.pose, twist = pose_message(base), message.twist.twist
            twist.linear.x, twist.linear.y, twist.angular.z = self._world.base_velocity.tolist()
            self._odometry.publish(message)
        if self._tf and self._tf.get_subscription_count():
            transforms = self._links(now_ns, fixed=False) if self._gives_links else []
            if self._robot.drives:
                transforms.append(_transform(base, now_ns, ODOM, self._robot.root))
            if transforms:
                self._tf.publish(self._message(transforms=transforms))

    def _look_for_another(self) -> None:
        self._gives_links = "robot_state_publisher" not in self._node.publisher_names("/tf")

    def _links(self, now_ns: int, fixed: bool) -> list[Any]:
        link = self._world.link
        return [
            _transform(link(child).within(link(parent)), now_ns, parent, child)
            for child, (parent, is_fixed) in self._robot.mounts.items()
            if is_fixed == fixed
        ]


def _transform(placement: Placement, now_ns: int, parent: str, child: str) -> TransformStamped:
    message = TransformStamped(header=messages.header(now_ns, parent), child_frame_id=child)
    pose = pose_message(placement)
    message.transform.translation = Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    message.transform.rotation = pose.orientation
    return message
