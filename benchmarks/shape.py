"""The task `shape`: meshes of scanned objects from a few colour views, against carving.

python benchmarks/shape.py scans/test
python benchmarks/shape.py scans/val --patterns    # which even spread is best
"""

import argparse
import itertools
import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import trimesh
from embreex import mesh_construction, rtcore_scene
from scipy.spatial import cKDTree
from skimage.measure import marching_cubes

from look_around_ros import Budget, Explorer, Head, Pose, load_agent
from look_around_ros.geometry.ball import SKIN, VOXEL, voxel_centres
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.object_views import REACH
from look_around_ros.memory.surface import colours_of
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.simulation.objects import MeshCamera
from look_around_ros.worlds.solids import solid

SIZE, CELLS, CHECKED_SIZE = (480, 640), 128, 64
GOLDEN = math.pi * (3 - math.sqrt(5))
PATTERNS = {
    "sphere": lambda i, n: (i * GOLDEN, math.asin(1 - (2 * i + 1) / n)),
    "hemisphere": lambda i, n: (i * GOLDEN, math.asin((i + 0.5) / n)),
    "zigzag": lambda i, n: (i * math.tau / n, math.radians(35.26) * (-1) ** i),
    "ring": lambda i, n: (i * math.tau / n, math.radians(30)),
    "ring and top": lambda i, n: (i * math.tau / (n - 1), 0 if i < n - 1 else math.pi / 2),
}
"""View i of n. At four views the zigzag is a tetrahedron."""
BEST = "ring and top"
"""For carving from four views, on `val`."""
DECISIONS, CHANCES = [], []


class Scan:
    def __init__(self, path):
        self.camera = MeshCamera(path)
        self.mesh = self.camera.mesh
        corners = (self.mesh.corners * self.mesh.radius + self.mesh.centre).reshape(-1, 3)
        self.diagonal = np.linalg.norm(np.ptp(corners, axis=0))
        self.points = _points(corners, np.arange(len(corners)).reshape(-1, 3))
        self.tree = cKDTree(self.points, balanced_tree=False)

    def distances(self, vertices, faces):
        """The Chamfer distance in percent of the diagonal, and the F-score at 1% of it."""
        points = _points(vertices, faces)
        pairs = (self.tree, points), (cKDTree(points, balanced_tree=False), self.points)
        both = [tree.query(others[:4000])[0] * 100 / self.diagonal for tree, others in pairs]
        precision, recall = (np.mean(each < 1) for each in both)
        return np.mean(both), 200 * precision * recall / max(precision + recall, 1e-9)

    def occupancy(self, guess):
        """[2, N] the chance that the agent gives each voxel, and whether it is occupied."""
        points = voxel_centres(32, torch.device("cpu")) * self.mesh.radius
        points = (points + torch.from_numpy(self.mesh.centre).float()).T
        distances = (solid(self.mesh).ravel() - 128.0) * REACH / 127 * self.mesh.radius
        truth = distances < SKIN * VOXEL * guess.framing.ball.radius
        return np.stack([guess.occupancy(points).numpy(), truth])

    def colour_error(self, vertices, faces, colours):
        """The mean squared error x1000 of 24 views that were not taken."""
        scene, errors = rtcore_scene.EmbreeScene(), []
        mesh_construction.TriangleMesh(scene, vertices.astype(np.float32), faces.astype(np.int32))
        paint = np.vstack([colours[faces].mean(1), np.zeros(3)])
        steps = (np.arange(CHECKED_SIZE) + 0.5) * 2 / CHECKED_SIZE - 1
        places = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        for pose in spread("sphere", 24, 1.0):
            frame = self.camera(pose, (CHECKED_SIZE, CHECKED_SIZE))
            camera = Camera.of(pose, frame.lens, 0, frame.position)
            rays = camera.rays(places).astype(np.float32)
            seen = scene.run(np.tile(np.float32(frame.position), (len(rays), 1)), rays)
            errors.append(np.mean(((paint[seen] - frame.pixels.reshape(-1, 3)) / 255) ** 2))
        return 1000 * np.mean(errors)


def _points(vertices, faces):
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    return trimesh.sample.sample_surface(mesh, 60_000, seed=0)[0]


def spread(pattern, count, first_turn):
    poses = (PATTERNS[pattern](index, count) for index in range(count))
    return [Pose(first_turn + turn, elevation) for turn, elevation in poses]


def carve(scan, frames):
    """The peer. It is told the object's ball, and projects only the voxels that are left."""
    voxel = 2 * scan.mesh.radius / CELLS
    corner = scan.mesh.centre - scan.mesh.radius + voxel / 2
    left = np.indices([CELLS] * 3, np.float32).reshape(3, -1)
    left = left[:, ((left - (CELLS - 1) / 2) ** 2).sum(0) < (CELLS / 2) ** 2]
    for frame in frames:
        matrix = Camera.of(frame.pose, frame.lens, 0, frame.position).matrix()
        x, y, z = (
            np.float32(matrix[:, :3] * voxel) @ left + np.float32(matrix @ [*corner, 1])[:, None]
        )
        rows, columns = (
            ((each / z + 1) * side / 2).astype(int).clip(0, side - 1)
            for each, side in zip((y, x), SIZE, strict=True)
        )
        left = left[:, frame.mask[rows, columns] > 127]
    grid = np.zeros([CELLS + 2] * 3, np.float32)
    grid[tuple(left.astype(int) + 1)] = 1
    places, faces, normals, _ = marching_cubes(grid, 0.5)
    return np.float32((places - 1) * voxel + corner), faces.copy(), normals.copy(), voxel


