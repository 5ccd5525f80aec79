"""Writing a rosbag2 bag in MCAP, so that flushed messages survive a crash."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import yaml
from mcap.writer import Writer

from look_around_ros.bags.storage import TYPES, Record
from look_around_ros.files import write_whole

_VERSION = 8
"""Of metadata.yaml: the latest version whose QoS profiles Humble can read too."""
_FOREVER = 2**63 - 1


def offered_qos(profiles: Sequence[Any]) -> str:
    """rclpy's QoS profiles as rosbag2 stores them. `ros2 bag play` offers them in turn."""

    def duration(span: Any) -> dict[str, int]:
        return dict(zip(("sec", "nsec"), divmod(span.nanoseconds or _FOREVER, 10**9), strict=True))

    policies = ("history", "depth", "reliability", "durability", "liveliness")
    spans = ("deadline", "lifespan", "liveliness_lease_duration")
    stored = [
        {name: int(getattr(qos, name)) for name in policies}
        | {name: duration(getattr(qos, name)) for name in spans}
        | {"avoid_ros_namespace_conventions": qos.avoid_ros_namespace_conventions}
        for qos in profiles
    ]
    return yaml.safe_dump(stored) if stored else ""


class BagWriter:
    """Writes to `file`, the one storage file in a bag's folder."""

    def __init__(self, file: IO[bytes]) -> None:
        self._path, self._mcap = Path(file.name), Writer(file)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._topics: list[dict[str, str]] = []
        self._counts: Counter[str] = Counter()
        self._first, self._last = _FOREVER, 0
        self._mcap.start("ros2")
        self.flush()

    def write(self, record: Record, qos: str) -> None:
        """`qos` is from `offered_qos`, and counts with a topic's first message."""
        if record.topic not in self._channels:
            self._declare(record.topic, record.kind, qos)
        time = record.time_ns
        self._mcap.add_message(self._channels[record.topic], time, record.data, time)
        self._counts[record.topic] += 1
        self._first, self._last = min(self._first, time), max(self._last, time)

    def flush(self) -> None:
        self._mcap.flush()

    def finish(self) -> None:
        """Add the index and metadata.yaml."""
        about = self._about()
        self._mcap.add_metadata("rosbag2", {"serialized_metadata": yaml.safe_dump(about)})
        self._mcap.finish()
        self.flush()
        text = yaml.safe_dump({"rosbag2_bagfile_information": about})
        write_whole(self._path.with_name("metadata.yaml"), text)

    def _declare(self, topic: str, kind: str, qos: str) -> None:
        if kind not in self._schemas:
            definition = TYPES.generate_msgdef(kind, ros_version=2)[0]
            self._schemas[kind] = self._mcap.register_schema(kind, "ros2msg", definition.encode())
        offer = {"offered_qos_profiles": qos}
        self._channels[topic] = self._mcap.register_channel(
            topic, "cdr", self._schemas[kind], offer
        )
        self._topics.append(
            {"name": topic, "type": kind, "serialization_format": "cdr"}
            | {"type_description_hash": TYPES.hash_rihs01(kind)}
            | offer
        )

    def _about(self) -> dict[str, Any]:
        def extent() -> dict[str, Any]:  # Anew each time, or YAML would write an alias.
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": max(0, self._last - self._first)},
                "message_count": self._counts.total(),
            }

        return extent() | {
            "version": _VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name} | extent()],
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[topic["name"]]}
                for topic in self._topics
            ],
            "compression_format": "",
            "compression_mode": "",
            "custom_data": {},
            "ros_distro": "jazzy",  # That of the message definitions.
        }
