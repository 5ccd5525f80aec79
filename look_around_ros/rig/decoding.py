"""From `Image` and `CompressedImage` messages, live or recorded, to RGB."""

import re
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ENCODINGMAP, ImageError, convert_color, image_to_cvimage

from look_around_ros.errors import InputError
from look_around_ros.rig.frame import Pixels


def decode(message: Any, alpha: bool = False) -> Pixels:
    """[h, w, 3], or with `alpha` an rgba8 image whole.

    Raises InputError for a frame that is broken or holds no colours.
    """
    try:
        pixels = _decompress(message) if hasattr(message, "format") else _unpack(message, alpha)
    except (ImageError, cv2.error) as error:
        raise InputError(f"cannot convert a frame: {error}") from error
    return np.require(pixels, np.uint8, ["C", "W"])


def _unpack(message: Any, alpha: bool) -> Any:
    encoding = {"8UC1": "mono8"}.get(message.encoding, message.encoding.lower())
    if encoding not in ENCODINGMAP:
        raise InputError(
            f"encoding {message.encoding!r} names no colours: publish, say, rgb8 or mono8"
        )
    bits, _, _, channels = ENCODINGMAP[encoding]
    data, row = np.frombuffer(message.data, np.uint8), message.width * channels * bits // 8
    rows = message.height
    if encoding.startswith("nv") and len(data) >= rows * 3 // 2 * message.step:
        rows = rows * 3 // 2  # The chroma plane follows.
    if not 0 < row <= message.step or not 0 < rows * message.step <= len(data):
        raise InputError(
            f"a {message.width}x{message.height} {encoding} frame with step {message.step} "
            f"cannot be in {len(data)} bytes"
        )
    tight = np.ascontiguousarray(data[: rows * message.step].reshape(rows, -1)[:, :row])
    fields = {"height": rows, "width": message.width, "is_bigendian": bool(message.is_bigendian)}
    plain: Any = SimpleNamespace(encoding=encoding, data=tight, **fields)
    return image_to_cvimage(plain, "rgba8" if alpha and encoding == "rgba8" else "rgb8")


def _decompress(message: Any) -> Any:
    """image_transport's format is `<original encoding>; <codec> compressed <stored encoding>`."""
    bayer = re.match(r"bayer_[a-z]+", message.format)
    flags = cv2.IMREAD_GRAYSCALE if bayer else cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = (
        cv2.imdecode(np.frombuffer(message.data, np.uint8), flags) if len(message.data) else None
    )
    if pixels is None:
        raise InputError(f"cannot decompress a frame in format {message.format!r}")
    stored = "rgb8" if "compressed rgb" in message.format else "bgr8"
    return convert_color(pixels, f"{bayer[0]}8" if bayer else stored, "rgb8")
