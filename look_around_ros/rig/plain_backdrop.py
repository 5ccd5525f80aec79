"""An object's mask when the camera moves, so that no picture shows the empty scene."""

import cv2
import numpy as np

from look_around_ros.rig import masks
from look_around_ros.rig.differences import as_alpha, reduced
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.palettes import bins_of, density, density_in_shade, log_odds

_ROUNDS = 3
_STEPS = np.linspace(-1, 1, masks.SIZE) ** 2
_OUTWARD = _STEPS[:, None] + _STEPS


class ByColour:
    """The object has the colours that are in the middle of all the pictures, and not round it."""

    def __init__(self, pictures: list[Pixels]) -> None:
        views = np.array([masks.shrink(picture) for picture in pictures])
        bins = bins_of(views)
        things = np.broadcast_to(_OUTWARD < 0.1, bins.shape)
        around = np.broadcast_to(_OUTWARD > 0.8, bins.shape)
        for _ in range(_ROUNDS):
            # Clutter passes behind the object, so it is in the middle of only a few pictures.
            own = np.median([density(b[t]) for b, t in zip(bins, things, strict=True)], axis=0)
            backdrop = 0.7 * density(bins[around]) + 0.3 * density_in_shade(views[around])
            self._odds = log_odds(own, backdrop)
            things = np.array([self._central(view) for view in views])
            around = ~np.array([masks.grown(_filled(thing), 6) for thing in things])

    def object_in(self, picture: Pixels) -> Pixels:
        """Its mask. Raises NoObjectError or OtherSceneError."""
        mask = self._central(reduced(picture))
        if mask.sum() < masks.LEAST_AREA:
            raise masks.NoObjectError("no object found")
        if (as_alpha(mask, masks.CORNERS.shape) > 0)[masks.CORNERS].mean() > 0.1:
            raise masks.OtherSceneError("the object does not stand out from its surroundings")
        return as_alpha(mask, picture.shape)

    def _central(self, picture: Pixels) -> masks.Mask:
        odds = self._odds[bins_of(picture)]
        likely = cv2.GaussianBlur(odds.clip(-2.5, 2.5), (0, 0), max(odds.shape) / 300) > 0
        mask = masks.main_parts(masks.opened(likely))
        # Where colours tell nothing, what lies between parts of the object is the object.
        reach = max(odds.shape) // 40
        between = ~masks.grown(~masks.grown(mask, reach), reach)
        return masks.main_parts(mask | between & (cv2.blur(odds, (5, 5)) > -1.5))


def _filled(mask: masks.Mask) -> masks.Mask:
    return masks.convex_hull(mask) if mask.any() else mask
