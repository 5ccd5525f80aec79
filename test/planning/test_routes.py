"""Whole episodes with frames on the way. The Sequencer checks every route and revision in them."""

import itertools
import math

import numpy as np
import pytest
import torch
from moving import LENS, Dropping, trip

from look_around_ros import Budget, Frame, Goal, Head, Lens, Pose, load_agent
from look_around_ros.geometry import sphere
from look_around_ros.geometry.aiming import aim
from look_around_ros.geometry.neck import Aim, Neck
from look_around_ros.moving_explorer import MovingExplorer

SWEEP = Budget(1000)
PIXEL = math.pi / LENS.panorama_height((480, 640))
SMALL = Head.from_degrees((-70, 70), (-30, 20))
BLANK = np.zeros((480, 640, 3), np.uint8)


@pytest.fixture(scope="module")
def agent():
    return load_agent("sphere")


@pytest.fixture(scope="module")
def sweeper():
    return load_agent("outside_agent:Tint")


def within(head, seen):
    """Whether all that the head can aim at was seen."""
    return seen[head.holds(*sphere.pixel_angles(len(seen)))].all()


@pytest.mark.parametrize(("seconds", "frames"), [(0, 1), (0.15, 1), (0.3, 4), (2.04, 21)])
def test_a_tour_uses_its_budget_without_stopping(agent, seconds, frames):
    result = trip(agent, Budget(seconds=seconds))
    assert (len(result.frames), len(result.stops)) == (frames, min(frames, 2))
    assert result.seconds <= seconds + 1e-6


@pytest.mark.parametrize(
    "head",
    [
        Head.from_degrees(None, (-90, 90), speed=2, acceleration=3),
        Head.from_degrees(None, (-90, 90), speed=900, acceleration=1e5),
    ],
)
def test_slow_and_fast_heads_keep_moving(agent, head):
    result = trip(agent, Budget(seconds=1.5), head=head)
    steps = [head.distance(a.pose, b.pose) for a, b in itertools.pairwise(result.frames)]
    assert sum(steps) > min(head.speed * 0.6, 2) and max(steps) < math.radians(45)


@pytest.mark.parametrize(
    ("head", "lens", "start", "most_seconds"),
    [
        (Head.from_degrees((-90, 90), (10, 10)), LENS, (90.5, 10.2), 5),
        (Head.from_degrees((-10, 10), (-5, 5)), Lens.from_fov(6, 4), (0, 0), 15),
        (Head.from_degrees((0, 0), (0, 0)), LENS, (0, 0), 0),
    ],
)
def test_an_hour_ends_once_all_within_reach_is_seen(agent, head, lens, start, most_seconds):
    result = trip(agent, Budget(seconds=3600), head=head, lens=lens, start=start)
    assert result.ended == "nothing new within reach" and result.seconds <= most_seconds
    assert within(head, result.seen())


def test_a_revision_keeps_its_lead_and_the_route_ends_with_the_budget(agent):
    explorer = MovingExplorer(agent, "learned", Head(), Budget(seconds=3), memory=Dropping())
    route = explorer.see(Frame(BLANK, Pose(0, 0), LENS, time=50.0)).route
    late = explorer.revise(route, 1.25, began=50.4)
    assert late.shared_seconds(route) >= 1.25 and late.seconds == pytest.approx(2.6)
    explorer.stop_for_each_glimpse("no feedback")
    assert explorer.wants_revision
    braked = explorer.revise(late, 1.3)
    braked.check(Head())
    assert braked.seconds < 1.6
    decision = explorer.see(Frame(BLANK, braked.end, LENS, time=51.6))
    assert decision.best and decision.route is None


def test_a_target_that_is_met_on_the_way_brakes_the_route(agent):
    first = trip(agent, Budget(seconds=0)).explorer.expected_error()
    result = trip(agent, Budget(seconds=60, target_error=0.8 * first))
    assert result.ended == "target error reached" and len(result.stops) == 2
    assert result.seconds < 5


