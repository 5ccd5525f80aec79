"""Points from a depth picture."""

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.lens import Lens


def optical_points(depth: NDArray[np.float32], lens: Lens) -> NDArray[np.float32]:
    """[H, W, 3] in the optical frame."""
    across, down = (((np.arange(n) + 0.5) * 2 / n - 1) for n in depth.shape[::-1])
    x = (across * lens.half_width + lens.centre_x).astype(np.float32)
    y = (down * lens.half_height + lens.centre_y).astype(np.float32)
    return np.dstack([depth * x, depth * y[:, None], depth])
