"""Reading panoramas and photographs from image files."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from look_around_ros.errors import InputError, describe
from look_around_ros.files import named_file, shipped

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp")
RECORDING = "panorama.png"
"""In a sweep's folder: what was seen, and nothing guessed."""
MOST_PIXELS = 32768 * 16384
Image.MAX_IMAGE_PIXELS = MOST_PIXELS


def sample_or_file(name: str | Path, subject: str) -> Path:
    """A shipped scene or object by name, or the user's own file or recording."""
    path = Path(name).expanduser()
    if (path / RECORDING).is_file():
        return path / RECORDING
    if subject == "object":
        return (
            path if path.is_dir() else named_file("object", name, shipped("sim", "objects"), ".off")
        )
    return named_file("scene", name, shipped("sim", "scenes"), ".jpg")


def read_image(path: Path, least_height: int | None = None) -> Image.Image:
    """Upright, as 8-bit RGB or RGBA. A JPEG is decoded no larger than `least_height` needs."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            # Given a name, Pillow maps a TIFF and then gets its orientation wrong.
            with path.open("rb") as stream, Image.open(stream) as file:
                if least_height:
                    file.draft("RGB", (2 * least_height, 2 * least_height))
                return _eight_bits(path, ImageOps.exif_transpose(file))
    except (Image.DecompressionBombWarning, Image.DecompressionBombError) as error:
        raise InputError(f"{path} has more than {MOST_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a JPEG, PNG, WebP, TIFF or BMP image") from error
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or describe(error)
        raise InputError(f"cannot read {path}: {cause}") from error


def read_panorama(path: Path, most_height: int) -> NDArray[np.uint8]:
    """RGB and coverage [H, 2H, 4], area-reduced to `most_height` if it is larger.

    Coverage is the file's alpha: 0 where the scene is unknown, 255 where it is known.
    """
    image = read_image(path, most_height)
    if abs(image.width / image.height - 2) > 0.02 or image.height < 8:
        raise InputError(
            f"{path} is {image.width}x{image.height}, not an equirectangular panorama of the "
            "whole sphere, which is twice as wide as high and at least 16x8"
        )
    height = min(image.height, most_height)
    return np.array(image.resize((2 * height, height), Image.Resampling.BOX).convert("RGBA"))


def _eight_bits(path: Path, image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise InputError(f"{path} holds floating-point pixels: tone-map it to 8 or 16 bits first")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    return image.convert("RGBA" if image.has_transparency_data else "RGB")