def carved(scan, frames):
    """With colours as ours are found, which do not count towards its time."""
    began = time.process_time()
    vertices, faces, normals, voxel = carve(scan, frames)
    seconds, memory = time.process_time() - began, VolumeMemory()
    for frame in frames:
        memory.add_on_the_way(frame, torch.device("cpu"), None)
    return vertices, faces, colours_of(vertices, normals, memory.views(), voxel)[0], seconds


def ours(agent, scan, poses, chosen, depth=False):
    """From the first of `poses`, on to the others or to as many `chosen` ones."""
    policy = "learned" if chosen else "one-view"
    explorer, pose = Explorer(agent, policy, Head(), Budget(len(poses))), poses[0]
    for onward in [*poses[1:], None]:
        frame, began = scan.camera(pose, SIZE, depth), time.process_time()
        decision = explorer.see(frame)
        if chosen and onward and not depth:
            DECISIONS.append(time.process_time() - began)
        pose = decision.best if chosen else onward
    explorer.belief()
    if chosen and not depth:
        CHANCES.append(scan.occupancy(explorer.predict().solid()))
    began = time.process_time()
    surface = explorer.memory.surface()
    return surface.vertices, surface.faces, surface.colours, time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, nargs="+", default=[4, 8, 16])
    parser.add_argument("--turns", type=int, default=1, help="episodes an object, turned at random")
    parser.add_argument("--agent", default="volume")
    parser.add_argument("--even", nargs="+", default=["sphere", BEST], choices=PATTERNS)
    parser.add_argument("--only-chosen", action="store_true", help="no volume on even views")
    parser.add_argument("--depth", action="store_true", help="also with a depth camera")
    parser.add_argument("--patterns", action="store_true", help="only carve, from every pattern")
    args = parser.parse_args()
    agent, rng = load_agent(args.agent), np.random.default_rng(0)
    scans = [Scan(path) for path in sorted(args.folder.glob("*.glb"))]
    for count in args.views:
        rows = defaultdict(list)
        for scan in scans:
            for turn in rng.uniform(0, math.tau, args.turns):
                for name, figures in episodes(agent, scan, count, turn, args):
                    rows[name].append(figures)
        print(f"{count} views")
        report(rows, len(scans), rng)
        if CHANCES:
            report_agent()


def episodes(agent, scan, count, turn, args):
    if args.patterns:
        for name in PATTERNS:
            frames = [scan.camera(pose, SIZE) for pose in spread(name, count, turn)]
            yield name, (*scan.distances(*carve(scan, frames)[:2]), math.nan, math.nan)
        return
    meshes = {}
    for name in args.even:
        poses = spread(name, count, turn)
        meshes[f"carving, {name}"] = carved(scan, [scan.camera(pose, SIZE) for pose in poses])
        if not args.only_chosen:
            meshes[f"volume, {name}"] = ours(agent, scan, poses, False)
    poses = [Pose(turn, 0.0)] * count
    meshes["volume, chosen"] = ours(agent, scan, poses, True)
    if args.depth:
        meshes["volume with depth, chosen"] = ours(agent, scan, poses, True, True)
    for name, (*mesh, seconds) in meshes.items():
        yield name, (*scan.distances(*mesh[:2]), scan.colour_error(*mesh), seconds)


def report(rows, objects, rng):
    """Intervals are 95%, from resampling objects."""
    picks, earlier = rng.integers(objects, size=(2000, objects)), {}
    for name, figures in rows.items():
        by_object = np.reshape(figures, (objects, -1, 4)).mean(1)
        line = "Chamfer {:.3f}%, F-score {:.1f}, colour error {:.2f}, mesh in {:.2f} s"
        print(f"  {name}: {line.format(*by_object.mean(0))}")
        earlier[name] = by_object[:, 0]
    if (own := earlier.pop("volume, chosen", None)) is not None:
        for other, theirs in earlier.items():
            low, high = np.percentile(own[picks].mean(1) / theirs[picks].mean(1), [2.5, 97.5])
            print(f"  chosen / {other}: {own.mean() / theirs.mean():.3f} [{low:.2f}, {high:.2f}]")


def report_agent():
    chances, truth = np.hstack(CHANCES)
    for low, high in itertools.pairwise((0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1)):
        some = (chances > low) & (chances <= high)
        print(f"  said to be occupied {chances[some].mean():.3f}, and was {truth[some].mean():.3f}")
    print(f"  a decision takes {1000 * np.median(DECISIONS):.0f} ms of CPU", flush=True)
    CHANCES.clear()
    DECISIONS.clear()


if __name__ == "__main__":
    with torch.no_grad():
        main()
