"""The memory of an object in 3D: its silhouettes, colours and depths, with their cameras."""

import dataclasses
import importlib
import math
from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
import torch

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.geometry.ball import BallViews
from look_around_ros.geometry.camera import Camera, Plane
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.memory import agreement, carving
from look_around_ros.memory.base import Belief, Guess
from look_around_ros.memory.bounds import Ball, bounding_ball
from look_around_ros.memory.framing import FramedGlimpse, Framing, framed
from look_around_ros.memory.placed import PlacedView
from look_around_ros.memory.silhouette import Silhouette
from look_around_ros.memory.stage import Stage
from look_around_ros.memory.surface import Surface, surface_of
from look_around_ros.memory.views import FULL, ViewMemory
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.motion import Pose

MOST_VIEWS = 48
"""Of more, those that stand nearest to another are forgotten."""
CELLS = 128
_LIBRARIES = ("scipy.ndimage", "scipy.spatial", "skimage.measure", "trimesh")
_MOST_FRAMED = 12
_NEW_VIEW = math.radians(4)
"""A frame on the way that is nearer than this to a kept view adds nothing."""
_NOTHING_LEFT = "the masks have no point in common, so there is no mesh: check the cameras' poses"
_ROOM = 1.06
"""An object reaches a little further than a few silhouettes show."""


@runtime_checkable
class SolidGuess(Protocol):
    def solid(self) -> carving.Guess | None: ...


