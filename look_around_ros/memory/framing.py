"""Real views of an object as an agent takes them: small, upright, and centred on its ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from torch import Tensor

from look_around_ros.geometry import object_views
from look_around_ros.geometry.ball import BallViews
from look_around_ros.geometry.camera import Camera, pose_towards
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Array
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.memory.bounds import Ball
from look_around_ros.memory.carving import Carver
from look_around_ros.memory.placed import PlacedView
from look_around_ros.rig.frame import Pixels

_SIDE = 4 * object_views.SIZE
_NEAREST = 1.3
"""Radii from the ball's centre. A camera that is nearer cannot have all of it in view."""


@dataclass(frozen=True)
class Framing:
    """How an agent's grid lies in the object's frame."""

    ball: Ball
    turn: float
    """Of the view that looks along the grid's -x."""

    @property
    def rotation(self) -> Array:
        """[3, 3] from the object's directions to the grid's."""
        cos, sin = math.cos(self.turn), math.sin(self.turn)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def to_grid(self, points: Tensor) -> Tensor:
        """[N, 3] from -1 to 1, of `points` [3, N] in the object's frame."""
        centred = points - points.new_tensor(self.ball.centre)[:, None]
        return (points.new_tensor(self.rotation / self.ball.radius) @ centred).T


@dataclass(frozen=True)
class FramedGlimpse(Glimpse):
    """The latest glimpse, with all the views so far as they are framed now."""

    views: BallViews = field(kw_only=True)
    framing: Framing = field(kw_only=True)
    has_depth: bool = field(kw_only=True)


def framed(views: Sequence[PlacedView], framing: Framing, device: torch.device) -> BallViews:
    ball, parts = framing.ball, []
    inside = None
    if not all(view.is_whole for view in views):
        inside = Carver(views, ball, views[0].support).rough(28, 0.1)[0]
        inside = inside[:, framing.to_grid(inside).norm(dim=1) < 1]
    for view in views:
        eye = view.camera.position
        span = math.tan(
            math.asin(ball.radius / max(math.dist(eye, ball.centre), _NEAREST * ball.radius))
        )
        camera = Camera.of(pose_towards(eye, ball.centre), Lens(span, span), position=eye)
        picture = _seen_by(camera, view)
        if inside is not None and not view.is_whole:
            _fill_unknown(picture, camera, view, inside)
        size = (object_views.SIZE,) * 2
        coverage = cv2.resize(picture[..., 3], size, interpolation=cv2.INTER_AREA) / 255
        # The darkest paint must still be told from the backdrop.
        image = np.stack([np.maximum(object_views.as_view(picture), 0.1 * coverage), coverage])
        place = framing.rotation @ (eye - ball.centre) / ball.radius
        parts.append((image, camera.axes @ framing.rotation.T, place, span, 0.0))
    stacks = (np.array(each, np.float32) for each in zip(*parts, strict=True))
    return BallViews(*(torch.from_numpy(each)[None].to(device) for each in stacks))


def _seen_by(camera: Camera, view: PlacedView) -> Pixels:
    """[_SIDE, _SIDE, 4] the view through another camera at the same place."""
    silhouette = view.silhouette
    size = np.array(silhouette.mask.shape[::-1])
    to_places = np.array([[2 / _SIDE, 0, 1 / _SIDE - 1], [0, 2 / _SIDE, 1 / _SIDE - 1], [0, 0, 1]])
    to_pixels = np.diag([*(size / (2 * silhouette.half)), 1])
    to_pixels[:2, 2] = (size - 1) / 2 - silhouette.middle * size / (2 * silhouette.half)
    between = view.camera.matrix()[:, :3] @ np.linalg.inv(camera.matrix()[:, :3])
    source = cv2.merge([silhouette.pixels, silhouette.mask])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        source, to_pixels @ between @ to_places, (_SIDE, _SIDE), flags=flags
    )
    return np.asarray(warped, np.uint8)


def _fill_unknown(picture: Pixels, camera: Camera, view: PlacedView, inside: Tensor) -> None:
    """Draw the points `inside` the hull where the view shows nothing, in its mean colour."""
    unknown = inside[:, view.known(view.project(inside)[0]) < 0].numpy()
    x, y, depths = camera.matrix() @ np.vstack([unknown, np.ones(unknown.shape[1])])
    places = ((np.stack([y, x]) / depths.clip(1e-9) + 1) * _SIDE / 2).clip(0, _SIDE - 1).astype(int)
    drawn = np.zeros((_SIDE, _SIDE), np.uint8)
    drawn[places[0], places[1]] = 1
    drawn = cv2.dilate(drawn, np.ones((11, 11), np.uint8)).astype(bool) & (picture[..., 3] < 255)
    picture[drawn] = [*cv2.mean(view.silhouette.pixels, view.silhouette.mask)[:3], 255]
