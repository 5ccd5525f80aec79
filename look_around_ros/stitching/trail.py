"""Where each frame that was used pointed, in a few bytes, and still correctable."""

import math
from array import array
from collections.abc import Sequence

import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.neck import OPTICAL, Aim
from look_around_ros.settings.motion import wrap
from look_around_ros.stitching.keyframe import Keyframe
from look_around_ros.stitching.optics import Floats


class Trail:
    """A frame that is not kept is remembered by its turn from a keyframe, and moves with it."""

    def __init__(self) -> None:
        self._anchors, self._turns = array("i"), array("f")

    def add(self, frame: Keyframe, anchor: Keyframe | None = None) -> None:
        self._anchors.append(anchor.number if anchor else frame.number)
        self._turns.extend(optical.turn(anchor.attitude if anchor else np.eye(3), frame.attitude))

    def fix(self, frames: Sequence[Keyframe]) -> None:
        """Note where these keyframes are now."""
        for frame in frames:
            turn = optical.turn(np.eye(3), frame.attitude)
            self._turns[3 * frame.number : 3 * frame.number + 3] = array("f", turn)

    def attitude(self, number: int) -> Floats:
        own = optical.rotation(np.array(self._turns[3 * number : 3 * number + 3]))
        return (
            own if self._anchors[number] == number else self.attitude(self._anchors[number]) @ own
        )


def aim_near(attitude: Floats, stated: Aim) -> Aim:
    """The angles of `attitude` that are nearest to those `stated`, whole turns included."""
    if abs(attitude - optical.attitude(*stated)).max() < 3e-5:
        return stated
    pan, tilt, roll = Aim.of(attitude @ OPTICAL.T)
    both = (pan, tilt, roll), (pan + math.pi, math.pi - tilt, roll + math.pi)
    changes = min((wrap(np.subtract(aim, stated)) for aim in both), key=lambda c: abs(c).sum())
    return Aim(*(stated + changes).tolist())
