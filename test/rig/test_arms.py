"""An arm moves only as it was taught, or as its planner agrees. It is judged by its true motion."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

from look_around_ros.errors import Fault, InputError
from look_around_ros.files import shipped
from look_around_ros.rig.driver import Motion
from look_around_ros.rig.limits import resolve_head
from look_around_ros.rig.planned_driver import PlannedDriver
from look_around_ros.rig.taught_driver import TaughtDriver
from look_around_ros.rig.transforms import Transforms
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import load_rig
from look_around_ros.settings.viewpoints import Viewpoints

from helpers import degrees, look_around, refusal

RIG = load_rig("sim_arm_taught", {"settle": 0.1})
TAUGHT = Viewpoints.read(Path(RIG.viewpoints), RIG.joints)
URDF = shipped("sim", "robots", "arm.urdf").read_text()
TICK = 0.02


def angles_of(name):
    return np.array(list(TAUGHT.angles(name).values()))


class Arm:
    """Its controller goes straight to each command, in the time that is asked for."""

    def __init__(self, start="side4", off=0.0):
        self.angles, self.now, self.reports = angles_of(start) + off, 0.0, True
        self.path, self.commands, self._goal, self._due = [self.angles], 0, self.angles, 0.0

    def send(self, command):
        self._goal, self._due = np.array(list(command.angles.values())), self.now + command.seconds
        self.commands += 1

    def run(self, driver, seconds=30.0):
        for _ in range(round(seconds / TICK)):
            share = TICK / max(self._due - self.now, TICK)
            self.angles, self.now = (
                self.angles + share * (self._goal - self.angles),
                self.now + TICK,
            )
            self.path.append(self.angles)
            if self.reports:
                driver.joints.update(RIG.joints, self.angles, self.now)
            if driver.tick(self.now):
                break
        return driver.arrival


def armed(arm, rig=RIG, viewpoints=TAUGHT):
    driver = TaughtDriver(rig, resolve_head(rig, URDF), arm.send, viewpoints)
    driver.move(0, Pose(0.0, 0.0), arm.now)
    arm.run(driver)
    return driver


def go(driver, arm, name):
    driver.move(driver.moves, driver.head.move(driver.arrival, TAUGHT.taught[name].pose), arm.now)


def off_the_allowed_moves(path):
    """Degrees."""
    path, nearest = np.array(path), np.inf
    for start, end in ((angles_of(a), angles_of(b)) for a, b in TAUGHT.moves):
        shares = ((path - start) @ (end - start) / np.sum((end - start) ** 2)).clip(0, 1)
        nearest = np.minimum(nearest, abs(path - start - shares[:, None] * (end - start)).max(1))
    return math.degrees(nearest.max())


@pytest.mark.parametrize("command", ["trajectory", "array"])
def test_all_six_joints_keep_to_the_allowed_moves_and_to_the_speed(command):
    arm = Arm()
    driver = armed(arm, dataclasses.replace(RIG, command=command))
    assert not arm.commands
    go(driver, arm, "high2")
    assert arm.run(driver) == TAUGHT.taught["high2"].pose
    assert arm.angles == pytest.approx(angles_of("high2"), abs=1e-3)
    assert off_the_allowed_moves(arm.path) < 0.5
    assert abs(np.diff(arm.path, axis=0)).max() / TICK < 1.01 * math.radians(RIG.speed)


@pytest.mark.parametrize("off", [0.1, math.tau])
def test_an_arm_that_is_at_no_viewpoint_is_not_moved(off):
    arm = Arm(off=np.array([0, 0, 0, 0, 0, off]))
    with pytest.raises(Fault, match=r"at no taught viewpoint.*wrist_3_joint"):
        armed(arm)
    assert not arm.commands


def test_what_was_not_taught_or_allowed_is_refused():
    arm = Arm()
    driver = armed(arm, viewpoints=dataclasses.replace(TAUGHT, moves=TAUGHT.moves[:2]))
    with pytest.raises(Fault, match="it was not taught"):
        driver.move(1, degrees(20, 0), arm.now)
    with pytest.raises(Fault, match="no allowed moves lead there"):
        go(driver, arm, "side5")
    assert not arm.commands


@pytest.mark.parametrize("reports", [True, False])
def test_a_hold_or_lost_feedback_stops_it_on_its_move(reports):
    arm = Arm()
    driver = armed(arm)
    go(driver, arm, "side1")
    arm.run(driver, 0.3)
    arm.reports = reports
    if not reports:
        with pytest.raises(Fault, match="feedback lost"):
            arm.run(driver)
    driver.hold(arm.now)
    arm.run(driver, 4)
    assert off_the_allowed_moves(arm.path) < 0.5 and arm.angles[0] > angles_of("side3")[0] - 1e-3


def test_a_viewpoint_outside_the_urdfs_limits_is_refused():
    with pytest.raises(InputError, match="high1, shoulder_lift_joint is outside"):
        resolve_head(RIG, URDF.replace('lower="-2" upper="2"', 'lower="-2" upper="1.8"'))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format: 1", "format: 2", "format 2"),
        ("[side1, side2]", "[side1, sid2]", "did you mean 'side2'"),
        ("  side2:", "  side1:", "given twice"),
        ("    turn: 135.0\n", "", "lacks turn"),
        ("[-135.0, ", "[", "needs 6 angles"),
        ("[-135.0, ", "[.nan, ", "must be a number"),
        ("elbow_joint", "knee_joint", "not the rig's command_joints"),
        ("moves:", "move:", "did you mean 'moves'"),
    ],
)
def test_a_bad_file_of_viewpoints_is_refused_with_its_cause(old, new, cause):
    Path("bad.yaml").write_text(Path(RIG.viewpoints).read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        Viewpoints.read(Path("bad.yaml"), RIG.joints)


def test_teach_adds_moves_but_never_overwrites_a_viewpoint(capsys):
    TAUGHT.write(Path("mine.yaml"))
    flags = "--rig", "sim_arm_taught", "--viewpoints", "mine.yaml"
    assert "already has side1" in refusal(capsys, "teach", "side1", *flags)
    assert look_around("teach", "side1", "--allow", "high1", *flags) == 0
    more = dataclasses.replace(TAUGHT, moves=(*TAUGHT.moves, ("high1", "side1")))
    assert Viewpoints.read(Path("mine.yaml"), RIG.joints) == more


class Planner:
    def __init__(self):
        self.asked, self.cancels = [], 0

    def ask(self, camera, frame):
        self.asked.append(camera)

    def cancel(self):
        self.cancels += 1


def planned(arm, planner):
    changes = {"command": "pose", "viewpoints": None, "camera_distance": 0.55}
    rig, tree = dataclasses.replace(RIG, **changes), Transforms()
    tree.describe(Urdf(URDF, "urdf"))
    driver = PlannedDriver(rig, resolve_head(rig, URDF), tree, planner, print)
    driver.move(0, Pose(0.0, 0.0), arm.now)
    assert arm.run(driver) == pytest.approx(degrees(0, 30), abs=1e-3) and not planner.asked
    driver.move(1, degrees(180, 0), arm.now)
    return driver


def test_after_a_refusal_the_next_best_pose_elsewhere_is_asked_for():
    arm, planner = Arm(), Planner()
    driver = planned(arm, planner)
    driver.candidates = np.array([(*degrees(172, 30), 9), (*degrees(90, 30), 5), (1, 1, 1)])
    assert arm.run(driver, 2) is None and len(planner.asked) == 1
    driver.refused(arm.now)
    assert arm.run(driver, 2) is None
    assert planner.asked[1].position == pytest.approx((0, -0.4763, 0.355), abs=1e-3)
    arm._goal, arm._due = angles_of("side2"), arm.now + 1
    assert arm.run(driver) == pytest.approx(degrees(90, 30), abs=1e-3) and not arm.commands


def test_a_planner_that_refuses_everything_or_never_answers_is_a_fault():
    for refuses, cause in ((True, "refused every pose"), (False, "neither reached nor refused")):
        arm = Arm()
        driver = planned(arm, Planner())
        with pytest.raises(Fault, match=cause):
            for _ in range(40):
                arm.run(driver, 1)
                if refuses:
                    driver.refused(arm.now)


def test_a_stop_cancels_the_request_and_asks_for_no_other():
    arm, planner = Arm(), Planner()
    driver = planned(arm, planner)
    arm.run(driver, 1)
    driver.hold(arm.now)
    driver.refused(arm.now)
    assert driver.motion(arm.now) is Motion.BRAKING
    arm.run(driver, 1)
    assert (len(planner.asked), planner.cancels, driver.motion(arm.now)) == (1, 1, Motion.STOPPED)
