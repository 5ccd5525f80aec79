"""A frame with what the memory has learned of it: its true attitude, colour and sharpness."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.stitching.optics import Floats, Optics

WORKING_SIDE, _THUMBNAIL_SIDE = 320, 80
_LOG = np.round(255 * np.log1p(np.arange(256) / 24) / np.log1p(255 / 24)).astype(np.uint8)
_DARK, _CLIPPED = 8, 250
_COUNT = np.arange(610)
SAMPLES = np.stack([(_COUNT + 0.5) / 610, (_COUNT * 377 % 610 + 0.5) / 610], 1) * 2 - 1
"""A Fibonacci lattice. No two points share a row or a column, so thin strips are measured too."""


class Keyframe:
    def __init__(self, frame: Frame, number: int, time: float) -> None:
        self.number, self.time = number, float(time)
        self.pixels, self.lens = frame.pixels, Lens(*map(float, vars(frame.lens).values()))
        self.fineness = self.lens.panorama_height(frame.size)
        """The height of the panorama whose pixels are as fine as the camera's."""
        self.radius = math.hypot(
            self.lens.half_width + abs(self.lens.centre_x),
            self.lens.half_height + abs(self.lens.centre_y),
        )
        """From the axis to the furthest corner, on the plane one unit ahead."""
        self.blur = abs(float(frame.blur))
        # In the precision that agents have, so that a pose read back from a file is the same.
        self.stated = optical.attitude(*np.array(frame.aim, np.float32).tolist())
        self.turn = 0.0
        """Radians by which the base had turned without the stated pose showing it."""
        self.attitude = self.stated
        self.spin = np.zeros(3)
        """See `Optics.straighten`."""
        self.gains = np.zeros(3)
        """Logarithms of what brings its colours to those of the others."""
        self.softness = 0.0
        """The logarithm of how much less fine detail it has than others of the same things."""
        self.small = shrunk(frame.pixels, WORKING_SIDE)

    @property
    def prior(self) -> Floats:
        """The attitude by the joints."""
        return about_vertical(self.turn) @ self.stated if self.turn else self.stated

    @property
    def pixel(self) -> float:
        """Radians of a pixel of `small`."""
        return 2 * self.lens.half_width / self.small.shape[1]

    @property
    def nbytes(self) -> int:
        """With the small copies that are made of it."""
        return self.pixels.nbytes + 9 * self.small.nbytes // 4

    @property
    def flaws(self) -> float:
        """For choosing among frames. Being at a frame's edge, not at its centre, counts 1."""
        return 0.2 * max(self.blur * self.fineness / math.pi - 1, 0) + 3 * self.softness

    def own_pixels(self, most_fineness: float) -> None:
        """Let go of the camera's buffer, and of detail that no picture will show."""
        share = most_fineness / self.fineness
        if share < 0.75:
            self.pixels = shrunk(self.pixels, math.ceil(1.1 * share * max(self.pixels.shape[:2])))
        else:
            self.pixels = self.pixels.copy()
        self.small = self.small.copy()

    @cached_property
    def tones(self) -> Floats:
        """[h, w, 4] logarithms of the colours, NaN where clipped or black, and `off_centre`."""
        clipped = cv2.threshold(self.small, _CLIPPED, 255, cv2.THRESH_BINARY)[1]
        colours, clipped = (
            cv2.blur(shrunk(layer, _THUMBNAIL_SIDE).astype(np.float32), (3, 3))
            for layer in (self.small, clipped)
        )
        usable = (clipped < 8) & (colours > _DARK)
        usable[[0, -1]] = usable[:, [0, -1]] = False
        logarithms = np.log(np.where(usable, colours, np.float32(np.nan)))
        y, x = ((np.arange(n, dtype=np.float32) + 0.5) * (2 / n) - 1 for n in colours.shape[:2])
        return np.dstack([logarithms, self.off_centre(x, y[:, None])])

    def off_centre(self, x: Floats, y: Floats) -> Floats:
        """The squared distance of points, from -1 to 1 each way, from the centre: 1 at a corner."""
        wide, high = self.lens.half_width**2, self.lens.half_height**2
        return (x * x * wide + y * y * high) / (wide + high)

    @cached_property
    def grey(self) -> Pixels:
        """On a logarithmic scale, where another exposure only adds a constant."""
        return np.asarray(cv2.LUT(cv2.cvtColor(self.small, cv2.COLOR_RGB2GRAY), _LOG), np.uint8)

    @cached_property
    def texture(self) -> Pixels:
        """`grey` less its local mean, round 128."""
        mean = cv2.blur(self.grey, (13, 13))
        return np.asarray(cv2.addWeighted(self.grey, 2, mean, -2, 128), np.uint8)

    @cached_property
    def detail(self) -> Floats:
        """[h, w, 2] the logarithm of the fine detail, NaN where there is none, and `off_centre`."""
        fine = shrunk(np.abs(cv2.Laplacian(self.grey, cv2.CV_32F)), _THUMBNAIL_SIDE)
        fine = cv2.blur(fine, (3, 3))
        return np.dstack([np.log(np.where(fine > 2, fine, np.float32(np.nan))), self.tones[..., 3]])

    def directions(self, points: Floats, optics: Optics) -> Floats:
        """[N, 3] through `points` [N, 2], which run from -1 to 1 within the frame."""
        lens = optics.lens(self.lens)
        flat = points * (lens.half_width, lens.half_height) + (lens.centre_x, lens.centre_y)
        return flat @ self.attitude[:, :2].T + self.attitude[:, 2]

    def to_world(self, optics: Optics, size: Sequence[int]) -> Floats:
        """[3, 3] from the pixels of a copy of `size` to directions."""
        fx, _, cx, _, fy, cy, *_ = optics.lens(self.lens).matrix((size[0], size[1]))
        return self.attitude @ np.array([[1 / fx, 0, -cx / fx], [0, 1 / fy, -cy / fy], [0, 0, 1]])


