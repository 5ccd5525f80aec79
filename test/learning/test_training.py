import itertools
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from look_around_ros.agents.checkpoint import load_agent, new_agent, read_tensors
from look_around_ros.agents.episodes import Episodes
from look_around_ros.agents.lookaround.reinforce import leave_one_out, reinforce
from look_around_ros.batch_random import BatchRandom
from look_around_ros.geometry.spaces import ViewgridSpace
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.learning.lesson import TrialLesson
from look_around_ros.learning.trials import ViewgridTrial
from look_around_ros.settings.budget import Budget

from helpers import CPU, look_around, refusal, result_of

SMALL = ("--batch", 4, "--device", "cpu", "--precision", "float32")
TINY = (*SMALL, "--pattern-scenes", 0)
LOOKAROUND = ("--agent", "lookaround", "--pretrain-steps", 3, *TINY)


def weights(run):
    return {
        k: v
        for k, v in read_tensors(Path(run, "resume.safetensors"))[0].items()
        if k.startswith("averaged/")
    }


@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_the_gradient_estimator_is_unbiased(repeats):
    """Two moves of two choices each, the second depending on the first: all can be enumerated."""
    generator = torch.Generator().manual_seed(repeats)
    logits = torch.randn(3, 2, generator=generator, dtype=torch.float64, requires_grad=True)
    rewards, log_chances = (
        torch.randn(4, generator=generator, dtype=torch.float64),
        logits.log_softmax(1),
    )
    moves = torch.stack(
        [torch.stack([log_chances[0, a], log_chances[1 + a, b]]) for a in (0, 1) for b in (0, 1)]
    )
    chances = moves.sum(1).exp()
    (exact,) = torch.autograd.grad(-(chances * rewards).sum(), logits, retain_graph=True)

    expected_loss = 0
    for group in map(list, itertools.product(range(4), repeat=repeats)):
        baseline = leave_one_out(rewards[group], repeats) if repeats > 1 else torch.tensor(0.7)
        expected_loss += chances[group].prod().detach() * reinforce(
            moves[group], rewards[group], baseline
        )
    assert torch.allclose(torch.autograd.grad(expected_loss, logits)[0], exact)


class OneTellingView:
    """Views are about grey, but for a bottom row of one shade, and one cell that shows it."""

    TELLING = 1 * 8 + 2

    def __init__(self, rng):
        self.pixels = (0.45 + 0.03 * rng.normal(40, 3, 1, 1)).repeat(1, 1, 1, 32, 32)
        self.pixels[:, [self.TELLING, *range(32, 40)]] = (rng.uniform(1, 1, 1, 1) > 0.5).float()

    def viewgrid(self, grid):
        return self.pixels, torch.ones_like(self.pixels[:, :, :1])


def test_the_policy_learns_where_the_one_informative_view_is():
    torch.manual_seed(0)
    agent, space = (
        new_agent("lookaround", {"rollouts": 4, "entropy_bonus": 0.02}),
        ViewgridSpace(Viewgrid().lens),
    )
    # This world has only one shade a view, so the convolutions can go.
    agent.sense.view = torch.nn.Sequential(
        torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 256)
    )
    agent.decoder = torch.nn.Sequential(
        torch.nn.Linear(256, 120), torch.nn.Unflatten(1, (120, 1, 1)), torch.nn.Upsample(32)
    )
    optimiser, start, budget = (
        torch.optim.Adam(agent.parameters(), 2e-3),
        space.poses[16:17],
        Budget(2),
    )
    for step in range(100):
        rng = BatchRandom(step, 8, CPU)
        trial = ViewgridTrial(OneTellingView(rng), space, torch.zeros(8), True)
        optimiser.zero_grad()
        sum(
            agent.loss(TrialLesson(agent, "learned", trial, start, budget, rng)).values()
        ).backward()
        optimiser.step()
    episodes = Episodes(agent.eval(), agent.score, space, budget, rng)
    episodes.observe(trial.look(start.expand(8, -1)))
    assert episodes.scores().exp()[:, OneTellingView.TELLING].min() > 0.5  # At first, 1 in 15.


def test_lookaround_has_the_papers_size_and_does_not_know_its_first_azimuth():
    paper = new_agent("lookaround", {"dead_reckoning": False})
    assert sum(weight.numel() for weight in paper.parameters()) == pytest.approx(2.8e6, rel=0.03)
    agent, space = load_agent("lookaround"), ViewgridSpace(Viewgrid().lens)
    world = OneTellingView(BatchRandom(0, 1, CPU))
    world.pixels = torch.rand(1, 40, 3, 1, 1).expand(-1, -1, -1, 32, 32)
    beliefs = []
    for column in (0, 3):
        trial = ViewgridTrial(world, space, torch.zeros(1), True)
        episodes = Episodes(agent, agent.score, space, Budget(), BatchRandom(0, 1, CPU))
        list(episodes.run(trial.look, space.poses[16 + column][None]))
        beliefs.append(
            space.grid.rolled(
                agent.decode(episodes.state).views(space.grid), torch.tensor([column])
            )
        )
        world.pixels = space.grid.rolled(world.pixels, torch.tensor([-3]))
    assert torch.allclose(*beliefs, atol=1e-5)


