"""An object's mask from depth: what stands on the table or the plate, or hangs in a gripper."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.depth import optical_points
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Array, Vector
from look_around_ros.rig import masks
from look_around_ros.rig.masks import Mask, NoObjectError

_SAMPLES, _TRIALS = 3000, 120
_CELLS = 90
"""Things are one if they are nearer to each other than this share of their distance."""
_MOST_CELLS = 160


class Level(NamedTuple):
    """In the optical frame."""

    up: Array
    height: float
    noise: float
    """Metres above it at which a point is surely not on it."""

    @property
    def vertical(self) -> Vector:
        x, y, z = self.up.tolist()
        return x, y, z


def standing_out(
    depth: NDArray[np.float32],
    lens: Lens,
    up: Array | None,
    leaning: float = math.radians(40),
    on_plate: bool = False,
    hidden: Mask | None = None,
    near: Array | None = None,
) -> tuple[Mask, Level | None]:
    """The thing that is `near` a point or else in the picture's middle, and what it stands on.

    It stands on a plane whose normal is within `leaning` of `up`, or on nothing if that is None.
    Raises NoObjectError.
    """
    points, free = optical_points(depth, lens), depth > 0
    if hidden is not None:
        free &= ~hidden
    level = None if up is None else _table(points, free, up, leaning)
    if level:
        heights = points @ level.up.astype(np.float32)
        free &= heights > level.height + level.noise
    mask = _cluster(points, free, near)
    if level and on_plate and (plate := _plate(points[mask], level)):
        level, mask = plate, _cluster(points, mask & (heights > plate.height + plate.noise), near)
    # Dark and shiny patches give no reading.
    count, gaps = masks.parts(~mask)
    unread = np.bincount(gaps[depth == 0], minlength=count) > 0.5 * np.bincount(gaps.ravel())
    unread[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    return masks.main_parts(mask | unread[gaps]), level


def _table(points: Any, read: Mask, up: Array, leaning: float) -> Level | None:
    some = points[read][:: max(1, int(read.sum()) // _SAMPLES)].astype(float)
    if len(some) < 50:
        return None
    corners = some[np.random.default_rng(0).integers(len(some), size=(3, 4 * _TRIALS))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    normals *= np.sign(normals @ up)[:, None]
    level = np.flatnonzero(normals @ up > math.cos(leaning))[:_TRIALS]
    if not len(level):
        return None
    offsets = some @ normals[level].T - (normals * corners[0]).sum(1)[level]
    on_it = abs(offsets) < 0.008 * some[:, 2:]
    on_it = on_it[:, on_it.sum(0).argmax()]
    if on_it.mean() < 0.08:
        return None
    for _ in range(2):
        middle = some[on_it].mean(0)
        normal = np.linalg.svd(some[on_it] - middle, full_matrices=False)[2][2]
        offsets = (some - middle) @ normal
        noise = max(5 * np.median(abs(offsets[on_it])), 0.003 * np.median(some[on_it, 2]))
        on_it = abs(offsets) < noise
    normal *= -np.sign(normal @ middle)
    return Level(normal, float(middle @ normal), float(noise))


def _plate(points: Any, table: Level) -> Level | None:
    """The lowest level disc among the `points` [N, 3] of a thing, if something stands within it."""
    heights = points @ table.up - table.height
    counts = np.convolve(np.bincount((heights / table.noise).astype(int).clip(0)), [1, 1], "full")
    across = np.linalg.svd(table.up[None])[2][1:]
    plan = (points @ across.T).astype(np.float32)
    for step in np.flatnonzero(counts > 0.12 * len(points)):
        height = np.median(heights[abs(heights - step * table.noise) < table.noise])
        on_it, above = abs(heights - height) < table.noise, heights > height + 2 * table.noise
        if above.sum() < masks.LEAST_AREA:
            break
        outline = cv2.convexHull(plan[on_it])
        centre, radius = cv2.minEnclosingCircle(outline)
        is_round = cv2.contourArea(outline) > 0.7 * math.pi * radius**2
        holds = np.median(np.linalg.norm(plan[above] - centre, axis=1)) < 0.9 * radius
        if is_round and holds and height < 1.5 * radius:
            return table._replace(height=table.height + float(height))
    return None


def _cluster(points: Any, free: Mask, near: Array | None) -> Mask:
    from scipy import ndimage

    depth, (height, width) = points[..., 2], free.shape
    rows, columns = np.nonzero(masks.opened(free))
    if len(rows) < masks.LEAST_AREA:
        raise NoObjectError("no object found")
    own = points[rows, columns]
    if near is None:
        astray = np.hypot(rows / height - 0.5, columns / width - 0.5)
    else:
        astray = np.linalg.norm(own - near, axis=1) / np.linalg.norm(near)
    seed = np.median(own[astray <= np.percentile(astray, 1)], axis=0)
    cell = np.float32(np.linalg.norm(seed) / _CELLS)

    def cells(chosen: Any) -> Any:
        return ((chosen - seed) / cell + _MOST_CELLS / 2).clip(0, _MOST_CELLS - 1).astype(np.intp)

    # Between an edge and what lies behind it, a sensor makes up points that would join the two.
    step = cv2.morphologyEx(np.ascontiguousarray(depth), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    places = cells(own)
    smooth = (step[rows, columns] < 3 * cell) & (places.min(1) > 0)
    smooth &= places.max(1) < _MOST_CELLS - 1
    if not smooth.any():
        raise NoObjectError("no object found")
    low, high = places[smooth].min(0) - 1, places[smooth].max(0) + 1
    filled = np.zeros(high - low + 1, bool)
    filled[tuple((places[smooth] - low).T)] = True
    labels, count = ndimage.label(filled, np.ones((3, 3, 3)))
    found = labels[tuple((places[smooth] - low).T)]
    sizes, nearest = np.bincount(found, minlength=count + 1), np.full(count + 1, np.inf)
    np.minimum.at(nearest, found, astray[smooth])
    chosen = int((np.sqrt(sizes.clip(0, 0.02 * free.size)) / (nearest + 0.03)).argmax())
    if sizes[chosen] < masks.LEAST_AREA or nearest[chosen] > 0.35:
        raise NoObjectError("no object found")
    reached = np.pad(ndimage.maximum_filter(labels == chosen, 3), 1)
    mask = np.zeros_like(free)
    mask[free] = reached[tuple((cells(points[free]) - low + 1).clip(0, high - low + 2).T)]
    return mask
