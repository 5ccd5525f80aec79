"""HDR and EXR files, as a camera with automatic exposure would show them."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError, needs_extra

SUFFIXES = (".hdr", ".exr")
_MIDDLE_GREY = 0.18
_BRIGHTEST = 1e30


def read_tone_mapped(path: Path, least_side: int | None, most_pixels: int) -> NDArray[np.uint8]:
    """sRGB [H, W, 3], or 4 with alpha."""
    with path.open("rb") as file:
        start = file.read(4096)
    size, read = (_exr_size, _exr) if path.suffix.lower() == ".exr" else (_hdr_size, _hdr)
    try:
        if size(path, start) > most_pixels:
            raise InputError(f"{path} has more than {most_pixels:,} pixels")
        light = np.nan_to_num(read(path), copy=False, posinf=_BRIGHTEST)
    except (RuntimeError, ValueError, cv2.error) as error:
        raise InputError(f"{path} is cut short, or no {path.suffix[1:].upper()} image") from error
    if (scale := (least_side or np.inf) / min(light.shape[:2])) < 1:
        light = cv2.resize(light, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    shown = np.dstack([_srgb(_exposed(light[..., :3].clip(0, _BRIGHTEST))), light[..., 3:]])
    return np.asarray((shown.clip(0, 1) * 255).round(), np.uint8)


def _exposed(light: Any) -> Any:
    """The median becomes middle grey and highlights roll off, unless white is at 1 already."""
    if 0.5 <= light.max() <= 1.01 or not light.any():
        return light
    brightness = light.mean(-1)
    light = light * (_MIDDLE_GREY / np.median(brightness[brightness > 0]))
    return 1 - np.exp(-1.1 * light)


def _srgb(linear: Any) -> Any:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _hdr_size(path: Path, start: bytes) -> int:
    if not (start.startswith(b"#?") and (size := re.search(rb"\n-Y (\d+) \+X (\d+)", start))):
        raise ValueError("no Radiance header")
    return int(size[1]) * int(size[2])


def _hdr(path: Path) -> Any:
    if (light := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("no pixels")
    return cv2.cvtColor(light, cv2.COLOR_BGR2RGB, light)


def _open_exr(path: Path, **options: bool) -> Any:
    with needs_extra("exr"):
        import OpenEXR
    return OpenEXR.File(str(path), **options)


def _exr_size(path: Path, start: bytes) -> int:
    low, high = _open_exr(path, header_only=True).header()["dataWindow"]
    return int(np.prod(high.astype(float) - low + 1))


def _exr(path: Path) -> Any:
    channels = _open_exr(path, separate_channels=True).channels()
    names = "YYY" if channels.keys() <= {"Y", "A"} else "RGB"
    if not channels.keys() >= set(names):
        raise InputError(f"{path} has no R, G and B channels, only {', '.join(channels)}")
    if "A" in channels:
        names += "A"
    return np.stack([channels[name].pixels for name in names], -1, dtype=np.float32)
