"""Recognises what a 360-degree camera stores before stitching: two circles on a plain ground."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_CONTRASTS = (3, 8, 20, 45)
"""Grey levels from the ground. A dark scene needs the least, and a lens's glow the most."""


def shows_two_circles(grey: NDArray[np.float32]) -> bool:
    """Whether the left and the right half of a small picture show circles of about one size."""
    if min(grey.shape) < 32:
        return False
    corners = grey[np.ix_([0, 1, -2, -1], [0, 1, -2, -1])]
    ground = np.median(corners)
    if np.quantile(np.abs(corners - ground), 0.7) > _CONTRASTS[2]:
        return False
    for contrast in _CONTRASTS:
        shown = (np.abs(grey - ground) > contrast).astype(np.uint8)
        # Without specks and lettering.
        solid = cv2.morphologyEx(shown, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        left, right = (_radius(half) for half in np.array_split(solid, 2, 1))
        if left and right and abs(left - right) < 0.2 * left:
            return bool(grey[solid > 0].std() > 2)  # Two plain discs are a drawing.
    return False


def _radius(shown: NDArray[Any]) -> float:
    """Of the circle that holds all that is shown, if that reaches its rim far around; else 0."""
    outlines = cv2.findContours(shown.copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = [outline for outline in outlines if cv2.contourArea(outline) > 0.015 * shown.size]
    if not large:
        return 0.0
    (x, y), radius = cv2.minEnclosingCircle(np.vstack(large))
    rows, columns = shown.shape
    # Where the circle is cut off, by the frame or by the other one, it has no rim to judge.
    turns = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    reach = radius + np.array([[-2.5], [1]])
    across, down = np.rint([x + reach * np.cos(turns), y + reach * np.sin(turns)]).astype(int)
    framed = ((across >= 0) & (across < columns) & (down >= 0) & (down < rows)).all(0)
    rim = np.zeros(len(turns), bool)
    rim[framed] = shown[down[0, framed], across[0, framed]] > 0
    quarters = (rim.reshape(4, -1).sum(1) >= 3).sum()
    is_round = quarters >= 3 and rim.sum() > 0.55 * framed.sum()
    return radius if is_round and radius > 0.25 * min(rows, columns) else 0.0
