import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.goals.base import Everything, Goal
from look_around_ros.goals.loading import load_goal
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.simulation.camera import panorama_renderer

from helpers import LENS, ROOT, index, look_around, poses, refusal, scene

MANUAL = (ROOT / "docs" / "goals.md").read_text()
GOAL_FILE, PYTHON_EXAMPLE = re.findall(r"```python\n(.*?)```", MANUAL, re.S)


class Weighted(Goal):
    def __init__(self, rule):
        self.rule = rule

    def weights(self, pan, tilt, progress):
        return self.rule(pan, tilt)


class SpoiltAtTheSecond(Goal):
    def weights(self, pan, tilt, progress):
        return torch.full_like(pan, 1 if progress.glimpses < 2 else torch.nan)


class Answering(Goal):
    def __init__(self, answer):
        self.answer = answer

    def done(self, progress):
        return self.answer


@pytest.fixture(scope="module")
def agent():
    return load_agent("sphere")


@pytest.fixture(scope="module")
def camera():
    return panorama_renderer(scene("interior"))


@pytest.fixture
def lamp_file(monkeypatch, tmp_path):
    Path("lamp.py").write_text(GOAL_FILE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("lamp", None)


def decisions_of(explorer, camera):
    pose, decisions = Pose(0.0, 0.0), []
    while pose is not None:
        decisions.append(explorer.see(Frame(camera(pose, LENS, (48, 64)), pose, LENS)))
        pose = decisions[-1].best
    return decisions


def aims(explorer, camera):
    return np.array([decision.best for decision in decisions_of(explorer, camera)[:-1]])


def test_the_manuals_goal_works_from_the_command_line(lamp_file):
    (command,) = re.findall(r"look-around (explore .*)", MANUAL)
    assert look_around(*shlex.split(command)) == 0
    saved = index("out/interior")
    assert (saved["goal"], saved["ended"]) == ("lamp:Lamp", "lamp found")
    assert 1 < len(saved["glimpses"]) < 20
    assert (poses("out/interior")[1:, 1] > np.degrees(0.5)).all()


def test_a_goal_that_fails_keeps_what_was_seen(capsys):
    goal = f"{__name__}:SpoiltAtTheSecond"
    assert "gave weights that are NaN" in refusal(capsys, "explore", "forest", "--goal", goal)
    assert len(poses("out/forest")) == 1 and Path("out/forest/belief.png").exists()


def test_the_manuals_goal_works_as_an_object(lamp_file, camera):
    example = {}
    exec(PYTHON_EXAMPLE, example)
    *earlier, last = decisions_of(example["explorer"], camera)
    assert (last.ended, last.best, len(last.candidates)) == ("lamp found", None, 0)
    assert earlier and all(d.best.tilt > 0.5 and not d.ended for d in earlier)


def test_even_weights_change_neither_the_moves_nor_the_error(agent, camera):
    plain, even = (
        decisions_of(Explorer(agent, "learned", Head(), Budget(3), goal=goal), camera)
        for goal in (Everything(), Weighted(lambda pan, tilt: np.full(len(pan), 7)))
    )
    assert [d.best for d in even] == [d.best for d in plain]
    assert [d.expected_error for d in even] == pytest.approx([d.expected_error for d in plain])


@pytest.mark.parametrize("policy", ["learned", "random", "sweep", "cover", "even"])
def test_no_policy_aims_where_the_weight_is_zero(agent, camera, policy):
    goal = Weighted(lambda pan, tilt: (pan < -1) & (tilt < -0.3))
    aimed = aims(Explorer(agent, policy, Head(), Budget(3), goal=goal), camera)
    assert len(aimed) == 2 and (aimed < (-1, -0.3)).all()


@pytest.mark.parametrize("policy", ["learned", "even"])  # Positive scores, and negative ones.
@pytest.mark.parametrize("side", [1, -1])
def test_a_heavier_weight_draws_the_camera(agent, camera, policy, side):
    goal = Weighted(lambda pan, tilt: torch.where(side * tilt > 0.7, 100, 1))
    aimed = aims(Explorer(agent, policy, Head(), Budget(3), goal=goal), camera)
    assert (side * aimed[:, 1] > 0.7).all()


def test_the_target_error_is_about_what_matters(agent, camera):
    goal = Weighted(lambda pan, tilt: (pan.abs() < 0.3) & (tilt.abs() < 0.3))  # In the first view.
    explorer = Explorer(agent, "learned", Head(), Budget(9, target_error=0.1), goal=goal)
    (decision,) = decisions_of(explorer, camera)
    assert (decision.ended, decision.expected_error) == ("target error reached", 0)


def test_a_goal_cannot_take_the_head_outside_its_limits(agent, camera):
    def overwriting(pan, tilt):
        wanted = tilt > 0
        pan += 2
        tilt += 1
        return wanted

    head = Head(Range(-1, 1), Range(-0.3, 0.4))
    aimed = aims(Explorer(agent, "learned", head, Budget(3), goal=Weighted(overwriting)), camera)
    assert len(aimed) == 2 and head.holds(*aimed.T).all() and (aimed[:, 1] > 0).all()
    beyond = Explorer(agent, "learned", head, Budget(3), goal=Weighted(lambda _, tilt: tilt > 1))
    assert [d.ended for d in decisions_of(beyond, camera)] == ["nothing new within reach"]


def test_a_goal_that_is_out_of_reach_never_reaches_the_target_error(agent, camera):
    head, goal = Head(tilt=Range(-0.3, 0.3)), Weighted(lambda pan, tilt: tilt > 1.2)
    explorer = Explorer(agent, "learned", head, Budget(target_error=0.1), goal=goal)
    assert [d.ended for d in decisions_of(explorer, camera)] == ["nothing new within reach"]


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (Weighted(lambda pan, tilt: pan * torch.nan), "Weighted gave weights that are NaN"),
        (Weighted(lambda pan, tilt: tilt), "negative"),
        (Weighted(lambda pan, tilt: np.full(len(pan), np.inf)), "infinite"),
        (Weighted(lambda pan, tilt: torch.ones(3)), r"weights of shape \[3\]"),
        (Weighted(lambda pan, tilt: None), "weights of type NoneType"),
        (Answering(True), "Answering gave a bool from done"),
        (Answering(" "), "not a reason in words"),
        (Everything, "must be an instance"),
    ],
)
def test_a_goals_nonsense_is_an_error(agent, camera, goal, cause):
    with pytest.raises(InputError, match=cause):
        decisions_of(Explorer(agent, "learned", Head(), Budget(2), goal=goal), camera)


