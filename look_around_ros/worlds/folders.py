"""Finding the scenes or objects in a folder, with their places, splits and labels."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from look_around_ros.errors import InputError, unknown
from look_around_ros.settings.file_kinds import (
    EPISODE_INDEX,
    RECORDING,
    is_ros1,
    is_storage,
    layout_of,
    views_table,
)
from look_around_ros.settings.subjects import OBJECT, PHOTO, SCENE, Subject
from look_around_ros.worlds import cubes, images, meshes
from look_around_ros.worlds.manifest import manifest_rows

SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {name: name for name in SPLITS} | {"valid": "val", "validation": "val"}


@dataclass(frozen=True)
class Entry:
    name: str
    """The path within the folder."""
    place: str
    """Scenes of one place share a split and are resampled together."""
    split: str = ""
    label: str = ""


def list_folder(folder: Path, photos: bool = False) -> tuple[Subject, list[Entry]]:
    """The subject, and what is under `folder`. Images are scenes, unless they are `photos`.

    Where there are objects, images are their textures. In an episode's folder only a sweep's
    recording counts, since the other pictures hold guesses. A split is empty unless it is given.
    """
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist"
        )
    found: dict[Subject, list[Path]] = {OBJECT: [], SCENE: []}
    aliases: dict[Path, Path] = {}  # Other names by which a manifest may know a scene.
    for root, folders, files in os.walk(folder, followlinks=True):
        here = Path(root).relative_to(folder)
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        shows = layout_of(table).subject if (table := views_table(Path(root))) else None
        if shows and not (shows.camera_turns and EPISODE_INDEX in files):
            found[shows].append(here)
            folders[:], files = [], []
        elif EPISODE_INDEX in files:
            folders[:], files = [], [name for name in files if name == RECORDING]
            aliases[here] = here / RECORDING
        elif any(map(is_storage, files)):
            beside = Path(root.removesuffix("-bag"))  # The same sweep, as a folder, counts instead.
            if not ((beside / RECORDING).exists() or _shows_an_object(beside)):
                found[_bag_subject(Path(root))].append(here)
            aliases |= {here / name: here for name in files if is_storage(name)}
            files = []
        for cube in [] if photos else cubes.whole_cubes(Path(root, name) for name in files):
            others = {face.name for side, face in cube.items() if side != "F"}
            files = [name for name in files if name not in others]
            front = here / cube["F"].name
            aliases |= {here / name: front for name in others}
            if len(files) == 1:
                aliases[here] = front
        # A ROS 1 bag that has been converted counts as the folder of the same name.
        bags = [name for name in files if is_ros1(name) and name.split(".")[0] not in folders]
        found[SCENE] += [here / name for name in bags if ".orig." not in name]
        for path in (here / name for name in files if not name.startswith(".")):
            if path.suffix.lower() in meshes.SUFFIXES:
                found[OBJECT].append(path)
            elif path.suffix.lower() in images.SUFFIXES:
                found[SCENE].append(path)
    subject = OBJECT if found[OBJECT] else SCENE
    if not found[subject]:
        raise InputError(f"{folder} holds no images, meshes or sweeps")
    names = {path: path for path in sorted(found[subject])}
    others_too = {alias: path for alias, path in aliases.items() if path in names} | names
    home = folder.resolve()
    rows = manifest_rows(home, others_too, home.name.lower() in _SPLIT_NAMES)
    entries = [_entry(path, rows.get(path, {})) for path in names]
    return PHOTO if photos and subject.can_be_photo else subject, entries


def split_by_place(entries: list[Entry]) -> list[Entry]:
    """Keep the splits that are given, and deal whole places into those that are needed.

    Without any, a tenth of the places goes to `val` and a tenth to `test`. Without `val`, a tenth
    of the training places becomes it.
    """
    given = {entry.split for entry in entries}
    wanted = ("val", "test") if given == {""} else ("val",)
    needed = [split for split in wanted if split not in given]
    dealt = {entry.place: entry.split for entry in entries if entry.split in ("val", "test")}
    free = {entry.place for entry in entries} - set(dealt)
    places = sorted(free, key=lambda place: hashlib.sha256(os.fsencode(place)).digest())
    share = max(1, len(places) // 10)
    for index, split in enumerate(needed[: max(len(places) - 1, 0)]):
        dealt |= dict.fromkeys(places[index * share : (index + 1) * share], split)
    return [
        replace(entry, split=dealt.get(entry.place, "train"))
        if entry.place in free or not entry.split
        else entry
        for entry in entries
    ]


def _shows_an_object(folder: Path) -> bool:
    table = views_table(folder)
    return table is not None and not layout_of(table).subject.camera_turns


def _bag_subject(path: Path) -> Subject:
    from look_around_ros.bags.frames import recorded_subject  # Slow to import, and seldom needed.
    from look_around_ros.bags.storage import Bag

    return recorded_subject(Bag(path))


def _entry(path: Path, row: dict[str, str]) -> Entry:
    """A folder that is not a split is a class, unless the manifest has labels."""
    folders = path.parts[: -2 if path.name == RECORDING else -1]
    in_path = (_SPLIT_NAMES.get(part.lower()) for part in folders)
    split = row.get("split", "").lower() or next(filter(None, in_path), "")
    if split and split not in _SPLIT_NAMES:
        raise unknown(f"split of {path} in manifest.csv", split, SPLITS)
    classes = [part for part in folders if part.lower() not in _SPLIT_NAMES]
    name, label = path.as_posix(), row.get("label", classes[-1] if classes else "")
    return Entry(name, row.get("group") or name, _SPLIT_NAMES.get(split, ""), label)
