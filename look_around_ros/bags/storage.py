"""The messages in a bag's storage files, in constant memory.

The files are read directly, since metadata.yaml may be missing after a power loss, or wrong.
"""

import re
import shutil
import sqlite3
import struct
import tempfile
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, get_typestore

from look_around_ros.bags import ros1
from look_around_ros.errors import InputError, describe
from look_around_ros.settings.file_kinds import is_ros1, is_storage

TYPES = get_typestore(Stores.ROS2_JAZZY)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Record(NamedTuple):
    topic: str
    kind: str
    time_ns: int
    """When it was recorded."""
    data: bytes
    ros1: bool = False

    def message(self) -> Any:
        try:
            data = self.data
            if self.ros1:
                data = bytes(TYPES.ros1_to_cdr(data, self.kind))
            elif data.startswith(_ZSTD_MAGIC):  # The bag compresses each message.
                data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
            return TYPES.deserialize_cdr(data, self.kind)
        except Exception as error:  # rosbags fails in many ways on bytes that do not fit.
            raise InputError(f"a message on {self.topic} is not a whole {self.kind}") from error


class Bag:
    """A bag's folder, one of its storage files, a ROS 1 bag or a folder with the parts of one."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._files = _storage_files(self.path)
        if not self._files:
            raise InputError(f"{path} is not a bag: it holds no .mcap, .db3 or .bag file")
        self._declared: set[tuple[str, str]] = set()
        self.damage: dict[Path, str] = {}
        """A warning for each damaged file that has been read so far."""
        self.notes: list[str] = []
        """What else its readers have to say about it."""

    def topics(self) -> Counter[tuple[str, str]]:
        """The number of messages by topic and type."""
        counts = Counter((record.topic, record.kind) for record in self.records(()))
        counts.update(dict.fromkeys(self._declared, 0))
        return counts

    def records(self, topics: Container[str] | None = None) -> Iterator[Record]:
        """In recorded order. Those outside `topics`, if it is given, may come without data."""
        for file in self._files:
            if is_ros1(file.name):
                records = (Record(*message, ros1=True) for message in ros1.messages(file))
                yield from self._until_damage(file, records)
            elif ".mcap" in file.suffixes:
                yield from self._until_damage(file, self._mcap(file))
            else:
                yield from self._sqlite(file, topics)

    def _until_damage(self, file: Path, records: Iterator[Record]) -> Iterator[Record]:
        count, first_ns, last_ns = 0, 0, 0
        try:
            for record in records:
                if count == 0:
                    first_ns = record.time_ns
                count, last_ns = count + 1, record.time_ns
                yield record
        except (McapError, ValueError, KeyError, RuntimeError, struct.error, zstandard.ZstdError):
            self.damage[file] = (
                f"{file} is cut short or damaged: read its first {count} messages "
                f"({(last_ns - first_ns) / 1e9:.1f} s)"
            )

    def _mcap(self, file: Path) -> Iterator[Record]:
        kinds: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        with _opened(file) as stream:
            for record in StreamReader(stream, validate_crcs=True).records:
                if isinstance(record, Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, Channel):
                    channels[record.id] = record.topic, kinds.get(record.schema_id, "")
                    self._declared.add(channels[record.id])
                elif isinstance(record, Message):
                    yield Record(*channels[record.channel_id], record.log_time, record.data)

    def _sqlite(self, file: Path, topics: Container[str] | None) -> Iterator[Record]:
        try:
            with ExitStack() as stack:
                plain = file
                if file.suffix == ".zstd":
                    plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag.db3")
                    with _opened(file) as source, plain.open("wb") as target:
                        shutil.copyfileobj(source, target)
                # After a crash, the newest messages are in a log beside the file.
                mode = "mode=ro" if Path(f"{plain}-wal").exists() else "immutable=1"
                database = stack.enter_context(
                    closing(sqlite3.connect(f"{plain.resolve().as_uri()}?{mode}", uri=True))
                )
                names = {
                    n: rest for n, *rest in database.execute("SELECT id, name, type FROM topics")
                }
                self._declared |= {(name, kind) for name, kind in names.values()}
                wanted = ",".join(
                    str(int(n)) for n in names if topics is None or names[n][0] in topics
                )
                for number, time_ns, data in database.execute(
                    f"SELECT topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END "
                    "FROM messages ORDER BY timestamp"
                ):
                    yield Record(names[number][0], names[number][1], time_ns, data or b"")
        except (sqlite3.Error, KeyError, zstandard.ZstdError) as error:
            raise InputError(
                f"{file} is a cut or damaged SQLite file: {describe(error)}"
            ) from error


def _storage_files(path: Path) -> list[Path]:
    """In the order of their numbers. Of two copies of a file, that with the plain name is taken."""
    files = sorted(path.iterdir(), reverse=True) if path.is_dir() else [path]
    by_name = {f.name.removesuffix(".zstd"): f for f in files if is_storage(f.name)}
    if not by_name:
        # `rosbag reindex` and `rosbag compress` leave the earlier file beside the new one.
        ros1_files = [f for f in files if is_ros1(f.name) and f.is_file()]
        by_name = {f.name.replace(".orig.", "."): f for f in ros1_files}
    return sorted(by_name.values(), key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name))


def _opened(file: Path) -> Any:
    return zstandard.open(file) if file.suffix == ".zstd" else file.open("rb")