class VolumeMemory(ViewMemory):
    """A frame's `pose`, `roll` and `position` are those of `Camera.of`, in the object's frame."""

    def __init__(self) -> None:
        super().__init__()
        for library in _LIBRARIES:  # Now, and not in the middle of an episode.
            importlib.import_module(library)
        self.silhouettes: list[Silhouette] = []
        self.support: Plane | None = None
        """Nothing beyond it is the object."""
        self.near = (0.0, 0.0, 0.0)
        """About where the object is. It matters until views from two sides, or depth, tell."""
        self.base_frame = ""
        """The name of the object's frame, as the frames give it."""
        self.stage: Stage | None = None
        """For frames that have a `staging`, it corrects the cameras and finds the support."""
        self._place: Callable[[Silhouette], Camera] | None = None
        self._in_metres = False
        self._guess: carving.Guess | None = None
        self._placed: dict[Silhouette, PlacedView] = {}
        self._notices: list[str] = []

    @property
    def in_metres(self) -> bool:
        if self._place is None:
            return bool(self.silhouettes) and self.silhouettes[0].has_position
        return self._in_metres

    def correct(self, place: Callable[[Silhouette], Camera], in_metres: bool) -> None:
        """From now on `place` gives the camera of each view, past or future."""
        self._place, self._in_metres = place, in_metres
        self._guess, self._placed = None, {}

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        self._keep(frame)
        super().add(frame, device, detail)
        return self.reframed()

    def add_on_the_way(
        self, frame: Frame, device: torch.device, detail: int | None
    ) -> Glimpse | None:
        """An agent hears of it with the next stop or `reframed`, so this is quick."""
        ahead = Camera.of(frame.pose, frame.lens).axes[2]
        if any(ahead @ kept.given.axes[2] > math.cos(_NEW_VIEW) for kept in self.silhouettes):
            return None
        if not self._keep(frame):
            return None
        super().add(frame, device, detail)
        self.paste()  # The frame's pixels may be used again.
        return self.latest()

    def reframed(self) -> FramedGlimpse:
        """The latest glimpse, with the views as they are now. An agent needs it after `correct`."""
        latest = self.latest()
        assert self.origin is not None
        self._arrange()
        if self.silhouettes:
            views, ball = self.agreed(_spread(self.views(), _MOST_FRAMED))
            framing = Framing(dataclasses.replace(ball, radius=ball.radius * _ROOM), self.origin)
            shown = framed(views, framing, latest.image.device)
        else:
            framing = Framing(Ball(np.zeros(3), 1.0), self.origin)
            shown = BallViews.of_set(latest.image * 0, latest.pose[None])
        return FramedGlimpse(
            latest.image,
            latest.pose,
            object_views.LENS,
            views=shown,
            framing=framing,
            has_depth=any(view.depth is not None for view in self.views()),
        )

    def views(self) -> list[PlacedView]:
        """Those that are kept, in the order in which they came."""

        def placed(silhouette: Silhouette) -> PlacedView:
            if (known := self._placed.get(silhouette)) and known.support == self.support:
                return known
            camera = self._place(silhouette) if self._place else silhouette.given
            return PlacedView(silhouette, camera, self.in_metres, self.support)

        self._placed = {silhouette: placed(silhouette) for silhouette in self.silhouettes}
        return list(self._placed.values())

    def agreed(self, views: Sequence[PlacedView]) -> tuple[list[PlacedView], Ball]:
        """The `views` that agree, aligned with each other, and the ball that they span."""
        near = np.array(self.near)
        ball = bounding_ball(views, near)
        views = agreement.trusted(agreement.aligned(views, ball), ball)
        return views, bounding_ball(views, near)

    def belief(self, guess: Guess, full: bool = False) -> Belief:
        """It also notes the guess, for `surface`."""
        self._guess = guess.solid() if isinstance(guess, SolidGuess) else None
        return super().belief(guess, full)

    @torch.no_grad()
    def surface(self, cells: int = CELLS, guessed: bool = True) -> Surface | None:
        """With `cells` voxels along its longest side, and None if the views show no object.

        Unless `guessed` is false, the guess of the latest `belief` shapes what no view could.
        """
        if not self.silhouettes:
            return None
        guess = self._guess if guessed else None
        guess = None if self._arrange() else guess
        views, ball = self.agreed(self.views())
        carver = carving.Carver(views, ball, self.support)
        grid = carver.carve(cells, guess)
        surface = surface_of(grid, views) if grid else None
        if surface is None:
            self._notices = [_NOTHING_LEFT]
        elif left_out := len(self.silhouettes) - len(views):
            self._notices = [f"{left_out} of the masks contradict the others, and are left out"]
        return self.stage.to_scale(surface) if surface and self.stage else surface

    def notices(self) -> list[str]:
        new, self._notices = self._notices, []
        return new

    def as_placed(self, frame: Frame) -> Frame:
        return self.stage.as_placed(frame) if self.stage else frame

    def _shown(self, frame: Frame) -> tuple[Pixels, Pose]:
        return _around_object(frame), frame.pose

    def _arrange(self) -> bool:
        """Returns whether the cameras have moved."""
        stage = self.stage
        if not (stage and stage.arrange(self.silhouettes)):
            return False
        self.support, self.near = stage.support, stage.near
        if stage.turntable:
            self.correct(lambda silhouette: stage.camera(silhouette.given), stage.in_metres)
        return stage.turntable is not None

    def _keep(self, frame: Frame) -> bool:
        if not all(
            map(math.isfinite, (frame.roll, *(() if frame.position is None else frame.position)))
        ):
            raise InputError("a frame's position and roll must be finite")
        if any(
            part is not None and part.shape != frame.size for part in (frame.depth, frame.hidden)
        ):
            raise InputError("a frame's depth and hidden must have the size of its pixels")
        if (silhouette := Silhouette.of(frame)) is None:
            return False
        kept = self.silhouettes
        if kept and kept[0].has_position != silhouette.has_position:
            raise InputError("either every frame of an object has a position, or none has")
        self.base_frame = frame.base_frame
        kept.append(silhouette)
        if frame.staging and self.stage is None:
            self.stage = Stage(frame.staging, silhouette.has_position)
        if len(kept) > MOST_VIEWS:
            ahead = np.array([each.given.axes[2] for each in kept])
            nearest = np.sort(np.arccos((ahead @ ahead.T).clip(-1, 1)), axis=1)[:, 1:3]
            del kept[1 + int(nearest[1:].sum(1).argmin())]
        return True


def _spread(views: list[PlacedView], count: int) -> list[PlacedView]:
    """Up to `count` that look from as different sides as can be, the first among them."""
    if len(views) <= count:
        return views
    ahead = np.array([view.camera.axes[2] for view in views])
    alike, chosen = ahead @ ahead.T, [0]
    for _ in range(count - 1):
        nearest = alike[chosen].max(0)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return [views[index] for index in sorted(chosen)]


def _around_object(frame: Frame) -> Pixels:
    """In RGBA: the frame if it is square, or else the square round its object."""
    height, width = frame.size
    if height == width or frame.mask is None:
        return frame.image()
    left, top, across, down = cv2.boundingRect(frame.mask)
    scale = FULL / (1.15 * max(across, down, 1))
    shift = [FULL / 2 - scale * (left + across / 2), FULL / 2 - scale * (top + down / 2)]
    transform = np.column_stack([np.eye(2) * scale, shift])
    parts = [cv2.warpAffine(part, transform, (FULL, FULL)) for part in (frame.pixels, frame.mask)]
    return np.dstack(parts).astype(np.uint8)
