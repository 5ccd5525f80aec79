"""Pictures for a live view: the flat belief with the gaze drawn on it, and the latest frame."""

import functools
import math

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from look_around_ros.geometry.neck import Array
from look_around_ros.memory.base import Belief
from look_around_ros.results.gaze import CASING, COLOURS, Lines
from look_around_ros.rig.frame import Frame, Pixels

WIDTH, HEIGHT, _BAR = 640, 320, 28
_LIVE_SIDE = 480
_BACKGROUND = (24, 24, 24)
_LEGEND = {"seen": "seen", "gaze": "path", "latest": "now", "route": "planned"}
_BITS = 3
"""Of a coordinate, which OpenCV takes for a fraction of a pixel."""


def overview(belief: Belief, lines: Lines, caption: str) -> Pixels:
    """A scene's belief under a `caption`, with the edge of what was seen and the other `lines`."""
    pixels = cv2.resize(belief.pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    for kind, colour in COLOURS.items():
        drawn = _edges(belief.seen) if kind == "seen" else [*_flattened(lines[kind])]
        for shade, width in ((CASING, 4), (colour, 2)):
            cv2.polylines(pixels, drawn, False, shade, width, cv2.LINE_AA, _BITS)
    return np.concatenate([_bar(caption), pixels]).astype(np.uint8, copy=False)


def live(frame: Frame) -> Pixels:
    """The frame, small enough to send often. What is not the object is darkened."""
    shrink = min(1.0, _LIVE_SIDE / max(frame.size))
    height, width = (max(1, round(side * shrink)) for side in frame.size)
    small = np.asarray(cv2.resize(frame.image(), (width, height), interpolation=cv2.INTER_AREA))
    if frame.mask is not None:
        small = small[..., :3] * (0.25 + 0.75 / 255 * small[..., 3:])
    return small.astype(np.uint8, copy=False)


def _edges(seen: NDArray[np.bool_]) -> list[NDArray[np.int32]]:
    """Closed lines round `seen`. Where it meets a side of the picture, they run outside."""
    margin = 8
    large = cv2.blur(cv2.resize(seen * np.uint8(255), (WIDTH, HEIGHT)), (3, 3)) > 127
    padded = np.pad(large, margin, "edge").astype(np.uint8)
    found, _ = cv2.findContours(padded, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    rings = ((edge[:, 0] - margin) * 2**_BITS for edge in found)
    smooth = (np.mean([np.roll(ring, n, 0) for n in range(-3, 4)], 0)[::3] for ring in rings)
    return [np.vstack([ring, ring[:1]]).astype(np.int32) for ring in smooth]


def _flattened(lines: list[Array]) -> list[NDArray[np.int32]]:
    """In pixels. A line that leaves by one side comes again, shifted to the other."""
    drawn = []
    for x, y, z in (line.T for line in lines):
        columns = (0.5 - np.unwrap(np.arctan2(y, x)) / math.tau) * WIDTH
        rows = (0.5 - np.arctan2(z, np.hypot(x, y)) / math.pi) * HEIGHT
        for lap in range(math.floor(columns.min() / WIDTH), math.floor(columns.max() / WIDTH) + 1):
            places = np.column_stack([columns - lap * WIDTH, rows]) - 0.5
            drawn.append((places * 2**_BITS).round().astype(np.int32))
    return drawn


@functools.lru_cache(1)
def _bar(caption: str) -> Pixels:
    bar = Image.new("RGB", (WIDTH, _BAR), _BACKGROUND)
    draw, font = ImageDraw.Draw(bar), ImageFont.load_default(16)
    draw.text((8, _BAR // 2), caption, COLOURS["seen"], font, "lm")
    right = WIDTH - 8.0
    for kind, word in reversed(_LEGEND.items()):
        draw.text((right, _BAR // 2), word, COLOURS[kind], font, "rm")
        right -= font.getlength(word) + 18
    return np.asarray(bar)