def test_sphere_trains_from_a_folder_and_its_weights_run(panoramas, capsys):
    assert (
        look_around("train", panoramas, "--out", "run", *TINY, "--steps", 12, "--pattern-scenes", 1)
        == 0
    )
    first, last = (
        float(line.split()[-1]) for line in capsys.readouterr().out.splitlines() if "update" in line
    )
    assert last < first
    assert list(Path("run/logs/best").glob("events.out.tfevents*"))
    result = result_of(capsys, "evaluate", panoramas, "--agent", "run/best.safetensors")
    assert [method["policy"] for method in result["methods"]] == ["learned", "fixed", "sweep"]
    assert "another recipe" in refusal(
        capsys, "train", panoramas, "--out", "run", *TINY, "--steps", 13
    )


def test_a_killed_run_resumes_to_the_same_weights(panoramas):
    arguments = ["train", panoramas, *LOOKAROUND, "--steps", 8, "--validate-every", 2]
    assert look_around(*arguments, "--out", "whole") == 0
    command = list(
        map(str, [sys.executable, "-m", "look_around_ros", *arguments, "--out", "killed"])
    )
    for sign in ("one-view, update 2", "best, update 4"):
        with subprocess.Popen(
            [command[0], "-u", *command[1:]], stdout=subprocess.PIPE, text=True
        ) as process:
            next(line for line in process.stdout if sign in line)
            time.sleep(0.03)  # About when it is writing.
            process.send_signal(signal.SIGKILL)
    assert look_around(*arguments, "--out", "killed") == 0
    killed, whole = (
        read_tensors(Path(run, "resume.safetensors"))[0] for run in ("killed", "whole")
    )
    torch.testing.assert_close(killed, whole, rtol=0, atol=0)


def test_a_time_limit_pauses_and_shipped_weights_are_never_made_worse(panoramas, capsys):
    arguments = (
        "train",
        panoramas,
        "--init",
        "sphere",
        "--out",
        "run",
        *TINY,
        "--learning-rate",
        0.05,
        "--steps",
        3,
    )
    assert look_around(*arguments, "--minutes", 1e-6) == 0
    assert "paused at update 1" in capsys.readouterr().out
    assert look_around(*arguments) == 0
    assert torch.equal(
        *(load_agent(a).network.head.weight for a in ("sphere", "run/best.safetensors"))
    )


def test_two_processes_make_the_same_update_as_one(panoramas):
    assert look_around("prepare", panoramas, "--out", "set") == 0
    arguments = ["train", "set", "--init", "lookaround", *TINY, "--steps", 1, "--freeze-batch-norm"]
    assert look_around(*arguments, "--out", "one") == 0
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--local-addr=127.0.0.1",
    ]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "-m", "look_around_ros"]
    subprocess.run(list(map(str, [*torchrun, *arguments, "--out", "two"])), check=True, timeout=200)
    # Adam's first moment is the gradient, which an update of its sign alone would hide.
    one, two = (
        {
            k: v
            for k, v in read_tensors(Path(run, "resume.safetensors"))[0].items()
            if k.endswith("exp_avg")
        }
        for run in ("one", "two")
    )
    assert max(moment.abs().max() for moment in one.values()) > 1e-3
    torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-6)
    torch.testing.assert_close(weights("two"), weights("one"), rtol=0, atol=2e-4)


@pytest.fixture
def short_search(monkeypatch):
    """The fixed route is the best of those that the search starts from."""
    monkeypatch.setattr("look_around_ros.learning.plans._PASSES", 0)


