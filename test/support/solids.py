"""Objects of known shape, and frames of them."""

import math
from pathlib import Path

import numpy as np
import trimesh

from look_around_ros.memory.volume import VolumeMemory
from look_around_ros.settings.motion import Pose
from look_around_ros.simulation.objects import MeshCamera

from helpers import CPU

RED, GREEN = (200, 30, 30), (30, 200, 30)
SIZE = np.array([0.2, 0.06, 0.1])
"""Of the animal, with its tail."""


def part(mesh, colour, at):
    mesh.apply_translation(at)
    mesh.visual.vertex_colors = [*colour, 255]
    return mesh


def camera_of(path, *parts):
    """Of parts that are given with z up."""
    for mesh in parts:
        mesh.vertices = mesh.vertices[:, [1, 2, 0]]
    trimesh.Scene(parts).export(path)
    return MeshCamera(Path(path))


def animal(path="animal.glb"):
    """A red body on the floor, far from the origin, with a thin green tail along x."""
    body = part(trimesh.creation.box((0.1, 0.06, 0.1)), RED, (0.5, -0.2, 0.05))
    tail = part(trimesh.creation.box((0.1, 0.005, 0.005)), GREEN, (0.6, -0.2, 0.07))
    return camera_of(path, body, tail)


def ring(count, elevations=(0, 35)):
    return [
        Pose(n * math.tau / count, math.radians(elevations[n % len(elevations)]))
        for n in range(count)
    ]


def frames_of(camera, poses, depth=False):
    return [camera(pose, (150, 200), depth) for pose in poses]


def memory_of(frames):
    memory = VolumeMemory()
    for frame in frames:
        memory.add_on_the_way(frame, CPU, None)
    return memory


def size_of(surface):
    return np.ptp(surface.bounds, axis=0)


def volume_of(surface):
    return trimesh.Trimesh(surface.vertices, surface.faces, process=False).volume
