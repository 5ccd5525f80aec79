"""Silhouettes check each other: a view that is off is moved, and a bad mask is left out."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch

from look_around_ros.geometry.neck import Array
from look_around_ros.memory.bounds import Ball
from look_around_ros.memory.placed import PlacedView

_MOST_WITNESSES, _RAYS, _STEPS = 8, 40, 36
_MOST_BLAME = 0.06
"""The share of another silhouette that one view alone may leave unexplained."""
_CORNERS = 48
_SLACK = 0.012
"""In radii: two silhouettes that differ by this much still agree."""
_MOST_TURN = np.radians(3)


def trusted(views: Sequence[PlacedView], ball: Ball) -> list[PlacedView]:
    """All but those which alone carve away what several others show.

    Every ray through a silhouette must meet a point that no other view carves.
    """
    if len(views) < 3:
        return list(views)
    witnesses = views[:: math.ceil(len(views) / _MOST_WITNESSES)]
    steps = np.linspace(-1.3, 1.3, _STEPS) * ball.radius
    points = torch.from_numpy(np.hstack([_along_rays(view, ball, steps) for view in witnesses]))
    tolerance = (steps[1] - steps[0]) / 2 + 2 * _SLACK * ball.radius
    pairs = (view.distances(points.float()) for view in views)
    carves = torch.stack([outlines[0].minimum(known) > tolerance for outlines, known in pairs])
    carves, kept = carves.view(len(views), len(witnesses), _RAYS, _STEPS), list(views)
    for _ in range(max(1, len(views) // 5)):
        carvers = carves.sum(0, dtype=torch.uint8)
        blamed = (carves & (carvers == 1)).any(3) & (carvers > 0).all(2)
        shares = blamed.float().mean(2)
        blame = (shares > _MOST_BLAME).sum(1) + shares.mean(1)
        if blame.max() < max(2, len(witnesses) / 4):
            break
        worst = int(blame.argmax())
        del kept[worst]
        carves = torch.cat([carves[:worst], carves[worst + 1 :]])
    return kept


def _along_rays(view: PlacedView, ball: Ball, steps: Array) -> Array:
    """[3, _RAYS x _STEPS] points on rays through all parts of a silhouette, round the ball."""
    eye, rays = view.camera.position, view.camera.rays(view.silhouette.inner_places(_RAYS))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    distances = (rays @ (ball.centre - eye))[:, None] + steps
    return (eye + rays[:, None] * distances[..., None]).reshape(-1, 3).T


def aligned(views: Sequence[PlacedView], ball: Ball) -> list[PlacedView]:
    """With each camera turned a little, if its silhouette lies beside where the others put it.

    Two cameras see the same two planes through both of them touch the object. Where both planes
    are off alike, one camera is turned. The fewest and smallest turns that explain it are taken.
    """
    count = len(views)
    if count < 4:
        return list(views)
    first, second, slopes, offsets = _tangent_offsets(views, ball)
    if not len(offsets) or np.abs(offsets).max() < _SLACK:
        return list(views)
    rows, by_view = np.arange(len(offsets)), np.zeros((len(offsets), count, 2))
    by_view[rows, first], by_view[rows, second] = slopes[0], -slopes[1]
    design = by_view.reshape(len(rows), -1)
    shifts, misses = np.full(2 * count, 0.05), np.zeros(len(rows))
    for _ in range(12):
        weighted = design.T / (1 + (misses / _SLACK) ** 2)
        sizes = np.hypot(*shifts.reshape(-1, 2).T).repeat(2)
        shifts = np.linalg.solve(
            weighted @ design + np.diag(_SLACK / (2 * sizes + 1e-4)), weighted @ offsets
        )
        misses = design @ shifts - offsets
    return [_turned(v, shift, ball) for v, shift in zip(views, shifts.reshape(-1, 2), strict=True)]


def _tangent_offsets(views: Sequence[PlacedView], ball: Ball) -> tuple[Any, Any, Array, Array]:
    """Of the pairs that can be compared: both views' numbers, how a shift of each silhouette
    moves its planes [2, pairs, 2], and how far the second's planes lie from the first's."""
    picks = [np.linspace(0, len(v.corner_rays) - 1, _CORNERS).round().astype(int) for v in views]
    rays = np.array([view.corner_rays[some] for view, some in zip(views, picks, strict=True)])
    unsure = np.array([view.unsure_corners[some] for view, some in zip(views, picks, strict=True)])
    eyes = np.array([view.camera.position for view in views]) - ball.centre
    axes = np.array([view.camera.axes[:2] for view in views])
    first, second = np.triu_indices(len(views), 1)
    along = eyes[second] - eyes[first]
    along /= np.linalg.norm(along, axis=1, keepdims=True) + 1e-12
    inward = along * (eyes[first] * along).sum(1, keepdims=True) - eyes[first]
    apart = np.linalg.norm(inward, axis=1) / ball.radius
    inward /= apart[:, None] * ball.radius + 1e-12
    sideways = np.cross(along, inward)
    ends, sound = [], (apart > 1.5) & sideways.any(1)
    for side in (first, second):
        angles = np.arctan2(*((rays[side] @ to[..., None])[..., 0] for to in (sideways, inward)))
        ends.append(np.stack([angles.min(1), angles.max(1)]) * apart)
        sound &= ~unsure[side, angles.argmin(1)] & ~unsure[side, angles.argmax(1)]
    low, high = ends[1] - ends[0]
    sound &= np.abs(high - low) < 3 * _SLACK
    slopes = np.stack([(axes[side] @ sideways[..., None])[..., 0] for side in (first, second)])
    return first[sound], second[sound], slopes[:, sound], (low + high)[sound] / 2


def _turned(view: PlacedView, shift: Array, ball: Ball) -> PlacedView:
    """With its rays moved by `shift` radii, to the right and down, where they pass the ball."""
    camera = view.camera
    right, down = shift * ball.radius / np.linalg.norm(camera.position - ball.centre)
    if np.hypot(*shift) < _SLACK / 3 or np.hypot(right, down) > _MOST_TURN:
        return view
    axes = cv2.Rodrigues(np.array([-down, right, 0.0]))[0].T @ camera.axes
    return dataclasses.replace(view, camera=dataclasses.replace(camera, axes=axes))
