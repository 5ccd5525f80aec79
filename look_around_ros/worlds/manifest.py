"""Pairs the rows of a folder's manifest.csv with its scenes or objects."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from look_around_ros.errors import InputError
from look_around_ros.worlds import images, meshes
from look_around_ros.worlds.tables import read_table
from look_around_ros.worlds.warning import warn_once

Row = dict[str, str]
Key = tuple[str, ...]
_COLUMNS = ("split", "label", "group")
_SUFFIXES = (*images.SUFFIXES, *meshes.SUFFIXES, ".bag")


class _Leeway(NamedTuple):
    """In what a row's path may differ from a file's."""

    case: bool = False
    suffix: bool = False
    folders: bool = False


_CLOSEST_FIRST = (
    _Leeway(),
    _Leeway(case=True),
    _Leeway(case=True, suffix=True),
    _Leeway(case=True, folders=True),
    _Leeway(case=True, suffix=True, folders=True),
)


def manifest_rows(folder: Path, names: Mapping[Path, Path], is_split: bool) -> dict[Path, Row]:
    """Each scene's row, from the folder's manifest or, if it `is_split`, from its parent's.

    `names` leads from each path that may stand for a scene to that scene, both within `folder`.
    """
    homes = [folder, folder.parent] if is_split else [folder]
    tables = [f for h in homes for f in sorted(h.iterdir()) if f.name.lower() == "manifest.csv"]
    if not tables:
        return {}
    table = tables[0]
    rows, within = read_table(table, "path", optional=_COLUMNS), folder.relative_to(table.parent)
    if not rows:
        raise InputError(f"{table} lists nothing: fill it in, or remove it")
    if within.parts:
        beside = {f.name.casefold() for f in table.parent.iterdir()}
        rows = [row for row in rows if _may_be_in(folder.name.casefold(), beside, row["path"])]
        names = {within / name: scene for name, scene in names.items()}
    paired, strays = _paired(table, rows, names)
    if strays:
        some = ", ".join(repr(row["path"]) for row in strays[:3])
        more = f" and {len(strays) - 3} more" if len(strays) > 3 else ""
        text = f"{table} lists {some}{more}, but there is no such scene or object"
        if unlisted := [scene for scene in names.values() if scene not in paired]:
            raise InputError(
                f"{text}, and it has no row for {within / unlisted[0]}: mend the path, "
                "relative to the manifest, or remove the row"
            )
        warn_once(text)
    return paired


def _may_be_in(split: str, beside: set[str], path: str) -> bool:
    """Whether `path` leads into the folder `split`, or into nothing else that is `beside` it."""
    return next((part for part in path.casefold().split("/") if part in beside), split) == split


def _paired(
    table: Path, rows: list[Row], names: Mapping[Path, Path]
) -> tuple[dict[Path, Row], list[Row]]:
    """The rows by scene, and those that name none. A closer match goes before a looser one."""
    paired: dict[Path, Row] = {}
    for leeway in _CLOSEST_FIRST:
        if not rows:
            break
        whole: dict[Key, set[Path]] = defaultdict(set)
        ends: dict[Key, set[Path]] = defaultdict(set)
        for name, scene in names.items():
            # A scene that has a row of its own is not guessed at.
            if scene not in paired or not (leeway.suffix or leeway.folders):
                whole[key := _key(name.as_posix(), leeway)].add(scene)
                for end in _ends(key) if leeway.folders else ():
                    ends[end].add(scene)
        left = []
        for row in rows:
            key = _key(row["path"], leeway)
            # The row may have fewer folders than the file, or more.
            shorter = (whole[end] for end in _ends(key) if leeway.folders and end in whole)
            found = whole.get(key) or ends.get(key) or next(shorter, set())
            if len(found) > 1:
                options = " or ".join(sorted(map(str, found))[:3])
                raise InputError(f"{table}: {row['path']} may be {options}: give the whole path")
            if found:
                _add(table, paired, min(found), row)
            elif any(leeway) or not _is_other_file(table.parent, Path(row["path"])):
                left.append(row)
        rows = left
    return paired, rows


def _is_other_file(home: Path, name: Path) -> bool:
    """A file that is no scene, such as a texture, may be listed too."""
    return not name.is_absolute() and ".." not in name.parts and (home / name).is_file()


def _add(table: Path, paired: dict[Path, Row], scene: Path, row: Row) -> None:
    first = paired.setdefault(scene, row)
    for column in _COLUMNS:
        if first.get(column) != row.get(column):
            raise InputError(
                f"{table} lists {scene} twice, with the {column} {first[column]!r} "
                f"and {row[column]!r}"
            )


def _key(path: str, leeway: _Leeway) -> Key:
    path = unicodedata.normalize("NFC", path)  # macOS stores an accent as a character of its own.
    if leeway.case:
        path = path.casefold()
    if leeway.suffix and path.endswith(_SUFFIXES):
        path = path.rpartition(".")[0]
    return tuple(path.split("/"))


def _ends(key: Key) -> Iterator[Key]:
    return (key[start:] for start in range(len(key)))
