"""A sweep's pattern, as a head that lags follows it."""

import numpy as np
import pytest

from look_around_ros import Head, Lens
from look_around_ros.planning.kinematics import Kinematics
from look_around_ros.planning.patterns import covering_pattern
from look_around_ros.planning.sight import Sight
from look_around_ros.planning.unseen import Unseen
from look_around_ros.rig.route import STEP


@pytest.mark.parametrize("fov", [(60, 45), (54, 41), (40, 30), (70, 43), (90, 60)])
def test_rounded_corners_leave_no_hole_at_a_pole(fov):
    head, rest = Head(), np.zeros(2)
    unseen = Unseen(head, Sight(Lens.from_fov(*fov), None))
    corners = covering_pattern(unseen, unseen.centres, rest)
    poses = Kinematics(head).through(rest, rest, corners, 1.1, 5000).cumsum(0) * STEP
    lagging = (poses[:-2] + poses[1:-1] + poses[2:]) / 3
    assert unseen.held(lagging, unseen.directions).all()
