"""An object's capture folder as a camera that can be only where a photograph was taken."""

import dataclasses
import math

import torch

from look_around_ros.errors import InputError
from look_around_ros.geometry import object_views
from look_around_ros.geometry.spaces import ListedSpace
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose, wrap
from look_around_ros.worlds.object_captures import ObjectCapture

_NEAR = math.radians(15)


class PhotographedObject:
    def __init__(self, frames: ObjectCapture, camera: IdealCamera, device: torch.device) -> None:
        self._frames, head, folder = frames, camera.head, frames.capture.folder
        self._poses: dict[int, Pose] = {}
        for number, (turn, elevation) in enumerate(frames.poses):
            turn = wrap(turn)
            if not head.pan.holds(turn):
                turn = head.pan.low + (turn - head.pan.low) % math.tau
            # A photograph serves for an elevation near its own.
            pose = Pose(turn, head.tilt.clamp(elevation))
            if head.holds(*pose) and abs(pose.tilt - elevation) <= _NEAR / 2:
                self._poses[number] = pose
        if not self._poses:
            raise InputError(f"{folder} has no photograph within the head's limits")
        self._poses = {number: self._poses[number] for number in frames.usable(self._poses)}
        first = self._nearest(camera.start_pose) if camera.start else min(self._poses)
        self.camera = dataclasses.replace(camera, start=self._poses[first].degrees())
        listed = tuple(self._poses.values())
        self.space = ListedSpace(object_views.LENS, head, device=device, listed=listed)

    def look(self, pose: Pose) -> Frame:
        return self._frames.frame(self._nearest(pose))

    def _nearest(self, pose: Pose) -> int:
        nearest = min(self._poses, key=lambda n: ENDLESS_HEAD.distance(self._poses[n], pose))
        if ENDLESS_HEAD.distance(self._poses[nearest], pose) > _NEAR:
            raise InputError(
                "{} has no photograph near turn {:.0f}, elevation {:.0f}".format(
                    self._frames.capture.folder, *pose.degrees()
                )
            )
        return nearest
