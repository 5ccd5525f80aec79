"""Our speed beside the peers', in one run. Needs `pip install transformers py360convert`, and ROS.

python benchmarks/speed.py [decision] [ros] [views] [evaluation] [idle]
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.agents.lookaround.recurrent import SPREAD
from look_around_ros.explorer import Explorer
from look_around_ros.files import shipped
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import ViewCutter
from look_around_ros.learning.batches import trials
from look_around_ros.learning.evaluation import evaluate, play
from look_around_ros.learning.tasks import make_task
from look_around_ros.rig.choice import best_reachable
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.simulation.camera import panorama_renderer
from look_around_ros.worlds.scene_files import read_panorama
from look_around_ros.worlds.sets import open_set

SCENES = shipped("sim", "scenes")
LENS = Lens.from_fov(60, 45)
COMMAND = [sys.executable, "-m", "look_around_ros"]
LOCAL = os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:])


def report(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what}: {ours:.1f} ms; {peer}: {theirs:.1f} ms; {theirs / ours:.1f}x", flush=True)


@cache
def reference_step() -> float:
    """One pass of a ViT-B MAE with 19 patches seen. Its time does not depend on its weights."""
    from transformers import ViTMAEConfig, ViTMAEForPreTraining

    model = ViTMAEForPreTraining(ViTMAEConfig(mask_ratio=0.9)).eval()
    with torch.no_grad():
        return median_ms(partial(model, torch.rand(1, 3, 224, 224)), 15)


def decision() -> None:
    agent, render = load_agent("sphere"), panorama_renderer(SCENES / "forest.jpg")
    for size in ((480, 640), (2160, 3840)):
        times = []
        for start in range(4):
            explorer, pose = Explorer(agent, "learned", Head(), Budget()), Pose(start, 0.0)
            for _ in range(5):
                frame = Frame(render(pose, LENS, size), pose, LENS)
                began = time.perf_counter()
                pose = best_reachable(explorer.see(frame).candidates, Head())
                times.append(1000 * (time.perf_counter() - began))
        what = f"{size[1]}x{size[0]} frame to move"
        report(what, statistics.median(times), "reference step", reference_step())


def ros() -> None:
    with tempfile.TemporaryDirectory() as out:
        settings = ["--once", "--glimpses", "12", "--fov", "60", "46.8", "--device", "cpu"]
        subprocess.run(
            [*COMMAND, "run", *settings, "--out", out], env=LOCAL, capture_output=True, check=True
        )
        glimpses = json.loads(next(Path(out).glob("*/episode.json")).read_text())["glimpses"]
    times = [glimpse["decision_ms"] for glimpse in glimpses[:-1]]
    report(
        "frame to move through ROS", statistics.median(times), "reference step", reference_step()
    )
    print(f"  the first, which builds the planner's tables: {times[0]:.0f} ms")


def views() -> None:
    import py360convert

    pixels = read_panorama(SCENES / "forest.jpg", 512)[..., :3].astype(np.float32)
    random = np.random.default_rng(0)
    for count, size in ((256, (96, 128)), (16, (480, 640))):
        # py360convert reads one sample a pixel, so both get a panorama that needs no more.
        source = pixels if size[0] > 100 else pixels.reshape(256, 2, 512, 2, 3).mean((1, 3))
        batch = torch.from_numpy(source).permute(2, 0, 1)[None].contiguous()

        def ours(
            count: int = count, size: tuple[int, int] = size, batch: torch.Tensor = batch
        ) -> None:
            poses = torch.from_numpy(random.uniform(-1, 1, (1, count, 2)) * (math.pi, 1)).float()
            ViewCutter(batch)(poses, LENS, size)

        def theirs(
            count: int = count, size: tuple[int, int] = size, source: np.ndarray = source
        ) -> None:
            for pan, tilt in random.uniform(-1, 1, (count, 2)) * (180, 57):
                py360convert.e2p(source, (60, 45), pan, tilt, size)

        report(
            f"{count} views of {size[1]}x{size[0]}",
            median_ms(ours, 5),
            "py360convert",
            median_ms(theirs, 3),
        )


@torch.no_grad()
def evaluation() -> None:
    agent, task, scenes = load_agent("lookaround"), make_task("viewgrid"), open_set(SCENES)

    def plain_loop() -> None:
        """float32, with every view sensed and every step decoded."""
        for trial in trials(agent, task, scenes, 1):
            truth = trial.truth[0]
            with torch.enable_grad():  # This switches off the cache of sensed views.
                agent.requires_grad_(False)
                for episodes in play.__wrapped__(
                    agent, agent.score, task, trial, task.starts()[None]
                ):
                    maps = agent.decoder(episodes.state.code).unflatten(1, (-1, 3))
                    rolled = agent.grid.rolled(
                        truth.expand(len(maps), -1, -1, -1, -1), torch.arange(len(maps))
                    )
                    (maps * SPREAD + agent.mean_pixel - rolled).square().mean()

    ours = median_ms(partial(evaluate, agent, "learned", task, scenes), 3)
    report("lookaround from every start", ours, "plain loop", median_ms(plain_loop, 2))


def idle() -> None:
    """The graph in one process, beside a 720p camera at 30 Hz in another."""
    camera = [
        "sim_node",
        "--ros-args",
        "-p",
        "sim_width:=1280",
        "-p",
        "sim_rate:=30",
        "-p",
        "fov:=[70,43]",
    ]
    with tempfile.TemporaryDirectory() as out:
        commands = [
            [str(Path(sys.executable).with_name("look-around-node")), *camera],
            [*COMMAND, "run", "--rig", "generic", "--namespace", "sim", "--out", out],
        ]
        processes = [
            subprocess.Popen(command, env=LOCAL, stderr=subprocess.DEVNULL) for command in commands
        ]
        try:
            stat = Path(f"/proc/{processes[1].pid}/stat")
            samples = []
            for _ in range(2):
                time.sleep(15)
                samples.append(stat.read_text().split())
        finally:
            for process in processes:
                process.terminate()
                process.wait()
    before, after = (int(fields[13]) + int(fields[14]) for fields in samples)
    share = (after - before) / os.sysconf("SC_CLK_TCK") / 15
    megabytes = int(samples[1][23]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    print(f"idle: {share:.1%} of a core, {megabytes:.0f} MB")


if __name__ == "__main__":
    print(f"torch {torch.__version__} on {torch.get_num_threads()} threads")
    for part in (decision, ros, views, evaluation, idle):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
