"""Tells a camera that repeats its frames from one that looks at something unchanging."""

import math
import zlib
from typing import Any

import numpy as np

_BUFFERS = 256
"""A stuck driver may hand out this many old frames in turn."""
_LONGEST_CYCLE = 30.0
"""Seconds. After longer, an equal frame is no copy: a simulator's noise comes round again."""
_MOST_BYTES = 200_000


class Repeats:
    """Follows the frames' bytes, which a real sensor's noise changes every time."""

    def __init__(self) -> None:
        self.repeated = False
        """Whether the latest frame is a copy of the one before."""
        self.changed = -math.inf
        """When the last frame came that was not."""
        self._heard: dict[int, tuple[float, float]] = {}
        """When each recent checksum came first and last. The latest is at the end."""
        self._last_original = self._oldest_copied = -math.inf
        self._cycling = False

    @property
    def new(self) -> float:
        """When the last frame came that was no copy or, in a cycle, when the cycle's first did.

        A cycle includes that last original. A return to an earlier pose does not.
        """
        return self._oldest_copied if self._cycling else self._last_original

    def hear(self, data: Any, now: float) -> None:
        whole = np.frombuffer(data, np.uint8)
        checksum = zlib.crc32(whole[:: len(whole) // _MOST_BYTES * 6 + 1].tobytes())
        self.repeated = checksum == next(reversed(self._heard), None)
        if not self.repeated:
            self.changed = now
        first, last = self._heard.pop(checksum, (now, -math.inf))
        if self.repeated or now - last < _LONGEST_CYCLE:
            self._oldest_copied = min(self._oldest_copied, first)
            self._cycling |= first == self._last_original
        else:
            first = self._last_original = self._oldest_copied = now
            self._cycling = False
        self._heard[checksum] = first, now
        if len(self._heard) > _BUFFERS:
            del self._heard[next(iter(self._heard))]
