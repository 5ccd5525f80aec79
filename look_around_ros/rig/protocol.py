"""What the nodes write into standard messages. docs/nodes.md defines it; recordings hold it."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError, unknown
from look_around_ros.files import check_format
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.choices import SHIPPED_AGENTS
from look_around_ros.settings.motion import Head, Pose, Range

VERSION = 1
IDLE, RUNNING, FINISHED, STOPPED, FAULT = "idle", "running", "finished", "stopped", "fault"


@dataclass(frozen=True)
class Tag:
    """Says to which step a message belongs. It is a JointState's frame_id, or an array's label."""

    episode: str
    step: int
    stamp_ns: int | None = None
    """In scores: the stamp of their glimpse."""
    expected_error: float | None = None

    def encode(self) -> str:
        return _encode({k: v for k, v in dataclasses.asdict(self).items() if v is not None})

    @classmethod
    def decode(cls, text: str) -> "Tag":
        fields = _decode(text, episode=str, step=int)
        return cls(
            fields["episode"], fields["step"], fields.get("stamp_ns"), fields.get("expected_error")
        )


@dataclass(frozen=True)
class EpisodeState:
    """The text of `look_around/episode`."""

    episode: str = ""
    status: str = IDLE
    reason: str = ""
    head: Head = Head()
    budget: Budget = Budget()
    subject: str = "scene"
    agent: str = ""
    policy: str = ""
    decision_ms: tuple[float, ...] = ()
    folder: str = ""
    """Where the episode was saved, once its files exist."""
    tickets: tuple[str, ...] = ()
    """One from each node, which shows it that the episode was started just now."""

    @property
    def saving(self) -> bool:
        """Whether the looking is over, and the episode will be finished once its files exist."""
        return self.status == RUNNING and bool(self.reason)

    def encode(self) -> str:
        fields = dataclasses.asdict(self)
        for name, travel in (("pan", self.head.pan), ("tilt", self.head.tilt)):
            fields["head"][name] = None if travel.continuous else [travel.low, travel.high]
        return _encode(fields)

    @classmethod
    def decode(cls, text: str) -> "EpisodeState":
        texts = dict.fromkeys(("episode", "status", "reason", "subject", "agent", "policy"), str)
        fields = _decode(text, **texts, head=dict, budget=dict, decision_ms=list)
        if fields["subject"] not in SHIPPED_AGENTS:
            raise unknown("subject", fields["subject"], SHIPPED_AGENTS)
        try:
            head = fields["head"]
            pan, tilt = (
                Range.from_radians(*head[name]) if head[name] else Range()
                for name in ("pan", "tilt")
            )
            return cls(
                head=Head(pan, tilt, head["speed"], head["pause"]),
                budget=Budget.build(fields["budget"]),
                decision_ms=tuple(fields["decision_ms"]),
                folder=fields.get("folder", ""),
                tickets=tuple(fields.get("tickets", ())),
                **{name: fields[name] for name in texts},
            )
        except (KeyError, TypeError) as error:
            raise InputError(f"{text[:80]!r} describes no head") from error


def read_pose(message: Any) -> tuple[Tag, Pose]:
    """The tag and the angles of a `move`, `arrived` or `glimpse/pose` JointState."""
    angles = dict(zip(message.name, map(float, message.position), strict=False))
    pose = Pose(angles.get("pan", math.nan), angles.get("tilt", math.nan))
    if not all(map(math.isfinite, pose)):
        raise InputError("a move or a pose needs finite positions named pan and tilt")
    return Tag.decode(message.header.frame_id), pose


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def _encode(fields: dict[str, Any]) -> str:
    return json.dumps({"protocol": VERSION} | fields, separators=(",", ":"))


def _decode(text: str, **kinds: type) -> dict[str, Any]:
    try:
        fields = dict(json.loads(text))
    except (TypeError, ValueError) as error:
        raise InputError(f"{text[:80]!r} is not a look_around tag") from error
    check_format("a message", fields.get("protocol"), VERSION)
    for name, kind in kinds.items():
        if not isinstance(fields.get(name), kind):
            raise InputError(f"{text[:80]!r} lacks its {name}")
    return fields
