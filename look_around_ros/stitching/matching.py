"""Finds the same points in two frames, starting from where their poses say they are."""

import enum
import math
import weakref
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.stitching.keyframe import Keyframe, shrunk
from look_around_ros.stitching.optics import Floats, Optics

POINTS = 24
"""That a link keeps."""
_TRACKED, _FEWEST, _CELL, _WINDOW = 48, 6, 12, 13
_LEAST_CONTRAST = 3.0
_SEARCH_SIDE, _SEARCH_REACH = 80, 26
_FLOW: dict[str, Any] = {
    "winSize": (_WINDOW, _WINDOW),
    "maxLevel": 1,
    "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
    "minEigThreshold": 1e-6,
}


class Unmatched(enum.Enum):
    BLANK = enum.auto()
    """They share too little texture to tell, or a pattern that repeats."""
    DIFFERENT = enum.auto()
    """Where they should overlap, they show different things."""


@dataclass(frozen=True)
class Link:
    first: Keyframe
    second: Keyframe
    points: Floats
    """[POINTS, 2, 2] each point's x and y on the plane of either stated lens."""
    certain: Floats
    """[POINTS, 2, 2] keeps what a point can show of an error: on an edge, only that across it."""
    scatter: float
    """Radians by which the points disagree among themselves."""
    is_wide: bool
    """Whether they span so much of the picture that they are not one thing that moved."""


@dataclass(frozen=True)
class _Corners:
    points: Floats
    certain: Floats
    contrast: Floats


_CORNERS: "weakref.WeakKeyDictionary[Keyframe, _Corners]" = weakref.WeakKeyDictionary()


def match(first: Keyframe, second: Keyframe, optics: Optics, doubt: float) -> Link | Unmatched:
    """`doubt` is the radians by which their poses may plausibly be off."""
    if min(*first.small.shape[:2], *second.small.shape[:2]) < 3 * _WINDOW:
        return Unmatched.BLANK
    near = _track(first, second, optics, np.eye(3))
    if near and near[1]:
        return near[0]
    correction = _search(first, second, optics, doubt)
    if isinstance(correction, Unmatched):
        return near[0] if near else correction
    found = _track(first, second, optics, correction) or near
    return found[0] if found else Unmatched.BLANK


