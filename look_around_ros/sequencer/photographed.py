"""A scene's capture folder as a camera that can point only where a photograph was taken."""

import dataclasses
import math

import torch
from torch import Tensor

from look_around_ros.errors import InputError
from look_around_ros.geometry.spaces import Space
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose
from look_around_ros.worlds.captures import Capture
from look_around_ros.worlds.scene_captures import SceneCapture

_NEAR = math.radians(8)


class PhotographedScene:
    def __init__(self, capture: Capture, camera: IdealCamera) -> None:
        self._frames, head = SceneCapture(capture, camera.fov), camera.head
        self._poses: dict[int, Pose] = {}
        for index, (pan, tilt, _) in enumerate(self._frames.aims):
            if not head.pan.holds(pan):
                pan = head.pan.low + (pan - head.pan.low) % math.tau
            if head.holds(pan, tilt):
                self._poses[index] = Pose(pan, tilt)
        if not self._poses:
            raise InputError(f"{capture.folder} has no photograph within the head's limits")
        self._unused = set(self._poses)
        self._candidates: dict[int, int] = {}
        self._offered = torch.zeros(1, 0, dtype=torch.bool)
        first = self._nearest(camera.start_pose) if camera.start else min(self._poses)
        self.camera = dataclasses.replace(camera, start=head.clamp(self._poses[first]).degrees())

    def look(self, pose: Pose) -> Frame:
        index = self._nearest(pose)
        self._unused.discard(index)
        self._offer()
        return dataclasses.replace(
            self._frames[index], pose=self._poses[index], time=None, blur=0.0
        )

    def recorded(self, space: Space) -> Tensor:
        """[1, C] the nearest candidate to each photograph. `look` withdraws those that it used."""
        self._candidates = {
            index: int(space.separation(space.poses.new_tensor(pose)).argmin())
            for index, pose in self._poses.items()
        }
        self._offered = torch.zeros(1, len(space.poses), dtype=torch.bool, device=space.device)
        self._offer()
        return self._offered

    def _offer(self) -> None:
        self._offered[:] = False
        self._offered[0, [c for index, c in self._candidates.items() if index in self._unused]] = (
            True
        )

    def _nearest(self, pose: Pose) -> int:
        def cost(index: int) -> float:
            return ENDLESS_HEAD.distance(pose, self._poses[index]) + _NEAR * (
                index not in self._unused
            )

        return min(self._poses, key=cost)
