import pytest
import torch
from PIL import Image

from look_around_ros import load_agent
from look_around_ros.agents.canvas import HEIGHT, Canvas
from look_around_ros.agents.checkpoint import new_agent, save_agent
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.learning import fixed_routes, seconds
from look_around_ros.planning import pilot
from look_around_ros.planning.tour import Effort
from look_around_ros.sequencer import travel

from helpers import look_around, refusal, result_of

HASTY = Effort((30,), 16, ((1, 4),))


def test_the_canvas_holds_what_a_mosaic_does():
    torch.manual_seed(0)
    canvas, mosaic = Canvas(2), Mosaic(2, HEIGHT)
    for poses in torch.randn(3, 2, 2):
        glimpse = Glimpse(torch.rand(2, 3, 9, 12), poses, Lens(0.6, 0.4, 0.1), roll=torch.randn(2))
        canvas.paste(glimpse)
        mosaic.paste(glimpse)
    assert torch.equal(canvas.seen, mosaic.seen)
    assert torch.allclose(canvas.pixels, mosaic.pixels, atol=1e-3)


def test_sphere_beats_the_zigzag_and_its_own_stops(panoramas, capsys, monkeypatch):
    monkeypatch.setattr(fixed_routes, "_THOROUGH", HASTY)
    monkeypatch.setattr(fixed_routes, "_HEIGHTS_DEG", (20,))
    monkeypatch.setattr(seconds, "_SHARES", (0.1, 1.0))
    flags = ("--task", "seconds", "--seconds", 2, "--fit", 1, "--plot", "curves.png")
    rows = {row["name"]: row for row in result_of(capsys, "evaluate", panoramas, *flags)["methods"]}
    own, zigzag = rows["sphere / learned"], rows["inpaint / zigzag"]
    assert own["seconds"] == [0.2, 2] and own["frames"] == zigzag["frames"] == [3, 21]
    assert zigzag["first_over_this"] < 0.9
    assert rows["sphere / learned, stopping"]["first_over_this"] < 0.9
    assert rows["sphere / best fixed route"]["error"][-1] < zigzag["error"][-1]
    assert Image.open("curves.png").width > 500


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--glimpses", 3), "budget of seconds"), (("--policy", "fixed"), "among its rivals")],
)
def test_what_has_no_meaning_against_the_clock_is_refused(panoramas, capsys, flags, cause):
    assert cause in refusal(capsys, "evaluate", panoramas, "--task", "seconds", *flags)


def test_training_for_routes_leaves_the_stops_as_they_were(panoramas, tmp_path, monkeypatch):
    monkeypatch.setattr(pilot, "FIRST", HASTY)
    monkeypatch.setattr(travel, "REVISION_PERIOD", 20)
    small = new_agent("sphere", {"widths": (8, 8, 8), "depth": 0})
    small.plans = {"sphere/fixed": [[[0, 0], [90, 0]]]}
    save_agent(small, tmp_path / "a.safetensors", {})
    flags = ("--recipe", "sphere-routes", "--steps", 2, "--batch", 1, "--out", "run")
    assert look_around("train", panoramas, "--init", "a.safetensors", *flags) == 0
    before, after = load_agent("a.safetensors"), load_agent("run/best.safetensors")
    assert after.strips is not None and after.plans == before.plans
    assert all(torch.equal(v, after.state_dict()[k]) for k, v in before.state_dict().items())