class UpperRight(Goal):
    def weights(self, pan, tilt, progress):
        return (tilt > 0.3) & (pan < -0.8) & (pan > -1.8)

    def done(self, progress):
        pan, tilt = progress.frame.pose
        return "there" if pan < -0.9 and tilt > 0.3 else None


def on_its_side(pose):
    """A camera that lies on its side, on a head that hangs upside down."""
    hanging = Neck(Pose(0, 0), Aim(0, 0, math.pi / 2), (0, 0, -1), (0, 1, 0))
    pan, tilt, roll = aim(hanging, torch.tensor(pose, dtype=torch.float64)).tolist()
    tilt_axis = (math.sin(pose.pan), math.cos(pose.pan), 0)
    neck = Neck(pose, Aim(pan, tilt, roll), (0, 0, -1), tilt_axis)
    return Frame(BLANK, Pose(pan, tilt), LENS, roll=roll, neck=neck)


@pytest.mark.parametrize("mounting", [{}, {"place": on_its_side}])
def test_a_tour_goes_to_what_matters_and_ends_once_the_goal_is_met(agent, mounting):
    result = trip(agent, Budget(seconds=3), goal=UpperRight(), **mounting)
    assert result.ended == "there"


def test_a_tour_slows_down_in_poor_light_but_not_at_10_ms(agent):
    def late_speed(exposure):
        frames = trip(agent, Budget(seconds=3), exposure=exposure).frames[18:]
        return max(frame.blur for frame in frames) / exposure

    assert late_speed(0.01) > math.radians(70)
    assert late_speed(0.05) * 0.05 < math.radians(1.4)


def test_a_policy_without_routes_goes_from_stop_to_stop_and_uses_the_frames_between(agent):
    result = trip(agent, Budget(seconds=6), "sweep")
    assert len(result.stops) > 3 and len(result.frames) > 6 * len(result.stops)
    assert result.seconds <= 6 + 1e-3


def test_a_sweep_at_2_ms_is_sharp_and_whole_in_27_seconds(sweeper):
    result = trip(sweeper, SWEEP, "cover", exposure=0.002)
    assert result.seconds < 27 and len(result.stops) == 2
    assert max(frame.blur for frame in result.frames) < PIXEL and result.seen().all()


def test_a_sweep_on_a_strange_mount_sees_all_within_reach(sweeper):
    seen = trip(sweeper, SWEEP, "cover", SMALL, place=on_its_side).seen()
    assert within(SMALL, seen.flip(0, 1))


def test_a_sweep_goes_back_for_frames_that_were_dropped(sweeper):
    result = trip(sweeper, SWEEP, "cover", SMALL, memory=Dropping(lambda f: 2 < f.time < 5))
    assert within(SMALL, result.seen()) and result.explorer.still_because is None


def test_a_sweep_whose_frames_are_all_dropped_ends_by_stops(sweeper):
    result = trip(sweeper, SWEEP, "cover", SMALL, memory=Dropping(lambda frame: True))
    assert within(SMALL, result.seen()) and "too few" in result.explorer.still_because


def test_a_sweep_stops_while_the_light_is_poor(sweeper):
    dim = trip(sweeper, SWEEP, "cover", SMALL, exposure=0.03)
    assert within(SMALL, dim.seen(1.3 * PIXEL)) and "30 ms" in dim.explorer.still_because
    lit = trip(sweeper, SWEEP, "cover", SMALL, exposure=lambda f: 0.03 if f.time < 3 else 0.001)
    assert within(SMALL, lit.seen(1.3 * PIXEL)) and lit.explorer.still_because is None
    assert len(lit.stops) < len(dim.stops)


def test_between_wide_pan_limits_a_tour_turns_early_and_then_crosses_over(agent):
    head = Head.from_degrees((-159, 159), (-46, 30), speed=45)
    explorer = MovingExplorer(agent, "learned", head, Budget(seconds=7.5), memory=Dropping())
    pans = np.degrees(explorer.see(Frame(BLANK, Pose(0, 0), LENS)).route.poses)[:, 0]
    assert np.ptp(pans) > 190
