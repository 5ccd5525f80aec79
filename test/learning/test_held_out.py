"""A figure comes from scenes that no method has learned from, or says otherwise."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from look_around_ros.agents.checkpoint import (
    load_agent,
    new_agent,
    read_tensors,
    save_agent,
    write_tensors,
)
from look_around_ros.errors import InputError
from look_around_ros.learning import provenance, reproduction
from look_around_ros.learning.benchmark import compare
from look_around_ros.learning.evaluation import evaluate
from look_around_ros.learning.tasks import make_task
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.recipe import Recipe
from look_around_ros.worlds.sets import open_set

from helpers import look_around, refusal, result_of, write_panoramas

QUICK = ("--steps", 1, "--batch", 1, "--glimpses", 2, "--pattern-scenes", 0, "--device", "cpu")
TINT, TRAINED = "outside_agent:Tint", "outside_agent:Tint@run/best.safetensors"


@pytest.fixture
def trained():
    """Of five scenes without splits, `train` fits on three and validates on one."""
    write_panoramas(Path("data"), 5)
    assert look_around("train", "data", "--agent", TINT, "--out", "run", *QUICK) == 0


def scores(capsys, data, *more, agent=TRAINED):
    settings = ("--agent", agent, "--glimpses", 2, "--no-rivals", *more)
    return result_of(capsys, "evaluate", data, *settings)


def counts(result):
    return result["scenes"], result["left_out"], result["not_held_out"]


def test_a_folder_without_splits_is_scored_on_what_training_left_out(trained, capsys):
    result = scores(capsys, "data")
    assert counts(result) == (1, 4, 0)
    assert result["error"] == scores(capsys, "run/scenes")["error"]
    assert result["error"] == scores(capsys, "data", "--split", "test")["error"]


def test_a_loaded_instance_is_not_scored_on_its_training_scenes_either(trained):
    result = compare("data", load_agent(TRAINED), budget=Budget(2), rivals=False)
    assert counts(result.details) == (1, 4, 0)


def test_training_scenes_are_known_under_other_names_and_new_ones_under_old_names(trained, capsys):
    write_panoramas(Path("elsewhere"), 5)
    assert counts(scores(capsys, "elsewhere")) == (5, 0, 0)
    for path in Path("data").iterdir():
        shutil.copy(path, f"elsewhere/copy of {path.name}")
    assert counts(scores(capsys, "elsewhere")) == (6, 4, 0)


def test_fine_tuned_weights_remember_the_scenes_of_their_first_training(trained, capsys):
    write_panoramas(Path("elsewhere"), 3)
    assert look_around("train", "elsewhere", "--init", TRAINED, "--out", "tuned", *QUICK) == 0
    assert counts(scores(capsys, "data", agent=f"{TINT}@tuned/best.safetensors")) == (1, 4, 0)


def test_a_checkpoint_without_digests_is_not_scored_on_its_training_folder(trained, capsys):
    tensors, header = read_tensors(Path("run/best.safetensors"))
    del header["training"]["learned_from"]
    write_tensors(Path("run/best.safetensors"), tensors, header)
    assert counts(scores(capsys, "data")) == (1, 4, 0)


def test_a_set_too_large_to_digest_is_still_held_out(monkeypatch, request, capsys):
    monkeypatch.setattr(provenance, "MOST_DIGESTS", 1)
    request.getfixturevalue("trained")
    assert counts(scores(capsys, "data")) == (1, 4, 0)


def test_a_figure_from_training_scenes_says_so(trained, capsys):
    assert counts(scores(capsys, "data", "--split", "all")) == (5, 0, 4)
    (held,) = open_set(Path("run/scenes")).split("test").entries
    Path("data", held.name).unlink()
    assert look_around("evaluate", "data", "--agent", TRAINED, "--no-rivals") == 0
    assert "NOT HELD OUT: a method was fitted or chosen on 4 of these 4" in capsys.readouterr().out


def test_a_baseline_is_not_scored_where_it_was_fitted(capsys):
    write_panoramas(Path("data"), 4)
    fixed = scores(capsys, "data", "--fit", 2, agent=TINT)
    assert counts(fixed) == (2, 2, 0) and fixed["methods"][1]["policy"] == "fixed"
    assert counts(scores(capsys, "data", "--policy", "large-action", agent=TINT)) == (3, 1, 0)


def test_large_action_is_refused_where_nothing_can_choose_its_move(capsys):
    write_panoramas(Path("data/test"), 2)
    line = refusal(capsys, "evaluate", "data", "--agent", TINT, "--policy", "large-action")
    assert "no val scenes" in line and "large-action" in line
    shipped = result_of(capsys, "evaluate", "data", "--policy", "large-action", "--no-rivals")
    assert counts(shipped) == (2, 0, 0)


def test_a_pattern_for_other_weights_or_another_budget_is_no_baseline(panoramas, capsys):
    assert look_around("train", panoramas, "--init", "sphere", "--out", "run", *QUICK) == 0
    short = load_agent("sphere")
    short.plans = {"sphere/fixed": [[[0, 0], [180, 0]]]}
    save_agent(short, Path("short.safetensors"), {})
    save_agent(load_agent("sphere"), Path("old.safetensors"), {"recipe": {"pattern_scenes": 0}})
    for agent in ("run/best.safetensors", "short.safetensors", "old.safetensors"):
        line = refusal(capsys, "evaluate", panoramas, "--agent", agent, "--policy", "fixed")
        assert "--fit" in line


@pytest.mark.parametrize(
    ("name", "config"), [("lookaround", {}), ("recogniser", {"classes": ["a", "b"]})]
)
def test_a_prediction_that_is_not_a_number_is_never_scored(panoramas, name, config):
    agent = new_agent(name, config).eval()
    torch.nn.init.constant_(agent.aggregate.bias_hh, torch.nan)
    with pytest.raises(InputError):
        evaluate(agent, "one-view", make_task("viewgrid"), open_set(panoramas).split("val"))


def test_transfer_leaves_out_test_scenes_that_are_copies_of_training_ones():
    for label in ("hall", "garden"):
        write_panoramas(Path("data/train", label), 3)
    write_panoramas(Path("data/test/hall"), 4)
    settings = ("--seeds", 0, "--steps", 1, "--batch", 2, "--agent", "lookaround")
    assert look_around("transfer", "data", "--out", "run", *settings) == 0
    assert counts(json.loads(Path("run/test.json").read_text())) == (1, 3, 0)


def test_unseen_classes_are_never_those_of_the_training(modelnet, panoramas, capsys):
    objects = open_set(modelnet)
    without_cones = objects.where(lambda entry: entry.label != "cone")
    unseen, _ = reproduction.test_sets(without_cones, Recipe(), objects)["unseen-classes"]
    assert [entry.label for entry in unseen.entries] == ["cone"]
    for data, cause in ((modelnet, "no class"), (panoramas, "for objects")):
        line = refusal(capsys, "reproduce", data, "--unseen", modelnet, "--out", "run", *QUICK)
        assert cause in line


def test_a_policy_that_training_never_used_is_not_called_learned(panoramas, capsys):
    train = ("train", panoramas, "--init", "lookaround", "--policy", "large-action", *QUICK)
    assert "batch of 2" in refusal(capsys, *train, "--out", "single")
    assert look_around(*train, "--batch", 2, "--out", "run") == 0
    assert list(load_agent("run/best.safetensors").plans) == ["viewgrid/large-action"]
    line = refusal(capsys, "evaluate", panoramas, "--agent", "run/best.safetensors")
    assert "learned was never fitted" in line
