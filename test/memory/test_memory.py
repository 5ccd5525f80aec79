import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.memory.patches import PatchMemory
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.memory.views import ViewMemory
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head
from look_around_ros.settings.subjects import OBJECT
from look_around_ros.stitching import stitcher
from look_around_ros.stitching.atlas import Atlas

from helpers import LENS, degrees, pixels


def explorer_of(agent="outside_agent:Tint", memory=None):
    return Explorer(load_agent(agent), "random", Head(), Budget(99), memory=memory)


def grey_frame(pan, level=100, channels=3):
    return Frame(np.full((24, 32, channels), level, np.uint8), degrees(pan, 0), LENS)


def on_the_horizon(picture, pan):
    height, width = picture.shape[:2]
    return picture[height // 2, round(width * (0.5 - pan / 360))]


def save_episode(explorer, frame):
    folder = EpisodeFolder(Path("out"), explorer, {})
    folder.add(frame, explorer.see(frame), 0)
    folder.save("done")
    return folder.path


@pytest.fixture
def pasted(monkeypatch):
    """The number of each frame that is aligned."""
    numbers, place = [], Atlas.place

    def counted(atlas, frame):
        numbers.append(frame.number)
        return place(atlas, frame)

    monkeypatch.setattr(Atlas, "place", counted)
    return numbers


def test_a_scene_outlives_its_episode_and_sets_the_next_ones_exposure():
    first = explorer_of()
    first.see(grey_frame(0))
    folder = save_episode(explorer_of(memory=first.memory), grey_frame(40, level=150))
    for pan in (-20, 60):
        assert on_the_horizon(pixels(folder / "seen.png"), pan) == 255
        assert on_the_horizon(pixels(folder / "belief.png"), pan) == pytest.approx(100, abs=1)


def test_an_object_outlives_its_episode_but_each_folder_lists_its_own_views():
    first = explorer_of("lookaround-objects")
    earlier = save_episode(first, grey_frame(0, 255, channels=4))
    second = explorer_of("lookaround-objects", first.memory)
    later = save_episode(second, grey_frame(90, 255, channels=4))
    assert second.subject is OBJECT
    assert (pixels(later / "seen.png") > 0).sum() == 2 * (pixels(earlier / "seen.png") > 0).sum()
    (row,) = (later / "views.csv").read_text().split()[1:]
    assert row.startswith("glimpses/000.png,90.000000,0.000000,")


@pytest.mark.parametrize("memory", [ViewMemory(), PatchMemory(Image.new("RGB", (9, 9)))])
def test_a_memory_of_another_subject_is_refused(memory):
    with pytest.raises(InputError, match=f"at scenes, but the memory is for {memory.subject}s"):
        explorer_of(memory=memory)


def test_a_decision_does_not_wait_for_pasting(pasted):
    explorer = explorer_of(memory=SphereMemory(height=128))
    explorer.see(grey_frame(0))
    assert not pasted
    assert explorer.belief(full=True).seen.shape == (128, 256)
    assert pasted == [0]


def test_frames_that_nobody_draws_do_not_pile_up_and_are_not_lost(monkeypatch, pasted):
    monkeypatch.setattr(stitcher, "MOST_WAITING_BYTES", grey_frame(0).pixels.nbytes)
    explorer, pans = explorer_of(), (-140, -70, 0, 70, 140)
    for pan in pans:
        explorer.see(grey_frame(pan))
    assert pasted == [0, 1, 2]
    assert all(on_the_horizon(explorer.belief().seen, pan) for pan in pans)


def test_a_buffer_that_is_reused_too_early_is_named_not_drawn():
    explorer, frame = explorer_of(), grey_frame(0)
    explorer.see(frame)
    assert on_the_horizon(explorer.belief().pixels, 0).tolist() == [100] * 3
    explorer.see(frame)
    frame.pixels[:] = 0
    with pytest.raises(InputError, match="pass a copy"):
        explorer.belief()


ROBOT = """
import sys
from pathlib import Path
import numpy as np
from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.lens import Lens
from look_around_ros.results import cloud, folder
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head

for name, channels in (("sphere", 3), ("lookaround", 3), ("lookaround-objects", 4)):
    explorer = Explorer(load_agent(name), "learned", Head(), Budget())
    frame = Frame(np.full((24, 32, channels), 99, np.uint8), (0, 0), Lens.from_fov(60, 45))
    episode = folder.EpisodeFolder(Path(name), explorer, {})
    episode.add(frame, explorer.see(frame), 0)
    episode.save("done")
print(*sys.modules)
"""


def test_a_robots_episode_imports_no_optional_library():
    imported = set(subprocess.check_output([sys.executable, "-c", ROBOT], text=True).split())
    assert Path("lookaround-objects/belief.png").exists()
    assert not imported & {"matplotlib", "timm", "huggingface_hub", "tensorboard", "trimesh"}
