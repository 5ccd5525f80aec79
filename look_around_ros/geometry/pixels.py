"""From tensors to the pixels that files and messages hold."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor


def to_bytes(image: Tensor) -> NDArray[np.uint8]:
    """[H, W, 3] from [1 or 3, H, W] in [0, 1]."""
    pixels = (image * 255).round_().byte().expand(3, -1, -1).permute(1, 2, 0)
    return pixels.contiguous().cpu().numpy()
