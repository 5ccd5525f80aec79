"""Decisions and views, without ROS."""

import math
import statistics
import time
from functools import partial

import numpy as np
import torch
from timing import LENS, SCENES, median_ms, reference_step, report

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.projection import ViewCutter
from look_around_ros.learning.evaluation import evaluate
from look_around_ros.learning.tasks import make_task
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.simulation.camera import panorama_renderer
from look_around_ros.worlds.scene_files import read_panorama
from look_around_ros.worlds.sets import open_set


def decision() -> None:
    agent, render = load_agent("sphere"), panorama_renderer(SCENES / "forest.jpg")
    for size in ((480, 640), (2160, 3840)):
        times = []
        for start in range(3):
            explorer, pose = Explorer(agent, "learned", Head(), Budget()), Pose(start, 0.0)
            for _ in range(5):
                frame = Frame(render(pose, LENS, size), pose, LENS)
                began = time.perf_counter()
                pose = explorer.see(frame).best
                times.append(1000 * (time.perf_counter() - began))
        what = f"{size[1]}x{size[0]} frame to move"
        report(what, statistics.median(times), "reference step", reference_step())
        print(f"  the first: {times[0]:.0f} ms")


def simglim() -> None:
    """One episode at a time, up to its final picture."""
    task, photo = make_task("patches"), open_set(SCENES, photos=True).subset([0])
    for changes in ({}, {"precision": "float32"}, {"precision": "float32", "whole_every": 1}):
        agent = load_agent("simglim", **changes)
        episode = partial(evaluate, agent, "learned", task, photo, after=())
        turns = [(median_ms(episode, 1), 37 * reference_step()) for _ in range(3)]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        report(f"37 patches, {changes or 'as shipped'}", ours, "37 reference steps", theirs)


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