def overlaps(
    frame: Keyframe, others: Sequence[Keyframe], optics: Optics, points: Floats = SAMPLES
) -> tuple[list[Keyframe], Floats]:
    """The `others` that share a part of `frame`, and [K, N] which of its `points` they hold."""
    axes = np.array([other.attitude[:, 2] for other in others]).reshape(-1, 3)
    reach = math.atan(frame.radius) + np.arctan([other.radius for other in others])
    near = [others[i] for i in np.flatnonzero(axes @ frame.attitude[:, 2] > np.cos(reach)).tolist()]
    near = [other for other in near if other is not frame]
    if not near:
        return [], np.zeros((0, len(points)), bool)
    lenses = np.array([[*vars(other.lens).values()] for other in near]) * (optics.scale * 2)
    wide, high, centre_x, centre_y = lenses.T[..., None].astype(np.float32)
    axes = np.array([other.attitude.T for other in near], np.float32).swapaxes(0, 1)
    x, y, z = axes @ frame.directions(points, optics).T.astype(np.float32)
    held = (abs(x - centre_x * z) < wide * z) & (abs(y - centre_y * z) < high * z)
    some = np.flatnonzero(held.any(1))
    return [near[i] for i in some], held[some]


def most_varied(held: Floats, count: int, taken: Sequence[int] = ()) -> list[int]:
    """Rows of `overlaps`: the largest, and then those that hold other parts.

    They make `count` with those that are `taken` already, or more while a part is left out.
    """
    rows, taken = held.astype(np.float32), list(taken)
    worth = np.float32(0.1) ** rows[taken].sum(0)
    rows[rows.mean(1) < 0.02], rows[taken] = 0, 0
    chosen: list[int] = []
    while len(chosen) < count and rows.any():
        if len(chosen) + len(taken) >= count and (rows @ (worth == 1)).max() < 0.05 * len(worth):
            break
        chosen.append(int((rows @ worth).argmax()))
        worth[held[chosen[-1]]] *= 0.1
        rows[chosen[-1]] = 0
    return chosen


def about_vertical(angle: float) -> Floats:
    return optical.rotation(np.array([0.0, 0.0, angle]))


def shrunk(image: Any, side: int) -> Any:
    """With at most `side` pixels either way. Halving is by far the quickest step that averages."""
    while (longest := max(image.shape[:2])) > side:
        share = max(side / longest, 0.5)
        size = [max(1, round(share * length)) for length in image.shape[1::-1]]
        exact = 2 * size[0] == image.shape[1] and 2 * size[1] == image.shape[0]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if exact else cv2.INTER_LINEAR)
    return image
