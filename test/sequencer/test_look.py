"""`look` on rigs as people write them."""

import itertools
import math
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import look_around_ros
from look_around_ros import Budget, Fault, Goal, Head, InputError, Pose, Range, load_agent, look
from look_around_ros.rig import grabbing
from look_around_ros.sequencer import live

from fake_rig import HEAD, Clock, Encoders, Servos, mug, view, within_one_turn
from helpers import ROOT, degrees, index, pixels, psnr

THREE = Budget(glimpses=3)
PAGE = ROOT / "docs" / "python.md"


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (live, grabbing):
        monkeypatch.setattr(module, "time", clock)
    return clock


def assert_placed(result, glimpses=3):
    """Each stored glimpse shows the scene at its stored pose."""
    stored = index(result.folder)["glimpses"]
    assert len(stored) == len(result.poses) == glimpses
    for glimpse, pose in zip(stored, result.poses, strict=True):
        assert psnr(pixels(result.folder / glimpse["image"]), view(*pose)) > 35


def seconds_at_rest(result):
    """Of each glimpse after the first, besides the travel."""
    times = [glimpse["seconds"] for glimpse in index(result.folder)["glimpses"]]
    moves = itertools.pairwise(result.poses)
    return np.diff(times) - [HEAD.distance(*move) / HEAD.speed for move in moves]


@pytest.mark.parametrize("kind", [Servos, Encoders])
@pytest.mark.parametrize(
    "flaw",
    [{"noise": False}, {}, {"buffers": 4}, {"buffers": math.inf}, {"late": 0.15}],
    ids=["toy", "noisy", "usb", "stream", "latency"],
)
def test_an_ordinary_camera_is_not_waited_for(clock, capsys, kind, flaw):
    rig = kind(clock, at=degrees(40, 10), **flaw)
    result = look(rig, THREE)
    assert_placed(result)
    assert seconds_at_rest(result).max() < 0.95
    assert rig.moves == list(result.poses[-len(rig.moves) :])
    assert len(rig.moves) == (2 if kind is Encoders else 3)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("kind", [Servos, Encoders])
@pytest.mark.parametrize(
    "flaw", [{"blocks": False}, {"late": 1}, {"late": 3}], ids=["early", "late", "later"]
)
def test_a_late_camera_or_head_is_waited_for(clock, kind, flaw):
    assert_placed(look(kind(clock, at=degrees(40, 10), **flaw), THREE, start=degrees(-20, 0)))


@pytest.mark.parametrize("kind", [Servos, Encoders])
def test_a_camera_whose_snapshots_take_long_is_waited_for(clock, kind):
    rig = kind(clock, convert=lambda picture: clock.sleep(0.7) or picture)
    assert_placed(look(rig, THREE))


@pytest.mark.parametrize("kind", [Servos, Encoders])
def test_a_camera_that_repeats_its_latest_frame_is_not_frozen(clock, kind):
    frames = {}
    rig = kind(clock, convert=lambda picture: frames.setdefault(int(5 * clock.now), picture))
    assert_placed(look(rig, THREE))


@pytest.mark.parametrize("kind", [Servos, Encoders])
def test_a_rig_that_needs_no_time_is_not_waited_for(clock, kind):
    rig, began = kind(clock, Head.from_degrees((-90, 90), (-30, 45), 1e6, pause=0)), clock.now
    assert_placed(look(rig, THREE, latency=0))
    assert clock.now - began < 1


def test_the_result_is_what_the_folder_holds(clock):
    result = look(Servos(clock, noise=False), THREE, "results", goal="everything")
    assert result.folder == Path("results/look").absolute()
    assert result.ended == index(result.folder)["ended"] == "glimpse budget spent"
    assert result.poses[0] == (0, 0) and result.expected_error > 0
    assert np.array_equal(result.belief, pixels(result.folder / "belief.png"))


def test_a_goal_and_an_agent_may_be_instances(clock):
    class Twice(Goal):
        def done(self, progress):
            return "seen twice" if progress.glimpses == 2 else None

    result = look(Servos(clock, noise=False), agent=load_agent("inpaint"), goal=Twice())
    assert (result.ended, len(result.poses)) == ("seen twice", 2)


