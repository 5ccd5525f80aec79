"""An object's mask from a picture of the empty scene, without its shadow."""

import cv2
import numpy as np

from look_around_ros.rig import masks
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.masks import Mask
from look_around_ros.rig.shadows import without_shadows

_MOST_SIDE = 720
_DIM = 30


def reduced(picture: Pixels, most_side: int = _MOST_SIDE) -> Pixels:
    scale = most_side / max(picture.shape[:2])
    if scale >= 1:
        return picture
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def as_alpha(mask: Mask, size: tuple[int, ...]) -> Pixels:
    return np.asarray(cv2.resize(mask.view(np.uint8) * np.uint8(255), size[1::-1]), np.uint8)


def differing(picture: Pixels, empty: Pixels | None, hidden: Mask | None = None) -> Pixels:
    """The object's mask. Raises NoObjectError or OtherSceneError.

    Without `empty` the backdrop is black. What is `hidden`, at any size, is not the object.
    """
    here, is_black = reduced(picture), empty is None
    empty = np.zeros_like(here) if empty is None else reduced(empty)
    small, size = masks.shrink(empty), here.shape[1::-1]
    rough, lit = masks.object_mask(masks.shrink(here), small)
    gains = cv2.blur((lit + np.float32(4)) / (small + np.float32(4)), (3, 3))
    expected = cv2.convertScaleAbs(((empty + np.float32(4)) * cv2.resize(gains, size) - 4).clip(0))
    expected = np.asarray(expected, np.uint8)
    near, within = (
        as_alpha(part, here.shape) > 127
        for part in (masks.grown(rough, 1), ~masks.grown(~rough, 2))
    )
    mask = masks.outlined(here, expected, empty, near) | within
    if hidden is not None:
        mask &= as_alpha(hidden, here.shape) == 0
    mask = _without_folds(mask, here) if is_black else without_shadows(mask, here, expected)
    mask = masks.main_parts(mask)
    if not mask.any():
        raise masks.NoObjectError("no object found")
    return as_alpha(mask, picture.shape)


def _without_folds(mask: Mask, here: Pixels) -> Mask:
    """A black cloth catches a little light, far less than a bright object does."""
    light = cv2.blur(here.max(2), (3, 3))
    if not mask.any() or np.median(light[mask]) < 2 * _DIM:
        return mask
    dim = masks.opened(light < _DIM)
    return mask & ~masks.touching(dim, ~mask)
