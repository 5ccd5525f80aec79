"""Where a camera stands before a turntable, from the outlines of the object on it.

Two cameras see the same two planes through both of them touch the object. The geometry that makes
these planes agree, for every pair of views, is taken. It needs no texture, and no torch.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Array, Vector
from look_around_ros.settings.motion import Pose

_CORNERS = 64
_EDGE = 0.98
_NOISE = 0.006
"""Of an outline, in radii of the object."""
_MOST_TRIED, _MOST_FITTED = 9, 24
_MISFIT = 3.0
"""The median miss, in `_NOISE`, above which a camera on its side is considered."""
_HIGHEST = np.array([2, 2, 2, 2, 0.9])
_OTHER_WAY, _ON_ITS_SIDE = 3.0, 6.0
"""The cost of supposing either."""


@dataclass(frozen=True, eq=False)
class Outline:
    pose: Pose
    """The turn and the elevation, as stated."""
    lens: Lens
    corners: Array
    """[N, 2] round the object's convex hull, from -1 to 1 across the picture."""


@dataclass(frozen=True)
class Turntable:
    """Radians. The camera is 1 from the origin, which is on the axis, level with the object."""

    rise: float = 0.0
    """Added to the stated elevation."""
    right: float = 0.0
    down: float = 0.0
    """With `right`, how far from the optical axis the origin is seen."""
    roll: float = 0.0
    widening: float = 0.0
    """The logarithm of how much wider the lens is than stated."""
    direction: int = 1
    """-1 if a rising turn is clockwise from above."""

    def lens(self, stated: Lens) -> Lens:
        return Lens(*(math.exp(self.widening) * part for part in dataclasses.astuple(stated)))

    def camera(self, pose: Pose, stated: Lens) -> Camera:
        axes, eyes = self.placed(np.array([pose]))
        return Camera(axes[0], eyes[0], self.lens(stated))

    def placed(self, poses: Array) -> tuple[Array, Array]:
        """The cameras' axes [N, 3, 3] and positions [N, 3], for stated `poses` [N, 2]."""
        turns, elevations = self.direction * poses[:, 0], poses[:, 1] + self.rise
        cos, sin, level, up = np.cos(turns), np.sin(turns), np.cos(elevations), np.sin(elevations)
        rows = [sin, cos, 0 * cos, cos * up, -sin * up, -level, -cos * level, sin * level, -up]
        facing = np.array(rows).T.reshape(-1, 3, 3)
        angles = -self.roll, self.right, -self.down
        (c_roll, c_right, c_down), (s_roll, s_right, s_down) = np.cos(angles), np.sin(angles)
        aside = (
            np.array([[c_roll, -s_roll, 0], [s_roll, c_roll, 0], [0, 0, 1]])
            @ np.array([[c_right, 0, s_right], [0, 1, 0], [-s_right, 0, c_right]])
            @ np.array([[1, 0, 0], [0, c_down, -s_down], [0, s_down, c_down]])
        )
        return aside @ facing, -facing[:, 2]


@dataclass(frozen=True)
class Tangents:
    """Where the two planes through each pair of cameras touch each one's outline."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    """[P] the views' numbers."""
    offsets: Array
    """[2 views, P, K] of the plane through each corner, where it passes the object."""
    gaps: Array
    """[2, P] between the two views' planes, where they pass the object."""
    sound: NDArray[np.bool_]
    """[2, P] false where a picture's edge cuts the object, or it lies between the cameras."""

    @classmethod
    def of(cls, rays: Array, eyes: Array, sure: NDArray[np.bool_]) -> "Tangents":
        """From `rays` [N, K, 3] through the corners, cameras [N, 3] and `sure` [N, K]."""
        pairs = _pairs(len(eyes))
        along = eyes[pairs[1]] - eyes[pairs[0]]
        along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-12
        middle = rays.mean(1)[pairs[0]] * np.linalg.norm(eyes[pairs[0]], axis=1, keepdims=True)
        inward = middle - along * (middle * along).sum(1, keepdims=True)
        apart = np.linalg.norm(inward, axis=1) + 1e-12
        inward /= apart[:, None]
        plane = rays[pairs] @ np.stack([np.cross(along, inward), inward], -1)
        angles = np.arctan2(plane[..., 0], plane[..., 1])
        corners = np.stack([angles.argmin(2), angles.argmax(2)], 1)
        ends = np.stack([angles.min(2), angles.max(2)], 1)
        clear = (abs(ends).max((0, 1)) < 1.3) & along.any(1)
        sound = sure[pairs[:, None], corners].all(0) & clear
        return cls(pairs[0], pairs[1], angles * apart[:, None], (ends[1] - ends[0]) * apart, sound)