def _corners(frame: Keyframe) -> _Corners:
    """The best corner, or else edge, in each cell of a grid."""
    if frame in _CORNERS:
        return _CORNERS[frame]
    dx, dy = (
        cv2.Sobel(frame.texture, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))
    )
    half = (dx.shape[1] // 2, dx.shape[0] // 2)
    xx, xy, yy = (cv2.blur(cv2.resize(p, half), (5, 5)) for p in (dx * dx, dx * dy, dy * dy))
    mean, swing = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    cell, border = _CELL // 2, 4
    rows, columns = ((length - 2 * border) // cell for length in mean.shape)
    top, left = (mean.shape[0] - rows * cell) // 2, (mean.shape[1] - columns * cell) // 2
    worth = (mean - 0.9 * swing)[top : top + rows * cell, left : left + columns * cell]
    best = worth.reshape(rows, cell, columns, cell).swapaxes(1, 2).reshape(rows, columns, -1)
    down, across = np.divmod(best.argmax(2), cell)
    y = (top + cell * np.arange(rows)[:, None] + down).ravel()
    x = (left + cell * np.arange(columns) + across).ravel()
    contrast = cv2.blur(cv2.absdiff(frame.texture, 128), (_WINDOW, _WINDOW))[2 * y, 2 * x]  # type: ignore[call-overload]
    order = np.argsort(-best.max(2).ravel())
    order = order[contrast[order] >= _LEAST_CONTRAST]
    y, x = y[order], x[order]
    angle = np.arctan2(2 * xy[y, x], (xx - yy)[y, x]) / 2
    ratio = (mean - swing)[y, x] / ((mean + swing)[y, x] + 1e-6)
    along, cos, sin = np.sqrt((ratio - 0.08).clip(0)), np.cos(angle), np.sin(angle)
    certain = np.stack([cos, sin, -sin * along, cos * along], 1).reshape(-1, 2, 2)
    _CORNERS[frame] = _Corners(2 * np.stack([x, y], 1).astype(np.float32), certain, contrast[order])
    return _CORNERS[frame]


def _homography(
    first: Keyframe, second: Keyframe, optics: Optics, correction: Floats, sizes: tuple[Any, Any]
) -> Floats:
    """From the first's pixels to the second's, once the second is turned by `correction`."""
    to_world = correction @ second.to_world(optics, sizes[1])
    return np.linalg.solve(to_world, first.to_world(optics, sizes[0]))


def _carried(points: Floats, homography: Floats) -> Floats:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[:, :2] / moved[:, 2:].clip(1e-6)


def _track(
    first: Keyframe, second: Keyframe, optics: Optics, correction: Floats
) -> tuple[Link, bool] | None:
    """A link, and whether it is beyond doubt: most points were found, close by."""
    corners, sizes = _corners(first), (first.texture.shape, second.texture.shape)
    homography = _homography(first, second, optics, correction, sizes)
    limits = np.array(sizes[1][::-1]) - 1

    def within(points: Floats, margin: float) -> Floats:
        return ((points > margin) & (points < limits - margin)).all(1)

    chosen = np.flatnonzero(within(_carried(corners.points, homography), 8))
    if len(chosen) < _FEWEST:
        return None
    # The better half, so that one busy thing does not take all the points.
    chosen = _evenly(chosen[: max(_TRACKED, len(chosen) // 2)], _TRACKED)
    points, certain = corners.points[chosen], corners.certain[chosen]
    low = np.maximum(points.min(0).astype(int) - 16, 0)
    high = np.minimum(points.max(0).astype(int) + 17, sizes[0][::-1])
    shift = np.array([[1, 0, low[0]], [0, 1, low[1]], [0, 0, 1.0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        second.texture, homography @ shift, (high - low).tolist(), None, flags, 0, (128,)
    )
    own = np.ascontiguousarray(first.texture[low[1] : high[1], low[0] : high[0]])
    start = (points - low).astype(np.float32)
    ends, found, errors = cv2.calcOpticalFlowPyrLK(own, warped, start, start.copy(), **_FLOW)
    moves = ends - start
    theirs = _carried(points + moves, homography)
    good = np.where(found, errors, np.float32(np.inf)).ravel() < 0.7 * corners.contrast[chosen]
    good &= within(theirs, 6)
    # Dirt on the lens and a camera's own captions stay where they are while the scene moves.
    expected = _carried(points, _homography(first, second, optics, np.eye(3), sizes))
    good &= (abs(theirs - points).max(1) > 0.7) | (abs(expected - points).max(1) < 2)
    if good.sum() < _FEWEST:
        return None
    points, moves, certain, theirs = points[good], moves[good], certain[good], theirs[good]
    errors = _disagreement(points, moves, certain)
    agreeing = np.flatnonzero(errors < np.clip(4 * np.median(errors), 0.3, 1.2))
    if len(agreeing) < max(_FEWEST, 0.25 * len(chosen)):
        return None
    kept = _evenly(agreeing, POINTS)
    pairs, weights = np.zeros((POINTS, 2, 2)), np.zeros((POINTS, 2, 2))
    for side, (frame, pixels) in enumerate(((first, points), (second, theirs))):
        pairs[: len(kept), side] = optical.rays(pixels[kept], frame.lens, sizes[side])[:, :2]
    weights[: len(kept)] = certain[kept] / math.sqrt(len(kept))
    scatter = max(math.sqrt(np.mean(errors[kept] ** 2)), 0.04) * first.pixel
    span = np.ptp(points[agreeing], axis=0) / sizes[0][::-1]
    is_wide = len(agreeing) >= 12 and bool(span.max() > 0.4 and span.min() > 0.08)
    is_sure = len(agreeing) > 0.6 * len(chosen) and np.median(abs(moves[agreeing]).max(1)) < 3
    return Link(first, second, pairs, weights, scatter, is_wide), bool(is_sure)


def _evenly(indices: Floats, most: int) -> Floats:
    return indices[np.arange(most) * len(indices) // most] if len(indices) > most else indices


def _disagreement(points: Floats, moves: Floats, certain: Floats) -> Floats:
    """[N] pixels by which each move differs from the smooth motion that most of them share."""
    apart = np.linalg.norm(certain @ (moves[:, :, None] - moves.T), axis=1)
    common = moves[np.minimum(apart, 3).sum(0).argmin()]
    terms = np.column_stack([np.ones(len(points)), (points - points.mean(0)) / 100])
    design = (certain[..., None] * terms[:, None, None]).reshape(-1, 6)
    wanted = (certain @ (moves - common)[..., None]).ravel()
    errors = np.hypot(wanted[::2], wanted[1::2])
    for tolerance in (2.0, 0.7, 0.4):
        weighted = design.T / (1 + (errors.repeat(2) / tolerance) ** 2) ** 2
        left = wanted - design @ np.linalg.solve(
            weighted @ design + 0.01 * np.eye(6), weighted @ wanted
        )
        errors = np.hypot(left[::2], left[1::2])
    return errors


def _search(first: Keyframe, second: Keyframe, optics: Optics, doubt: float) -> Floats | Unmatched:
    """The rotation that brings the second onto the first, by correlating small copies."""
    own, other = _coarse(first), _coarse(second)
    reach, (height, width) = _SEARCH_REACH, own.shape
    shift = np.array([[1, 0, -reach], [0, 1, -reach], [0, 0, 1.0]])
    homography = _homography(first, second, optics, np.eye(3), (own.shape, other.shape)) @ shift
    size, flags = (width + 2 * reach, height + 2 * reach), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped, inside = (
        cv2.warpPerspective(layer, homography, size, flags=flags)
        for layer in (other, np.ones_like(other))
    )

    def sums(image: Floats) -> Floats:
        boxes = cv2.boxFilter(image, -1, (width, height), anchor=(0, 0), normalize=False)
        return boxes[: 2 * reach + 1, : 2 * reach + 1]

    area, energy = sums(inside), cv2.matchTemplate(inside, own * own, cv2.TM_CCORR)
    other_energy = sums(warped * warped)
    floor = 0.02 * area + 20  # A small overlap correlates by chance.
    likeness = cv2.matchTemplate(warped, own, cv2.TM_CCORR) / np.sqrt(
        (energy + floor) * (other_energy + floor)
    )
    peaks = (likeness == cv2.dilate(likeness, np.ones((3, 3)))) | (likeness > 0.97 * likeness.max())
    if likeness.max() < 0.45:
        textured = min(energy[reach, reach], other_energy[reach, reach]) > 0.08 * own.size
        return Unmatched.DIFFERENT if textured else Unmatched.BLANK
    places = np.argwhere(peaks & (likeness > 0.85 * likeness.max()))[:, ::-1] - reach
    nearest = places[np.hypot(*places.T).argmin()]
    is_unique = abs(places - nearest).max() <= 3
    if not is_unique and np.hypot(*nearest) * 2 * first.lens.half_width / width > 3 * doubt:
        return Unmatched.BLANK
    left, top = nearest + reach
    moments = cv2.moments(inside[top : top + height, left : left + width])
    middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    to_world = first.to_world(optics, own.shape)
    start, end = (to_world @ (*point, 1) for point in (middle + nearest, middle))
    return optical.rotation(np.cross(start, end) / np.linalg.norm(start) / np.linalg.norm(end))


def _coarse(frame: Keyframe) -> Floats:
    """Texture of even strength, so that one bright edge does not decide."""
    grey = cv2.GaussianBlur(shrunk(frame.grey, _SEARCH_SIDE).astype(np.float32), (3, 3), 0.7)
    return np.tanh((grey - cv2.blur(grey, (7, 7))) / 6)
