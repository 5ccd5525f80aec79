import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from look_around_ros.cli.main import parse
from look_around_ros.settings.recipe import load_recipe
from look_around_ros.simulation.camera import panorama_renderer

from helpers import ROOT, poses, scene

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_the_settings_page_is_current():
    page = subprocess.check_output([sys.executable, ROOT / "docs" / "settings.py"], text=True)
    assert page == (ROOT / "docs" / "settings.md").read_text()


def test_the_python_example_runs():
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S
    )
    exec(example, {})
    assert len(poses("out/mine")) == 4 and Path("out/mine/belief.png").exists()


def test_the_readmes_example_runs_once_its_two_methods_are_filled_in():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    example = example.replace("pose): ...", "pose): self.at = pose")
    example = example.replace("self): ...", "self): return render(self.at, self.lens, (120, 160))")
    names = {"render": panorama_renderer(scene())}
    exec(example, names)
    assert len(poses(names["result"].folder)) == 5


def test_every_command_of_the_manual_has_flags_and_recipes_that_exist():
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^look-around (.+)", text, re.M)
    commands += re.findall(r"`look-around (\w+ [A-Za-z][^`]*)`", text)
    assert len(commands) > 30
    for command in commands:
        if recipe := getattr(parse(shlex.split(command, comments=True)), "recipe", None):
            load_recipe(recipe, {})


def test_every_topic_is_documented():
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from look_around_ros.nodes.topics import TOPICS, type_name

    pages = (ROOT / "docs" / name for name in ("nodes.md", "rviz.md"))
    lines = [line for page in pages for line in page.read_text().splitlines()]
    for name, (kind, _) in TOPICS.items():
        written = type_name(kind).replace("/msg", "")
        assert any(f"`{name}`" in line and written in line for line in lines), name


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
