"""Encoding a picture on another core, since OpenCV and Pillow let other threads run."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from look_around_ros.files import write_whole


@contextlib.contextmanager
def written_meanwhile(path: Path, encode: Callable[[], bytes]) -> Iterator[None]:
    """The file is on disk at the block's end, however that ends.

    A pool of threads would refuse the job in a look that outlives a program's main thread.
    """
    errors: list[Exception] = []

    def write() -> None:
        try:
            write_whole(path, encode())
        except Exception as error:
            errors.append(error)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        writer.join()
    if errors:
        raise errors[0]