def find_turntable(
    outlines: Sequence[Outline],
    knows_lens: bool = True,
    knows_elevation: bool = True,
    up: Vector | None = None,
    earlier: Turntable | None = None,
) -> Turntable:
    """What the outlines leave open stays as stated. `up` is the axis, in the optical frame.

    Given many outlines, only an `earlier` result is refined.
    """
    fits = [
        _Fit(_spread(outlines, most), knows_lens, knows_elevation, up)
        for most in (_MOST_TRIED, _MOST_FITTED)
    ]
    if len(outlines) < 2:
        return fits[0].refined(fits[0].starts(0.0)[0])[1]
    if earlier is None or len(outlines) <= _MOST_TRIED or fits[0].miss(earlier) > _MISFIT:
        tried = [fits[0].refined(start) for start in fits[0].starts(0.0)]
        if len(outlines) > 3 and min(fits[0].miss(found) for _, found in tried) > _MISFIT:
            sideways = fits[0].starts(math.pi / 2) + fits[0].starts(-math.pi / 2)
            tried += [t for t in map(fits[0].refined, sideways) if fits[0].miss(t[1]) < _MISFIT / 2]
        earlier = min(tried, key=lambda each: each[0])[1]
    return fits[1].refined(earlier)[1] if len(outlines) > _MOST_TRIED else earlier


def touching_points(cameras: Sequence[Camera], corners: Sequence[Array]) -> tuple[Array, float]:
    """[N, 3] points of the object's true surface, at which two views' outlines cross.

    With them comes the share of the touching planes that do not agree.
    """
    places = np.array([_resampled(each) for each in corners])
    rays = np.array([camera.rays(each) for camera, each in zip(cameras, places, strict=True)])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    eyes = np.array([camera.position for camera in cameras])
    across = np.eye(3) - rays.mean(1)[:, :, None] * rays.mean(1)[:, None]
    centre = np.linalg.lstsq(across.sum(0), (across @ eyes[..., None]).sum(0)[:, 0], rcond=None)[0]
    touch = Tangents.of(rays, eyes - centre, abs(places).max(2) < _EDGE)
    radius = np.linalg.norm(np.cross(rays, (centre - eyes)[:, None]), axis=2).max(1).mean()
    # A plane may lie along a whole edge, of which both views must then take the same point.
    outward = np.stack([-touch.offsets, touch.offsets], 1) / (2 * _NOISE * radius)
    weights = np.exp(outward - outward.max(3, keepdims=True))
    ends = (weights[..., None, :] @ rays[_pairs(len(eyes))][:, None])[..., 0, :]
    one, other = ends / np.linalg.norm(ends, axis=3, keepdims=True)
    between, alike = eyes[touch.second] - eyes[touch.first], (one * other).sum(2)
    reach = ((one - alike[..., None] * other) * between).sum(2) / (1 - alike**2 + 1e-12)
    telling = touch.sound & (abs(alike) < 0.96)
    crossing = telling & (abs(touch.gaps) < 8 * _NOISE * radius)
    astray = (telling & ~crossing).sum() / max(telling.sum(), 1)
    crossing &= alike > -0.55  # From opposite sides, the planes touch the object's flanks.
    return (eyes[touch.first] + reach[..., None] * one)[crossing], float(astray)


