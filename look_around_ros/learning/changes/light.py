"""Random things that are no change: other light, shadows, and a camera's own flaws."""

from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.memory.changes.pair import Floats
from look_around_ros.rig.frame import Pixels

Random = np.random.Generator


def waves(rng: Random, size: tuple[int, int], count: int, depth: int = 1) -> Any:
    """Smooth noise of about unit strength, with `count` bumps across."""
    coarse = rng.standard_normal((count, count, depth), np.float32)
    return cv2.resize(coarse, size[::-1], interpolation=cv2.INTER_CUBIC)


def outline(rng: Random, size: tuple[int, int], across: float) -> Floats:
    """[H, W] a box, an oval or a polygon of about `across` pixels, anywhere."""
    kind, mask = rng.integers(3), np.zeros(size, np.uint8)
    turns = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 9)))
    turns = (np.arange(4) * np.pi / 2 + np.pi / 4, np.linspace(0, 2 * np.pi, 24), turns)[kind]
    corners = np.stack([np.cos(turns), np.sin(turns) * rng.uniform(0.25, 1)], 1) * across / 2
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.1)
    corners = corners @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    corners = ((corners + rng.uniform(0, size[::-1])) * 16).astype(np.int32)
    return cv2.fillPoly(mask, [corners], (255,), cv2.LINE_AA, 4) / np.float32(255)


def lighting(rng: Random, size: tuple[int, int], scale: float = 1.0) -> Floats:
    """[H, W, 3] gains: uneven light, pools of lamplight, shadows and patches of sun.

    `scale` is the size of a view, over that of the pictures that the network gets.
    """
    views = max(size) / 256 / scale
    strength = waves(rng, size, round(rng.integers(2, 5) * views)) * rng.uniform(0, 0.2)
    for _ in range(rng.poisson(0.9 * views)):
        is_lamp = rng.random() < 0.45
        patch = outline(rng, size, scale * rng.uniform(40 if is_lamp else 30, 260))
        if not is_lamp and rng.random() < 0.3:  # Leaves, or the legs of furniture.
            patch *= (4 * waves(rng, size, round(rng.integers(5, 25) * views))).clip(0, 1)
        soft = scale * (rng.uniform(5, 25) if is_lamp else np.exp(rng.uniform(-0.5, 2)))
        for _ in range(2):
            patch = cv2.blur(patch, (1 + 2 * round(soft),) * 2)
        strength += patch * rng.uniform(0.1, 0.7 if is_lamp else 0.5) * rng.choice([-1, 1])
    warmth = rng.normal(0.08, 0.12) * np.array([1, 0.1, -1.2]) + rng.normal(1, 0.02, 3)
    return cv2.exp(cv2.merge([strength * float(part) for part in warmth]))


def photographed(rng: Random, scene: Floats) -> Pixels:
    """With a gain, a white balance, a tone curve, dark corners, blur, noise and compression."""
    size, harsh = scene.shape[:2], rng.random() < 0.3
    places = optical.pixel_grid((size[0], size[1])) / np.array(
        size[::-1], np.float32
    ) - rng.uniform(0, 1, 2)
    shade = 1 - rng.uniform(0, 0.25) * np.square(places, dtype=np.float32).sum(2, keepdims=True)
    gain = np.exp(rng.normal(-0.05, 0.35 if harsh else 0.12) + rng.normal(0, 0.05, 3))
    scene = scene.clip(0) * shade * (gain / 255).astype(np.float32)
    scene = 255 * cv2.pow(scene, float(np.exp(rng.normal(0, 0.12 if harsh else 0.03))))
    if rng.random() < 0.4:
        smear = np.zeros((9, 9), np.float32)
        x, y = np.rint(rng.normal(0, 1.6, 2)).clip(-4, 4).astype(int).tolist()
        cv2.line(smear, (4 - x, 4 - y), (4 + x, 4 + y), (1,))
        scene = cv2.filter2D(scene, -1, smear / smear.sum())
    if rng.random() < 0.2:
        scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.5, 1.6))
    scene += rng.standard_normal(scene.shape, np.float32) * rng.uniform(0, 8 if harsh else 3)
    pixels: Any = scene.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return pixels
