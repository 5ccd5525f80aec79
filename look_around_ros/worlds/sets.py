"""Sets of panoramas: read from a folder as they are needed, or prepared and memory-mapped."""

import dataclasses
import hashlib
import itertools
import json
import random
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from look_around_ros.errors import InputError, describe
from look_around_ros.files import check_format
from look_around_ros.worlds.folders import Entry, list_folder, split_by_place
from look_around_ros.worlds.images import read_panorama

FORMAT = 1
HEIGHT = 256
_SHAPE = (HEIGHT, 2 * HEIGHT, 4)
_INDEX, _PIXELS = "set.json", "pixels.u8"
_CHUNK = 64


@dataclasses.dataclass(frozen=True)
class SceneSet:
    entries: list[Entry]
    read: Callable[[Sequence[int]], NDArray[np.uint8]]
    """From positions in `entries` to bytes [N, 256, 512, 4] of colour and coverage."""

    def __len__(self) -> int:
        return len(self.entries)

    def subset(self, rows: Sequence[int]) -> "SceneSet":
        return SceneSet(
            [self.entries[row] for row in rows], lambda some: self.read([rows[i] for i in some])
        )

    def split(self, name: str) -> "SceneSet":
        return self.subset([row for row, entry in enumerate(self.entries) if entry.split == name])

    def across_places(self, count: int) -> "SceneSet":
        """Up to `count` scenes in a seeded order, with one of every place before a second of any."""
        rows = random.Random(0).sample(range(len(self)), len(self))
        turns: dict[str, Iterator[int]] = defaultdict(itertools.count)
        turn = {row: next(turns[self.entries[row].place]) for row in rows}
        return self.subset(sorted(rows, key=turn.__getitem__)[:count])

    def fingerprint(self) -> str:
        """Tells this list of scenes from another."""
        return _digest([dataclasses.astuple(entry) for entry in self.entries])

    def load(self, rows: Sequence[int], device: torch.device) -> torch.Tensor:
        return torch.from_numpy(self.read(rows)).to(device)


def is_prepared(path: Path) -> bool:
    return (path / _INDEX).is_file()


def open_set(path: Path) -> SceneSet:
    """A prepared set, or a folder with only the splits that it gives."""
    if is_prepared(path):
        return _open_prepared(path)
    entries = list_folder(path)

    def read(rows: Sequence[int]) -> NDArray[np.uint8]:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            return np.stack(list(pool.map(_read, (path / entries[row].name for row in rows))))

    return SceneSet(entries, read)


def prepare(folder: Path, out: Path) -> SceneSet:
    """Write a prepared set, whole or not at all. A file that cannot be read is named and skipped."""
    entries = list_folder(folder)
    if out.exists():
        raise InputError(f"{out} already exists, and a prepared set never replaces anything")
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{out.name}.", dir=out.parent))
    try:
        (draft := scratch / "set").mkdir()
        kept = _write_pixels(folder, entries, draft / _PIXELS)
        if not kept:
            raise InputError(f"{folder} holds no readable panorama")
        scenes = [dataclasses.asdict(entry) for entry in split_by_place(kept)]
        index = {"format": FORMAT, "kind": "panoramas", "shape": _SHAPE, "scenes": scenes}
        (draft / _INDEX).write_text(json.dumps(index | {"source": _signature(folder, entries)}))
        draft.rename(out)
    finally:
        shutil.rmtree(scratch)
    return _open_prepared(out)


def prepared(path: Path, cache: Path) -> SceneSet:
    """`path` if it is a prepared set, else the folder's scenes as prepared once in `cache`."""
    if is_prepared(path):
        return _open_prepared(path)
    if not is_prepared(cache):
        return prepare(path, cache)
    if json.loads((cache / _INDEX).read_bytes()).get("source") != _signature(
        path, list_folder(path)
    ):
        raise InputError(
            f"{cache.parent} holds a run on other files than {path}: choose another --out"
        )
    return _open_prepared(cache)


def _signature(folder: Path, entries: list[Entry]) -> str:
    return _digest([(*dataclasses.astuple(e), (folder / e.name).lstat().st_size) for e in entries])


def _digest(listing: object) -> str:
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()[:16]


def _write_pixels(folder: Path, entries: list[Entry], path: Path) -> list[Entry]:
    def attempt(entry: Entry) -> NDArray[np.uint8] | InputError:
        try:
            return _read(folder / entry.name)
        except InputError as error:
            return error

    kept = []
    progress = tqdm(total=len(entries), desc="preparing", unit="scene", disable=None)
    with path.open("wb") as file, ThreadPoolExecutor(os.cpu_count()) as pool, progress:
        for start in range(0, len(entries), _CHUNK):
            chunk = entries[start : start + _CHUNK]
            for entry, result in zip(chunk, pool.map(attempt, chunk), strict=True):
                if isinstance(result, InputError):
                    progress.write(f"skipped: {result}")
                else:
                    file.write(result.tobytes())
                    kept.append(entry)
                progress.update()
    return kept


def _read(path: Path) -> NDArray[np.uint8]:
    layers = read_panorama(path, HEIGHT)
    if layers.shape == _SHAPE:
        return layers
    return np.array(Image.fromarray(layers).resize((2 * HEIGHT, HEIGHT), Image.Resampling.BOX))


def _open_prepared(path: Path) -> SceneSet:
    try:
        index = json.loads((path / _INDEX).read_bytes())
        check_format(path, index["format"], FORMAT)
        entries = [Entry(**scene) for scene in index["scenes"]]
        pixels = np.memmap(path / _PIXELS, np.uint8, "r", shape=(len(entries), *index["shape"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the prepared set {path} is damaged: {describe(error)}") from error
    return SceneSet(entries, lambda rows: np.asarray(pixels[list(rows)]))
