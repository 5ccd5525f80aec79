"""GPano tags: what part of the sphere an image shows, and how its camera leant."""

import contextlib
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.worlds.images import stored_size

_CROP = (
    "FullPanoWidthPixels",
    "CroppedAreaImageWidthPixels",
    "CroppedAreaImageHeightPixels",
    "CroppedAreaLeftPixels",
    "CroppedAreaTopPixels",
)


def gpano_tags(image: Image.Image) -> dict[str, str]:
    """XMP holds them as attributes or as elements."""
    xmp = image.info.get("xmp", b"")
    text = xmp.decode("latin-1") if isinstance(xmp, bytes) else str(xmp)
    return dict(re.findall(r"""[\s<]GPano:(\w+)\s*(?:=\s*["']|>)\s*([^"'<\s]+)""", text))


def uncropped(path: Path, image: Image.Image, most_height: int) -> NDArray[np.uint8] | None:
    """RGB and coverage [H, 2H, 4], if the tags say that the image is only a part of a panorama.

    They may count the pixels of a larger or smaller copy.
    """
    tags = gpano_tags(image)
    projection = tags.get("ProjectionType", "equirectangular").lower()
    if projection not in ("equirectangular", "cylindrical"):
        raise InputError(f"{path} is tagged as {projection}, not as equirectangular or cylindrical")
    if not tags.keys() & set(_CROP) and projection == "equirectangular":
        return None
    try:
        full, width, height, left, top = (float(tags[name]) for name in _CROP)
        horizon = float(tags.get("FullPanoHeightPixels", full / 2)) / 2
        down, upper, lower = next(
            (down, upper, lower)
            for down, upper, lower in _readings(projection, full, horizon, top, height)
            if abs(image.width / image.height * (lower - upper) * full / width / math.tau - 1)
            < 0.02
        )
        sound = math.isfinite(left) and 0 < width <= full * 1.01
    except (KeyError, ValueError, ZeroDivisionError, StopIteration):
        sound = False
    if not sound:
        raise InputError(
            f"{path} is {stored_size(image)}, which does not fit its GPano crop tags: it "
            "was cropped or stretched after they were written, or some are missing"
        )
    if projection == "equirectangular" and width >= 0.995 * full and height >= 0.995 * full / 2:
        return None

    rows = max(8, min(most_height, round(full / 2 * image.width / width)))
    scale = 2 * rows / full
    columns = max(1, round(width * scale))
    size = columns, max(1, round(columns * image.height / image.width))
    part = np.array(image.resize(size, Image.Resampling.BOX).convert("RGBA"))
    y = (down(((np.arange(rows) + 0.5) / rows - 0.5) * math.pi) - upper) / (lower - upper)
    x = ((np.arange(2 * rows) + 0.5) / scale - left) % full / width
    inside = ((y >= 0) & (y <= 1))[:, None] & (x <= 1)
    maps = np.meshgrid(x * size[0] - 0.5, y.clip(0, 1) * size[1] - 0.5)
    across, along = (places.astype(np.float32) for places in maps)
    layers = cv2.remap(part, across, along, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(layers * inside[..., None], np.uint8)


def _readings(
    projection: str, full: float, horizon: float, top: float, height: float
) -> list[tuple[Callable[[Any], Any], float, float]]:
    """What the tags may mean, the likeliest first. The image's shape decides.

    Each is a function from the angle below the horizon to a height in the image, and that height
    at the image's upper and lower edge.
    """
    pixel = math.tau / full
    upper, lower = (top - horizon) * pixel, (top + height - horizon) * pixel
    if projection == "equirectangular":
        return [(np.asarray, upper, lower)]
    # The specification counts the cylinder's own rows, from the horizon.
    specified = np.tan, top * pixel, (top + height) * pixel
    if top <= 0:
        return [specified]
    # Facebook counts rows by angle from the zenith, and some tools centre the cylinder's own.
    by_angle = [(np.tan, math.tan(upper), math.tan(lower))] if lower < math.pi / 2 else []
    centred = [(np.tan, upper, lower)] if abs(upper + lower) <= 2 * pixel else []
    return [*by_angle, *centred, specified]


def levelled(path: Path, layers: NDArray[np.uint8], tags: dict[str, str]) -> NDArray[np.uint8]:
    """The panorama [H, 2H, 4] with the camera's pitch and roll undone. Its heading stays."""
    pitch, roll = (_angle(path, tags, f"Pose{name}Degrees") for name in ("Pitch", "Roll"))
    if pitch == roll == 0:
        return layers
    rows = len(layers)
    angles = ((np.arange(2 * rows) + 0.5) * math.pi / rows - math.pi).astype(np.float32)
    heading, tilt = angles, -(angles[:rows, None] + math.pi / 2)
    # With x right, y ahead and z up, Rx(pitch) Ry(roll) leads from the picture to the world.
    x, y, z = np.cos(tilt) * np.sin(heading), np.cos(tilt) * np.cos(heading), np.sin(tilt)
    y, z = y * math.cos(pitch) + z * math.sin(pitch), z * math.cos(pitch) - y * math.sin(pitch)
    x, z = x * math.cos(roll) - z * math.sin(roll), z * math.cos(roll) + x * math.sin(roll)
    across = (np.arctan2(x, y) / math.pi + 1) * rows - 0.5
    along = ((0.5 - np.arctan2(z, np.hypot(x, y)) / math.pi) * rows - 0.5).clip(0, rows - 1) + 2
    padded = np.pad(layers, [(2, 2), (0, 0), (0, 0)], "edge")
    level = cv2.remap(padded, across, along, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
    if layers[..., 3].min() < 255:  # A pixel that draws on an unknown one is unknown too.
        known = cv2.erode(padded[..., 3], np.ones((5, 5), np.uint8))
        level[..., 3] = cv2.remap(known, across, along, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP)
    return np.asarray(level, np.uint8)


def _angle(path: Path, tags: dict[str, str], name: str) -> float:
    """In radians."""
    with contextlib.suppress(ValueError):
        if abs(degrees := float(tags.get(name, 0))) <= 360:
            return math.radians(degrees)
    raise InputError(f"{path} has the tag GPano:{name}={tags[name]}, which is no angle in degrees")
