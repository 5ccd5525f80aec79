"""From a rig's picture of an object to a frame: upright, and placed as well as can be."""

import contextlib
import dataclasses
import functools
import math
from collections import deque
from concurrent.futures import Future
from typing import Any

import numpy as np

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.cutting import Separation, Shot
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.rig.layers import decode_depth, decode_mask, rectify_layer
from look_around_ros.rig.object_poses import ObjectLayout, find_object_layout, snapped
from look_around_ros.rig.own_links import OwnLinks
from look_around_ros.rig.protocol import stamp_ns
from look_around_ros.rig.rectify import rectify
from look_around_ros.rig.regions import square, square_lens
from look_around_ros.rig.separation import Backdrop
from look_around_ros.rig.staging import OBJECT_FRAME, Staging
from look_around_ros.rig.transforms import Transforms
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose
from look_around_ros.settings.rig import Rig

_SAME_EXPOSURE = 0.02
_KEPT_MESSAGES = 12
_OFF_VIEWPOINT = math.radians(5)


class Pending(Exception):
    """What a frame has still to wait for."""


class ObjectFrames:
    """For one episode. From its first frame on, it keeps to one way of placing them."""

    def __init__(
        self, rig: Rig, lenses: LensSource, backdrop: Backdrop, tree: Transforms, may_block: bool
    ) -> None:
        self._rig, self._lenses, self._backdrop, self._tree = rig, lenses, backdrop, tree
        self.image_frame = ""
        self._messages: dict[str, deque[Any]] = {
            topic: deque(maxlen=_KEPT_MESSAGES) for topic in rig.layer_topics
        }
        self._separation, self._begun = Separation(rig, backdrop, may_block), False
        self._layout: ObjectLayout | None = None
        self._links: OwnLinks | None = None
        self._separating: Future[Frame] | None = None
        self._rest_stamp: float | None = None

    @property
    def layout(self) -> ObjectLayout | None:
        """None on a turntable whose camera no URDF or TF places. It may raise InputError."""
        if self._begun:
            return self._layout
        layout = find_object_layout(self._rig, self._tree, self.image_frame)
        held = dict.fromkeys(self._rig.joints, 0.0)
        is_known = layout and (layout.camera_moves or self._is_needed or not layout.unheard(held))
        return layout if is_known else None

    @property
    def frame_name(self) -> str:
        layout = self.layout
        return layout.object_frame if layout else OBJECT_FRAME

    @property
    def is_separating(self) -> bool:
        return self._separating is not None and not self._separating.done()

    @property
    def unread_links(self) -> list[str]:
        return self._links.unread if self._links else []

    def lack(self) -> str:
        """Why no episode can begin."""
        with contextlib.suppress(InputError):  # TF is heard only in episodes.
            if layout := self.layout:
                return self._backdrop.lack(layout.camera_moves)
        return self._backdrop.lack()

    def hear(self, topic: str, message: Any) -> None:
        """One of the rig's `layer_topics`."""
        self._messages[topic].append(message)

    def new_rest(self) -> None:
        self._rest_stamp = self._separating = None
        for messages in self._messages.values():
            messages.clear()

    def at_rest(self, pixels: Pixels, pose: Pose, stamp: float, time: float, since: float) -> Frame:
        """All has been still `since` then. Raises Pending, InputError or Fault."""
        if self._separating is None:
            self._rest_stamp = first = stamp if self._rest_stamp is None else self._rest_stamp
            layers = self._layers(first - _SAME_EXPOSURE, math.inf)
            shot = self._placed_at_rest(self._shot(pixels, pose, time, layers), since)
            self._separating = self._separation.begin(shot)
        if self.is_separating:
            raise Pending("the object is still being separated")
        separated, self._separating = self._separating, None
        frame = separated.result()
        self._begun = True
        return frame

    def on_the_way(self, pixels: Pixels, pose: Pose, stamp: float, time: float) -> Future[Frame]:
        """After the first at rest. Raises Pending or InputError."""
        layers = self._layers(stamp - _SAME_EXPOSURE, stamp + _SAME_EXPOSURE)
        shot = self._shot(pixels, pose, time, layers)
        if layout := self._layout:
            camera = layout.camera(shot.frame.lens, {}, time)
            if np.isnan(camera.position).any():
                raise Pending("the camera's pose is not known")
            shot = self._placed(shot, layout, camera)
        return self._separation.begin(shot)

    @property
    def _is_needed(self) -> bool:
        return bool(self._rig.is_arm or self._rig.object_frame)

    def _layers(self, earliest: float, latest: float) -> dict[str, Any]:
        found = {}
        for topic, messages in self._messages.items():
            fitting = [m for m in messages if earliest <= stamp_ns(m) / 1e9 <= latest]
            if not fitting:
                raise Pending(f"nothing on {topic} is as recent as the picture")
            found[topic] = fitting[-1]
        return found

    def _shot(self, pixels: Pixels, pose: Pose, time: float, layers: dict[str, Any]) -> Shot:
        rig, size = self._rig, (pixels.shape[0], pixels.shape[1])
        calibration, knows_lens = self._lenses.calibration(size), self._lenses.describes(size)
        if not knows_lens and (self._is_needed or rig.depth_topic):
            raise InputError("this rig needs a lens: calibrate the camera, or set fov")
        whole, lens = rectify(pixels, calibration, rig.camera_roll)

        def cropped(layer: Any) -> Any:
            return np.ascontiguousarray(square(layer, rig.region)) if rig.region else layer

        depth, mask = (
            cropped(rectify_layer(decode(layers[topic]), calibration, rig.camera_roll))
            if topic
            else None
            for topic, decode in ((rig.depth_topic, decode_depth), (rig.mask_topic, decode_mask))
        )
        lens = (
            square_lens(lens, (whole.shape[0], whole.shape[1]), rig.region) if rig.region else lens
        )
        is_turntable = len(rig.joints) == 1 and not rig.is_arm
        staging = Staging(is_turntable, True, knows_lens, rig.object_height, rig.camera_distance)
        frame = Frame(cropped(whole), pose, lens, time, mask, OBJECT_FRAME, depth=depth)
        return Shot(frame, staging, whole)

    def _placed_at_rest(self, shot: Shot, since: float) -> Shot:
        rig, pose = self._rig, shot.frame.pose
        if not self._begun:
            self._layout = self.layout if shot.staging.knows_lens else None
        layout, held = self._layout, {} if rig.is_arm else rig.angles(pose)
        if layout is None:
            return shot
        if unheard := layout.unheard(held):
            raise Pending(f"{unheard} has not been heard")
        if layout.chain.latest(held) < since:
            raise Pending(f"the pose of {layout.camera_frame} is older than the picture")
        shot = self._placed(shot, layout, layout.camera(shot.frame.lens, held))
        if rig.is_arm and ENDLESS_HEAD.distance(shot.frame.pose, pose) > _OFF_VIEWPOINT:
            raise Fault(
                "by TF the camera is at turn {:.0f}, elevation {:.0f}, and not at {:.0f}, {:.0f}: "
                "if it was mounted anew, teach the viewpoints again".format(
                    *shot.frame.pose.degrees(), *pose.degrees()
                )
            )
        return shot

    def _placed(self, shot: Shot, layout: ObjectLayout, camera: Camera) -> Shot:
        rig, frame = self._rig, shot.frame
        pose, roll = snapped(camera, frame.pose) if rig.is_arm else (camera.pose, camera.roll)
        x, y, z = camera.position.tolist()
        frame = dataclasses.replace(
            frame,
            pose=pose,
            roll=roll,
            position=(x, y, z),
            neck=None if rig.is_arm else layout.neck(camera, frame.pose),
            base_frame=layout.object_frame,
        )
        links = None
        if len(rig.joints) > len(rig.axes) or rig.is_arm:
            self._links = self._links or OwnLinks(self._tree)
            links = functools.partial(
                self._links.depths, self._links.poses(layout.object_frame), camera, frame.size
            )
        staging = dataclasses.replace(
            shot.staging, stands=shot.staging.stands or layout.camera_moves
        )
        return Shot(frame, staging, shot.whole, camera, layout.camera_moves, links)
