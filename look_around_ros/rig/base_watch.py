"""Whether the base lets a glimpse be placed. Times are on a steady clock."""

import math

import numpy as np

from look_around_ros.geometry.neck import Array, angle_between
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.settings.motion import Pose

PATIENCE = 30.0
"""Seconds for which a glimpse waits for a base that keeps turning."""
_STILL, _SLOW = math.radians(0.3), math.radians(1.6)
"""Turns within the time in which a frame may have been exposed. It is placed in their middle."""
_SHIFT = 0.02
_WAIT_FOR_REST = 2.0
_SAMPLES = 7


class BaseWatch:
    """All that carries the head counts as its base."""

    def __init__(self, poses: CameraPoses) -> None:
        self._poses = poses
        self._rest: Array | None = None
        self.moved_at = -math.inf
        """When it was last heard to move."""

    def tick(self, now: float) -> None:
        """Raises Fault once it has driven too far."""
        carrier = self._poses.layout.carrier
        if carrier.needs({}):
            pose = carrier.as_last_heard({})[-1]
            if self._rest is None:
                self._rest = pose
            elif _differ(pose, self._rest, _STILL):
                self._rest, self.moved_at = pose, now
        self._poses.check_travel()

    def keeps_moving(self, now: float, waited: float) -> bool:
        """Whether there is no use in waiting for the picture to come to rest."""
        return waited > _WAIT_FOR_REST and now - self.moved_at < 0.5

    def has_heard(self, time: float, pose: Pose) -> bool:
        poses = self._poses
        return not poses.lack_of_frame() and poses.layout.chain.latest(poses.held(pose)) >= time

    def doubt(self, earliest: float, latest: float, pose: Pose, waited: float) -> str:
        """Why a frame that was exposed between two times, with the head at `pose`, is unsure."""
        poses = self._poses
        chain, held = poses.layout.chain, poses.held(pose)
        if not (needs := chain.needs(held)):
            return ""
        # Stamps that come late may instead be those of a clock that is behind.
        late = max(readings.delay for _, readings in needs)
        times = np.linspace(earliest - (late if late > 0.25 else 0.0), latest, _SAMPLES)
        cameras = chain.at(times, held)
        if unknown := times[np.isnan(cameras[:, 0, 0])].tolist():
            return poses.lack(unknown[-1], pose)
        if _differ(cameras, cameras[:, None], _SLOW if waited > _WAIT_FOR_REST else _STILL):
            return "the base keeps moving"
        return ""


def _differ(first: Array, second: Array, turn: float) -> bool:
    turns = angle_between(first[..., :3, :3], second[..., :3, :3])
    return bool(turns.max() > turn or abs(first - second)[..., :3, 3].max() > _SHIFT)
