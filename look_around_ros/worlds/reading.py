"""Reads many scenes or objects at once, into the bytes that a set holds."""

import functools
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.geometry.patches import PICTURE
from look_around_ros.settings.file_kinds import VIEWS_TABLE, is_ros1
from look_around_ros.worlds.images import as_photo, read_image
from look_around_ros.worlds.object_files import read_object
from look_around_ros.worlds.scene_files import read_panorama

HEIGHT = 256
SHAPES = {
    "scene": (HEIGHT, 2 * HEIGHT, 4),
    "object": object_views.SHAPE,
    "photo": (PICTURE, PICTURE, 4),
}
_IN_FLIGHT = 256


def read_many(
    subject: str, paths: Sequence[Path], up: str | None = None
) -> Iterator[NDArray[np.uint8] | InputError]:
    """In order, each file's bytes or why it cannot be read. Memory does not grow with `paths`."""
    workers = os.cpu_count()
    pool: Executor = ThreadPoolExecutor(workers)
    if subject == "object" and len(paths) > 8:  # Parsing and ray casting hold Python's lock.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"))
    try:
        for first in range(0, len(paths), _IN_FLIGHT):
            yield from pool.map(
                functools.partial(_read, subject, up), paths[first : first + _IN_FLIGHT]
            )
    finally:
        pool.shutdown(cancel_futures=True)


def _read(subject: str, up: str | None, path: Path) -> NDArray[np.uint8] | InputError:
    try:
        is_bag = not (path / VIEWS_TABLE).exists() if path.is_dir() else is_ros1(path.name)
        if is_bag:
            from look_around_ros.worlds.recordings import object_from_bag, panorama_from_bag

            if subject == "object":
                return object_from_bag(path)
            layers = panorama_from_bag(path, HEIGHT)
            return layers if subject == "scene" else as_photo(Image.fromarray(layers))
        if subject == "photo":
            return as_photo(read_image(path, 4 * PICTURE))
        if subject == "object":
            return read_object(path, up)
        layers = read_panorama(path, HEIGHT)
    except InputError as error:
        return error
    if len(layers) == HEIGHT:
        return layers
    return np.array(Image.fromarray(layers).resize((2 * HEIGHT, HEIGHT), Image.Resampling.BOX))
