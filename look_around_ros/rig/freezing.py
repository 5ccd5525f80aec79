"""Tells a camera that repeats its frames from one that looks at something unchanging."""

import math
import zlib
from collections import deque
from typing import Any

import numpy as np

_BUFFERS = 4
"""A stuck driver may hand out this many old frames in turn."""
_MOST_BYTES = 200_000


class Repeats:
    """Follows the frames' bytes, which a real sensor's noise changes every time."""

    def __init__(self) -> None:
        self.repeated = False
        """Whether the latest frame is a copy of the one before."""
        self.changed = -math.inf
        """When the last frame came that was not."""
        self.new = -math.inf
        """When the last frame came that was a copy of no recent one."""
        self._checksums: deque[int] = deque(maxlen=_BUFFERS)

    def hear(self, data: Any, now: float) -> None:
        whole = np.frombuffer(data, np.uint8)
        checksum = zlib.crc32(whole[:: len(whole) // _MOST_BYTES * 6 + 1].tobytes())
        self.repeated = bool(self._checksums) and checksum == self._checksums[-1]
        if checksum not in self._checksums:
            self.new = now
        if not self.repeated:
            self.changed = now
            self._checksums.append(checksum)
