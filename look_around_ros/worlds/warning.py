"""Warnings about the files that are read."""

import functools
import sys

_CLEAR_LINE = "\r\x1b[K"


@functools.cache
def warn_once(text: str) -> None:
    """A folder may be read many times. On a terminal, the warning takes a progress bar's line."""
    start = _CLEAR_LINE if sys.stderr.isatty() else ""
    sys.stderr.write(f"{start}warning: {text}\n")
