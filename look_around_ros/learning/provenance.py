"""Which scenes a checkpoint has learned from, so that they are never passed off as held out."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from look_around_ros.agents.checkpoint import training_of
from look_around_ros.worlds.folders import split_by_place
from look_around_ros.worlds.sets import SceneSet

LEARNED_FROM = ("train", "val")
TEST_SPLIT = "the test split"
MOST_DIGESTS = 2048
"""Of a larger split only a sample is read, so that training starts at once."""


def digests(scenes: SceneSet) -> list[str]:
    """One for each scene, by its pixels, whatever its name or folder."""
    rows = range(len(scenes))
    return [
        # Every seventh byte meets every channel, row and column, at a fraction of the cost.
        hashlib.sha256(layers.ravel()[::7].tobytes()).hexdigest()[:12]
        for first in rows[::32]
        for layers in scenes.read(rows[first : first + 32])
    ]


def with_splits(scenes: SceneSet) -> SceneSet:
    """With the splits that `train` and `prepare` give the same folder."""
    return replace(scenes, entries=split_by_place(scenes.entries))


@dataclass(frozen=True)
class Provenance:
    """The scenes that weights were fitted or chosen on, those of earlier trainings included."""

    digests: list[str] = field(default_factory=list)
    fingerprints: list[str] = field(default_factory=list)
    """Of whole splits for which `digests` fall short: large ones, and those up to release 0.2.1."""

    def __add__(self, other: "Provenance") -> "Provenance":
        return Provenance(
            sorted({*self.digests, *other.digests}),
            sorted({*self.fingerprints, *other.fingerprints}),
        )

    @classmethod
    def of_scenes(cls, scenes: SceneSet) -> "Provenance":
        splits = [scenes.split(name) for name in LEARNED_FROM]
        return cls(
            [digest for split in splits for digest in digests(split.across_places(MOST_DIGESTS))],
            [split.fingerprint() for split in splits if len(split) > MOST_DIGESTS],
        )

    @classmethod
    def of_agents(cls, names: Iterable[object]) -> "Provenance":
        """`names` are as `load_agent` takes them."""
        return sum((cls._stored(training_of(str(name))) for name in names), cls())

    @classmethod
    def _stored(cls, training: dict[str, Any]) -> "Provenance":
        return cls(**training.get("learned_from", {"fingerprints": training.get("scenes", [])}))

    def names_in(self, scenes: SceneSet, everything: SceneSet | None = None) -> set[str]:
        """Those of `scenes`, a part of `everything`, that the weights have learned from."""
        splits = map(with_splits(everything or scenes).split, LEARNED_FROM)
        known = [split for split in splits if split.fingerprint() in self.fingerprints]
        names = {entry.name for split in known for entry in split.entries}
        if own := set(self.digests):
            pairs = zip(scenes.entries, digests(scenes), strict=True)
            names |= {entry.name for entry, digest in pairs if digest in own}
        return names & {entry.name for entry in scenes.entries}


@dataclass(frozen=True)
class Scored:
    """The scenes of a result."""

    scenes: SceneSet
    what: str
    left_out: int = 0
    not_held_out: int = 0

    def facts(self) -> dict[str, Any]:
        return {"scored": self.what, "left_out": self.left_out, "not_held_out": self.not_held_out}


def held_out(scenes: SceneSet, what: str, learned_from: set[str]) -> Scored:
    """`scenes` without those that a method has `learned_from`, unless that would leave none."""
    if others := scenes.where(lambda entry: entry.name not in learned_from):
        return Scored(others, what, left_out=len(scenes) - len(others))
    return Scored(scenes, what, not_held_out=len(scenes))
