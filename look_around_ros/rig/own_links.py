"""Where an arm's own links and its gripper are in a picture, going by its URDF."""

import contextlib
import itertools
import os
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import Element

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.neck import Array
from look_around_ros.rig.chains import Chain, transform_of_origin
from look_around_ros.rig.transforms import Transforms

_MARGIN = 0.002
_NEAREST = 0.02
"""Metres. What is nearer to the lens is its own housing."""
_CUBE = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)


class OwnLinks:
    """Each visual shape, or else each collision shape, counts as its convex hull."""

    def __init__(self, tree: Transforms) -> None:
        self._tree = tree
        named = ((tree.prefix + each.get("name", ""), each) for each in tree.urdf.link_elements())
        self._moving = {n: each for n, each in named if Chain(tuple(tree.lineage(n))).needs({})}
        self.unread: list[str] = []
        """The links whose shapes could not be read."""

    def poses(self, frame: str) -> dict[str, Array]:
        """[4, 4] of each link that moves, as last heard."""
        chains = ((name, self._tree.chain(name, frame)) for name in self._moving)
        return {name: chain.as_last_heard({})[-1] for name, chain in chains if chain}

    def depths(
        self, poses: dict[str, Array], camera: Camera, size: tuple[int, int]
    ) -> NDArray[np.float32]:
        """[H, W] how near a link may be at each pixel, or infinity."""
        nearest, outlines = np.full(size, np.inf, np.float32), []
        for name, pose in poses.items():
            projection = camera.matrix() @ pose
            for points in self._shapes.get(name, ()):
                ahead = points @ projection[:, :3].T + projection[:, 3]
                ahead = ahead[ahead[:, 2] > _NEAREST]
                if len(ahead) > 2:
                    places = (ahead[:, :2] / ahead[:, 2:]).clip(-20, 20)
                    pixels = ((places + 1) / 2 * size[::-1] - 0.5).round().astype(np.int32)
                    outlines.append((float(ahead[:, 2].min()), cv2.convexHull(pixels)))
        for depth, outline in sorted(outlines, key=lambda each: -each[0]):
            margin = _MARGIN / depth * size[1] / camera.lens.half_width / 2
            cv2.fillConvexPoly(nearest, outline, (depth,))
            cv2.polylines(nearest, [outline], True, (depth,), 1 + 2 * round(margin))
        return nearest

    @cached_property
    def _shapes(self) -> dict[str, list[Array]]:
        shapes = {}
        for name, element in self._moving.items():
            kinds = [parts for kind in ("visual", "collision") if (parts := element.findall(kind))]
            for parts in kinds[::-1]:
                # A mesh may be missing, or of a kind that cannot be read here.
                with contextlib.suppress(Exception):
                    shapes[name] = [_points(part) for part in parts]
            if kinds and name not in shapes:
                self.unread.append(name)
        return shapes


def _points(part: Element) -> Array:
    """[N, 3] in its link."""
    shape, origin = part.findall("geometry/*")[0], part.find("origin")
    ring = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES])
    if shape.tag == "box":
        points = _CUBE * _numbers(shape, "size")
    elif shape.tag == "cylinder":
        half = np.array([0, 0, 0.5]) * _numbers(shape, "length")
        points = np.vstack([ring * _numbers(shape, "radius") + end for end in (half, -half)])
    elif shape.tag == "sphere":
        points = np.vstack([np.roll(ring, n, 1) for n in range(3)]) * _numbers(shape, "radius")
    else:
        import trimesh

        mesh = trimesh.load(_file(shape.get("filename", "")), force="mesh", process=False)
        points = np.array(mesh.convex_hull.vertices) * _numbers(shape, "scale", "1")  # type: ignore[attr-defined]
    place = transform_of_origin(*(_numbers(origin, key, "0 0 0") for key in ("xyz", "rpy")))
    return points @ place[:3, :3].T + place[:3, 3]


def _numbers(tag: Element | None, key: str, default: str = "") -> Array:
    return np.array((default if tag is None else tag.get(key, default)).split(), float)


def _file(address: str) -> Path:
    """Raises OSError if it is not on this computer."""
    if not address.startswith("package://"):
        return Path(address.removeprefix("file://")).resolve(strict=True)
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    files = [Path(prefix, "share", address.removeprefix("package://")) for prefix in prefixes]
    return next(filter(Path.is_file, files), files[0]).resolve(strict=True)
