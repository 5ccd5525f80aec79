"""An example picture of a thing to find, as it travels between nodes."""

import base64
import binascii
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.rig.frame import Pixels

MOST_SIDE = 384
_BACKDROP = 128


def plain_example(pixels: Any) -> Pixels:
    """From RGB or RGBA bytes to RGB of at most `MOST_SIDE`. What is transparent becomes grey."""
    pixels = np.asarray(pixels)
    if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
        raise InputError("an example picture must be RGB or RGBA bytes, [height, width, 3 or 4]")
    if pixels.shape[2] == 4:
        alpha = pixels[..., 3:] / np.float32(255)
        pixels = (pixels[..., :3] * alpha + _BACKDROP * (1 - alpha)).round().astype(np.uint8)
    scale = min(1.0, MOST_SIDE / max(pixels.shape[:2]))
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def pack(pixels: Pixels) -> str:
    """As text: the example's height and width, and its bytes in base 64."""
    plain = plain_example(pixels)
    return f"{plain.shape[0]} {plain.shape[1]} {base64.b64encode(plain.tobytes()).decode()}"


def unpack(text: str) -> Pixels:
    try:
        height, width, content = text.split(" ")
        data = np.frombuffer(base64.b64decode(content, validate=True), np.uint8)
        return plain_example(data.reshape(int(height), int(width), 3))
    except (ValueError, binascii.Error) as error:
        raise InputError("example must be a height, a width and RGB bytes in base 64") from error


def packed(example: SimpleNamespace | str) -> str:
    """From an Image message, or from text that is checked."""
    from look_around_ros.rig.decoding import decode  # Only messages need rosbags.

    return pack(unpack(example) if isinstance(example, str) else decode(example, alpha=True))
