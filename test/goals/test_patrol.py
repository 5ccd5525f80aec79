import json
import math
from pathlib import Path

import numpy as np
import pytest
from changing import NARROW_HEAD, Scene, bearings, episode

from look_around_ros.errors import InputError
from look_around_ros.goals.changes import patrol, watch
from look_around_ros.goals.changes.patrol import Patrol
from look_around_ros.memory.changes.stored import Store
from look_around_ros.planning.kinematics import Beginning
from look_around_ros.planning.passing import route_past
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.purpose import Purpose

from helpers import index

ALL_ROUND = Head.from_degrees(pan=None, tilt=(-1, 1))
EVER = math.inf


def on_patrol(scene, seconds, rest=2.0, revisit=60.0, head=NARROW_HEAD, moving=True, **more):
    goal = Patrol(Path("out"), rest, revisit, sleeps=False)
    budget = Budget(seconds=seconds)
    folder, source = episode(scene, Path("out/look"), goal, budget, head, moving=moving, **more)
    return index(folder) | {"folder": folder, "stops": np.array(source.stops)}


def test_a_lasting_change_is_reported_once_and_a_passing_one_never():
    flashes = [(pan, 10, 8, at, at + 0.35) for at in np.arange(8, 30, 1.3) for pan in (-60, 0, 60)]
    flashes = [(pan + 11 * (n % 4 - 1.5), *rest) for n, (pan, *rest) in enumerate(flashes)]
    report = on_patrol(Scene([(25, -8, 7, 8, 20), *flashes]), 29, moving=False)
    assert bearings(report["changes"]) == pytest.approx(np.array([[25, -8]] * 2), abs=1.5)
    came, went = (change["t_s"] for change in report["changes"])
    assert 8 < came < 20 < went and report["ended"] == "time budget spent"


def test_it_returns_sooner_to_where_things_change_but_rests_and_neglects_nothing():
    things = [(100, 0, 6, 10, 24), (112, -9, 6, 10, EVER), (88, 10, 6, 10, EVER)]
    report = on_patrol(Scene(things), 60, rest=3, revisit=25, head=ALL_ROUND)
    assert len(report["changes"]) == 4 and report["patrol"]["longest_unseen_s"] < 25
    times, pans, _ = report["stops"].T
    near = np.diff(times)[(times[1:] > 30) & (abs(pans[1:] - 100) < 15) & (np.diff(pans) == 0)]
    assert near.sum() > 0.35 * 30 and not report["notices"]
    still = np.diff(times)[np.diff(pans) == 0].sum()
    assert still >= 3 * (report["patrol"]["rounds"] - 1)


def test_it_says_when_the_rig_cannot_keep_the_time():
    (notice,) = on_patrol(Scene(), 11, rest=1, revisit=2)["notices"]
    assert notice.startswith("the rig cannot keep revisit 2")


def test_the_memory_survives_a_kill_and_a_turn_of_the_base_and_repeats_nothing(monkeypatch):
    monkeypatch.setattr(Patrol, "close", lambda self: self._store.release())
    first = on_patrol(Scene([(25, -8, 7, 6, EVER)]), 15)
    second = on_patrol(Scene([(25, -8, 7), (-20, 5, 7)], gain=0.7, turn_deg=20), 15)
    assert bearings(first["changes"]) == pytest.approx(np.array([[25, -8]]), abs=1.5)
    assert bearings(second["changes"]) == pytest.approx(np.array([[-40, 5]]), abs=1.5)


def test_in_another_place_it_learns_anew_and_reports_nothing():
    on_patrol(Scene(), 6)
    report = on_patrol(Scene(name="forest"), 15)
    assert report["changes"] == [] and "learns it anew" in report["notices"][0]


def test_files_are_bounded_and_a_kill_at_any_write_leaves_a_whole_memory(monkeypatch):
    monkeypatch.setattr(patrol, "MOST_FINDINGS", 2)
    monkeypatch.setattr(watch, "MOST_REPORTED", 2)
    replace, unlink, counts = Path.replace, Path.unlink, []

    def checked(step):
        def then_read(path, *arguments, **named):
            step(path, *arguments, **named)
            if "patrol" in path.parts:
                counts.append(len(Store(Path("out/patrol")).read()[0]))

        return then_read

    monkeypatch.setattr(Path, "replace", checked(replace))
    monkeypatch.setattr(Path, "unlink", checked(unlink))
    head = Head.from_degrees(pan=(-3, 3), tilt=(-2, 2))
    report = on_patrol(Scene([(5, 0, 8, at, at + 3) for at in (4, 10, 16)]), 23, head=head)
    assert [change["number"] for change in report["changes"]] == [5, 6]
    assert len([*(report["folder"] / "findings").iterdir()]) == 4
    assert len([*Path("out/patrol/views").iterdir()]) <= max(counts) + 2
    assert min(counts[counts.index(1) :]) > 0 and len(report["glimpses"]) < 6


@pytest.mark.parametrize(
    ("content", "words"),
    [("{", "is damaged"), ('{"format": 1}', "is damaged"), ('{"format": 2}', "has format 2")],
)
def test_a_memory_that_it_cannot_read_is_refused_and_left_alone(content, words):
    Path("out/patrol").mkdir(parents=True)
    Path("out/patrol/memory.json").write_text(content)
    with pytest.raises(InputError, match=words):
        Patrol(Path("out"), 1, 60).prepare()
    assert Path("out/patrol/memory.json").read_text() == content


def test_two_patrols_do_not_share_a_memory():
    other = Store(Path("out/patrol"))
    other.claim()
    with pytest.raises(InputError, match="another patrol"):
        on_patrol(Scene(), 5)
    other.release()
    on_patrol(Scene(), 1)
    assert json.loads(Path("out/patrol/memory.json").read_text())["format"] == 1


def test_the_pace_of_a_launch_holds_for_a_patrol_that_is_asked_for():
    assert Purpose(rest=0.0).changed_by(Purpose(patrol=True)).pace == (0, 120)
    with pytest.raises(InputError, match="longer than rest"):
        Purpose(rest=30.0, revisit=20.0)


def test_a_route_passes_near_each_pose_and_obeys_the_head():
    rng = np.random.default_rng(0)
    for head in (ALL_ROUND, Head.from_degrees((-90, 90), (-40, 40), speed=120, acceleration=100)):
        for _ in range(10):
            poses = np.array([head.clamp(Pose(*pose)) for pose in rng.uniform(-2, 2, (4, 2))])
            route = route_past(head, Beginning.at_rest(head, (0, 0)), poses, 0.035, math.inf)
            route.check(head)
            way = np.array([route.at(seconds) for seconds in np.arange(0, route.seconds, 0.02)]).T
            assert max(head.distance(pose, way).min() for pose in poses) < 0.07
            assert head.distance(route.end, poses[-1]) < 1e-5
