"""Finds a lens that nobody stated, from how far things move between photographs at known angles."""

import math

import cv2
import numpy as np

from look_around_ros.rig.frame import Pixels
from look_around_ros.stitching.keyframe import shrunk
from look_around_ros.stitching.optics import Floats

_FOCAL_LENGTHS = np.geomspace(0.15, 30, 400)
"""Over a picture's diagonal."""
_FEWEST_MATCHES = 12


def focal_length(first: Pixels, second: Pixels, between: Floats) -> float | None:
    """Over the diagonal, if the two overlap. `between` turns the second's rays into the first's."""
    finder, found = cv2.SIFT.create(1000, contrastThreshold=0.02), []
    for pixels in (first, second):
        grey = cv2.cvtColor(shrunk(pixels, 640), cv2.COLOR_RGB2GRAY)
        points, descriptions = finder.detectAndCompute(grey, None)
        if len(points) < _FEWEST_MATCHES:
            return None
        centred = cv2.KeyPoint.convert(points) - (np.array(grey.shape[::-1]) - 1) / 2
        found.append((centred / math.hypot(*grey.shape), descriptions))
    nearest = cv2.BFMatcher().knnMatch(found[0][1], found[1][1], 2)
    matches = [best for best, other in nearest if best.distance < 0.7 * other.distance]
    if len(matches) < _FEWEST_MATCHES:
        return None
    own, other = (
        found[0][0][[m.queryIdx for m in matches]],
        found[1][0][[m.trainIdx for m in matches]],
    )
    focal = _FOCAL_LENGTHS[:, None, None]
    rays = other @ between[:, :2].T + focal * between[:, 2]
    misses = np.linalg.norm(focal * rays[..., :2] / rays[..., 2:].clip(1e-6) - own, axis=-1)
    typical = np.median(misses, 1)
    return float(_FOCAL_LENGTHS[typical.argmin()]) if typical.min() < 0.06 else None
