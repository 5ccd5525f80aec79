"""Works out the empty scene from pictures of an object that turns before a fixed camera."""

from typing import Any

import cv2
import numpy as np

from look_around_ros.rig import masks
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.masks import CORNERS, LEAST_AREA, Mask, NoObjectError

_BIN = 8
"""Levels of each channel that count as one colour."""
_RARE = 0.0005
_MOST_LEFT_OUT = 0.05
"""Of the object's area: what changes, is no shadow, and yet has the backdrop's colours."""
_MOST_STILL = 0.15
"""Of the object's outline: what does not move, and so may as well be its plate's."""


def recover_backdrop(pictures: list[Pixels]) -> Pixels | None:
    """The empty scene at `masks.SIZE`, or None unless the object stands out clearly.

    The backdrop's colours are those of the corners. The object is what has other colours, in and
    next to the part that changes. Raises NoObjectError if nothing changes.
    """
    # At the brightest exposure, whatever is clipped in one view is clipped in all.
    brightest = max(pictures, key=lambda picture: float(picture[CORNERS].mean()))
    views = [masks.scaled(view, masks.exposure_gain(brightest, view)) for view in pictures]
    limit = max(masks.tolerance(view, brightest) for view in views)
    usual = np.sort(views, axis=0)[len(views) // 2]
    changing = masks.large_parts(_differences(views, usual, limit).max(0))
    if not changing.any():
        raise NoObjectError("no object found")
    swept = _convex_hull(changing)
    if len(views) < 3 or swept[CORNERS].mean() > 0.3:
        return None

    smooth = np.array([cv2.medianBlur(view, 3) for view in views], np.uint8)
    foreign = ~_among(smooth, smooth[:, CORNERS & ~swept])
    things = np.stack([_touching(masks.opened(mask), changing) for mask in foreign])
    covered = _grown(things)
    empty = _median_uncovered(views, covered)

    left_out = _differences([_unshaded(view, empty) for view in views], empty, limit) & ~covered
    outlines = covered & _grown(~things)
    still = outlines & (outlines.mean(0) > 0.7)
    if (
        things.sum((1, 2)).min() < LEAST_AREA
        or left_out.sum() > _MOST_LEFT_OUT * things.sum()
        or still.sum() > _MOST_STILL * outlines.sum()
    ):
        return None
    never_seen = covered.min(0).astype(np.uint8)
    return np.asarray(cv2.inpaint(empty, never_seen, 3, cv2.INPAINT_NS), np.uint8)


def _unshaded(view: Pixels, empty: Pixels) -> Pixels:
    """`view` with whatever may be a shadow, down to half the light, lit as `empty` is."""
    lit, dim = (picture.sum(-1, np.float32, keepdims=True) + 1 for picture in (empty, view))
    return np.asarray(np.minimum(view * np.clip(lit / dim, 1, 2), 255), np.uint8)


def _grown(each: Mask) -> Mask:
    kernel = np.ones((5, 5), np.uint8)
    return np.stack([cv2.dilate(mask.view(np.uint8), kernel) > 0 for mask in each])


def _differences(views: list[Pixels], reference: Pixels, limit: float) -> Mask:
    return np.stack([masks.opened(masks.distance(view, reference) > limit) for view in views])


def _median_uncovered(views: list[Pixels], covered: Mask) -> Pixels:
    ordered = np.sort(np.where(covered[..., None], np.uint8(255), views), axis=0)
    return np.take_along_axis(ordered, (~covered).sum(0)[None, ..., None] // 2, axis=0)[0]


def _convex_hull(mask: Mask) -> Mask:
    corners = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return np.asarray(cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, (1,)) > 0)


def _touching(mask: Mask, other: Mask) -> Mask:
    """The connected parts of `mask` that overlap `other`."""
    labels = cv2.connectedComponents(mask.view(np.uint8))[1]
    return np.isin(labels, np.unique(labels[mask & other]))


def _among(colours: Pixels, samples: Pixels) -> Mask:
    """Which `colours` [..., 3] are near one that is not rare in `samples` [..., 3]."""
    counts = np.zeros((256 // _BIN,) * 3, int)
    np.add.at(counts, tuple((samples.reshape(-1, 3) // _BIN).T), 1)
    common = np.pad(counts > _RARE * counts.sum(), 2)
    near: Any = np.lib.stride_tricks.sliding_window_view(common, (5, 5, 5)).any((3, 4, 5))
    return np.asarray(near[tuple(np.moveaxis(colours // _BIN, -1, 0))])
