"""The choice among scored candidates."""

import numpy as np
from numpy.typing import NDArray

from look_around_ros.settings.motion import Head, Pose


def best_reachable(candidates: NDArray[np.float32], head: Head) -> Pose | None:
    """The highest-scored of `candidates` [N, 3] (pan, tilt, score) that is within the limits."""
    sound = np.isfinite(candidates).all(1) & head.holds(candidates[:, 0], candidates[:, 1])
    if not sound.any():
        return None
    pan, tilt, _ = candidates[sound][candidates[sound, 2].argmax()].tolist()
    return head.clamp(Pose(pan, tilt))
