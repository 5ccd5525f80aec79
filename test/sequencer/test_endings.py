"""How an episode ends, and what it leaves."""

import math
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from look_around_ros.agents.checkpoint import load_agent, new_agent, save_agent
from look_around_ros.agents.episodes import Episodes
from look_around_ros.agents.policies import make_policy
from look_around_ros.batch_random import BatchRandom
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import Glimpse, locate
from look_around_ros.geometry.spaces import Space
from look_around_ros.results import pictures
from look_around_ros.rig.frame import Frame
from look_around_ros.sequencer.agent_work import rehearse
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head, Range
from look_around_ros.simulation.camera import panorama_renderer

from helpers import CPU, LENS, degrees, index, look_around, pixels, poses, refusal, scene

OBJECT_LENS = Lens.from_fov(30, 30)


def limited(pan, tilt):
    return Head(Range.from_degrees(*pan), Range.from_degrees(*tilt))


def loop(explorer, lens=LENS, start=(0, 0), miss=(0, 0), camera=None):
    """The manual's loop. Returns the poses and the decisions."""
    pose, route, decisions = degrees(*start), [], []
    blank = np.full((12, 12, 4 if explorer.subject.has_mask else 3), 200, np.uint8)
    while pose is not None:
        route.append(pose)
        decisions.append(
            explorer.see(Frame(camera(pose, lens, (48, 64)) if camera else blank, pose, lens))
        )
        best = decisions[-1].best
        pose = best and degrees(*np.add(best.degrees(), miss))
    return route, decisions


def unseen_share(route, lens, head):
    """Of the directions within the limits."""
    pan = torch.linspace(head.pan.low, head.pan.high, 101)
    tilt = torch.linspace(head.tilt.low, head.tilt.high, 67)[:, None]
    return (locate(torch.tensor(route), lens, pan, tilt)[1].amax(0) <= 0).float().mean().item()


def test_the_python_loop_stops_at_the_target_error():
    explorer = Explorer(load_agent("sphere"), "learned", Head(), Budget(20, target_error=12))
    _, (*earlier, last) = loop(explorer, camera=panorama_renderer(scene("forest")))
    assert last.expected_error <= 12 < min(decision.expected_error for decision in earlier)
    assert last.ended == "target error reached" and not any(d.ended for d in earlier)


def test_the_python_loop_takes_the_default_glimpses_of_its_subject():
    explorer = Explorer(load_agent("lookaround-objects"), "learned", Head(), Budget())
    assert len(loop(explorer, OBJECT_LENS)[0]) == 4


def test_the_python_loop_refuses_a_target_that_its_agent_cannot_judge():
    with pytest.raises(InputError, match="cannot estimate its error"):
        loop(Explorer(load_agent("lookaround"), "learned", Head(), Budget(target_error=5)))


@pytest.mark.parametrize("holes", [False, True])
def test_the_target_error_is_about_what_can_be_reached(holes):
    picture = Image.fromarray(pixels(scene("forest"), (256, 128))).convert("RGBA")
    if holes:
        picture.paste((0, 0, 0, 0), (0, 0, 80, 128))
        picture.paste((0, 0, 0, 0), (176, 0, 256, 128))
    picture.save("a.png")
    limits = () if holes else ("--pan-limits", -47, 62, "--tilt-limits", -23, 31)
    assert look_around("explore", "a.png", "--target-error", 3, *limits) == 0
    assert index("out/a")["ended"] == "target error reached"
    seen = pixels("out/a/seen.png") > 0
    assert 0.1 < seen.mean() < 0.5 and len(poses("out/a")) > 3


def test_an_agent_without_a_map_has_its_error_spread_evenly_over_the_unseen():
    head = limited((0, 60), (0, 0))  # Two views hold all that it can reach.
    _, decisions = loop(Explorer(load_agent("odd_agents:EvenError"), "sweep", head, Budget(9)))
    first, second = (decision.expected_error for decision in decisions)
    assert first == pytest.approx(20 / 0.94 / 2, rel=0.05) and second < 0.6


FAULTS = {
    "NanScores": "scores that are NaN",
    "OneNanScore": "scores that are NaN",
    "OneScore": "scores of shape",
    "NanPrediction": "prediction with NaN",
    "SquarePrediction": "prediction of shape",
    "NanError": "expected error that is NaN",
}


@pytest.mark.parametrize(("agent", "cause"), FAULTS.items())
def test_an_agents_nonsense_is_an_error_everywhere(panoramas, capsys, agent, cause):
    name = f"odd_agents:{agent}"
    assert cause in refusal(capsys, "explore", panoramas / "val" / "0.png", "--agent", name)
    assert cause in refusal(capsys, "evaluate", panoramas, "--agent", name, "--no-rivals")
    with pytest.raises(InputError, match=cause):
        rehearse(load_agent(name), Graph.build({}))


