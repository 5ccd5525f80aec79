"""The errors that users can mend, and how every entry point reports them."""

import contextlib
import difflib
import sys
from collections.abc import Callable, Iterable, Iterator

BAD_INPUT = 2
INTERRUPTED = 130


class InputError(Exception):
    """A file, setting or installation is wrong. The message is one line that names the cause."""


class Fault(Exception):
    """Something went wrong on the rig, and the episode cannot go on. The message says what."""


class MissingExtraError(ModuleNotFoundError):
    """An optional library is not installed. The message is one line with the command to run.

    It is no InputError, so that it is never taken for one broken file and skipped.
    """


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put round the imports of libraries that only this extra of setup.py installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the {extra} extra ({sys.executable} has no module {error.name}): "
            f"run `pip install '.[{extra}]'` in the checkout",
            name=error.name,
        ) from None


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one that is."""
    choices = sorted(choices)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {kind} {name!r}: {hint}")


def refuse_misspelt(kind: str, given: Iterable[object], known: Iterable[str]) -> None:
    """Refuse a name that looks like a typo for a known one. Other unknown names are allowed."""
    names = [str(name) for name in given]
    missing = set(known) - set(names)
    for name in set(names) - set(known):
        if nearest := difflib.get_close_matches(name, missing, n=1, cutoff=0.8):
            raise unknown(kind, name, nearest)


def describe(error: BaseException) -> str:
    """One line for an error, with the remedy when a library is missing."""
    if isinstance(error, MissingExtraError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        module = (error.name or "").partition(".")[0]
        if module == "rclpy" or module.endswith(("_msgs", "_srvs")):
            return (
                f"ROS 2 is not available (no module {module}): source your ROS 2 setup file or, "
                "where none is installed, run `pip install '.[ros]'` in the checkout"
            )
        return (
            f"{sys.executable} has no module {module}: in a virtual environment, run "
            "`pip install -r requirements.txt` from the checkout, then rebuild a workspace with "
            "`python -m colcon build` so that the nodes use that interpreter"
        )
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split()) or type(error).__name__


def run_reporting(program: str, main: Callable[[], int]) -> int:
    """Run `main` and return its exit status. What a user can mend takes one line of stderr."""
    try:
        return main()
    except (InputError, OSError, ModuleNotFoundError) as error:
        print(f"{program}: error: {describe(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
