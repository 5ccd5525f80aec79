"""What each release stored still opens. Its own commands wrote its archive."""

import shutil
from pathlib import Path

import pytest

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.settings.rig import load_rig
from look_around_ros.worlds.sets import open_set

from helpers import ROOT, index, look_around, poses


@pytest.fixture(autouse=True)
def stored(tmp_path):
    for archive in (ROOT / "test" / "stored").glob("stored-by-*.tar.xz"):
        shutil.unpack_archive(archive, tmp_path)


def test_a_paused_run_resumes_on_its_prepared_set(capsys):
    assert load_agent("run/best.safetensors").config.widths == (8, 8, 8)
    assert open_set(Path("set")).read([0, 1, 2])[..., 3].all()
    assert look_around("train", "set", "--recipe", "recipe.yaml", "--out", "run") == 0
    progress = capsys.readouterr().out
    assert "update 2" in progress and "update 0" not in progress


def test_a_bag_replays_and_an_episode_is_followed():
    assert look_around("replay", "bag") == 0
    assert look_around("explore", "courtyard", "--follow", "episode") == 0
    for folder in ("out/bag", "out/courtyard"):
        assert poses(folder) == pytest.approx(poses("episode"), abs=1e-3)
    live, replayed = (index(f)["glimpses"][-1]["expected_error"] for f in ("episode", "out/bag"))
    assert replayed == pytest.approx(live, rel=0.01)


def test_a_rig_file_loads():
    assert load_rig("rig.yaml", {}).command == "joint_state"


def test_a_set_of_photos_opens():
    photos = open_set(Path("photo-set"), photos=True)
    assert photos.subject.name == "photo" and [e.label for e in photos.entries] == ["red", "teal"]
    assert photos.read([0, 1])[:, 100, 100].tolist() == [[255, 0, 0, 255], [0, 128, 128, 255]]
