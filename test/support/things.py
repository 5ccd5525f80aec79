"""A magenta thing to find, and detectors of it."""

import numpy as np
from PIL import Image

from helpers import pixels, scene


def magenta(rgb):
    rows, columns = np.nonzero((rgb[..., [0, 2]].min(2).astype(int) - rgb[..., 1]) > 100)
    return (
        [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, 0.9]] if len(rows) else []
    )


def with_thing(pan, tilt, path="room.png"):
    """A small panorama's file, with a thing about 8 degrees across."""
    room = pixels(scene("interior"), (360, 180))
    room[86 - tilt : 94 - tilt, np.arange(176 - pan, 184 - pan) % 360] = 255, 0, 255
    Image.fromarray(room).save(path)
    return path
