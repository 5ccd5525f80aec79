"""Finding shipped files, and writing output that is whole or absent."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from look_around_ros.errors import InputError, unknown

PACKAGE = Path(__file__).resolve().parent


def shipped(*parts: str) -> Path:
    """A path under `launch/`, `config/` or `sim/`: inside an installed package, else beside it."""
    root = PACKAGE if (PACKAGE / "config").is_dir() else PACKAGE.parent
    return root.joinpath(*parts)


def named_file(kind: str, name: str | Path, folder: Path, suffix: str) -> Path:
    """The file that `name` stands for: one shipped in `folder`, or else the user's own path."""
    known = {path.stem: path for path in folder.glob(f"*{suffix}")}
    if str(name) in known:
        return known[str(name)]
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{kind} {path} is a folder, not a file")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{kind} {path} does not exist")
    raise unknown(kind, str(name), known)


def read_small(path: Path, most_megabytes: int = 1) -> bytes:
    """A file of settings or a table, unless it is so large that it must be something else."""
    with path.open("rb") as file:
        content = file.read(most_megabytes * 10**6 + 1)
    if len(content) > most_megabytes * 10**6:
        raise InputError(f"{path} is over {most_megabytes} MB, too large for a file of its kind")
    return content


def write_whole(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file as it was."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def fresh_name(wanted: Path) -> Path:
    """`wanted`, or else the first of `wanted-2`, `wanted-3`... that does not exist."""
    return next(path for path in _numbered(wanted, wanted.suffix) if not os.path.lexists(path))


def fresh_folder(wanted: Path) -> Path:
    """Create a folder with a fresh name, so that no earlier result is overwritten."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for folder in _numbered(wanted, ""):
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _numbered(path: Path, suffix: str) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.name.removesuffix(suffix)}-{number}{suffix}")


def check_format(source: object, found: object, newest: int) -> None:
    """Refuse a stored format that this release does not know."""
    if not isinstance(found, int) or not 1 <= found <= newest:
        raise InputError(
            f"{source} has format {found!r}, and this release reads formats up to {newest}: "
            "upgrade look_around_ros"
        )
