"""A frame as it is kept for comparing: small, with a JPEG for crops."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.memory.changes.pair import Floats
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.stitching.keyframe import about_vertical, shrunk

_LEAST_SIDE, _MOST_SIDE, _KEPT_SIDE, _CROP = 256, 512, 960, 160
_FOCAL_LENGTH = 222
"""Pixels, at least: that of 256 across 60 degrees, on which the network was trained."""


@dataclass(eq=False)
class View:
    small: Pixels
    jpeg: bytes
    lens: Lens
    attitude: Floats
    """[3, 3] of the optical frame."""
    time: float
    focal_length: float
    """Pixels, as it was taken."""

    @classmethod
    def of(cls, frame: Frame, time: float = 0.0, turn: float = 0.0) -> "View":
        """The base has made a `turn` that the frame's pose does not show."""
        pixels = shrunk(frame.pixels, _KEPT_SIDE)
        blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
        attitude = about_vertical(turn) @ optical.attitude(*frame.aim)
        return cls._reduced(pixels, jpeg, frame.lens, attitude, time)

    @classmethod
    def decoded(cls, jpeg: bytes, lens: Lens, attitude: Floats, time: float) -> "View":
        return cls._reduced(_decode(jpeg), jpeg, lens, attitude, time)

    @classmethod
    def _reduced(
        cls, pixels: Pixels, jpeg: bytes, lens: Lens, attitude: Floats, time: float
    ) -> "View":
        halves = np.array([lens.half_width, lens.half_height])
        side = np.clip(2 * _FOCAL_LENGTH * halves.max(), _LEAST_SIDE, _MOST_SIDE)
        size = [max(64, 16 * round(part)) for part in side * halves / halves.max() / 16]
        small: Any = cv2.resize(shrunk(pixels, int(1.3 * side)), size)
        return cls(small, jpeg, lens, attitude, time, pixels.shape[1] / (2 * lens.half_width))

    @property
    def axis(self) -> Floats:
        return self.attitude[:, 2]

    def pixels(self) -> Pixels:
        return _decode(self.jpeg)

    def locate(self, directions: Floats) -> Floats:
        """[..., 2] where they fall, from -1 to 1 within the picture."""
        lens, own = self.lens, directions @ self.attitude.astype(directions.dtype)
        ahead = np.maximum(own[..., 2], 1e-6)
        x = (own[..., 0] / ahead - lens.centre_x) / lens.half_width
        y = (own[..., 1] / ahead - lens.centre_y) / lens.half_height
        return np.stack([x + 9 * (own[..., 2] <= 0), y], -1)

    def holds(self, directions: Floats, share: float = 1.0) -> Floats:
        places = abs(self.locate(directions))
        return (places[..., 0] < share) & (places[..., 1] < share)

    def directions(self, places: Floats) -> Floats:
        """[..., 3] unit vectors: the inverse of `locate`."""
        lens = self.lens
        flat = places * (lens.half_width, lens.half_height) + (lens.centre_x, lens.centre_y)
        rays = flat @ self.attitude[:, :2].T + self.axis
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)

    def crop(self, direction: Floats, size: float) -> Pixels:
        """An upright square round a thing that is `size` radians across."""
        pixels, least = self.pixels(), math.radians(min(self.lens.fov_deg)) / 9
        half = math.tan(min(max(0.9 * size, least), 0.9))
        if (reduction := 2 * half * self.focal_length / _CROP) > 1.5:
            pixels = shrunk(pixels, math.ceil(max(pixels.shape) / reduction))
        turn = self.attitude.T @ optical.attitude(*bearing(direction))
        square = camera_matrix(Lens(half, half), (_CROP, _CROP))
        matrix = camera_matrix(self.lens, pixels.shape) @ turn @ np.linalg.inv(square)
        return warped(pixels, matrix, (_CROP, _CROP))


def camera_matrix(lens: Lens, shape: tuple[int, ...]) -> Floats:
    return np.reshape(lens.matrix((shape[0], shape[1])), (3, 3))


def warped(
    image: Any, matrix: Floats, shape: tuple[int, ...], edge: int = cv2.BORDER_CONSTANT
) -> Any:
    """`matrix` leads from the new pixels to the old."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, matrix, shape[1::-1], flags=flags, borderMode=edge)


def bearing(direction: Floats) -> tuple[float, float]:
    """Pan and tilt."""
    x, y, z = direction.tolist()
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))


def apart(first: Floats, second: Floats) -> float:
    """Radians between two unit vectors."""
    return math.acos(max(-1.0, min(1.0, float(first @ second))))


def _decode(jpeg: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if pixels is None:
        raise InputError("it is not a picture")
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)
