"""Tells a picture that merely has a panorama's shape from a panorama."""

import logging
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError

_SIZE = (256, 128)
_REMEDY = "If it is a sphere, give it the XMP tag GPano:ProjectionType=equirectangular"


def refuse_impostor(path: Path, layers: NDArray[np.uint8]) -> None:
    """Raise if the picture [H, 2H, 4] is surely no sphere, and say so if it may be none."""
    if len(layers) < _SIZE[1] // 2 or layers[..., 3].min() < 255:
        return
    small = cv2.resize(layers, _SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = np.asarray((small[..., 0] + small[..., 1] + small[..., 2]) / 3, np.float32)
    steps = np.abs(grey - np.roll(grey, 1, 1))
    columns = steps.mean(0)
    seam = columns[0] / (np.quantile(columns[1:], 0.95) + 0.1)
    if _shows_one_thing_twice(grey, seam > 1):
        raise InputError(
            f"{path} looks like a stereo pair, since its halves are alike: keep one eye. {_REMEDY}"
        )
    # A sphere's first and last rows are single points, drawn out.
    roughness = np.abs(np.diff(grey, 2, 1)).mean(1)
    poles = roughness[[0, -1]].max() / max(roughness.mean(), 2)
    # A photograph has a few strong edges among many weak ones. A test pattern has not.
    squares = np.square(steps[:, 1:])
    photographic = np.mean(np.square(squares)) > 4.5 * np.mean(squares) ** 2
    if photographic and poles > 0.35 and seam > 1.6 and columns[0] > columns[1:].max():
        raise InputError(
            f"{path} looks like a plain photograph, since it has no poles and its sides do not "
            f"meet: photographs are for the agent simglim and the task patches. {_REMEDY}"
        )
    if photographic and (poles > 0.55 or (poles > 0.35 and seam > 1)):
        logging.getLogger(__name__).warning(
            "%s is taken for a sphere, but shows no poles, like a plain photograph. %s",
            path,
            _REMEDY,
        )


def _shows_one_thing_twice(grey: NDArray[np.float32], has_seam: bool) -> bool:
    """Detail matches half a picture away, give or take the eyes' disparity, and nowhere else."""
    detail = cv2.GaussianBlur(grey, (0, 0), 1.5) - cv2.GaussianBlur(grey, (0, 0), 6)
    detail -= detail.mean(1, keepdims=True)
    if np.median(np.abs(detail)) < 0.3:
        return False
    alike = np.fft.irfft2(np.abs(np.fft.rfft2(detail)) ** 2) / np.square(detail).sum()
    middle, centre = (length // 2 for length in alike.shape)
    beside, below = alike[0, centre - 8 : centre + 1].max(), alike[middle, np.r_[-8:9]].max()
    # A courtyard can look the same ahead and behind, but then its sides meet.
    side_by_side = beside > max(0.75 if has_seam else 0.95, alike[0, 24 : centre - 24].max() + 0.35)
    return bool(side_by_side or below > max(0.75, alike[12 : middle - 12, 0].max() + 0.35))