def test_the_papers_recipe_runs_on_a_miniature_of_sun360(panoramas, capsys):
    for number, source in enumerate(sorted(panoramas.glob("*/*.png"))):
        category = Path("SUN360/pano1024x512", ("indoor/church", "outdoor/beach")[number % 2])
        category.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, category / f"pano_{'abcdefg'[number] * 14}.png")
    arguments = (
        "--recipe",
        "lookaround-paper",
        "--pretrain-steps",
        2,
        "--steps",
        2,
        "--learning-rate",
        0.01,
        *TINY,
    )
    assert look_around("reproduce", "SUN360", "--out", "run", *arguments) == 0
    methods = json.loads(Path("run/scenes.json").read_text())["methods"]
    assert [m.get("published") for m in methods] == [23.16, 39.40, 31.88, 30.76, 27.00, None, None]
    assert [len(m["error"]) for m in methods] == [6, 1, 6, 6, 6, 6, 6]
    assert methods[5]["error"][-1] < 0.95 * methods[5]["error"][0]  # By pasting alone.
    assert "fixed" not in [m["policy"] for m in methods]  # As --pattern-scenes 0 asks.
    assert methods[-1]["agent"] == "sphere" and "peek-saliency *" in capsys.readouterr().out
    first = read_tensors(Path("run/learned/one-view.safetensors"))[0]
    last = {k.removeprefix("averaged/"): v for k, v in weights("run/learned").items()}
    changed = {
        k.partition(".")[0] for k in last if not torch.equal(last[k], first[k].to(last[k].dtype))
    }
    assert changed == {"aggregate", "act", "mean_reward"}


def test_table_1_of_objects_has_unseen_classes_and_the_best_fixed_route(modelnet, short_search):
    arguments = ("--recipe", "lookaround-objects-paper", "--pretrain-steps", 1, "--steps", 1)
    assert look_around("reproduce", modelnet, "--out", "run", *arguments, *SMALL) == 0
    seen, unseen = (
        json.loads(Path(f"run/{name}-classes.json").read_text()) for name in ("seen", "unseen")
    )
    assert (seen["scenes"], unseen["scenes"], unseen["starts"]) == (2, 1, 84)
    assert unseen["methods"][0]["published"] == 5.65
    (fixed,) = (method for method in unseen["methods"] if method["policy"] == "fixed")
    assert fixed["distinct_routes"] == 84 and fixed["error"][-1] < fixed["error"][0]
    assert fixed["error"][0] == unseen["methods"][0]["error"][0]  # The same predictor.
    assert len(load_agent("run/learned.safetensors").plans["viewgrid/fixed"]) == 7


def test_a_policy_transfers_to_a_recogniser(modelnet):
    arguments = ("--seeds", 0, "--steps", 40, "--batch", 12, "--averaging", 0, "--device", "cpu")
    assert look_around("transfer", modelnet, "--out", "run", *arguments) == 0
    methods = {m["name"]: m for m in json.loads(Path("run/test.json").read_text())["methods"]}
    names = [
        "transferred (lookaround-objects)",
        "one-view",
        "random",
        "large-action",
        "peek-saliency",
        "sup-policy",
    ]
    assert list(methods) == names
    lengths = json.loads(Path("run/test.json").read_text())["training"]
    assert lengths["sup-policy"] == {"updates": 40, "episodes": 40 * 12 * 4}
    assert lengths["random"] == lengths["one-view"] == {"updates": 40, "episodes": 40 * 12}
    assert methods[names[0]]["balanced_accuracy"][-1] > 60
    assert load_agent("run/seed-0/random.safetensors").config.classes == (
        "cone",
        "table",
        "wardrobe",
    )


def test_objects_train_for_the_turntable_too(modelnet):
    arguments = ("--init", "lookaround-objects", "--turntable", 1, "--steps", 12, *TINY)
    assert look_around("train", modelnet, "--out", "run", *arguments) == 0
    shipped, trained = load_agent("lookaround-objects"), weights("run")
    assert not torch.equal(shipped.turn[0].weight, trained["averaged/turn.0.weight"])
    assert torch.equal(shipped.act[0].weight, trained["averaged/act.0.weight"])


def test_an_outside_agent_trains_evaluates_and_runs_on_the_graph(panoramas, capsys, live):
    name = "outside_agent:Tint"
    assert (
        look_around("train", panoramas, "--agent", name, "--out", "run", *TINY, "--steps", 20) == 0
    )
    trained = f"{name}@run/best.safetensors"
    before, after = result_of(
        capsys, "evaluate", panoramas, "--agent", name, trained, "--no-rivals"
    )["methods"]
    assert after["error"][-1] < before["error"][-1]
    assert (live(agent=trained).episode() / "belief.png").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("agent", "task"), [("sphere", "sphere"), ("lookaround", "viewgrid")])
def test_a_gpu_agrees_with_the_cpu(panoramas, capsys, agent, task):
    arguments = (
        "evaluate",
        panoramas,
        "--agent",
        agent,
        "--task",
        task,
        "--policy",
        "sweep",
        "--no-rivals",
    )
    cpu, gpu = (
        result_of(capsys, *arguments, "--device", device)["error"] for device in ("cpu", "cuda")
    )
    assert gpu == pytest.approx(cpu, rel=5e-3)
