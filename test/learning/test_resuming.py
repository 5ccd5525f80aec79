"""An `--out` resumes the run that it holds, and refuses any other."""

import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image

from look_around_ros.agents.checkpoint import (
    load_agent,
    new_agent,
    read_tensors,
    reconfigured,
    save_agent,
    write_tensors,
)

from helpers import look_around, refusal, write_panoramas

QUICK = ("--steps", 2, "--batch", 2, "--glimpses", 2, "--pattern-scenes", 0, "--out", "run")
TINT = "outside_agent:Tint"


def starting_weights(name, shade):
    agent = new_agent(TINT, {})
    for weight in agent.parameters():
        torch.nn.init.constant_(weight, shade)
    save_agent(agent, Path(name), {})
    return "--init", f"{TINT}@{name}"


def uncompressed(folder):
    """Two labels, in files that all have the same size."""
    for label in ("hall", "garden"):
        write_panoramas(Path(folder, label), 3)
    for path in list(Path(folder).glob("*/*.png")):
        Image.open(path).save(path.with_suffix(".tif"))
        path.unlink()


def mirror(path):
    Image.open(path).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path)


@pytest.mark.parametrize("pause", [(), ("--minutes", 1e-9)])
def test_other_starting_weights_are_refused(panoramas, capsys, pause):
    train = ("train", panoramas, *QUICK)
    assert look_around(*train, *starting_weights("a.safetensors", 0.1), *pause) == 0
    kept = Path("run/best.safetensors").read_bytes()
    for other in (starting_weights("a.safetensors", 0.2), ("--init", TINT)):
        assert "another --init" in refusal(capsys, *train, *other)
    assert "another --init" in refusal(capsys, *train, "--agent", TINT, "--recipe", "sphere-site")
    assert Path("run/best.safetensors").read_bytes() == kept
    assert look_around(*train, *starting_weights("moved.safetensors", 0.1)) == 0
    assert ("nothing is trained" in capsys.readouterr().out) == (not pause)


def test_a_run_resumes_once_its_starting_weights_have_gained_the_part_for_routes(panoramas):
    small, path = new_agent("sphere", {"widths": (8, 8, 8), "depth": 0}), Path("a.safetensors")
    save_agent(small, path, {})
    tensors, header = read_tensors(path)
    del header["config"]["strips"]  # As releases before that part wrote it.
    write_tensors(path, tensors, header)
    train = ("train", panoramas, *QUICK, "--init", path)
    assert look_around(*train, "--minutes", 1e-9) == 0
    save_agent(reconfigured(load_agent(path), {"strips": True}), path, {})
    assert look_around(*train) == 0
    assert load_agent("run/best.safetensors").strips is None


def test_the_setting_that_changed_is_named(panoramas, capsys):
    train = ("train", panoramas, "--agent", TINT, *QUICK)
    assert look_around(*train) == 0
    assert "seed 0, not 7" in refusal(capsys, *train, "--seed", 7)


def test_a_changed_file_of_the_same_name_and_size_is_refused(capsys):
    uncompressed("data")
    assert look_around("train", "data", "--agent", TINT, *QUICK) == 0
    shutil.copytree("data", "moved")
    assert look_around("train", "moved", "--agent", TINT, *QUICK) == 0
    mirror("data/hall/1.tif")
    for verb in (("train", "--agent", TINT), ("reproduce",), ("transfer",)):
        assert "hall/1.tif" in refusal(capsys, verb[0], "data", *verb[1:], *QUICK)


@pytest.mark.parametrize(
    "verb",
    [
        ("train", "--agent", TINT),
        ("reproduce", "--only", "random", "--pretrain-steps", 0),
        ("transfer", "--only", "random", "--seeds", 0),
    ],
    ids=lambda verb: verb[0],
)
def test_a_set_with_the_same_names_and_other_pixels_is_refused(capsys, verb):
    uncompressed("data")
    assert look_around("prepare", "data", "--out", "first") == 0
    for path in Path("data").glob("*/*.tif"):
        mirror(path)
    assert look_around("prepare", "data", "--out", "second") == 0
    for _ in range(2):
        assert look_around(verb[0], "first", *verb[1:], *QUICK) == 0
    assert "other scenes" in refusal(capsys, verb[0], "second", *verb[1:], *QUICK)
