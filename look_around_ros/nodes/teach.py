"""`look-around teach`: notes where an arm is. It publishes nothing."""

import dataclasses
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.robot import RobotFeed
from look_around_ros.nodes.topics import HEARTBEAT
from look_around_ros.rig.joints import JointTracker
from look_around_ros.rig.object_poses import find_object_layout
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.viewpoints import Viewpoint, Viewpoints

_PATIENCE, _FOR_A_PICTURE = 10.0, 2.0


class TeachNode(GraphNode):
    def __init__(
        self, graph: Graph, known: Viewpoints, name: str, others: Sequence[str], **options: Any
    ) -> None:
        """The arm will be allowed to move between this viewpoint and the `others`."""
        super().__init__("teach", graph, **options)
        self._known, self._name, self._others = known, name, others
        self._joints, self._robot = JointTracker(self.rig), RobotFeed(self)
        self._robot.listen()
        self._began, self._image_frame = time.monotonic(), ""
        self.follow_joints(self._on_joints)
        kind = CompressedImage if self.rig.compressed else Image
        self.create_subscription(kind, self.topic(self.rig.image_topic), self._on_image, HEARTBEAT)
        self.every(0.1, self._try)

    def _on_joints(self, message: Any) -> None:
        self._joints.update(message.name, message.position, self.rig_time())
        self._robot.transforms.hear_joints(message, self.rig_time(), self.now_ns() / 1e9)

    def _on_image(self, message: Any) -> None:
        self._image_frame = message.header.frame_id

    def _try(self) -> None:
        waited, known = time.monotonic() - self._began, self._known
        if self.exit_status is not None or not (self._image_frame or waited > _FOR_A_PICTURE):
            return
        try:
            viewpoint = self._viewpoint()
        except InputError:
            if waited > _PATIENCE:
                raise
            return
        moves = (*known.moves, *((other, self._name) for other in self._others))
        taught = {**known.taught, self._name: viewpoint}
        path = Path(self.rig.viewpoints or "").expanduser()
        dataclasses.replace(known, taught=taught, moves=moves).write(path)
        print(f"{self._name}: turn {viewpoint.turn:.0f}, elevation {viewpoint.elevation:.0f}")
        self.exit_status = 0

    def _viewpoint(self) -> Viewpoint:
        joints, now = self._joints, self.rig_time()
        if complaint := joints.complaint(now):
            raise InputError(complaint)
        if not (joints.fresh(now) and joints.at_rest()):
            raise InputError("the arm does not come to rest")
        layout = find_object_layout(self.rig, self._robot.transforms, self._image_frame)
        assert layout
        if layout.unheard({}) or layout.chain.latest({}) < joints.still_since:
            raise InputError(layout.chain.lack(now, {}) or "the camera's pose is out of date")
        turn, elevation = layout.camera(Lens(1.0, 1.0), {}).pose.degrees()
        angles = [round(math.degrees(joints.reported[name]), 3) for name in self._known.joints]
        return Viewpoint(tuple(angles), round(turn, 2), round(elevation, 2))
