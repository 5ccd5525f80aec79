"""Ways over all that is still unseen. A pattern is corners [N, 2], with straight lines between."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from look_around_ros.planning.kinematics import Array, Kinematics
from look_around_ros.planning.unseen import WANTED, Unseen
from look_around_ros.settings.motion import wrap

_MOST_LEGS = 24
_LEANS = (1.0, 0.6, 0.3, 0.0)
"""The share of a zigzag's pan that passes while it tilts."""
_REACHES = ((0.0, 0.0), (0.18, -0.18))
"""Views by which its first turns, and its later ones, go further. A pole needs but one visit."""
_CORNER = math.radians(12)
"""The travel that is lost in braking for a corner."""
_ROUNDING = math.radians(1)
"""By so much frames miss a corner, since a head lags. A hole there would cost a second route."""


def covering_pattern(unseen: Unseen, wanted: Array, start: Array) -> Array:
    """The shortest that was found, from `start` over the points whose centres are `wanted`."""
    best = _rows(unseen, wanted, start)
    if len(wanted) < len(unseen):
        return best
    for zigzag in sorted(_zigzags(unseen, start), key=lambda corners: _length(start, corners)):
        if _length(start, zigzag) >= _length(start, best):
            break
        frames = _frames(start, zigzag, unseen.view.min() / 8)
        if all(unseen.held(frames, unseen.directions[:, ::n]).all() for n in (17, 1)):
            return zigzag
    return best


def _rows(unseen: Unseen, centres: Array, start: Array) -> Array:
    """Along the stretches of each band of tilt that hold something, the nearest first."""
    limits, endless = Kinematics(unseen.head), unseen.head.pan.continuous
    stretches, corners = np.array(list(_stretches(unseen, centres))), [start]
    while len(stretches):
        ends, here = stretches.copy(), corners[-1]
        ends = np.concatenate([ends, ends[:, ::-1]])
        if endless:
            whole = np.abs(ends[:, 1, 0] - ends[:, 0, 0]) > math.tau - unseen.view[0]
            begins = here[0] + wrap(ends[:, 0, 0] - here[0]) * ~whole
            ends[..., 0] += (begins - ends[:, 0, 0])[:, None]
        ends = ends.clip(limits.low, limits.high)
        nearest = np.abs(ends[:, 0] - here).max(1).argmin()
        corners.extend(ends[nearest])
        stretches = np.delete(stretches, nearest % len(stretches), 0)
    return np.array(corners[1:])


def _stretches(unseen: Unseen, centres: Array) -> Iterator[Array]:
    """The two ends [2, 2] of each."""
    (wide, high), tilts = unseen.view, centres[:, 1]
    count = max(1, math.ceil(np.ptp(tilts) / (WANTED * high) - 1e-3))
    bands = np.minimum((tilts - tilts.min()) / max(np.ptp(tilts), 1e-9) * count, count - 1) // 1
    for band in np.unique(bands):
        points = centres[bands == band]
        points = points[points[:, 0].argsort()]
        if unseen.head.pan.continuous:  # Begin after the widest gap.
            first = np.diff(points[:, 0], prepend=points[-1, 0] - math.tau).argmax()
            points = np.concatenate([points[first:], np.add(points[:first], (math.tau, 0))])
        for run in np.split(points, (np.diff(points[:, 0]) > 1.5 * wide).nonzero()[0] + 1):
            low, top = run.min(0), run.max(0)
            inset, tilt = min(wide / 4, (top[0] - low[0]) / 2), (low[1] + top[1]) / 2
            yield np.array([(low[0] + inset, tilt), (top[0] - inset, tilt)])


def _zigzags(unseen: Unseen, start: Array) -> Iterator[Array]:
    """Up and down while the pan goes round. A view is wider than high, so this can be shorter."""
    limits, (wide, high) = Kinematics(unseen.head), unseen.view
    inset = np.array([wide / 4, WANTED * high / 2])
    low = (unseen.centres.min(0) + inset).clip(limits.low, limits.high)
    top = (unseen.centres.max(0) - inset).clip(limits.low, limits.high)
    endless = unseen.head.pan.continuous
    span = math.tau if endless else top[0] - low[0]
    fewest = max(1, int(span / (1.3 * wide)))
    if top[1] <= low[1] or span <= 0 or fewest > _MOST_LEGS:
        return
    ends = [top[1], low[1]] if start[1] >= (top[1] + low[1]) / 2 else [low[1], top[1]]
    first, way = (low[0], 1) if start[0] < (low[0] + top[0]) / 2 else (top[0], -1)
    for legs, lean, reach in itertools.product(range(fewest, 2 * fewest + 3), _LEANS, _REACHES):
        step = span / legs if endless else way * span / legs
        middles = (start[0] if endless else first) + step * np.arange(legs + 1)
        turns = np.arange(2 * legs + 2) // 2 - np.tile([1, 0], legs + 1)
        tilts = np.array(ends)[turns % 2]
        tilts += np.sign(tilts - np.mean(ends)) * np.where(turns < 2, *reach) * high
        pans = (middles[:, None] + np.array([-0.5, 0.5]) * lean * step).flatten()
        corners = np.column_stack([pans, tilts])
        if endless:  # The last leg is the rest of the first.
            corners[-1] = (middles[-1], start[1])
            corners = corners[1:]
        yield corners.clip(limits.low, limits.high)


def _length(start: Array, corners: Array) -> float:
    legs = np.linalg.norm(np.diff(corners, axis=0, prepend=start[None]), axis=1)
    return float(legs.sum() + _CORNER * (legs > 1e-6).sum())


def _frames(start: Array, corners: Array, apart: float) -> Array:
    frames = [start[None], corners[-1:]]
    for first, last in itertools.pairwise([start, *corners]):
        if (length := float(np.linalg.norm(last - first))) > 2 * _ROUNDING:
            missed = (last - first) * _ROUNDING / length
            frames.append(np.linspace(first + missed, last - missed, 2 + int(length / apart)))
    return np.concatenate(frames)
