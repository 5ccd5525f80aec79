"""The error inside a focus of a sixth of the sphere, with the focus and without it.

python benchmarks/focus.py DATA/panoramas/test
"""

import argparse
import csv
import math
from pathlib import Path

import numpy as np
import torch
from timing import LENS

from look_around_ros import Budget, Explorer, Frame, Head, Pose, load_agent, make_goal
from look_around_ros.geometry import sphere
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import footprints
from look_around_ros.goals.focus import Focus
from look_around_ros.learning.seconds_trial import ExactMemory
from look_around_ros.worlds.panorama import PanoramaWorld

HEIGHT = 256


def draw_region(rng):
    """90 to 180 degrees wide, at any height, and clear of the first view at pan 0."""
    width = rng.uniform(90, 180)
    sines = 120 / width
    low, pan = rng.uniform(-1, 1 - sines), rng.uniform(45, 315 - width)
    return pan, pan + width, *np.degrees(np.arcsin([low, low + sines]))


def error_within(region, world, explorer):
    pose, poses = Pose(0.0, 0.0), []
    while pose is not None:
        poses.append(pose)
        pixels = to_bytes(world.glimpse(torch.tensor([pose]), LENS).image[0])
        pose = explorer.see(Frame(pixels, pose, LENS)).best
    unseen = 1 - footprints(torch.tensor(poses), LENS, HEIGHT).amax(0)
    guess, truth = (sphere.resize(p, HEIGHT) for p in (explorer.predict().pixels, world.pixels))
    held = Focus([region]).holds(*sphere.pixel_angles(HEIGHT))
    squared = (guess - truth)[0].square().mean(0) * unseen
    return 1000 * float(sphere.sphere_mean(squared * held) / sphere.sphere_mean(held))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth panorama")
    args = parser.parse_args()
    agent, rng, by_place = load_agent("sphere"), np.random.default_rng(0), {}
    with (args.folder.parent / "manifest.csv").open() as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["path"].startswith(args.folder.name)]
    for row in rows[:: args.every]:
        world, region = PanoramaWorld.read(args.folder.parent / row["path"]), draw_region(rng)
        explorers = (
            Explorer(agent, "learned", Head(), Budget(3), goal=goal, memory=ExactMemory())
            for goal in (make_goal(focus=region), None)
        )
        errors = [error_within(region, world, explorer) for explorer in explorers]
        by_place[row["group"]] = by_place.get(row["group"], 0) + np.array([*errors, 1])
    sums = np.array(list(by_place.values()))
    drawn = sums[rng.integers(len(sums), size=(2000, len(sums)))].sum(1)
    low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
    focused, plain, count = sums.sum(0)
    print(f"{math.floor(count)} panoramas: {focused / count:.2f} against {plain / count:.2f}")
    print(f"with the focus / without: {focused / plain:.2f} ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