class _Fit:
    def __init__(
        self, outlines: list[Outline], knows_lens: bool, knows_elevation: bool, up: Vector | None
    ) -> None:
        self._poses, self._up = np.array([each.pose for each in outlines]), up
        places = np.array([_resampled(each.corners) for each in outlines])
        lenses = np.array([dataclasses.astuple(each.lens) for each in outlines])[:, None]
        self._ahead = places * lenses[..., :2] + lenses[..., 2:]
        self._sure = abs(places).max(2) < _EDGE
        self._middle = (self._ahead.min((0, 1)) + self._ahead.max((0, 1))) / 2
        self._radius = max(float(np.median(np.ptp(self._ahead, axis=1).max(1))) / 2, 1e-4)
        self._free, self._knows_elevation = 4 if knows_lens else 5, knows_elevation
        self._tilts = np.ptp(self._poses[:, 1]) > math.radians(5)

    def starts(self, roll: float) -> list[Turntable]:
        stated = float(self._poses[0, 1])
        rises = [0.0] if self._tilts else [0.0, *(math.radians(e) - stated for e in (12, 50))]
        if self._up:
            rises, roll = [math.asin(-self._up[2]) - stated], math.atan2(-self._up[0], -self._up[1])
        right, down = self._seen_at(roll, 0.0)
        return [
            Turntable(rise, right, down, roll, 0.0, direction)
            for direction in (1, -1)
            for rise in rises[: 3 if len(self._poses) > 2 else 1]
        ]

    def refined(self, start: Turntable) -> tuple[float, Turntable]:
        """The nearest best fit, after its cost."""
        from scipy.optimize import least_squares

        def table(values: Array) -> Turntable:
            rise, right, down, roll, *widening = values.tolist()
            return Turntable(rise, right, down, roll, sum(widening), start.direction)

        first = np.array(dataclasses.astuple(start)[: self._free])
        scale = np.array([0.1, 0.01, 0.01, 0.02, 0.3][: self._free])
        result = least_squares(
            lambda steps: self._residuals(table(first + steps * scale)),
            0 * first,
            bounds=((-2 - first) / scale, (_HIGHEST[: self._free] - first) / scale),
            ftol=2e-3,
            max_nfev=20,
        )
        found = table(first + result.x * scale)
        unusual = _OTHER_WAY * (found.direction < 0) + _ON_ITS_SIDE * (abs(found.roll) > 1)
        return result.cost + unusual, found

    def miss(self, table: Turntable) -> float:
        return float(np.median(abs(self._gaps(table))))

    def _seen_at(self, roll: float, widening: float) -> tuple[float, float]:
        """The middle of all the outlines, as angles in the upright picture."""
        (x, y), cos, sin = self._middle * math.exp(widening), math.cos(roll), math.sin(roll)
        return math.atan(cos * x - sin * y), math.atan(sin * x + cos * y)

    def _gaps(self, table: Turntable) -> Array:
        axes, eyes = table.placed(self._poses)
        zoom = math.exp(table.widening)
        rays = (zoom * self._ahead) @ axes[:, :2] + axes[:, 2:]
        touch = Tangents.of(rays, eyes, self._sure)
        return np.where(touch.sound, touch.gaps / (zoom * self._radius * _NOISE), 1.4).ravel()

    def _residuals(self, table: Turntable) -> Array:
        gaps, size = self._gaps(table), self._radius * math.exp(table.widening)
        right, down = self._seen_at(table.roll, table.widening)
        rise = table.rise / math.radians(6 if self._knows_elevation else 25)
        beliefs = [
            math.remainder(table.roll, math.pi / 2) / math.radians(3),
            rise,
            (table.right - right) / (0.3 * size),
            (table.down - down) / (size * (0.3 if self._tilts else 0.02)),
            table.widening / 0.6,
            0.0 if self._knows_elevation else min(0.0, self._poses[0, 1] + table.rise) / 0.03,
        ]
        if self._up:
            beliefs += list((table.placed(self._poses[:1])[0][0, :, 2] - self._up) / 0.003)
        # The pairs share their views, so together they count only as several for each view.
        weight = math.sqrt(min(1.0, 6 / len(self._poses)))
        return np.concatenate([weight * _softened(gaps), _softened(np.array(beliefs))])


def _softened(misses: Array) -> Array:
    """Large ones count for little, so that a shadow or a wrong setting is outvoted."""
    return misses / (1 + misses**2) ** 0.33


@functools.cache
def _pairs(count: int) -> NDArray[np.intp]:
    return np.array(np.triu_indices(count, 1))


def _resampled(corners: Array) -> Array:
    return corners[np.linspace(0, len(corners) - 1, _CORNERS).round().astype(int)]


def _spread(outlines: Sequence[Outline], most: int) -> list[Outline]:
    ordered = sorted(outlines, key=lambda each: each.pose.pan % math.tau)
    count = min(most, len(ordered))
    return [ordered[number * len(ordered) // count] for number in range(count)]
