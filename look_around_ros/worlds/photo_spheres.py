"""GPano tags: what part of the sphere an image shows."""

import math
import re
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
    # The tags count rows by angle, also where the image's own rows go by its tangent.
    down: Any = np.tan if projection == "cylindrical" else np.asarray
    try:
        full, width, height, left, top = (float(tags[name]) for name in _CROP)
        horizon = float(tags.get("FullPanoHeightPixels", full / 2)) / 2
        upper, lower = (down((row - horizon) / full * math.tau) for row in (top, top + height))
        stretch = image.width / image.height * float(lower - upper) / (width / full * math.tau)
        sound = math.isfinite(left) and 0 < width <= full * 1.01 and abs(stretch - 1) < 0.02
    except (KeyError, ValueError, ZeroDivisionError):
        sound = False
    if not sound:
        raise InputError(
            f"{path} is {stored_size(image)}, which does not fit its GPano crop tags: it "
            "was cropped or stretched after they were written, or some are missing"
        )
    if width >= 0.995 * full and height >= 0.995 * full / 2:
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
