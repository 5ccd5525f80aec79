"""How a move shows in the pictures: a camera turns in a scene, or an object turns before one."""

import math
from abc import ABC, abstractmethod

from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.appearance import Appearance, Comparison
from look_around_ros.rig.joints import STILL
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.subjects import OBJECT, SCENE

REAL_TURN = math.radians(3)
"""A turn that must show in the picture, unless the lens is so narrow that less does."""


class Setup(ABC):
    """What capture and its measure of the camera's lag may expect of the pictures."""

    shows_all_motion: bool
    """Whether a picture with detail changes from the start of a move to its end."""
    in_step: float
    """Seconds by which a punctual camera's picture may start or stop before or after the head."""
    unseen_turn_deg: float
    """How far the head may turn without changing a pixel of a camera that has no noise."""
    local_motion_patience: float
    """Seconds for which motion in a small part of the picture is waited out."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    @abstractmethod
    def moved(self, later: Appearance, earlier: Appearance) -> bool:
        """Whether the head has moved between two pictures."""

    @abstractmethod
    def surely_unmoved(self, later: Appearance, earlier: Appearance) -> bool:
        """Whether two pictures can only be of one pose."""

    @abstractmethod
    def too_plain(self, appearance: Appearance) -> bool:
        """Whether the end of a move may have changed no pixel, for lack of detail."""

    @abstractmethod
    def least_turn(self, lens: Lens) -> float:
        """The smallest turn that must show through this lens."""


class TurningCamera(Setup):
    shows_all_motion = True
    in_step = 0.5
    unseen_turn_deg = 0.0
    local_motion_patience = 0.0  # It is a passer-by.

    def moved(self, later: Appearance, earlier: Appearance) -> bool:
        return Comparison(later, earlier).camera_turned

    def surely_unmoved(self, later: Appearance, earlier: Appearance) -> bool:
        return Comparison(later, earlier).same_view

    def too_plain(self, appearance: Appearance) -> bool:
        return appearance.detail < 1

    def least_turn(self, lens: Lens) -> float:
        play = 2 * STILL + math.radians(max(self._rig.backlash))
        return min(REAL_TURN, play + math.radians(min(lens.fov_deg)) / 15)


class TurningObject(Setup):
    """An object is a small part of the picture, and may turn for a while before that shows."""

    shows_all_motion = False
    in_step = 1.0
    unseen_turn_deg = 10.0
    local_motion_patience = 4.0

    def moved(self, later: Appearance, earlier: Appearance) -> bool:
        return Comparison(later, earlier).anything_moved

    def surely_unmoved(self, later: Appearance, earlier: Appearance) -> bool:
        return False  # A vase looks the same from every side.

    def too_plain(self, appearance: Appearance) -> bool:
        return False

    def least_turn(self, lens: Lens) -> float:
        return REAL_TURN


def setup_of(rig: Rig) -> Setup:
    return {SCENE: TurningCamera, OBJECT: TurningObject}[rig.looks_at](rig)