@pytest.mark.parametrize("head", [Head(), Head(Range(-1, 1)), Head(tilt=Range(-1, 1)), None])
def test_a_rig_without_limits_is_refused(clock, head):
    rig = Servos(clock, head)
    with pytest.raises(InputError, match="no limits"):
        look(rig)
    assert not rig.moves


@pytest.mark.parametrize("report", [lambda pose: pose, within_one_turn])
def test_an_endless_pan_goes_the_short_way(clock, report):
    head = Head.from_degrees(pan=None, tilt=(0, 0))
    rig = Encoders(clock, head, degrees(170, 0), report=report)
    if report is within_one_turn:  # It takes commands as it reports.
        command = rig.move_to
        rig.move_to = lambda pose: command(
            Pose(pose.pan - rig.pose()[0] + rig.where(clock.now).pan, 0)
        )
    assert_placed(look(rig, THREE, start=degrees(-170, 0)))
    assert rig.moves[0] == pytest.approx(degrees(190, 0))


def test_readings_within_one_turn_follow_a_long_move(clock):
    head = Head.from_degrees(pan=(-170, 170), tilt=(-30, 45))
    rig = Encoders(clock, head, degrees(160, -10), report=within_one_turn)
    result = look(rig, THREE, start=degrees(-160, -20))
    assert_placed(result)
    assert np.allclose(result.poses, rig.moves)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Servos, {"head": Head.from_degrees((20, 90), (0, 9))}, "pan is 0.0 degrees, outside"),
        (Encoders, {"at": degrees(0, 60)}, "tilt is at 60.0 degrees, outside"),
        (Encoders, {"at": degrees(30, 0), "report": Pose.degrees}, "must give radians"),
        (Encoders, {"report": lambda pose: None}, "feedback lost"),
        (Encoders, {"report": lambda pose: "here"}, "a pan and a tilt"),
    ],
)
def test_nothing_moves_from_outside_the_limits_or_from_an_unknown_place(
    clock, kind, options, message
):
    rig = kind(clock, **options)
    with pytest.raises((Fault, InputError), match=message):
        look(rig)
    assert not rig.moves


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": lambda pose: (0, 0)}, "stalled"),
        ({"report": Pose.degrees}, "must give radians"),
        ({"picture": lambda pan, tilt: view(0, 0)}, "frozen"),
        ({"picture": lambda pan, tilt: view(0, 0), "noise": False}, "frozen"),
    ],
)
def test_a_fault_ends_the_moves_and_saves_what_was_seen(clock, options, message):
    rig = Encoders(clock, **options)
    with pytest.raises(Fault, match=f"{message}.*out/look"):
        look(rig)
    assert len(rig.moves) == 1 and message in index("out/look")["ended"]
    assert Path("out/look/belief.png").exists()


def test_a_head_that_something_else_has_moved_gets_no_command(clock):
    rig = Encoders(clock)

    class Push(Goal):
        def done(self, progress):
            rig.report = lambda pose: degrees(20, 0)

    with pytest.raises(Fault, match="did not send it"):
        look(rig, goal=Push())
    assert not rig.moves


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_the_rigs_own_error_ends_the_moves_and_saves_what_was_seen(clock, error):
    def convert(picture):
        if len(rig.moves) == 2:
            raise error
        return picture

    rig = Servos(clock, convert=convert, noise=False)
    with pytest.raises(error):
        look(rig)
    assert len(rig.moves) == 2 and Path("out/look/belief.png").exists()


def test_a_missing_picture_is_waited_for_but_not_for_ever(clock):
    rig = Servos(clock, convert=lambda picture: None if rig.grabs % 3 else picture)
    assert_placed(look(rig, THREE))
    with pytest.raises(Fault, match=r"grab\(\) gives no picture"):
        look(Servos(clock, convert=lambda picture: None))


def test_a_camera_of_one_colour_is_not_frozen(clock):
    rig = Servos(clock, picture=lambda pan, tilt: np.zeros((48, 64, 3), np.uint8), noise=False)
    assert seconds_at_rest(look(rig, THREE)).max() < 0.95


