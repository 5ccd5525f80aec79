"""Marks the object in a rig's frames, by whatever the rig offers."""

import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.depth import optical_points
from look_around_ros.geometry.neck import Array
from look_around_ros.rig import masks
from look_around_ros.rig.depth_masks import standing_out
from look_around_ros.rig.differences import as_alpha
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.separation import Backdrop
from look_around_ros.rig.staging import Staging
from look_around_ros.settings.rig import Rig

_DEPTH_SIDE = 640
_LEANING = math.radians(15)
"""By how much a table may lean in the object's frame."""


@dataclass(frozen=True)
class Shot:
    frame: Frame
    """Of the rig's region. It has a mask only if that came on a topic."""
    staging: Staging
    whole: Pixels
    camera: Camera | None = None
    """In the object's frame, if a URDF or TF tells."""
    camera_moves: bool = False
    links: Callable[[], NDArray[np.float32]] | None = None
    """Gives how near the arm's own links may be, at each pixel."""


class Separation:
    """For one episode. It works on a thread, so that a node goes on answering meanwhile."""

    def __init__(self, rig: Rig, backdrop: Backdrop, may_block: bool) -> None:
        self._rig, self._backdrop, self._may_block = rig, backdrop, may_block
        self._worker = ThreadPoolExecutor(1)
        self._first_hidden: masks.Mask | None = None
        self._near = None if rig.object_position is None else np.array(rig.object_position)

    def begin(self, shot: Shot) -> Future[Frame]:
        """Its result raises InputError if no object is found."""
        frame = self._worker.submit(self._separated, shot)
        if self._may_block:
            frame.exception()
        return frame

    def _separated(self, shot: Shot) -> Frame:
        frame, staging, hidden = shot.frame, shot.staging, _hidden(shot)
        if lack := self._backdrop.lack(shot.camera_moves):
            raise InputError(lack)
        if frame.mask is not None:
            if not frame.mask.any():
                raise InputError(f"no object found: the mask on {self._rig.mask_topic} is empty")
            hidden = None if hidden is None else hidden & (frame.mask == 0)
            mask = frame.mask
        elif self._backdrop.segmenter:
            mask = self._backdrop.segmenter(frame.pixels, self._expected_place(shot))
        elif frame.depth is not None:
            mask, staging = self._by_depth(shot, frame.depth, hidden)
        else:
            if hidden is not None:  # The empty scene was taken where the episode began.
                first = hidden if self._first_hidden is None else self._first_hidden
                self._first_hidden, hidden = first, hidden | first
            mask = self._backdrop.mask(shot.whole, hidden)
        mask = mask if hidden is None else mask * ~hidden
        return dataclasses.replace(frame, mask=mask, hidden=hidden, staging=staging)

    def _by_depth(
        self, shot: Shot, depth: NDArray[np.float32], hidden: masks.Mask | None
    ) -> tuple[Pixels, Staging]:
        frame, camera = shot.frame, shot.camera
        step = math.ceil(max(frame.size) / _DEPTH_SIDE)
        some = np.s_[step // 2 :: step, step // 2 :: step]
        depth, hidden = depth[some], None if hidden is None else hidden[some]
        stated = camera or Camera.of(frame.pose, frame.lens)
        up, leaning = (
            stated.axes[:, 2] if shot.staging.stands else None,
            _LEANING * (1 if camera else 3),
        )
        try:
            mask, level = standing_out(
                depth, frame.lens, up, leaning, not shot.camera_moves, hidden, self._expected(shot)
            )
        except masks.NoObjectError as error:
            raise InputError(
                f"{error} on {self._rig.depth_topic}: put it in the middle of the picture, and "
                "within the sensor's range"
            ) from error
        if camera and self._near is None:
            middle = optical_points(depth, frame.lens)[mask & (depth > 0)].mean(0)
            self._near = camera.position + middle @ camera.axes
        staging = dataclasses.replace(shot.staging, up=level.vertical if level else None)
        return as_alpha(mask, frame.size), staging

    def _expected(self, shot: Shot) -> Array | None:
        """Where the object should be in the optical frame, if that is known."""
        if shot.camera is None or self._near is None:
            return None
        return shot.camera.axes @ (self._near - shot.camera.position)

    def _expected_place(self, shot: Shot) -> tuple[float, float]:
        """In shares of the picture."""
        if shot.camera is None or self._near is None:
            return 0.5, 0.5
        across, down, depth = shot.camera.matrix() @ (*self._near, 1)
        return (across / depth + 1) / 2, (down / depth + 1) / 2


def _hidden(shot: Shot) -> masks.Mask | None:
    if shot.links is None:
        return None
    nearest, depth = shot.links(), shot.frame.depth
    hidden = np.isfinite(nearest)
    if depth is not None:
        hidden &= (depth == 0) | (depth > nearest - 0.01)
    return hidden if hidden.any() else None
