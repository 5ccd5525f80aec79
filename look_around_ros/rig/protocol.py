"""What the nodes write into standard messages. docs/nodes.md defines it; recordings hold it."""

import functools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError
from look_around_ros.files import check_format
from look_around_ros.rig.finding import Finding
from look_around_ros.rig.route import Route
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.settings.purpose import Purpose
from look_around_ros.settings.subjects import SCENE, RigSubject, rig_subject_named

VERSION = 2
IDLE, RUNNING, FINISHED, STOPPED, FAULT = "idle", "running", "finished", "stopped", "fault"
MOVING, LOOKING, RETURNING, SAVING = "moving", "looking", "returning", "saving"
"""The phases of a running episode in which the other nodes have work."""
STILL = "still"
"""The `capture` that is not `MOVING`."""
MOST_FINDINGS = 100
"""A message holds the last so many."""


@dataclass(frozen=True)
class ScoresLabel:
    """The label of the first dimension of `scores`."""

    episode: str
    step: int
    received_ns: int
    """When the glimpse reached the agent's node."""
    expected_error: float | None = None
    ended: str | None = None
    """Why the episode should end here."""
    seen: float | None = None
    """The share that has been seen: of the subject, or of what matters to the goal."""
    route: Route | None = None
    """A continuous route to follow, in place of a move to the best pose."""
    on_the_way: bool = False
    """Whether it tells of the move of `step`, and may revise its `route`, and of no glimpse."""
    findings: tuple[Finding, ...] = ()
    """So far, without their crops."""

    def encode(self) -> str:
        route, findings = self.route and self.route.poses, finding_rows(self.findings)
        return _encode(vars(self) | {"route": route, "findings": findings})

    @classmethod
    def decode(cls, text: str) -> "ScoresLabel":
        fields = _decode(text, episode=str, step=int, received_ns=int)
        required = fields["episode"], fields["step"], fields["received_ns"]
        optional = fields.get("expected_error"), fields.get("ended"), fields.get("seen")
        on_the_way, findings = bool(fields.get("on_the_way")), fields.get("findings", ())
        return cls(*required, *optional, _route(fields), on_the_way, read_findings(findings))


@dataclass(frozen=True)
class EpisodeState:
    """The text of `look_around/episode`."""

    episode: str = ""
    status: str = IDLE
    reason: str = ""
    head: Head = Head()
    budget: Budget = Budget()
    subject: str = SCENE.name
    agent: str = ""
    policy: str = ""
    decision_ms: tuple[float, ...] = ()
    folder: str = ""
    """Where the episode was saved, once its files exist."""
    tickets: tuple[str, ...] = ()
    """One from each node, which shows it that the episode was started just now."""
    phase: str | None = None
    """The sequencer's."""
    step: int = 0
    move_stamp_ns: int = 0
    """The stamp of this step's move. The driver obeys no other."""
    pose: Pose | None = None
    """Where the head last arrived."""
    capture: str = STILL
    still_because: str = ""
    """Why frames on the way are not used, though they were wanted."""
    route: Route | None = None
    """Of this step, if it is continuous."""
    purpose: Purpose = Purpose()
    """What was asked of this look. The graph's own may be code, so that stays out."""
    example: str = ""
    """The picture that was asked for, from `rig.example.pack`, until the nodes have joined."""

    @property
    def looks_at(self) -> RigSubject:
        return rig_subject_named(self.subject)

    def encode(self) -> str:
        fields = vars(self) | {"head": vars(self.head).copy(), "budget": vars(self.budget)}
        fields["route"] = self.route and self.route.poses
        fields["purpose"] = {name: getattr(self.purpose, name) for name in self.purpose.names}
        for name, travel in (("pan", self.head.pan), ("tilt", self.head.tilt)):
            fields["head"][name] = None if travel.continuous else [travel.low, travel.high]
        return _encode(fields)

    @classmethod
    @functools.lru_cache(maxsize=1)  # Each node of a process hears the same text.
    def decode(cls, text: str) -> "EpisodeState":
        texts = dict.fromkeys(("episode", "status", "reason", "subject", "agent", "policy"), str)
        fields = _decode(text, **texts, head=dict, budget=dict, decision_ms=list)
        rig_subject_named(fields["subject"])
        try:
            head = fields["head"]
            pan, tilt = (
                Range.from_radians(*head[name]) if head[name] else Range()
                for name in ("pan", "tilt")
            )
            acceleration = head.get("acceleration", Head.acceleration)
            purpose = Purpose.build(dict(fields.get("purpose", {})))
            purpose.refuse_code_and_paths()
            return cls(
                head=Head(pan, tilt, head["speed"], head["pause"], acceleration),
                budget=Budget.build(fields["budget"]),
                decision_ms=tuple(fields["decision_ms"]),
                folder=fields.get("folder", ""),
                tickets=tuple(fields.get("tickets", ())),
                phase=fields.get("phase"),
                step=fields.get("step", 0),
                move_stamp_ns=fields.get("move_stamp_ns", 0),
                pose=Pose(*fields["pose"]) if fields.get("pose") else None,
                capture=fields.get("capture", STILL),
                still_because=fields.get("still_because", ""),
                route=_route(fields),
                purpose=purpose,
                example=str(fields.get("example", "")),
                **{name: fields[name] for name in texts},
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{text[:80]!r} describes no head") from error


def finding_rows(findings: Sequence[Finding]) -> list[list[Any]]:
    return [[each.kind, *each.numbers().values()] for each in findings[-MOST_FINDINGS:]]


def read_findings(rows: Any) -> tuple[Finding, ...]:
    try:
        return tuple(Finding(*row[:5]) for row in rows)
    except (TypeError, ValueError, KeyError) as error:
        raise InputError("a finding must be a kind, a pan, a tilt, a size and a score") from error


def read_pose(message: Any) -> Pose:
    """The angles of a `move`, `arrived` or `glimpse/pose` JointState."""
    angles = dict(zip(message.name, map(float, message.position), strict=False))
    pose = Pose(angles.get("pan", math.nan), angles.get("tilt", math.nan))
    if not all(map(math.isfinite, pose)):
        raise InputError("a move or a pose needs finite positions named pan and tilt")
    return pose


def move_tag(state: EpisodeState) -> str:
    """Protocol 1's frame_id, which a user's own driver still gets."""
    return _encode({"protocol": 1, "episode": state.episode, "step": state.step})


def tagged_episode(frame_id: str) -> str | None:
    """The episode that a frame_id of protocol 1 names."""
    return _decode(frame_id, episode=str)["episode"] if frame_id.startswith("{") else None


def next_stamp(now_ns: int, previous_ns: int) -> int:
    """The time, but never the previous stamp again, though a clock may stand still."""
    return previous_ns + 1 if 0 <= previous_ns - now_ns < 10**6 else now_ns


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def _route(fields: dict[str, Any]) -> Route | None:
    try:
        return Route.through(fields["route"]) if fields.get("route") else None
    except (TypeError, ValueError) as error:
        raise InputError("a route must be a list of pairs of pan and tilt") from error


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