def test_a_turntable_gives_an_object(clock):
    cv2.imwrite("empty.png", view(0, 0)[..., ::-1])

    def picture(pan, tilt):
        thing = mug(math.degrees(pan))[12:108, 16:144]
        painted = (thing == (90, 140, 200)).all(2) | (thing == (230, 220, 40)).all(2)
        return np.where(painted[..., None], thing, view(0, 0))

    rig = Servos(clock, Head.from_degrees(pan=None, tilt=(30, 30)), degrees(0, 30), picture)
    with pytest.raises(InputError, match="needs a background"):
        look(rig, subject="object")
    result = look(rig, Budget(glimpses=2), subject="object", background="empty.png")
    assert index(result.folder)["subject"] == "object" and len(rig.moves) == 2
    mask = pixels(result.folder / "glimpses/001.png")[..., 3]
    assert mask[48, 48] == 255 and mask[2, 2] == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
        lambda rgb: rgb / 255,
        lambda rgb: rgb.astype(np.float32),
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: np.dstack([rgb, rgb[..., 0]]),
        lambda rgb: rgb.tolist(),
    ],
)
def test_any_form_of_a_picture_gives_the_same_pixels(convert):
    assert np.array_equal(grabbing.Grabber(lambda: convert(view(0, 0))).next().pixels, view(0, 0))


def test_a_grey_picture_becomes_rgb():
    grey = view(0, 0)[..., 1]
    assert np.array_equal(grabbing.Grabber(lambda: grey).next().pixels, np.dstack([grey] * 3))


@pytest.mark.parametrize("picture", [(True, np.zeros((4, 4, 3))), np.zeros((3, 8, 8)), "text"])
def test_what_is_no_picture_is_refused(picture):
    with pytest.raises(InputError, match="grab"):
        grabbing.Grabber(lambda: picture).next()


def test_the_example_runs_on_a_buffered_capture(clock, monkeypatch):
    rig = Servos(clock, Head.from_degrees((-90, 90), (-30, 45), 300), blocks=False, buffers=4)

    servos = {17: SimpleNamespace(), 27: SimpleNamespace()}
    gpiozero = SimpleNamespace(AngularServo=lambda pin, initial_angle: servos[pin])

    def turn_and_sleep(seconds):
        rig.move_to(degrees(servos[17].angle, servos[27].angle))
        clock.sleep(seconds)

    video = SimpleNamespace(isOpened=lambda: True, read=lambda: (True, rig.grab()[..., ::-1]))
    monkeypatch.setitem(sys.modules, "gpiozero", gpiozero)
    monkeypatch.setattr(cv2, "VideoCapture", lambda camera: video)
    monkeypatch.setattr(time, "sleep", turn_and_sleep)
    monkeypatch.setattr(sys, "argv", ["servos.py", "0"])
    runpy.run_path(str(ROOT / "examples" / "servos.py"), run_name="__main__")
    assert len(rig.moves) == 5
    for number, pose in enumerate(rig.moves):
        assert psnr(pixels(f"out/look/glimpses/{number:03}.png"), view(*pose)) > 35


def _code(heading):
    return re.search(rf"## {heading}\n.*?```python\n(.*?)```", PAGE.read_text(), re.S)[1]


def test_the_manuals_toy_rig_runs_on_a_real_clock_without_ros():
    checks = """
import sys
assert len(result.poses) == 5 and (result.folder / "belief.png").exists()
assert not {"rclpy", "rosbags", "sensor_msgs"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", _code("Look around") + checks], check=True)


def test_a_camera_that_returns_at_once_is_not_polled_without_pause(clock):
    rig, began = Servos(clock, noise=False), clock.now
    look(rig, THREE)
    travel = sum(HEAD.distance(*move) for move in itertools.pairwise(rig.moves)) / HEAD.speed
    assert clock.now - began - travel < 3 and rig.grabs < 200


def test_the_manuals_comparison_runs(panoramas):
    Path("panoramas").symlink_to(panoramas)
    names = {}
    exec(_code("Compare agents"), names)
    assert [score.agent for score in names["result"].scores] == ["sphere", "inpaint"]


def test_every_public_name_is_in_the_manual_and_known_to_type_checkers():
    source = Path(look_around_ros.__file__).read_text()
    assert sorted(re.findall(r" as (\w+)", source)) == look_around_ros.__all__
    for name in look_around_ros.__all__:
        assert getattr(look_around_ros, name).__name__ == name
        assert re.search(rf"`{name}[`(.]", PAGE.read_text()), name


def test_the_names_that_describe_a_rig_load_no_torch():
    names = "Budget, Fault, Frame, Head, InputError, Lens, Pose, Range, Route"
    code = f"import sys; from look_around_ros import {names}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
