"""The task `shape`: meshes of scanned objects from a few colour views, against carving.

python benchmarks/shape.py scans/test
python benchmarks/shape.py scans/val --patterns    # which even spread is best
"""

import argparse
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
from look_around_ros.geometry.camera import Camera
from look_around_ros.memory.surface import colours_of
from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.simulation.objects import MeshCamera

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
BEST = {4: "ring and top", 8: "ring and top", 16: "ring and top"}
"""For carving, on `val`."""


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
    return np.float32((places - 1) * voxel + corner), faces, np.float32(normals), voxel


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
        decision = explorer.see(scan.camera(pose, SIZE, depth))
        pose = decision.best if chosen else onward
    explorer.belief()
    began = time.process_time()
    surface = explorer.memory.surface()
    return surface.vertices, surface.faces, surface.colours, time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, nargs="+", default=list(BEST), choices=BEST)
    parser.add_argument("--turns", type=int, default=1, help="episodes an object, turned at random")
    parser.add_argument("--agent", default="volume")
    parser.add_argument("--depth", action="store_true", help="also with a depth camera")
    parser.add_argument("--patterns", action="store_true", help="only carve, from every pattern")
    args = parser.parse_args()
    agent, rng, rows = load_agent(args.agent), np.random.default_rng(0), defaultdict(list)
    scans = [Scan(path) for path in sorted(args.folder.glob("*.glb"))]
    for count in args.views:
        for scan in scans:
            for turn in rng.uniform(0, math.tau, args.turns):
                for name, figures in episodes(agent, scan, count, turn, args):
                    rows[count, name].append(figures)
    report(rows, len(scans), rng)


def episodes(agent, scan, count, turn, args):
    if args.patterns:
        for name in PATTERNS:
            frames = [scan.camera(pose, SIZE) for pose in spread(name, count, turn)]
            yield name, (*scan.distances(*carve(scan, frames)[:2]), math.nan, math.nan)
        return
    poses = spread(BEST[count], count, turn)
    meshes = {
        "carving, even": carved(scan, [scan.camera(pose, SIZE) for pose in poses]),
        "volume, even": ours(agent, scan, poses, False),
        "volume, chosen": ours(agent, scan, poses, True),
    }
    if args.depth:
        meshes["volume with depth, chosen"] = ours(agent, scan, poses, True, True)
    for name, (*mesh, seconds) in meshes.items():
        yield name, (*scan.distances(*mesh[:2]), scan.colour_error(*mesh), seconds)


def report(rows, objects, rng):
    """Intervals are 95%, from resampling objects."""
    picks, earlier = rng.integers(objects, size=(2000, objects)), defaultdict(dict)
    for (count, name), figures in rows.items():
        by_object = np.reshape(figures, (objects, -1, 4)).mean(1)
        line = "Chamfer {:.3f}%, F-score {:.1f}, colour error {:.2f}, mesh in {:.2f} s"
        print(f"{count} views, {name}: {line.format(*by_object.mean(0))}")
        own = by_object[:, 0]
        for other, theirs in list(earlier[count].items())[:2]:
            low, high = np.percentile(own[picks].mean(1) / theirs[picks].mean(1), [2.5, 97.5])
            print(f"    / {other}: {own.mean() / theirs.mean():.3f} [{low:.2f}, {high:.2f}]")
        earlier[count][name] = own


if __name__ == "__main__":
    main()
