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
    data = np.frombuffer(message.data, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if len(data) else None
    if pixels is None:
        raise InputError(f"cannot decompress a frame in format {message.format!r}")
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.dtype not in (np.uint8, np.uint16) or channels == 2:
        raise InputError(f"format {message.format!r} holds no colours: publish, say, rgb8 or mono8")
    if pixels.dtype == np.uint16:
        pixels = cv2.convertScaleAbs(pixels, alpha=1 / 257)
    return convert_color(pixels, f"{_layout(message.format, channels)}8", "rgb8")


def _layout(form: str, channels: int) -> str:
    """What a decompressed picture's channels hold: `mono`, `bayer_rggb`, `bgr`, `rgba`...

    image_transport's format is `<original encoding>; <codec> compressed <stored encoding>`. It
    names no stored encoding if it left the pixels as they were, as in any TIFF. For a JPEG it
    turns a Bayer mosaic into a grey picture, and says mono8.
    """
    original, _, packing = form.lower().partition(";")
    stored = packing.partition("compressed")[2].strip()
    if channels == 1:
        mosaic = re.match(r"bayer_[a-z]+", stored or original)
        return mosaic[0] if mosaic else "mono"
    if not stored and "tiff" in packing:
        stored = original
    return ("rgb" if stored.startswith("rgb") else "bgr") + ("a" if channels == 4 else "")
