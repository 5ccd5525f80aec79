"""A head along a continuous route, under each type of controller, on a made-up clock."""

import math
import random

import numpy as np
import pytest

from look_around_ros.errors import Fault
from look_around_ros.rig import pace
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.limits import resolve_head
from look_around_ros.rig.rig_clock import RigClock
from look_around_ros.rig.route import STEP, Route
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.rig import Rig

from controllers import Controller, SpeedController, TrajectoryController
from routes import some_route

CONTROLLERS = {
    "trajectory": TrajectoryController,
    "array": Controller,
    "float": Controller,
    "joint_state": SpeedController,
}
CYCLE = 0.011
each_type = pytest.mark.parametrize("command", CONTROLLERS)


class Bench:
    def __init__(self, command, pan=0.0, **settings):
        settings = {"pan_continuous": True, "tilt_limits": (-40, 50), "settle": 0.1} | settings
        self.rig = Rig(command=command, command_topic="{joint}", **settings)
        self.controller = CONTROLLERS[command]({"pan": pan, "tilt": 0.0}, lag=0.02)
        self.driver = Driver(self.rig, resolve_head(self.rig, None), self.controller.take)
        self.head = pace.routed(self.rig, self.driver.head)
        self.now, self.poses = 0.0, []
        self.driver.move(0, Pose(0.0, 0.0), self.now)
        self.arrive()

    def follow(self, route):
        self.began, self.poses = self.now, []
        self.driver.move(1, Pose(0.0, 0.0), self.now, route)

    def wait(self, seconds, alive=True):
        for _ in range(round(seconds / CYCLE)):
            self.now += CYCLE
            self.controller.advance(CYCLE)
            angles = self.controller.angles
            self.poses.append(self.rig.pose(angles))
            if alive:
                self.driver.joints.update(angles, angles.values(), self.now)
                self.driver.tick(self.now)

    def arrive(self):
        while self.driver.arrival is None:
            self.wait(CYCLE)
        return self.driver.arrival

    def some_route(self, seed=0, kept=None, steps=60):
        return some_route(random.Random(seed), self.head, kept or [self.driver.arrival], steps)

    def spin(self, seconds):
        """Pan goes one way as fast as it can."""
        count = round(seconds / STEP)
        ramps = np.minimum(np.arange(count), np.arange(count, 0, -1)) * self.head.acceleration
        pans = np.cumsum(np.minimum(ramps * STEP, self.head.speed) * STEP)
        return Route.through((self.driver.arrival.pan + pan, 0.0) for pan in pans)


def degrees_off(poses, route):
    line = np.array([route.at(seconds) for seconds in np.arange(0, route.seconds + 0.01, 0.005)])
    return np.degrees(np.abs(np.array(poses)[:, None] - line).max(2).min(1).max())


@each_type
@pytest.mark.parametrize("seed", range(3))
def test_a_head_keeps_to_its_route_and_its_time(command, seed):
    bench = Bench(command)
    bench.follow(route := bench.some_route(seed))
    assert bench.head.distance(bench.arrive(), route.end) < math.radians(0.3)
    assert degrees_off(bench.poses, route) < 2
    assert route.seconds < bench.now - bench.began < 1.05 * route.seconds + 0.4


@each_type
def test_a_head_does_not_stop_between_commands_or_at_a_whole_turn(command):
    bench = Bench(command, pan=3 * math.tau + 1)
    bench.follow(bench.spin(9))
    bench.arrive()
    pans = np.array(bench.poses)[::9, 0]
    assert pans[-1] - pans[0] > math.tau
    assert np.diff(pans)[5:-10].min() > 0.7 * bench.head.speed * 9 * CYCLE


@each_type
def test_a_revision_is_followed_unless_it_comes_too_late(command):
    bench = Bench(command)
    bench.follow(first := bench.some_route())
    bench.wait(1)
    timely, late = (bench.some_route(n, first.poses[:kept]) for n, kept in ((1, 16), (2, 6)))
    for route in (timely, late):
        bench.driver.move(1, Pose(0.0, 0.0), bench.now, route)
    assert bench.head.distance(bench.arrive(), timely.end) < math.radians(0.3)
    assert degrees_off(bench.poses, timely) < 2


@each_type
@pytest.mark.parametrize("seconds", [1.0, 1.3, 1.6])
def test_a_head_whose_driver_is_killed_rests_within_a_second_of_travel(command, seconds):
    bench = Bench(command)
    bench.follow(bench.spin(9))
    bench.wait(seconds)
    killed_at = bench.poses[-1].pan
    bench.wait(3, alive=False)
    assert 0 < bench.poses[-1].pan - killed_at <= bench.driver.head.speed


@each_type
def test_a_route_that_is_cut_short_arrives_and_the_next_move_is_from_there(command):
    bench = Bench(command)
    bench.follow(bench.spin(9))
    bench.wait(1)
    bench.driver.cut_short(bench.now)
    stop = bench.arrive()
    assert 45 < math.degrees(stop.pan) < 80
    bench.driver.move(2, Pose(-0.5, 0.2), bench.now)
    assert bench.arrive() == pytest.approx((stop.pan - 0.5, 0.2), abs=0.005)


@each_type
def test_a_head_that_jams_on_its_route_is_a_fault(command):
    bench = Bench(command)
    bench.follow(bench.spin(9))
    bench.wait(1)
    bench.controller.motors["pan"].jammed = True
    with pytest.raises(Fault, match="stalled on its route"):
        bench.wait(3)


@pytest.mark.parametrize(
    ("degrees", "cause"),
    [
        ([(0, 0), (0, 2), (0, 51)], "outside the limits"),
        ([(0, 0), (2, 0), (6, 0), (12, 0), (19, 0)], "faster than"),
        ([(0, 0), (3, 0), (4, 0)], "acceleration"),
        ([(0, 0), (2, 0), (6, 0)], "acceleration"),
        ([(0, 0), (math.nan, 0), (0, 0)], "not a number"),
        ([(20, 0), (21, 0), (22, 0)], "does not begin where the head is"),
        ([(0, 0)] * 1300, "1299 points"),
    ],
)
def test_a_route_beyond_the_head_is_refused_before_it_moves(degrees, cause):
    bench = Bench("trajectory")
    with pytest.raises(Fault, match=cause):
        bench.follow(Route.through(np.radians(degrees)))
    bench.wait(0.5, alive=False)
    assert set(bench.poses) == {(0, 0)}


def test_routes_are_planned_no_faster_than_a_head_can_brake_from():
    sluggish = Head.from_degrees(None, (-30, 30), speed=60, acceleration=15)
    assert math.degrees(pace.routed(Rig(), sluggish).speed) == pytest.approx(30)


def test_a_rigs_clock_follows_a_simulator_but_never_stops_or_runs_backwards():
    clock = RigClock(100.0)
    readings = [(100.5, 0), (101, 7), (101.5, 7.1), (102, 7.1), (102.5, 1), (103, 1), (105, 1)]
    seconds = [clock.read(wall, simulated) for wall, simulated in readings]
    assert seconds == pytest.approx([100.5, 101, 101.1, 101.1, 101.6, 101.6, 103.6])
