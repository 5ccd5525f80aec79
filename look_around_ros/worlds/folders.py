"""Finding the panoramas in a folder, with their places and splits."""

import csv
import hashlib
import io
import os
from dataclasses import dataclass, replace
from pathlib import Path

from look_around_ros.errors import InputError, unknown
from look_around_ros.worlds.images import SUFFIXES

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


def list_folder(folder: Path) -> list[Entry]:
    """Every image under `folder`. An entry's split is empty unless the folder gives one."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist"
        )
    rows = _manifest(folder.resolve())
    entries = []
    for root, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        for file in files:
            path = Path(root, file).relative_to(folder)
            if path.suffix.lower() in SUFFIXES and not file.startswith("."):
                entries.append(_entry(path, rows.get(path.as_posix(), {})))
    if not entries:
        raise InputError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return sorted(entries, key=lambda entry: entry.name)


def split_by_place(entries: list[Entry]) -> list[Entry]:
    """Keep the splits that are given, and deal whole places into those that are needed.

    Without any, a tenth of the places goes to `val` and a tenth to `test`. Without `val`, a tenth
    of the training places becomes it.
    """
    given = {entry.split for entry in entries}
    needed = ["val", "test"] if given == {""} else [] if "val" in given else ["val"]
    held_out = {entry.place for entry in entries if entry.split in ("val", "test")}
    free = {entry.place for entry in entries if entry.split in ("", "train")} - held_out
    places = sorted(free, key=lambda place: hashlib.sha256(os.fsencode(place)).digest())
    share = max(1, len(places) // 10)
    dealt = {entry.place: entry.split for entry in entries if entry.place in held_out}
    for split in needed[: max(len(places) - 1, 0)]:
        dealt |= dict.fromkeys(places[:share], split)
        places = places[share:]
    return [
        entry
        if entry.split in ("val", "test") or (entry.split and entry.place in held_out)
        else replace(entry, split=dealt.get(entry.place, "train"))
        for entry in entries
    ]


def _entry(path: Path, row: dict[str, str]) -> Entry:
    in_path = (_SPLIT_NAMES.get(part.lower()) for part in path.parts[:-1])
    split = row.get("split", "").lower() or next(filter(None, in_path), "")
    if split and split not in _SPLIT_NAMES:
        raise unknown(f"split of {path} in manifest.csv", split, SPLITS)
    name = path.as_posix()
    return Entry(name, row.get("group") or name, _SPLIT_NAMES.get(split, ""), row.get("label", ""))


def _manifest(folder: Path) -> dict[str, dict[str, str]]:
    """Rows by path within `folder`, from its manifest.csv or else its parent's."""
    for home, prefix in ((folder, ""), (folder.parent, f"{folder.name}/")):
        if (manifest := home / "manifest.csv").is_file():
            try:
                reader = csv.DictReader(io.StringIO(manifest.read_text("utf-8-sig")), restval="")
            except UnicodeDecodeError as error:
                raise InputError(f"{manifest} is not UTF-8: save it as such") from error
            rows = [{k.strip().lower(): v.strip() for k, v in row.items() if k} for row in reader]
            if rows and "path" not in rows[0]:
                if prefix:
                    continue
                raise InputError(f"{manifest} needs commas and a first line with the column path")
            paths = (Path(row["path"].replace("\\", "/")).as_posix() for row in rows)
            return {
                path.removeprefix(prefix): row
                for path, row in zip(paths, rows, strict=True)
                if path.startswith(prefix)
            }
    return {}
