"""Works out the empty scene from pictures of an object that turns before a fixed camera."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from look_around_ros.rig import masks
from look_around_ros.rig.differences import as_alpha, differing, reduced
from look_around_ros.rig.frame import Pixels
from look_around_ros.rig.masks import Mask, NoObjectError, convex_hull, grown, opened
from look_around_ros.rig.palettes import bins_of, density, density_in_shade, log_odds
from look_around_ros.rig.shadows import shadow_like

_SIDE = 320
_ROUNDS = 3
_MOST_CHANGE = 0.08
"""Of the corners. More shows that the camera moves."""


class EmptyScene(NamedTuple):
    pixels: Pixels
    guessed: Mask
    """Where no picture shows it."""
    covered: Mask
    """Where every picture shows the object."""
    odds: Any
    """The log odds that a colour is the object's, by its bin."""

    def object_in(self, picture: Pixels) -> Pixels:
        """Its mask. Raises NoObjectError or OtherSceneError."""
        here = reduced(picture)
        here = masks.scaled(here, masks.exposure_gain(*map(masks.shrink, (self.pixels, here))))
        mask = differing(here, self.pixels) > 127
        guessed, covered = (as_alpha(m, here.shape) > 127 for m in (self.guessed, self.covered))
        # The pictures' own shadows are in this scene, so it may be darker than a lit backdrop.
        shading = shadow_like(here, self.pixels) | shadow_like(self.pixels, here)
        odds = cv2.blur(self.odds[bins_of(here)], (3, 3))
        doubtful = (odds < np.where(shading | guessed, -1, -2.5)) & ~covered
        kept = (mask | covered | guessed & (odds > 1)) & ~masks.touching(doubtful, ~mask)
        kept = masks.main_parts(opened(kept) | kept & (odds > 1))
        if not kept.any():
            raise NoObjectError("no object found")
        return as_alpha(kept, picture.shape)


