"""Tells an object's shadow from the object, among the pixels that differ from the empty scene."""

from typing import Any

import cv2
import numpy as np

from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.masks import Mask, convex_hull, grown, opened

_DARKEST = -1.6
"""The logarithm of the least share of the light that a shadow leaves."""
_EDGE = 0.022
"""How much that logarithm changes from one pixel to the next, at an edge."""
_LEAST_CORE = 0.12
"""The share that cannot be shadow, below which the object may itself be grey."""
_BIN = 12


def shadow_like(here: Pixels, expected: Pixels) -> Mask:
    """Darker, but of nearly the same hue. A shadow is tinted by the light that still reaches it."""
    return _darkened(_log_ratios(here, expected))


def without_shadows(mask: Mask, here: Pixels, expected: Pixels) -> Mask:
    """A grey object also darkens what is behind it, so where and how it does so decides."""
    x, y, width, height = cv2.boundingRect(grown(mask, 6).view(np.uint8))
    window, result = np.s_[y : y + height, x : x + width], mask.copy()
    if width:
        result[window] = _without_shadows(mask[window], here[window], expected[window])
    return result


def _without_shadows(mask: Mask, here: Pixels, expected: Pixels) -> Mask:
    ratios = _log_ratios(here, expected)
    dimming, darker = ratios.mean(2), mask & _darkened(ratios)
    steep = _slope(dimming)
    edges = steep > max(_EDGE, 2.5 * float(np.median(steep[~mask])) if not mask.all() else 0)
    core = opened(mask & ~darker)
    count, cells = cv2.connectedComponents((darker & ~edges).view(np.uint8), connectivity=4)

    def share(of: Any, within: Any = None) -> Any:
        chosen = cells > 0 if within is None else within & (cells > 0)
        totals = np.bincount(cells[chosen], minlength=count)
        return np.bincount(cells[chosen], of[chosen], count) / np.maximum(totals, 1)

    # A shadow may fade out without an edge, and the pattern of what it falls on shows through it.
    rim = grown(cells == 0, 1)
    fades = share(grown(~mask & ~edges, 1), rim) > 0.25
    pattern = _slope(np.log(expected.mean(2, dtype=np.float32) + 8))
    patterned = pattern > 1.5 * _EDGE
    shows_through = share(patterned & (steep < pattern / 2)) > 0.04
    shadow = fades | shows_through
    slivers = np.zeros_like(mask)
    if core.sum() > _LEAST_CORE * mask.sum():
        above = np.logical_or.accumulate(core[::-1])[::-1]
        inner = share(above) > 0.7
        inner[0] = False
        known = _colours(here[~grown(~(core | inner[cells] & ~shadow[cells]), 2)])
        own_colour = known[tuple(np.moveaxis(here // _BIN, -1, 0))]
        familiar, enclosed = share(own_colour) > 0.6, share(convex_hull(core)) > 0.9
        slivers = opened(darker & ~own_colour & ~above) & (cells == 0)
        shadow = np.where(enclosed & inner, shadow & ~familiar, shadow | ~(inner | familiar))
    shadow[0] = False
    shaded, solid = shadow[cells] | slivers, core | (cells > 0) & ~shadow[cells]
    if not (shaded.any() and solid.any()):
        return mask
    # What lies on an edge goes with the nearer, and a shadow's own rim with the shadow.
    to_shade, to_solid = (
        cv2.distanceTransform((~part).view(np.uint8), cv2.DIST_L2, 3) for part in (shaded, solid)
    )
    return mask & ~((to_shade < to_solid) & (darker | (to_solid > 2)))


def _log_ratios(here: Pixels, expected: Pixels) -> Any:
    new, old = (cv2.GaussianBlur(p.astype(np.float32) + 8, (3, 3), 0) for p in (here, expected))
    return cv2.log(cv2.divide(new, old))


def _darkened(ratios: Any) -> Mask:
    red, green, blue = cv2.split(ratios)
    most, least = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    mean = (red + green + blue) / 3
    return np.asarray((mean < 0) & (mean > _DARKEST) & (most - least < 0.06 - 0.4 * mean))


def _slope(values: Any) -> Any:
    return cv2.magnitude(*(cv2.Sobel(values, -1, *way, scale=1 / 8) for way in ((1, 0), (0, 1))))


def _colours(samples: Pixels) -> Mask:
    """By their bins, the colours that are not rare among `samples` [N, 3]."""
    shape = (255 // _BIN + 1,) * 3
    bins = np.ravel_multi_index(tuple((samples // _BIN).T), shape)
    counts = np.bincount(bins, minlength=int(np.prod(shape))).reshape(shape)
    return np.asarray(counts > 0.004 * len(samples))
