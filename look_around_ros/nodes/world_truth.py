"""For tests and benchmarks: a 3D world's truth, and ways to change it. No other node uses these."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import ColorRGBA, Header
from std_srvs.srv import SetBool
from visualization_msgs.msg import Marker, MarkerArray

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.topics import CONTROL, RESULT
from look_around_ros.nodes.world_poses import ODOM, pose_message
from look_around_ros.simulation.physics.placement import Placement
from look_around_ros.simulation.physics.world import THE_OBJECT, World

_SHAPES = {Marker.CUBE: "box", Marker.SPHERE: "sphere", Marker.CYLINDER: "cylinder"}


class WorldTruth:
    def __init__(self, node: GraphNode, world: World) -> None:
        self._node, self._world = node, world
        self._frame = ODOM if world.robot.drives else world.robot.root
        self._camera = node.create_publisher(PoseStamped, node.topic("truth/camera"), 50)
        self._boxes = node.create_publisher(MarkerArray, node.topic("truth/things"), RESULT)
        node.create_service(SetBool, node.topic("object_present"), self._place_object)
        node.create_subscription(Marker, node.topic("world/thing"), self._on_thing, CONTROL)
        for name in world.scenery.lights:
            change = functools.partial(self._on_light, name)
            node.create_subscription(ColorRGBA, node.topic(f"world/{name}"), change, CONTROL)
        self._publish_boxes()

    def publish_camera(self, camera: Placement, of_image: Header) -> None:
        if self._camera.get_subscription_count():
            header = Header(stamp=of_image.stamp, frame_id=self._frame)
            self._camera.publish(PoseStamped(header=header, pose=pose_message(camera)))

    def _publish_boxes(self) -> None:
        world, markers = self._world, [Marker(action=Marker.DELETEALL)]
        for name in world.scenery.present:
            (centre, size), frame = world.box(name), self._frame
            if name == THE_OBJECT and world.carrier:
                centre, frame = centre.within(world.link(world.carrier)), world.carrier
            marker = Marker(header=Header(frame_id=frame), ns=name, type=Marker.CUBE)
            marker.pose, marker.color = pose_message(centre), ColorRGBA(g=1.0, a=0.3)
            marker.scale.x, marker.scale.y, marker.scale.z = size.tolist()
            marker.frame_locked = True
            markers.append(marker)
        self._boxes.publish(MarkerArray(markers=markers))

    def _place_object(self, request: Any, response: Any) -> Any:
        with self._changing():
            self._world.set_present(THE_OBJECT, request.data)
            response.success = True
        return response

    def _on_light(self, name: str, colour: ColorRGBA) -> None:
        with self._changing():
            self._world.set_light(name, (colour.r, colour.g, colour.b))

    def _on_thing(self, marker: Marker) -> None:
        world, name = self._world, marker.ns
        position, size, quaternion, colour = (
            [getattr(part, key) for key in keys]
            for part, keys in (
                (marker.pose.position, "xyz"),
                (marker.scale, "xyz"),
                (marker.pose.orientation, "xyzw"),
                (marker.color, "rgb"),
            )
        )
        with self._changing():
            if marker.action == Marker.DELETE:
                world.set_present(name, False)
            elif marker.action != Marker.ADD:
                raise InputError("a thing's action must be ADD or DELETE")
            elif name in world.scenery.things:
                world.move(name, position, quaternion)
            elif marker.type in _SHAPES:
                world.add(name, _SHAPES[marker.type], position, size, colour, quaternion)
            else:
                raise InputError(f"{name!r} is new, so its type must be CUBE, SPHERE or CYLINDER")

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._node.get_logger().warning(f"the world is unchanged: {error}")
        else:
            self._publish_boxes()
