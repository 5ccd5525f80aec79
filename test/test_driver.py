"""The driver against a simulated head, in made-up time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from look_around_ros.errors import Fault
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.joints import JointTracker
from look_around_ros.rig.limits import resolve_head
from look_around_ros.settings.graph import SimSettings
from look_around_ros.settings.motion import Pose, wrap
from look_around_ros.settings.rig import Rig
from look_around_ros.simulation.head import SimulatedHead

from helpers import degrees

TICK = 0.02
KINDS = ["trajectory", "array", "joint_state", "float"]


class Bench:
    def __init__(self, sim=None, **settings):
        limits = {"pan_limits": (-100, 80), "tilt_limits": (-30, 45), "command_topic": "{joint}"}
        self.rig = Rig(**limits | settings)
        self.head = SimulatedHead(self.rig, sim or SimSettings())
        self.driver = Driver(self.rig, resolve_head(self.rig, None), self.send)
        self.now, self.commands, self.lose, self.report = 0.0, [], 0, lambda angles: angles

    def send(self, command):
        self.commands.append((self.now, self.head.angles, command))
        self.lose -= 1
        if self.lose < 0:
            timing = {
                "trajectory": {"seconds": command.seconds},
                "joint_state": {"speeds": dict.fromkeys(command.angles, command.speed)},
            }
            self.head.command(command.angles, **timing.get(self.rig.command, {}))

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            self.head.advance(TICK)
            angles = self.report(self.head.angles) if self.rig.feedback else {}
            self.driver.joints.update(angles, angles.values(), self.now)
            if arrival := self.driver.tick(self.now):
                return arrival
        return None

    def move(self, pan, tilt, seconds=30):
        self.driver.move(self.driver.step + 1, degrees(pan, tilt), self.now)
        return self.run(seconds)

    def armed(self):
        assert self.move(0, 0)
        return self


angles = st.one_of(st.floats(-90, 90), st.sampled_from([math.nan, math.inf, 1e9, -200.0]))


@given(
    st.sampled_from(KINDS),
    st.sampled_from([1, -1]),
    st.floats(-180, 180),
    st.lists(st.tuples(angles, angles), min_size=1, max_size=4),
    st.floats(0.1, 4),
    st.booleans(),
)
def test_no_command_leaves_the_limits_or_exceeds_the_speed(
    kind, sign, offset, moves, patience, jams
):
    bench = Bench(
        SimSettings(sim_stall=0.5 * jams), command=kind, pan_sign=sign, tilt_offset=offset
    ).armed()
    before = (bench.now, bench.head.angles)
    try:
        for move in moves:
            bench.move(*move, seconds=patience)
    except Fault:
        pass
    bench.driver.hold(bench.now)
    speed = math.radians(bench.rig.speed) * 1.001
    for time, actual, command in bench.commands:
        assert bench.driver.head.holds(*bench.rig.pose(command.angles))
        for name, angle in command.angles.items():
            if kind == "trajectory":
                assert abs(angle - actual[name]) <= speed * command.seconds
            elif kind == "joint_state":
                assert command.speed <= speed
            elif angle != actual[name]:  # Drawing a setpoint back to a jammed head moves nothing.
                assert abs(angle - before[1][name]) <= speed * (time - before[0]) + 1e-9
        before = time, command.angles


@pytest.mark.parametrize("kind", KINDS)
def test_moves_add_up_from_the_last_target_not_from_the_reading(kind):
    bench = Bench(
        SimSettings(sim_overshoot=True), command=kind, tilt_sign=-1, pan_offset=30
    ).armed()
    for _ in range(5):
        arrival = bench.move(10, 8)
    assert arrival == bench.head.pose
    assert bench.rig.pose(bench.commands[-1][2].angles).degrees() == pytest.approx((50, 40))
    assert bench.head.angles["tilt"] < 0


def test_it_boots_disarmed_and_step_zero_commands_nothing():
    bench = Bench()
    with pytest.raises(Fault, match="out of turn"):
        bench.driver.move(3, degrees(10, 0), 0)
    with pytest.raises(Fault, match="not a possible"):
        bench.driver.move(0, degrees(10, 0), 0)
    bench.armed().driver.hold(bench.now)
    assert bench.commands == []


def test_it_rebases_on_the_measured_pose_and_applies_a_step_once():
    bench = Bench()
    bench.head.command({"pan": math.radians(20)})
    bench.armed().move(10, 0)
    bench.driver.move(1, degrees(10, 0), bench.now)
    bench.run(2)
    assert bench.head.pose.degrees() == pytest.approx((30, 0))


def test_arrival_waits_for_the_settling_time():
    bench = Bench(settle=0.7).armed()
    began = bench.now
    bench.move(60, 0)
    assert 1.7 <= bench.now - began < 1.8


@pytest.mark.parametrize("kind", KINDS)
def test_a_hold_stops_the_head_where_it_is(kind):
    bench = Bench(command=kind).armed()
    bench.move(-90, 0, seconds=0.5)
    assert bench.driver.hold(bench.now)
    bench.driver.move(2, degrees(10, 0), bench.now)
    bench.run(3)
    assert bench.head.pose.degrees() == pytest.approx((-30, 0), abs=2)


@pytest.mark.parametrize("kind", KINDS)
def test_after_a_stall_the_freed_head_does_not_leap(kind):
    bench = Bench(SimSettings(sim_stall=1), command=kind).armed()
    with pytest.raises(Fault, match="stalled"):
        bench.move(70, 0)
    bench.driver.hold(bench.now)
    bench.run(5)
    assert bench.head.pose.degrees() == pytest.approx((0, 0), abs=0.5)


@pytest.mark.parametrize("kind", KINDS)
def test_lost_feedback_holds_the_head_near_where_it_is(kind):
    bench = Bench(command=kind, speed=20).armed()
    bench.move(-90, 0, seconds=0.5)
    bench.report = lambda angles: {}
    with pytest.raises(Fault, match="feedback lost"):
        bench.run(5)
    there = bench.head.pose
    bench.driver.hold(bench.now)
    bench.run(3)
    assert bench.head.pose.degrees() == pytest.approx(there.degrees(), abs=1)


def test_fault_3_a_lost_command_is_sent_again():
    bench = Bench().armed()
    bench.lose = 2
    assert bench.move(40, 0).degrees() == pytest.approx((40, 0))
    assert len({command.angles["pan"] for _, _, command in bench.commands}) == 1


def test_fault_11_joints_are_merged_by_name_each_with_its_own_time():
    joints = JointTracker(Rig(failed_reading=-1.0))
    joints.update(["wheel", "tilt"], [9.0, 0.2], 0.0)
    assert "pan" in joints.complaint(0.0) and "wheel" in joints.complaint(0.0)
    joints.update(["pan"], [0.1], 0.5)
    joints.update(["tilt", "pan"], [math.nan, 0.1], 1.0)
    joints.update(["tilt", "pan"], [-1.0, 0.1], 1.4)
    assert (joints.pose, joints.heard) == (Pose(0.1, 0.2), 0.0)
    assert "feedback lost" in joints.complaint(1.4)


@pytest.mark.parametrize("kind", ["trajectory", "array"])
def test_fault_13_a_continuous_joint_never_spins_the_long_way(kind):
    bench = Bench(command=kind, pan_limits=None, pan_continuous=True)
    bench.head.command({"pan": math.radians(3 * 360 + 170)})
    bench.run(8)
    assert bench.armed().move(20, 0).degrees() == pytest.approx((-170, 0))
    assert math.degrees(bench.head.angles["pan"]) == pytest.approx(3 * 360 + 190)


def test_fault_13_a_joint_that_reports_wrapped_angles_gets_the_nearest_equivalent():
    bench = Bench(pan_limits=None, pan_continuous=True)
    bench.report = lambda angles: {name: wrap(angle) for name, angle in angles.items()}
    bench.armed().move(170, 0)
    bench.move(20, 0)
    bench.move(20, 0, seconds=0)
    assert math.degrees(bench.commands[-1][2].angles["pan"]) == pytest.approx(-150)


def test_other_joints_are_held_and_never_dragged_back():
    bench = Bench(command_joints=("elbow", "tilt", "pan")).armed()
    bench.move(20, 0)
    assert list(bench.commands[-1][2].angles.items())[:2] == [("elbow", 0.4), ("tilt", 0)]
    bench.move(50, 0, seconds=0.1)
    bench.head.command({"elbow": 1.0})
    with pytest.raises(Fault, match="elbow"):
        bench.run(1)
    bench.driver.hold(bench.now)
    assert bench.commands[-1][2].angles["elbow"] == bench.head.angles["elbow"]


def test_a_stepper_is_sent_home_first_and_timed_by_its_speed():
    bench = Bench(command="float", feedback=False, fixed_tilt=30)
    bench.head.command({"pan": 1.0})
    bench.head.advance(1)
    assert bench.move(0, 0) == bench.head.pose == degrees(0, 30)
    assert bench.move(60, 0) == bench.head.pose == degrees(60, 30)


def test_a_head_outside_its_limits_is_not_made_to_jump_back():
    bench = Bench(command="array")
    bench.report = lambda angles: angles | {"tilt": 1.2}
    with pytest.raises(Fault, match="outside its limits"):
        bench.move(0, 0)


def test_a_hold_outside_the_limits_keeps_to_the_limits_and_the_speed():
    bench = Bench()
    bench.report = lambda angles: angles | {"pan": math.radians(170)}
    bench.armed().move(-120, 0, seconds=0.1)
    bench.driver.hold(bench.now)
    hold = bench.commands[-1][2]
    assert math.degrees(hold.angles["pan"]) == pytest.approx(80) and hold.seconds >= 1.5
