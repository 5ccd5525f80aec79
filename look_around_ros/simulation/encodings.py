"""RGB as cameras send it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.frame import Pixels


def encode(pixels: Pixels, encoding: str) -> NDArray[Any]:
    """The rows of a `sensor_msgs/Image` in one of `settings.graph.ENCODINGS`, little-endian."""
    if encoding.endswith("16"):
        return encode(pixels, encoding.replace("16", "8")).astype("<u2") * 257
    if encoding.startswith("bayer"):
        tile = np.reshape(["rgb".index(letter) for letter in encoding[6:10]], (2, 2))
        channels = np.tile(tile, (pixels.shape[0] // 2, pixels.shape[1] // 2))
        return np.take_along_axis(pixels, channels[..., None], 2)[..., 0]
    if encoding.startswith(("yuv", "nv")):
        return _subsampled(pixels, encoding)
    codes = {"bgr8": "BGR", "rgba8": "RGBA", "bgra8": "BGRA", "mono8": "GRAY"}
    if encoding == "rgb8":
        return pixels
    return cv2.cvtColor(pixels, getattr(cv2, f"COLOR_RGB2{codes[encoding]}"))


def _subsampled(pixels: Pixels, encoding: str) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    planes = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
    luma, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
    if encoding == "nv21":
        return np.vstack([luma, np.dstack([v, u]).reshape(-1, width)])
    chroma = np.dstack([u, v]).reshape(-1, width).repeat(2, 0)
    return np.dstack([chroma, luma] if encoding == "yuv422" else [luma, chroma])
