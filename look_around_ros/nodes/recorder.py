"""recorder_node: writes each episode to an MCAP bag, the rig's own topics included."""

import contextlib
import copy
import functools
import queue
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from look_around_ros.bags.storage import TYPES, Record
from look_around_ros.bags.writing import BagWriter, offered_qos
from look_around_ros.errors import describe
from look_around_ros.files import fresh_name
from look_around_ros.nodes.follower import Follower
from look_around_ros.nodes.robot import MOTION, STATIC, message_class, offered
from look_around_ros.nodes.topics import RESULT, TOPICS, type_name
from look_around_ros.rig.glimpse_parts import FRAME_PARTS, GLIMPSE_TOPICS
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.rig.transforms import DESCRIPTION, ODOMETRY, TF
from look_around_ros.settings.graph import Graph

_BACKLOG = 200
"""Messages that may wait for the disk. Beyond that, the camera's stream is thinned."""
_FLUSH_AFTER = 0.25
"""Seconds for which a message may stay in memory, where a kill would lose it."""
Waiting = queue.SimpleQueue[tuple[Record, str] | None]
"""Messages with their topics' QoS, and then None."""


class RecorderNode(Follower):
    """Commands to the rig are never recorded, so playing a bag cannot move one."""

    def __init__(self, graph: Graph | None = None, **options: Any) -> None:
        super().__init__("recorder", graph, **options)
        self._queue: Waiting = queue.SimpleQueue()
        self._writer = ThreadPoolExecutor(1)
        self._error, self._streams = (
            "",
            (self.rig.image_topic, *self.rig.layer_topics, "look_around/frame"),
        )
        self._unheard: dict[str, tuple[str, Any]] = {}
        # From the outset, so that an earlier episode's latched glimpse is not taken for a new one.
        for name in (*GLIMPSE_TOPICS, *FRAME_PARTS, "move", "arrived", "scores"):
            self.listen(name, self._taker(f"look_around/{name}", TOPICS[name][0]), raw=True)

    def begin(self, state: EpisodeState) -> None:
        rig, name = self.rig, f"{Path(state.episode).name}-bag"
        self._queue, self._error = queue.SimpleQueue(), ""
        path = fresh_name(Path(self.graph.options.out).expanduser() / name)
        self._writer.submit(self._write, path, self._queue, state.episode)
        frames = CompressedImage if rig.compressed else Image
        kinds = {rig.image_topic: frames, rig.camera_info_topic: CameraInfo}
        for topic, kind in (kinds | dict.fromkeys(rig.layer_topics, Image)).items():
            self.while_running(self.follow(kind, topic, self._taker(topic, kind), 5, raw=True))
        self.while_running(
            self.follow_joints(self._taker(rig.joint_states_topic, JointState), raw=True)
        )
        self._unheard = {
            rig.description_topic: (DESCRIPTION, RESULT),
            f"{rig.tf_topic}_static": (TF, STATIC),
            rig.tf_topic: (TF, MOTION),
            rig.odom_topic: (ODOMETRY, MOTION),
        }
        self._follow_robot()

    def _follow_robot(self) -> None:
        """What places the frames, as soon as something publishes it."""
        for topic, (name, qos) in list(self._unheard.items()):
            if offered(self, topic, name):
                del self._unheard[topic]
                kind = message_class(name)
                take = self._taker(topic, kind)
                self.while_running(
                    self.create_subscription(kind, self.topic(topic), take, qos, raw=True)
                )

    def update(self, state: EpisodeState) -> None:
        self._announce(state)
        self._follow_robot()

    def end(self, reason: str, state: EpisodeState | None) -> None:
        if state:
            self._announce(state)
        self._queue.put(None)

    def close(self) -> None:
        super().close()
        self._writer.shutdown()

    def _announce(self, state: EpisodeState) -> None:
        data = TYPES.serialize_cdr(
            TYPES.types["std_msgs/msg/String"](state.encode()), "std_msgs/msg/String"
        )
        self._taker("look_around/episode", TOPICS["episode"][0], always=True)(bytes(data))

    def _offer(self, topic: str) -> str:
        """The QoS with which a player is to publish."""
        home, _, name = topic.partition("/")
        if home != "look_around" or name not in TOPICS:
            return offered_qos([info.qos_profile for info in self.publishers_of(topic)])
        qos = copy.copy(TOPICS[name][1])
        if name == "episode":
            # Nodes listen only to a latched announcement, so none hears a played one.
            qos.durability = DurabilityPolicy.VOLATILE
        return offered_qos([qos])

    def _taker(self, topic: str, kind: Any, always: bool = False) -> Any:
        name, expendable = self.resolve_topic_name(self.topic(topic)), topic in self._streams
        offer = functools.cache(lambda: self._offer(topic))  # By its first message it is known.

        def take(data: bytes) -> None:
            if not (always or self.running):
                return
            if self._error:
                self.fail(self._error)
            elif expendable and self._queue.qsize() > _BACKLOG:
                self.complain("the disk is too slow: leaving frames out of the bag")
            else:
                self._queue.put((Record(name, type_name(kind), self.now_ns(), data), offer()))

        return take

    def _write(self, path: Path, waiting: Waiting, episode: str) -> None:
        try:
            path.mkdir(parents=True)
            with (path / f"{path.name}.mcap").open("xb") as file:
                bag = BagWriter(file)
                while _write_some(bag, waiting):
                    bag.flush()
                bag.finish()
            self.get_logger().info(f"recorded in {path}")
        except OSError as error:
            self._error = self.fault = f"cannot record to {path}: {describe(error)}"
        self.facts = {"closed": episode}


def _write_some(bag: BagWriter, waiting: Waiting) -> bool:
    """Until it is time to flush, as it is at once for the protocol. False at the episode's end."""
    due = time.monotonic() + _FLUSH_AFTER
    with contextlib.suppress(queue.Empty):
        while (left := due - time.monotonic()) > 0:
            if (item := waiting.get(timeout=left)) is None:
                return False
            bag.write(*item)
            if "/look_around/" in item[0].topic and "/look_around/frame" not in item[0].topic:
                break
    return True