def test_nan_in_the_last_prediction_is_an_error():
    with pytest.raises(InputError, match="prediction with NaN"):
        loop(Explorer(load_agent("odd_agents:SpoiltAtTheThird"), "learned", Head(), Budget(3)))


def test_a_training_update_never_waits_for_a_value(monkeypatch):
    agent, space = new_agent("odd_agents:EvenError", {}), Space(LENS)
    episodes = Episodes(agent, agent.score, space, Budget(), BatchRandom(0, 2, CPU))
    episodes.observe(Glimpse(torch.zeros(2, 3, 4, 4), torch.zeros(2, 2), LENS))
    for reading in ("__bool__", "item", "tolist"):
        monkeypatch.setattr(torch.Tensor, reading, lambda _: pytest.fail("this stalls a GPU"))
    shapes = episodes.scores().shape, episodes.predict().pixels.shape
    assert shapes == ((2, len(space.poses)), (2, 3, 16, 32))
    assert episodes.expected_error().shape == (2,)


def test_a_large_action_runs_only_with_the_weights_that_it_was_fitted_for(capsys):
    agent = load_agent("lookaround")
    assert (
        look_around("explore", "forest", "--agent", "lookaround", "--policy", "large-action") == 0
    )
    assert poses("out/forest")[1].tolist() == pytest.approx([45, 45], abs=1e-3)
    next(agent.parameters()).data += 0.01
    save_agent(agent, Path("tuned.safetensors"), {})
    arguments = ("--agent", "tuned.safetensors", "--policy", "large-action")
    assert "hold no large action" in refusal(capsys, "explore", "forest", *arguments)


@pytest.mark.parametrize("name", ["sphere", "lookaround", "lookaround-objects"])
def test_the_shipped_weights_have_their_large_actions(name):
    agent = load_agent(name)
    for head in (Head(), limited((-90, 90), (0, 0))):
        assert make_policy("large-action", agent, agent.space(LENS, head, 0.0, CPU)).pan_deg


@pytest.mark.parametrize("policy", ["cover", "sweep"])
@pytest.mark.parametrize(
    ("pan", "tilt", "start", "miss", "cells"),
    [
        ((-100, 70), (-10, 65), (0, 0), (0, 0), 6 * 3),
        ((-100, 70), (-10, 65), (-47, 13), (3, -2.5), 5 * 3),
        ((20, 335), (45, 45), (335, 45), (-12, 0), 11),
        ((-10, 10), (-90, 90), (4, 80), (1, 1), 7),
        ((0, 90), (10, 25), (0, 10), (0, 0), 4),
    ],
)
def test_a_sweep_of_an_object_ends_with_every_cell_in_reach(policy, pan, tilt, start, miss, cells):
    explorer = Explorer(load_agent("lookaround-objects"), policy, limited(pan, tilt), Budget(60))
    route, decisions = loop(explorer, OBJECT_LENS, start, miss)
    assert decisions[-1].ended == "nothing new within reach"
    aims = {tuple(np.round(d.best.degrees())) for d in decisions[:-1]}
    on_a_row = start[1] % 30 == 0 or start[1] == tilt[0]
    assert len(aims | ({start} if on_a_row else set())) == cells
    assert len(route) <= cells + 3


def test_a_sweep_of_photographs_with_gaps_ends():
    Path("vase").mkdir()
    picture = Image.new("RGBA", (48, 48))
    picture.paste((200, 90, 40, 255), (12, 8, 36, 40))
    picture.save("vase/a.png")
    views = [(turn, tilt) for turn in (0, 42, 72, 102) for tilt in (0, 30)]
    rows = "".join(f"a.png,{turn},{tilt}\n" for turn, tilt in views)
    Path("vase/views.csv").write_text("path,turn_deg,elevation_deg\n" + rows)
    assert look_around("explore", "vase", "--policy", "cover", "--glimpses", 30) == 0
    assert sorted(map(tuple, poses("out/vase").round())) == views
    assert look_around("explore", "vase", "--pan-limits", 40, 110, "--glimpses", 1) == 0
    assert poses("out/vase-2").round().tolist() == [[42, 0]]


@pytest.mark.parametrize("policy", ["learned", "cover", "sweep"])
@pytest.mark.parametrize(
    ("fov", "pan", "tilt"), [((5, 4), (-6.3, 4), (-2, 5.5)), ((1, 1), (170.2, 172), (60, 62.1))]
)
def test_a_narrow_lens_leaves_no_gaps(policy, fov, pan, tilt):
    lens, head = Lens.from_fov(*fov), limited(pan, tilt)
    explorer = Explorer(load_agent("sphere"), policy, head, Budget(1000))
    route, decisions = loop(explorer, lens, (pan[0] + 0.2, tilt[0] + 0.7))
    assert decisions[-1].ended == "nothing new within reach" and len(route) <= 4 * 4 + 1
    assert unseen_share(route, lens, head) == 0


