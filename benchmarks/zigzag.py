"""`sphere` against the clock, beside a head that never stops and uses every frame.

python benchmarks/zigzag.py DATA [--seconds 7.5] [--height 45] [--split test]

The zigzag pans one way at full speed, and tilts between +height and -height, upwards first. Each
axis starts from rest, and moves at up to 60 degrees/s and 240 degrees/s^2. The camera gives ten
frames a second, without blur. Lens, start and error are those of the task `sphere`.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from look_around_ros.agents.base import Agent
from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.learning.batches import trials
from look_around_ros.learning.comparison import Bootstrap
from look_around_ros.learning.evaluation import evaluate
from look_around_ros.learning.tasks import Task, make_task
from look_around_ros.results import tables
from look_around_ros.settings.budget import Budget
from look_around_ros.worlds.sets import SceneSet, open_set

SPEED, ACCELERATION, FRAMES_A_SECOND = 60.0, 240.0, 10


def travelled(seconds: np.ndarray, distance: float) -> tuple[np.ndarray, float]:
    """Degrees covered at `seconds` into a move from rest to rest, and how long the move takes."""
    top = min(SPEED, (distance * ACCELERATION) ** 0.5)
    ramp, braking = top / ACCELERATION, distance / top

    def from_rest(time: np.ndarray) -> np.ndarray:
        return ACCELERATION * time.clip(0, ramp) ** 2 / 2 + top * (time - ramp).clip(0)

    return from_rest(seconds) - from_rest(seconds - braking), braking + ramp


def zigzag(seconds: float, height: float) -> Tensor:
    """[frames, 2] the pan and tilt of every frame."""
    times = np.arange(int(seconds * FRAMES_A_SECOND) + 1) / FRAMES_A_SECOND
    pans, _ = travelled(times, 2 * SPEED * seconds)  # So far that it never brakes.
    tilts, began = np.zeros_like(times), 0.0
    for move in itertools.chain([height], itertools.cycle([-2 * height, 2 * height])):
        if began >= seconds:
            break
        degrees, duration = travelled(times - began, abs(move))
        tilts, began = tilts + np.sign(move) * degrees, began + duration
    return torch.tensor(np.stack([pans, tilts], 1)).float().deg2rad()


@torch.no_grad()
def errors_along(route: Tensor, agent: Agent, task: Task, scenes: SceneSet) -> Tensor:
    """[scenes] the error once `agent` has had every frame of `route`."""
    errors = []
    for trial in trials(agent, task, scenes, 8):
        state = None
        for pose in route:
            state = agent.observe(state, trial.look(pose.expand(trial.scenes, -1)))
        errors.append(trial.error(agent.decode(state)))
    return torch.cat(errors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--seconds", type=float, default=7.5)
    parser.add_argument("--height", type=float, default=45, help="degrees; choose it on val")
    parser.add_argument("--split", default="test", choices=("val", "test"))
    args = parser.parse_args()
    task = make_task("sphere", budget=Budget(seconds=args.seconds))
    scenes, route = open_set(args.data).split(args.split), zigzag(args.seconds, args.height)
    sphere = load_agent("sphere")
    own = evaluate(sphere, "learned", task, scenes, after=()).errors[:, 0, -1]
    methods = {
        "sphere, stopping for each glimpse": own,
        "zigzag + inpaint": errors_along(route, load_agent("inpaint"), task, scenes),
        "zigzag, sphere's predictor": errors_along(route, sphere, task, scenes),
    }
    bootstrap = Bootstrap([entry.place for entry in scenes.entries])
    rows = [[f"{len(scenes)} scenes, {args.seconds:g} s", "error", "sphere / this"]]
    for name, errors in methods.items():
        summary = bootstrap.summary(errors, own)
        error = tables.figure(errors.mean().item(), summary["interval"], 2)
        ratio = tables.figure(summary["first_over_this"], summary["first_over_this_interval"], 2)
        rows.append([name, error, ratio])
    print("\n".join(tables.aligned(rows)))
