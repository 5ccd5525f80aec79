"""An arm whose motion is another program's: it is asked for camera poses, and may refuse them."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Array
from look_around_ros.rig.driver import Driver, Motion
from look_around_ros.rig.object_poses import find_object_layout, looking_at
from look_around_ros.rig.peers import SILENCE
from look_around_ros.rig.route import Route
from look_around_ros.rig.transforms import Transforms
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.rig import Rig

_NEAR = 0.03
"""Metres from the wanted position that count as there."""
_AS_REFUSED = math.radians(20)
_PLANNING, _FIRST_POSE = 30, 5
"""In `timeout`s: how long a planner may take to answer or to set off, and TF to come."""
_BRAKED = 0.5


class Planner(Protocol):
    def ask(self, camera: Camera, frame: str) -> None:
        """To bring the optical frame there."""

    def cancel(self) -> None: ...


class PlannedDriver(Driver):
    """It commands no joint. It asks only from rest, on fresh readings, and one pose at a time."""

    def __init__(
        self, rig: Rig, head: Head, tree: Transforms, planner: Planner, say: Callable[[str], None]
    ) -> None:
        super().__init__(rig, head, lambda command: None)
        self._tree, self._planner, self._say = tree, planner, say
        self.candidates: NDArray[np.float32] = np.zeros((0, 3), np.float32)
        """The agent's latest turns, elevations and scores. After a refusal, the next best goes."""
        self._aim: Pose | None = None
        """The policy's, from which its next displacement counts."""
        self._wanted: Pose | None = None
        self._asked: Camera | None = None
        self._refused: list[Array] = []
        self._centre, self._distance = np.zeros(3), 0.0
        self._since = 0.0

    def move(self, step: int, displacement: Pose, now: float, route: Route | None = None) -> None:
        if self._held_at is not None or step < self.moves:
            return
        if route or step != self.moves or (step > 0 and self.arrival is None):
            raise Fault(f"move {step} is out of turn, as after a node's restart")
        self._allow_for_pause(now)
        if self._aim:
            way = self.head.move((0.0, 0.0), displacement)
            self._aim = Pose(self._aim.pan + way.pan, self._aim.tilt + way.tilt)
            if not self.head.holds(*self._aim):
                raise Fault("refused a camera pose that is outside the limits")
            self._wanted = self._aim
        self.moves, self.arrival, self._since = step + 1, None, now

    def refused(self, now: float) -> None:
        """The planner's answer to the latest request."""
        if self._asked and self._held_at is None:
            self._say(
                "the planner refused turn {:.0f}, elevation {:.0f}".format(
                    *self._asked.pose.degrees()
                )
            )
            self._refused.append(self._asked.axes[2])
            self._wanted, self._asked, self._since = self._asked.pose, None, now

    def tick(self, now: float) -> Pose | None:
        joints, timeout = self.joints, self.rig.timeout
        if self._held_at is not None:
            return None
        self._allow_for_pause(now)
        if not self._check_feedback(now) or not self.moves or self.arrival is not None:
            return None
        waited = now - max(self._since, joints.still_since)
        if self._asked and waited > _PLANNING * timeout:
            raise Fault(f"the planner has neither reached nor refused a pose for {waited:.0f} s")
        if not (joints.fresh(now) and joints.at_rest(self._since)):
            return None
        try:
            camera, frame = self._camera()
        except InputError as error:
            if waited > _FIRST_POSE * timeout:
                raise Fault(str(error)) from error
            return None
        if self._aim is None:
            self._begin(camera)
            self.arrival = self._aim = camera.pose
        elif self._wanted:
            self._asked = looking_at(self._centre, self._allowed(self._wanted), self._distance)
            self._wanted, self._since = None, now
            self._planner.ask(self._asked, frame)
        elif self._asked and self._is_at(camera, self._asked):
            self.arrival, self._asked = camera.pose, None
        return self.arrival

    def hold(self, now: float) -> None:
        if self._held_at is None:
            self._held_at = now
            if self._asked:
                self._planner.cancel()

    def motion(self, now: float) -> Motion:
        if self._held_at is None:
            return Motion.MOVING if self._asked else Motion.WAITING
        if self._stopped(now):
            return Motion.STOPPED
        return Motion.BRAKING if self.braking(now) else Motion.LOST

    def braking(self, now: float) -> bool:
        if self._held_at is None or self._stopped(now):
            return False
        return now - self._held_at < SILENCE + self.rig.timeout

    def _stopped(self, now: float) -> bool:
        assert self._held_at is not None
        still = self.joints.heard - max(self.joints.still_since, self._held_at)
        self._seen_to_stop |= self._asked is None or (still > _BRAKED and self.joints.fresh(now))
        return self._seen_to_stop

    def _camera(self) -> tuple[Camera, str]:
        """Where it rests, and in which frame. Raises InputError while that is not known."""
        self._tree.add_angles(self.joints.angles, self.joints.heard)
        layout, held = find_object_layout(self.rig, self._tree), self.joints.angles
        assert layout
        if unheard := layout.unheard(held):
            raise InputError(f"{unheard} has not been heard")
        if layout.chain.latest(held) < self.joints.still_since:
            raise InputError(f"the TF of {layout.camera_frame} is out of date")
        return layout.camera(Lens(1.0, 1.0), held), layout.object_frame

    def _begin(self, camera: Camera) -> None:
        stated, distance = self.rig.object_position, self.rig.camera_distance
        ahead = camera.position + (distance or 0.0) * camera.axes[2]
        self._centre = np.array(stated) if stated else ahead
        self._distance = distance or math.dist(camera.position, self._centre)

    def _allowed(self, wanted: Pose) -> Pose:
        """That pose, or else the best that is not like one that was refused."""
        ranked = self.candidates[np.argsort(-self.candidates[:, 2], kind="stable"), :2].tolist()
        for pose in (wanted, *(Pose(*row) for row in ranked if self.head.holds(*row))):
            ahead = Camera.of(pose, Lens(1.0, 1.0)).axes[2]
            if all(ahead @ refused < math.cos(_AS_REFUSED) for refused in self._refused):
                return pose
        raise Fault("the planner has refused every pose that is left")

    def _is_at(self, camera: Camera, asked: Camera) -> bool:
        aimed = camera.axes[2] @ asked.axes[2] > math.cos(math.radians(self.rig.tolerance))
        return bool(aimed and math.dist(camera.position, asked.position) < _NEAR)