def recover_backdrop(pictures: list[Pixels]) -> EmptyScene | None:
    """None unless the object stands out. Raises NoObjectError if nothing changes.

    A pixel shows the backdrop in those pictures in which it has the backdrop's colours, and is the
    same as in others. Which colours those are is learnt from where the object never comes.
    """
    small = [masks.shrink(picture) for picture in pictures]
    # At the brightest exposure, whatever is clipped in one view is clipped in all.
    brightest = max(small, key=lambda picture: float(picture[masks.CORNERS].mean()))
    gains = [masks.exposure_gain(brightest, view) for view in small]
    pictures = [masks.scaled(*each) for each in zip(pictures, gains, strict=True)]
    limit = max(masks.tolerance(masks.shrink(view), brightest) for view in pictures)
    views = np.array([reduced(picture, _SIDE) for picture in pictures])
    usual = np.sort(views, axis=0)[len(views) // 2]
    unusual: Any = np.array([opened(masks.distance(view, usual) > limit) for view in views])
    if not masks.large_parts(unusual.any(0)).any():
        raise NoObjectError("no object found")
    corners = as_alpha(masks.CORNERS, usual.shape) > 0
    if len(views) < 3 or unusual[:, corners].mean() > _MOST_CHANGE:
        return None
    shading = np.array([shadow_like(view, usual) | shadow_like(usual, view) for view in views])
    vivid: Any = np.array([opened(each) for each in unusual & ~shading])
    is_grey = vivid.any(0).sum() < 0.15 * unusual.any(0).sum()
    moving, shading = (unusual, shading & False) if is_grey else (vivid, shading)
    changing = masks.main_parts(masks.large_parts(moving.any(0)))
    if not changing.any() or convex_hull(changing).mean() > 0.85:
        return None

    colours, odds, things = _object_odds(views, usual, moving & changing, shading, limit)
    if things.sum((1, 2)).min() < masks.LEAST_AREA:
        return None
    covered: Any = np.array([grown(each, 2) for each in things])
    never_seen = covered.all(0)
    empty = _median_uncovered(pictures, covered, odds)
    rough = reduced(empty, _SIDE)
    filled = cv2.inpaint(rough, grown(never_seen, 1).view(np.uint8), 3, cv2.INPAINT_TELEA)
    size = empty.shape[1::-1]
    gap = cv2.resize(grown(never_seen, 1).view(np.uint8), size)[..., None] > 0
    empty = np.where(gap, cv2.resize(filled, size), empty)
    return EmptyScene(empty, grown(never_seen, 1), ~grown(~things.all(0), 1), colours)


def _object_odds(
    views: Pixels, usual: Pixels, moving: Any, shading: Mask, limit: float
) -> tuple[Any, Any, Any]:
    """The log odds of the object by colour and by pixel [N, H, W], and the pixels that show it."""
    changing, repeats = moving.any(0), _repeats(views, limit)
    differs = np.array([masks.distance(view, usual) > limit / 2 for view in views])
    swept, bins = convex_hull(changing), bins_of(views)
    # At the rim of what the object sweeps, it is the exception and the backdrop is the rule.
    rim = changing & grown(~swept, max(3, round(swept.sum() ** 0.5 / 12)))
    border = np.ones_like(swept)
    border[len(border) // 12 : -len(border) // 12, border.shape[1] // 8 : -border.shape[1] // 8] = 0
    backdrop = (density(bins_of(usual[rim])) + density(bins[:, border & ~swept])) / 2
    shaded = density_in_shade(usual[rim])
    backdrop = 0.7 * backdrop + 0.3 * shaded
    thing, doubt, zone = density(bins[moving & rim]), 1.0, np.ones_like(swept)
    for _ in range(_ROUNDS):
        colours = log_odds(thing, backdrop, doubt)
        odds = np.array([cv2.blur(each, (3, 3)) for each in colours[bins] + 1.5 - repeats])
        things: Any = np.array([masks.touching(opened(each > 0) & zone, changing) for each in odds])
        if not things.any():
            break
        # A round part on the axis never moves, and lies above or below what does.
        columns = things.any(1).mean(0) > 0.8
        zone = grown(convex_hull(things.any(0) | changing), 3) | columns
        outside = ~zone if (~zone).mean() > 0.1 else border
        seen = ~np.array([grown(each, 3) for each in things]) & changing & (repeats > 2)
        shadows = shading & differs & (np.minimum(colours[bins], colours[bins_of(usual)]) < -1)
        parts = bins[:, outside], bins[seen], bins[shadows]
        backdrop = np.dot((0.5, 0.2, 0.15, 0.15), [*map(density, parts), shaded])
        thing, doubt = density(bins[things & ~shading]), 20.0
    return colours, odds, things


def _repeats(views: Pixels, limit: float) -> Any:
    """[N, H, W] the log odds against the object, by how many other views show the same."""
    counts = np.zeros(views.shape[:3], np.float32)
    for first, second in zip(*np.triu_indices(len(views), 1), strict=True):
        difference = cv2.split(cv2.blur(cv2.absdiff(views[first], views[second]), (3, 3)))
        same = cv2.max(cv2.max(difference[0], difference[1]), difference[2]) < 0.6 * limit
        counts[first] += same
        counts[second] += same
    return 3 * np.minimum(counts / max(1, len(views) // 6), 1) + 1.5 * (counts >= len(views) / 2)


def _median_uncovered(pictures: list[Pixels], covered: Mask, odds: Any) -> Pixels:
    """Of the brighter half, since the others may lie in shadow."""
    size = pictures[0].shape[1::-1]
    covered = covered & (odds > odds.min(0))
    hidden = np.array([cv2.resize(each.view(np.uint8), size) > 0 for each in covered])
    stack = np.array(pictures)
    light = np.array([cv2.blur(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), (3, 3)) for p in pictures])
    order = np.argsort(np.where(hidden, np.int16(256), light), axis=0, kind="stable")
    chosen = np.take_along_axis(order, (~hidden).sum(0)[None] * 3 // 5, axis=0)
    return np.take_along_axis(stack, chosen[..., None], axis=0)[0]
