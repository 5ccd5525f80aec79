"""A painted box on a plate on a table, ray-cast exactly, with its shadow."""

import math

import cv2
import numpy as np

from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.settings.motion import Pose

SIZE, MIDDLE = np.array([0.09, 0.05, 0.12]), np.array([0.02, -0.015, 0.06])
TABLE = -0.03
PAINT = np.array([[200, 40, 30], [30, 70, 190], [230, 200, 30]])
LENS = Lens.from_fov(40, 30.5)


def camera_at(turn_deg, elevation_deg=25, roll_deg=0, aside=0.0):
    """0.55 m from a point over the plate's middle, in the plate's frame."""
    turn, elevation = math.radians(turn_deg), math.radians(elevation_deg)
    position = (0, 0, 0.06) - 0.55 * Camera.of(Pose(turn, elevation), LENS).axes[2]
    return Camera.of(Pose(turn + aside, elevation), LENS, math.radians(roll_deg), position)


def corners(camera):
    """The places of the box's outline."""
    points = MIDDLE + SIZE * (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5)
    ahead = np.column_stack([points, np.ones(8)]) @ camera.matrix().T
    return cv2.convexHull((ahead[:, :2] / ahead[:, 2:]).astype(np.float32))[:, 0].astype(float)


def shot(camera, present=True, light_turn_deg=0, size=(180, 240), plate_radius=0.12):
    """Its pixels, depth and true mask. The table and the light stay put as the plate turns."""
    steps = ((np.arange(n) + 0.5) * 2 / n - 1 for n in size[::-1])
    rays, eye = camera.rays(np.dstack(np.meshgrid(*steps)).reshape(-1, 2)), camera.position
    cos, sin = math.cos(math.radians(light_turn_deg)), math.sin(math.radians(light_turn_deg))
    to_room = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    plate, table = ((height - eye[2]) / rays[:, 2] for height in (0, TABLE))
    on_plate = np.hypot(*(eye + plate[:, None] * rays)[:, :2].T) < plate_radius
    depth = np.where(on_plate, plate, table)
    ground = eye + depth[:, None] * rays
    planks = 1 + 0.15 * np.sign(np.sin(60 * (ground @ to_room.T)[:, 1:2]))
    pixels = np.where(on_plate[:, None], (205, 205, 210), planks * (130, 100, 70))
    hit, faces = _box(eye, rays)
    mask = np.isfinite(hit) & present
    shaded = np.isfinite(_box(ground, np.array([[0.5, -0.8, 1.0]]) @ to_room)[0]) & present
    pixels = np.where(mask[:, None], PAINT[faces], pixels * (1 - 0.4 * shaded[:, None]))
    depth = np.where(mask, hit, depth).astype(np.float32)
    return pixels.reshape(*size, 3).astype(np.uint8), depth.reshape(size), mask.reshape(size)


def overlap(mask, true):
    return ((mask > 0) & true).sum() / ((mask > 0) | true).sum()


def _box(origins, rays):
    ends = np.array([(MIDDLE + side * SIZE / 2 - origins) / (rays + 1e-12) for side in (-1, 1)])
    enters, leaves = ends.min(0), ends.max(0).min(-1)
    hits = (enters.max(-1) < leaves) & (leaves > 0)
    return np.where(hits, enters.max(-1), np.inf), enters.argmax(-1)
