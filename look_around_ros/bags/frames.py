"""The glimpses in a bag: those of a recorded episode, or those that capture finds in it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from look_around_ros.bags.rests import frames_at_rests
from look_around_ros.bags.storage import Bag
from look_around_ros.bags.survey import Topics
from look_around_ros.errors import InputError
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import PARTS, PLAIN_PARTS, GlimpseParts
from look_around_ros.rig.protocol import RUNNING, EpisodeState, tagged_episode
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.subjects import SCENE, RigSubject

_POSES = "look_around/glimpse/pose"


@dataclass(frozen=True)
class RecordedGlimpse:
    state: EpisodeState
    """Its episode. A bag without episodes has one for each place, with an unlimited head."""
    frame: Frame
    """With the time at which it was recorded."""


def glimpses(bag: Bag, rig: Rig, recapture: bool = False) -> Iterator[RecordedGlimpse]:
    """Raises InputError, naming what the bag lacks and what it has, if there are none."""
    topics = bag.topics()
    homes = [topic.removesuffix(_POSES) for topic, _ in +topics if topic.endswith(_POSES)]
    try:
        if homes and not recapture:
            yield from _announced(bag, [f"{home}look_around/" for home in homes], +topics)
        else:
            for place, frame in frames_at_rests(bag, rig, +topics):
                name = f"place {place + 1}" if place else ""
                yield RecordedGlimpse(EpisodeState(name, subject=rig.subject), frame)
    except InputError as error:
        listing = ", ".join(
            f"{t} ({kind.rpartition('/')[2]}, {n})" for (t, kind), n in sorted(topics.items())
        )
        damage = "".join(f"; {text}" for text in bag.damage.values())
        raise InputError(f"{bag.path}: {error}. It has {listing or 'no topics'}{damage}") from error


def _announced(bag: Bag, homes: list[str], topics: Topics) -> Iterator[RecordedGlimpse]:
    held = {topic for topic, _ in topics}
    kinds = {home: PARTS if home + PARTS[-1] in held else PLAIN_PARTS for home in homes}
    parts = {home: GlimpseParts(kinds[home]) for home in homes}
    names = {home + name: (home, name) for home in homes for name in (*kinds[home], "episode")}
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


def recorded_subject(bag: Bag) -> RigSubject:
    """What the bag's first episode looked at; a scene if it does not begin with one."""
    with contextlib.closing(bag.records()) as records:  # type: ignore[type-var]
        for _, record in zip(range(100), records, strict=False):
            if record.topic.endswith("look_around/episode"):
                return EpisodeState.decode(record.message().data).looks_at
    return SCENE
