"""Where an object is and how large, from its silhouettes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from look_around_ros.geometry.neck import Array
from look_around_ros.memory.placed import PlacedView

_PULL = 0.003
"""How much the guess at the first view's distance counts beside a ray."""


@dataclass(frozen=True, eq=False)
class Ball:
    centre: Array
    radius: float


def bounding_ball(views: Sequence[PlacedView], near: Array) -> Ball:
    """The ball that the silhouettes span. Along a lone ray it lies as close to `near` as it can."""
    eyes = np.array([view.camera.position for view in views])
    rays = np.array([_middle_ray(view) for view in views])
    across = np.eye(3) - rays[:, :, None] * rays[:, None]
    centre = guess = eyes[0] + rays[0] * _first_distance(views[0], rays[0], near)
    trust = np.array([1.0 if view.is_whole else 0.3 for view in views])
    weights = trust
    for _ in range(4):
        pulls = across * weights[:, None, None]
        wanted = (pulls @ eyes[..., None]).sum(0)[:, 0] + _PULL * guess
        centre = np.linalg.solve(pulls.sum(0) + _PULL * np.eye(3), wanted)
        misses = np.linalg.norm((across @ (centre - eyes)[..., None])[..., 0], axis=1)
        weights = trust / (1 + (misses / (2 * np.median(misses) + 1e-12)) ** 2)
    reaches = sorted(
        np.linalg.norm(np.cross(view.corner_rays, centre - view.camera.position), axis=1).max()
        for view in views
    )
    # One mask that takes in the backdrop must not make the object a speck in its ball.
    radius = min(reaches[-1], 1.5 * reaches[-2]) if len(views) > 2 else reaches[-1]
    return Ball(centre, float(max(radius, 1e-4 * np.linalg.norm(centre - eyes[0]))))


def _middle_ray(view: PlacedView) -> Array:
    corners = view.silhouette.corners
    ray = view.camera.rays((corners.min(0) + corners.max(0))[None] / 2)[0]
    return ray / np.linalg.norm(ray)


def _first_distance(view: PlacedView, ray: Array, near: Array) -> float:
    eye = view.camera.position
    if len(view.measured):
        return float(np.percentile((view.measured - eye) @ ray, 90))
    return float(np.linalg.norm(near - eye)) or 1.0
