"""changes.png: the scene with each change ringed, and the crops of before and after below it."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from look_around_ros.goals.changes.since import COMPARED
from look_around_ros.memory.base import Belief
from look_around_ros.rig.finding import Finding
from look_around_ros.rig.frame import Pixels

CHANGES = "changes.png"
_WIDTH, _CROP, _BAR, _ACROSS, _MOST_CROPPED = 1280, 154, 24, 4, 12
_MARK, _WORDS = (255, 204, 51), (230, 230, 230)


def change_picture(belief: Belief, changes: Sequence[Finding], folder: Path) -> Pixels:
    size = _WIDTH, _WIDTH // 2
    compared = belief.seen * np.uint8(255)
    if (folder / COMPARED).exists():
        compared = np.asarray(Image.open(folder / COMPARED))
    scene, bright = cv2.resize(belief.pixels, size), cv2.resize(compared, size) > 127
    numbered = [(change.facts.get("number", n + 1), change) for n, change in enumerate(changes)]
    cropped = [each for each in numbered if each[1].crops][-_MOST_CROPPED:]
    rows = math.ceil(len(cropped) / _ACROSS)
    sheet = Image.new("RGB", (_WIDTH, size[1] + _BAR + rows * (_CROP + _BAR)), (24, 24, 24))
    sheet.paste(Image.fromarray(cv2.copyTo(scene, bright.view(np.uint8), scene // 3)), (0, _BAR))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    draw.text((6, 3), f"changes: {len(changes)}. Dark parts were not compared.", _WORDS, font)
    for number, change in numbered:
        x, y = (0.5 - change.pan_deg / 360) * _WIDTH, (90 - change.tilt_deg) / 360 * _WIDTH + _BAR
        high = 0.75 * change.size_deg / 360 * _WIDTH + 5
        wide = high / max(math.cos(math.radians(change.tilt_deg)), 0.3)
        for middle in (x - _WIDTH, x, x + _WIDTH):
            draw.ellipse((middle - wide, y - high, middle + wide, y + high), None, _MARK, 2)
        label = min(max(x, 12), _WIDTH - 12), max(y - high - 3, _BAR + 14)
        draw.text(label, str(number), _MARK, font, "mb", stroke_width=2, stroke_fill=0)
    for place, (number, change) in enumerate(cropped):
        row, column = divmod(place, _ACROSS)
        left, top = column * _WIDTH // _ACROSS + 4, size[1] + _BAR + row * (_CROP + _BAR)
        draw.text((left, top + 4), f"{number}: {' and '.join(change.crops)}", _MARK, font)
        for n, crop in enumerate(change.crops.values()):
            sheet.paste(
                Image.fromarray(crop).resize((_CROP, _CROP)), (left + n * (_CROP + 2), top + _BAR)
            )
    return np.asarray(sheet)