@pytest.mark.parametrize(("typed", "meant"), [("weight", "weights"), ("is_done", "done")])
def test_a_method_that_would_never_be_called_is_refused(agent, typed, meant):
    methods = {typed: lambda self, *_: None}
    with pytest.raises(InputError, match=f"goal Mine has {typed} but no {meant}"):
        Explorer(agent, "learned", Head(), Budget(2), goal=type("Mine", (Goal,), methods)())
    beside = type("Mine", (Goal,), methods | {meant: methods[typed]})()
    assert Explorer(agent, "learned", Head(), Budget(2), goal=beside).goal is beside


@pytest.mark.parametrize(("least", "told"), [(30, True), (1.2, False)])
def test_weights_in_degrees_are_pointed_out(agent, camera, least, told):
    head, goal = Head(tilt=Range(-0.3, 0.3)), Weighted(lambda pan, tilt: tilt > least)
    explorer = Explorer(agent, "learned", head, Budget(2), goal=goal)
    assert [d.ended for d in decisions_of(explorer, camera)] == ["nothing new within reach"]
    assert ["for degrees" in line for line in explorer.notices()] == [True] * told
    assert explorer.notices() == []


def test_a_goal_can_ask_what_was_seen_as_the_manual_says(agent, camera):
    explorer = Explorer(agent, "learned", Head(), Budget(2), goal=Weighted(lambda pan, _: pan > 2))
    first, _ = decisions_of(explorer, camera)
    pan, tilt = first.best.degrees()
    seen = np.isfinite(explorer.memory.seen_at())
    row, column = int((90 - tilt) / 180 * 127.9), int((180 - pan) % 360 / 360 * 256)
    assert seen.shape == (128, 256) and seen[row, column] and not seen[64, 192]


def test_a_goal_is_loaded_by_name(lamp_file):
    assert type(load_goal("everything")) is Everything
    assert type(load_goal("lamp:Lamp")).__name__ == "Lamp"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("everthing", "did you mean 'everything'"),
        ("lamp.py", "module:Class, with the folder of lamp.py on PYTHONPATH"),
        ("absent:Lamp", "cannot import goal absent:Lamp"),
        ("outside_agent:Tint", "not a subclass of look_around_ros.goals.base.Goal"),
        (f"{__name__}:Weighted", "without arguments"),
    ],
)
def test_a_wrong_name_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        load_goal(name)