def test_a_sweep_between_limits_off_the_lattice_leaves_no_gaps():
    head = limited((-100, 95), (0, 0))
    route, _ = loop(Explorer(load_agent("inpaint"), "sweep", head, Budget(99)), start=(-100, 0))
    assert unseen_share(route, LENS, head) < 0.015  # Views may just touch.
    assert np.diff(np.degrees(route)[:, 0]).max() <= 60.001
    assert math.degrees(route[-1].pan) == pytest.approx(95)


def test_the_narrowest_lens_plans_over_the_whole_sphere():
    explorer = Explorer(load_agent("sphere"), "learned", Head(), Budget(4))
    route, decisions = loop(explorer, Lens.from_fov(1, 1), camera=panorama_renderer(scene()))
    assert len(decisions[0].candidates) > 41253  # The sphere's square degrees.
    assert min(Head().distance(a, b) for a in route for b in route if a is not b) > 0.1


def test_a_sweep_that_cannot_be_completed_is_refused(capsys):
    arguments = ("--policy", "cover", "--glimpses", 1000, "--fov", 5, 4)
    assert "an episode holds 1000" in refusal(capsys, "explore", "forest", *arguments)


def assert_kept(count, ended):
    folder = Path("out/forest")
    assert (len(poses(folder)), index(folder)["ended"][: len(ended)]) == (count, ended)
    assert (
        look_around("explore", "forest", "--agent", "outside_agent:Tint", "--follow", folder) == 0
    )
    for name in ("belief.png", "seen.png"):
        assert np.array_equal(pixels(folder / name), pixels(Path("out/forest-2", name)))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_keeps_what_was_seen(monkeypatch, name):
    monkeypatch.setenv("SIGNAL", name)
    number = signal.Signals[name]
    before = signal.signal(number, lambda *_: pytest.fail("the signal was not handled"))
    try:
        status = look_around("explore", "forest", "--agent", "odd_agents:SignalledAtTheThird")
    except SystemExit as leaving:
        status = leaving.code
    finally:
        signal.signal(number, before)
    assert status == 128 + number
    assert_kept(2, "interrupted")


def test_ctrl_c_while_writing_loses_nothing(monkeypatch):
    def png(*arguments):
        signal.raise_signal(signal.SIGINT)
        return plain(*arguments)

    plain, before = pictures.png, signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch:
        patch.setattr(pictures, "png", png)
        status = look_around("explore", "forest", "--agent", "outside_agent:Tint")
    signal.signal(signal.SIGINT, before)
    assert status == 130
    assert_kept(1, "interrupted")


def test_an_error_keeps_what_was_seen(capsys):
    assert "NaN" in refusal(capsys, "explore", "forest", "--agent", "odd_agents:SpoiltAtTheThird")
    assert_kept(2, "error: agent SpoiltAtTheThird")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("explore forest --up y", "--up is for a mesh"),
        ("explore mug --fov 40 30", "--fov is for a panorama"),
        (
            "explore forest --follow earlier --policy random",
            "--policy has no meaning with --follow",
        ),
        ("explore forest --follow earlier --start 1 2", "--start has no meaning with --follow"),
        ("explore forest --fixed-tilt 5 --tilt-limits 0 9", "--tilt-limits has no meaning"),
        ("sweep --up y", "--up is for a simulated object"),
        ("sweep --sim-backdrop forest", "--sim-backdrop is for a simulated object"),
    ],
)
def test_a_flag_that_would_be_ignored_is_named(capsys, arguments, cause):
    assert cause in refusal(capsys, *arguments.split())


def test_an_episode_states_the_policy_that_ran_and_a_followed_one_keeps_its_budget(capsys):
    Image.fromarray(pixels(scene(), (256, 128))).save("a.png")
    assert look_around("explore", "a.png", "--agent", "inpaint", "--glimpses", 3) == 0
    assert (index("out/a")["agent"], index("out/a")["policy"]) == ("inpaint", "sweep")
    for number, rule in enumerate([("--glimpses", 2), ("--seconds", 2)], 2):
        assert look_around("explore", "a.png", "--follow", "out/a", *rule) == 0
        assert index(f"out/a-{number}")["policy"] == "follow"
        assert poses(f"out/a-{number}").tolist() == poses("out/a")[:2].tolist()
    limits = ("--pan-limits", -30, 30)
    assert "outside" in refusal(capsys, "explore", "a.png", "--follow", "out/a", *limits)
