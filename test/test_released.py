"""What each release stored still opens, and what its manual showed still runs.

Each archive was written by that release's own commands. In that of 0.2.1, `expected` holds the
results that 0.2.1 itself got from the other files, and the bags are of protocol 1.
"""

import dataclasses
import hashlib
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.cli.main import parse
from look_around_ros.settings.recipe import load_recipe
from look_around_ros.settings.rig import load_rig
from look_around_ros.worlds.sets import open_set

from helpers import ROOT, index, look_around, pixels, poses, psnr, result_of


def unpack(version):
    shutil.unpack_archive(ROOT / "test" / "stored" / f"stored-by-{version}.tar.xz")


def expected(name):
    return json.loads(Path("expected", name).read_text())


def assert_same_glimpses(ours, theirs, *keys):
    """Compare two episode.json files, glimpse by glimpse."""
    for glimpse, stored in zip(ours["glimpses"], theirs["glimpses"], strict=True):
        for key in ("pan_deg", "tilt_deg", "camera_matrix", *keys):
            assert glimpse[key] == pytest.approx(stored[key], abs=2e-3), key
        if stored["expected_error"] is None:
            assert glimpse["expected_error"] is None
        else:
            assert glimpse["expected_error"] == pytest.approx(stored["expected_error"], rel=0.01)


def validation_errors(output):
    return [float(number) for number in re.findall(r"validation error ([\d.]+)", output)]


class TestRelease010:
    @pytest.fixture(autouse=True)
    def stored(self):
        unpack("0.1.0")

    def test_a_paused_run_resumes_on_its_prepared_set(self, capsys):
        assert load_agent("run/best.safetensors").config.widths == (8, 8, 8)
        assert open_set(Path("set")).read([0, 1, 2])[..., 3].all()
        assert look_around("train", "set", "--recipe", "recipe.yaml", "--out", "run") == 0
        progress = capsys.readouterr().out
        assert "update 2" in progress and "update 0" not in progress

    def test_a_bag_replays_and_an_episode_is_followed(self):
        assert look_around("replay", "bag") == 0
        assert look_around("explore", "courtyard", "--follow", "episode") == 0
        for folder in ("out/bag", "out/courtyard"):
            assert poses(folder) == pytest.approx(poses("episode"), abs=1e-3)
        assert_same_glimpses(index("out/bag"), index("episode"))

    def test_a_rig_file_loads(self):
        assert load_rig("rig.yaml", {}).command == "joint_state"


class TestRelease020:
    def test_a_set_of_photos_opens(self):
        unpack("0.2.0")
        photos = open_set(Path("photo-set"), photos=True)
        assert str(photos.subject) == "photo"
        assert [entry.label for entry in photos.entries] == ["red", "teal"]
        assert photos.read([0, 1])[:, 100, 100].tolist() == [[255, 0, 0, 255], [0, 128, 128, 255]]


class TestRelease021:
    @pytest.fixture(autouse=True)
    def stored(self):
        unpack("0.2.1")

    @pytest.mark.parametrize("subject", ["scene", "object"])
    def test_a_bag_replays_as_the_episode_that_it_recorded(self, subject):
        assert look_around("replay", f"{subject}-bag") == 0
        replayed, live = Path("out", f"{subject}-bag"), Path(f"{subject}-episode")
        assert_same_glimpses(index(replayed), index(live), "seconds")
        for key in ("subject", "agent", "episode"):
            assert index(replayed)[key] == index(live)[key]
        for glimpse in index(live)["glimpses"]:
            image = glimpse["image"]
            assert np.array_equal(pixels(replayed / image), pixels(live / image))
        belief = f"expected/{subject}-belief.png"
        assert psnr(pixels(replayed / "belief.png", Image.open(belief).size), pixels(belief)) > 45

    def test_a_bags_camera_and_joints_give_the_same_glimpses_again(self):
        assert look_around("replay", "scene-bag", "--recapture") == 0
        assert_same_glimpses(index("out/scene-bag"), index("scene-episode"))

    def test_an_episode_is_followed(self):
        assert look_around("explore", "courtyard", "--follow", "scene-episode") == 0
        assert poses("out/courtyard") == pytest.approx(poses("scene-episode"), abs=1e-3)

    def test_an_objects_episode_opens_as_photographs(self):
        assert look_around("explore", "object-episode", "--follow", "object-episode") == 0
        assert poses("out/object-episode") == pytest.approx(poses("object-episode"), abs=1e-3)

    def test_a_prepared_set_has_every_scene_and_pixel(self):
        scenes, stored = open_set(Path("set")), expected("set.json")
        assert [[entry.name, entry.split] for entry in scenes.entries] == stored["scenes"]
        assert hashlib.sha256(scenes.read([0, 1, 2]).tobytes()).hexdigest() == stored["sha256"]

    def test_a_checkpoint_has_the_same_errors(self, capsys):
        command = "evaluate set --agent checkpoint.safetensors --no-rivals --device cpu"
        (method,) = result_of(capsys, *command.split())["methods"]
        (stored,) = expected("evaluation.json")["methods"]
        for key in ("error", "expected_error", "seconds"):
            assert method[key] == pytest.approx(stored[key], rel=0.01), key

    def test_a_paused_run_resumes_to_the_same_result(self, capsys):
        command = "train set --recipe recipe.yaml --out run --device cpu"
        assert look_around(*command.split()) == 0
        stored = validation_errors(Path("expected/resumed.txt").read_text())
        assert len(stored) == 2
        assert validation_errors(capsys.readouterr().out) == pytest.approx(stored, abs=0.03)

    def test_a_rig_file_gives_every_setting_that_it_states(self):
        rig = json.loads(json.dumps(dataclasses.asdict(load_rig("rig.yaml", {}))))
        stated = yaml.safe_load(Path("rig.yaml").read_text())
        assert "latency" in stated and {key: rig[key] for key in stated} == stated

    def test_the_python_example_runs_unchanged(self):
        runpy.run_path("example.py")
        # Its simulated pixels differ by a level here and there, which decides between near ties.
        ours, stored = index("out/mine")["glimpses"], expected("example.json")["glimpses"]
        assert_same_glimpses({"glimpses": ours[:1]}, {"glimpses": stored[:1]})
        assert len(ours) == len(stored)
        assert ours[-1]["expected_error"] == pytest.approx(stored[-1]["expected_error"], rel=0.1)

    def test_the_example_of_an_outside_agent_trains_and_explores(self, monkeypatch):
        monkeypatch.syspath_prepend(Path.cwd())
        agent = "released_agent:Tint"
        train = f"train set --agent {agent} --out tint --steps 1 --batch 1 --pattern-scenes 0"
        assert look_around(*train.split()) == 0
        explore = f"explore forest --agent {agent}@tint/best.safetensors --glimpses 2"
        assert look_around(*explore.split()) == 0
        assert len(poses("out/forest")) == 2

    def test_every_command_of_the_manual_still_parses(self):
        commands = Path("commands.txt").read_text().splitlines()
        assert len(commands) == 40
        for command in commands:
            arguments = parse(shlex.split(command, comments=True)[1:])
            if recipe := getattr(arguments, "recipe", None):
                load_recipe(recipe, {})
