"""What makes a run the same run. One that differs in anything is refused, never resumed."""

import dataclasses
import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch

from look_around_ros.agents.base import Agent
from look_around_ros.agents.checkpoint import checkpoint_of, read_tensors
from look_around_ros.errors import InputError
from look_around_ros.learning.provenance import LEARNED_FROM, Provenance
from look_around_ros.settings.recipe import Recipe
from look_around_ros.worlds.sets import SceneSet, is_prepared, open_set, prepared

_SPOT_CHECKS = 4
_DECODER_LEVELS = 0.5
"""The mean difference on 0 to 255 that two versions of an image library may make."""
_PARTS = {"scenes": "other scenes", "pixels": "other scenes", "init": "another --init"}


def identity(
    recipe: Recipe,
    scenes: SceneSet,
    own: Provenance,
    init: str | None = None,
    without: Collection[str] = (),
) -> dict[str, Any]:
    """`own` is the provenance of `scenes`, and `init` the agent that training starts from.

    `without` names optional parts of that agent which the run does not have.
    """
    return {
        "recipe": dataclasses.asdict(recipe),
        "scenes": [scenes.split(split).fingerprint() for split in LEARNED_FROM],
        "pixels": hashlib.sha256("".join(own.digests).encode()).hexdigest()[:16],
        "init": init and _weights_digest(init, without),
    }


def parts_added_since(resume: Path, agent: Agent[Any]) -> list[str]:
    """The optional parts of `agent` that a paused run lacks, since an earlier release began it."""
    parts = [part for part in agent.optional_parts if getattr(agent.config, part)]
    if not (parts and resume.exists()):
        return []
    names = read_tensors(resume)[0]
    return [part for part in parts if not any(n.startswith(f"agent/{part}.") for n in names)]


def refuse_other_run(path: Path, stored: dict[str, Any], own: dict[str, Any]) -> None:
    """What an earlier release did not store counts as the same, and a new setting as default."""
    theirs, ours = (dataclasses.asdict(Recipe.build(r.get("recipe", {}))) for r in (stored, own))
    settings = [
        f"{name} {theirs[name]}, not {value}"
        for name, value in ours.items()
        if json.dumps(value, sort_keys=True) != json.dumps(theirs[name], sort_keys=True)
    ]
    changes = [text for part, text in _PARTS.items() if stored.get(part, own[part]) != own[part]]
    if settings:
        changes.append(f"another recipe ({'; '.join(settings[:3])})")
    if changes:
        raise InputError(
            f"{path} holds a run with {' and '.join(dict.fromkeys(changes))}: choose another --out"
        )


def scenes_of_run(data: Path, out: Path, photos: bool = False, solids: bool = False) -> SceneSet:
    """`data` as a prepared set. A folder is prepared once, in `out`, and must then stay as it is.

    A file can change and keep its name and size. So those written since are read again, and a
    few others in case the folder is another one.
    """
    cache = out / "scenes"
    reused = is_prepared(cache) and not is_prepared(data)
    scenes = prepared(data, cache, photos, solids)
    if reused:
        files, since = open_set(data, scenes.subject.seen_in_patches), cache.stat().st_mtime
        rows = {entry.name: row for row, entry in enumerate(files.entries)}
        sample = {entry.name for entry in scenes.across_places(_SPOT_CHECKS).entries}
        doubtful = scenes.where(
            lambda entry: entry.name in sample or (data / entry.name).stat().st_ctime > since
        )
        for first in range(0, len(doubtful), 32):
            some = doubtful.subset(range(len(doubtful))[first : first + 32])
            now = files.read([rows[entry.name] for entry in some.entries])
            for entry, old, new in zip(some.entries, some.read(range(len(some))), now, strict=True):
                if np.abs(old.astype(np.int16) - new).mean() > _DECODER_LEVELS:
                    raise InputError(
                        f"{out} holds a run on another {entry.name} than the one in {data}: "
                        "choose another --out"
                    )
    return scenes


def _weights_digest(name: str, without: Collection[str]) -> str:
    """The same for a checkpoint wherever it lies. An agent without one goes by its name."""
    if (path := checkpoint_of(name)) is None:
        return name
    tensors, header = read_tensors(path)
    config = {key: value for key, value in header["config"].items() if key not in without}
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for key in sorted(key for key in tensors if key.partition(".")[0] not in without):
        digest.update(tensors[key].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()[:16]
