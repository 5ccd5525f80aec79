import math

import numpy as np
import pytest
import torch

from look_around_ros.geometry import sphere
from look_around_ros.geometry.aiming import aim
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim, Neck
from look_around_ros.geometry.projection import locate
from look_around_ros.learning.fixed_routes import zigzag
from look_around_ros.planning.kinematics import Beginning
from look_around_ros.planning.sight import Sight
from look_around_ros.settings.motion import Head, Pose


@pytest.mark.parametrize("seed", range(40))
def test_any_wish_becomes_a_route_that_the_head_can_follow_and_so_does_its_revision(seed):
    rng = np.random.default_rng(seed)
    pan = None if seed % 4 == 0 else sorted(rng.uniform(-200, 200, 2))
    tilt = (20, 20) if seed % 5 == 0 else sorted(rng.uniform(-90, 90, 2))
    head = Head.from_degrees(pan, tilt, 10 ** rng.uniform(0, 3), 0.5, 10 ** rng.uniform(0.5, 4))
    start = np.add(head.clamp(Pose(*rng.uniform(-3, 3, 2))), rng.uniform(-0.01, 0.01, 2))

    def wishes():
        return rng.normal(size=(6, 2)).repeat(7, 0) * 2 * head.speed

    route = Beginning.at_rest(head, start).route(head, wishes(), 30)
    route.check(head)
    assert route.start == tuple(start) and len(route.waypoints) <= 30
    for kept, steps_left in ((1, 20), (12, 0), (29, math.inf)):
        revised = Beginning.of(head, route, kept).route(head, wishes(), steps_left)
        revised.check(head)
        assert revised.waypoints[:kept] == route.waypoints[:kept]


@pytest.mark.parametrize(
    "neck", [None, Neck(Pose(0.2, 0), Aim(1, 0.3, 1.2), (0, 0.6, 0.8), (1, 0, 0))]
)
def test_the_planner_sees_what_a_frame_holds(neck):
    lens, poses = Lens(0.6, 0.4, 0.05, -0.1), torch.tensor([[0.4, -0.9], [-2.0, 1.5]])
    angles, aims = sphere.pixel_angles(16), aim(neck, poses)
    depth = Sight(lens, neck).depth(poses, sphere.directions(*angles).flatten(0, 1).T)
    margins = locate(aims[:, :2], lens, *angles, aims[:, 2])[1]
    assert torch.allclose(depth, margins.amax(0).flatten().clamp(min=-1), atol=1e-4)


def test_the_zigzag_pans_at_full_speed_and_tilts_upwards_first():
    pans, tilts = np.degrees(zigzag(Head(), Pose(0, 0), 75, math.radians(45))).T
    assert 60 * 7.5 - 7.5 <= pans[-1] <= 60 * 7.5
    assert (tilts.max(), tilts.min()) == pytest.approx((45, -45))
    assert tilts[10] > 44
