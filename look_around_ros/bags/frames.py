"""The glimpses in a bag: those of a recorded episode, or those that capture finds in it."""

import contextlib
import dataclasses
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from look_around_ros.bags.storage import Bag
from look_around_ros.errors import InputError
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import PARTS, GlimpseParts
from look_around_ros.rig.joints import STILL
from look_around_ros.rig.protocol import RUNNING, EpisodeState, stamp_ns, tagged_episode
from look_around_ros.rig.separation import Backdrop
from look_around_ros.settings.motion import Head, Pose, wrap
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.subjects import SCENE, RigSubject

_POSES = "look_around/glimpse/pose"
_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_NEW_POSE = math.radians(2)
_JUMP_BACK = 1.0
Topics = Counter[tuple[str, str]]


@dataclass(frozen=True)
class RecordedGlimpse:
    state: EpisodeState
    """Its episode. That of a bag without episodes has no name and an unlimited head."""
    frame: Frame
    """With the time at which it was recorded."""


def glimpses(bag: Bag, rig: Rig, recapture: bool = False) -> Iterator[RecordedGlimpse]:
    """Raises InputError, naming what the bag lacks and what it has, if there are none."""
    topics = bag.topics()
    homes = [topic.removesuffix(_POSES) for topic, _ in +topics if topic.endswith(_POSES)]
    try:
        if homes and not recapture:
            yield from _announced(bag, [f"{home}look_around/" for home in homes])
        else:
            yield from _captured(bag, rig, +topics)
    except InputError as error:
        listing = ", ".join(
            f"{t} ({kind.rpartition('/')[2]}, {n})" for (t, kind), n in sorted(topics.items())
        )
        damage = "".join(f"; {text}" for text in bag.damage.values())
        raise InputError(f"{bag.path}: {error}. It has {listing or 'no topics'}{damage}") from error


def _announced(bag: Bag, homes: list[str]) -> Iterator[RecordedGlimpse]:
    parts = {home: GlimpseParts() for home in homes}
    names = {home + name: (home, name) for home in homes for name in (*PARTS, "episode")}
    states: dict[str, EpisodeState] = {}
    running: dict[str, str] = {}
    taken: set[tuple[str, int]] = set()
    lack = f"it lacks a whole glimpse of an episode announced on {homes[0]}episode"
    for record in bag.records(names):
        if record.topic not in names:
            continue
        home, name = names[record.topic]
        if name == "episode":
            state = EpisodeState.decode(record.message().data)
            states[state.episode] = state
            running[home] = state.episode if state.status == RUNNING else ""
        elif glimpse := parts[home].add(name, record.message()):
            frame = glimpse.frame
            # Protocol 1 named the episode in place of the frame.
            if episode := tagged_episode(frame.base_frame):
                frame = dataclasses.replace(frame, base_frame=Frame.base_frame)
            episode = episode or running.get(home)
            if frame.mask is not None and not frame.mask.any():
                lack = "no object found: the mask of every glimpse is empty"
            elif episode and episode in states and (episode, glimpse.stamp_ns) not in taken:
                taken.add((episode, glimpse.stamp_ns))
                timed = dataclasses.replace(frame, time=record.time_ns / 1e9)
                yield RecordedGlimpse(states[episode], timed)
    if not taken:
        raise InputError(lack)


def _captured(bag: Bag, rig: Rig, topics: Topics) -> Iterator[RecordedGlimpse]:
    """Wherever the head rests at a new pose, a frame is wanted, as if the driver had said so."""
    lenses, backdrop = LensSource(rig), Backdrop(rig)
    rig = _with_topics(rig, topics, lenses.needs_info)
    lenses.rig = rig
    capture, state = Capture(rig, lenses, backdrop), EpisodeState(subject=rig.subject)
    last: Pose | None = None
    broken = ""
    latest, heard, cause = -math.inf, -math.inf, f"the head never rests for {rig.settle:g} s"
    wanted = (rig.image_topic, rig.joint_states_topic, rig.camera_info_topic)
    for record in (record for record in bag.records(wanted) if record.topic in wanted):
        now = record.time_ns / 1e9
        if now < latest - _JUMP_BACK:
            capture = Capture(rig, lenses, backdrop)
        latest, joints, frame = now, capture.joints, None
        try:
            message = record.message()
            if record.topic == rig.camera_info_topic:
                lenses.hear(message)
            elif record.topic == rig.joint_states_topic:
                joints.update(message.name, message.position, now)
                heard = now
            else:
                stamp = stamp_ns(message) / 1e9
                frame = capture.offer(message, stamp, now - stamp, now)
        except InputError as error:
            broken = str(error)
            continue
        if frame:
            last = frame.pose
            yield RecordedGlimpse(state, dataclasses.replace(frame, time=now))
        elif capture.pose is not None:
            cause = capture.waiting
            if Head().distance(joints.pose, capture.pose) > 2 * STILL:
                capture.pose = None
        elif joints.at_rest() and (last is None or Head().distance(joints.pose, last) > _NEW_POSE):
            capture.want(Pose(*map(wrap, joints.pose)), now)
    if last is None:
        raise InputError(f"no glimpse in it: {capture.joints.complaint(heard) or broken or cause}")


def _with_topics(rig: Rig, topics: Topics, needs_info: bool) -> Rig:
    """The rig with the bag's names: its own topics if they are there, else the only fit."""
    needs = {"image_topic": _IMAGES, "joint_states_topic": ("sensor_msgs/msg/JointState",)}
    if needs_info:
        needs["camera_info_topic"] = ("sensor_msgs/msg/CameraInfo",)
    found, lacks = {}, []
    for setting, kinds in needs.items():
        fitting = [t for t, kind in topics if kind in kinds and "/look_around/" not in t]
        wanted = "/" + getattr(rig, setting).lstrip("/")
        named = [t for t in fitting if t == wanted] or [t for t in fitting if t.endswith(wanted)]
        options = named or (fitting if getattr(rig, setting) == getattr(Rig, setting) else [])
        if len(options) == 1:
            found[setting] = options[0]
        elif options:
            lacks.append(f"one choice among {', '.join(options)} (set {setting})")
        elif not (rig.looks_at.has_mask and setting == "camera_info_topic"):
            remedy = " (or set fov)" if setting == "camera_info_topic" else ""
            lacks.append(f"{kinds[0].rpartition('/')[2]} messages on {wanted}{remedy}")
    if lacks:
        raise InputError(f"it lacks {' and '.join(lacks)}")
    return dataclasses.replace(rig, **found)  # type: ignore[arg-type]


def recorded_subject(bag: Bag) -> RigSubject:
    """What the bag's first episode looked at; a scene if it does not begin with one."""
    with contextlib.closing(bag.records()) as records:  # type: ignore[type-var]
        for _, record in zip(range(100), records, strict=False):
            if record.topic.endswith("look_around/episode"):
                return EpisodeState.decode(record.message().data).looks_at
    return SCENE
