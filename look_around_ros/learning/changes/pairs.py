"""Pairs of pictures to learn from, with the pixels at which a thing came or went."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.learning.changes.light import Random, lighting, outline, photographed, waves
from look_around_ros.memory.changes.pair import Floats
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.motion import Pose
from look_around_ros.simulation.objects import MeshCamera
from look_around_ros.worlds.images import read_image

SIZE, _MARGIN = (192, 256), 24
_WIDER = (SIZE[0] + 2 * _MARGIN, SIZE[1] + 2 * _MARGIN)
_LENS = Lens.from_fov(68, 54)


class Example(NamedTuple):
    now: Pixels
    before: Pixels
    given: Any
    changed: Floats


def cut_outs(scans: Path, rng: Random, views: int = 3) -> list[Pixels]:
    """RGBA pictures of the meshes in a folder, cropped to the thing."""
    found = []
    for camera in map(MeshCamera, sorted(scans.glob("*.glb"))):
        for _ in range(views):
            image = camera(Pose(rng.uniform(0, math.tau), rng.uniform(0, 0.8)), (112, 112)).image()
            x, y, wide, high = cv2.boundingRect(image[..., 3].copy())
            found.append(image[y : y + high, x : x + wide])
    return found


class Collages:
    """Things are pasted into views of panoramas and photographs. Near layers give parallax."""

    def __init__(self, data: Path, things: list[Pixels], split: str, rng: Random) -> None:
        self._rng, self._things = rng, things
        self._photos = sorted((data / "photos" / split).rglob("*.jpg"))
        sharp, small = (sorted((data / name / split).rglob("*.jpg")) for name in _PANORAMAS)
        self._panoramas = [_read(path) for path in sharp + small[:: len(small) // 8]]
        self._rays = optical.rays(optical.pixel_grid(_WIDER), _LENS, _WIDER).astype(np.float32)

    def __iter__(self) -> Iterator[Example]:
        while True:
            yield self._example()

    def _example(self) -> Example:
        rng = self._rng
        now = self._view().astype(np.float32)
        step = rng.normal(0, (1, 0.4)) * rng.choice([0, 2, 5, 9])
        depths = waves(rng, _WIDER, 3)[..., None] * (0.3 * step).astype(np.float32)
        before = optical.remap(now, optical.pixel_grid(_WIDER) + depths, cv2.INTER_LINEAR)
        for _ in range(rng.poisson(1.5)):
            layer = self._thing(rng.uniform(15, 70) if rng.random() < 0.5 else rng.uniform(90, 330))
            moved = np.column_stack([np.eye(2), step * rng.uniform(0.3, 1.2)])
            _paste(now, layer)
            _paste(before, cv2.warpAffine(layer, moved, _WIDER[::-1]))
        changed = np.zeros(_WIDER, np.float32)
        for _ in range(rng.choice([0, 2, 4, 6])):
            across = np.exp(rng.uniform(2.4, 4.3)) if rng.random() < 0.96 else rng.uniform(80, 200)
            layer, into = self._thing(across), now if rng.random() < 0.5 else before
            if rng.random() < 0.4:  # It is lit as its surroundings are.
                layer[..., :3] *= rng.uniform(0.6, 1.3) * into.mean() / 130
            _paste(into, layer)
            changed = np.maximum(changed, layer[..., 3])
        if rng.random() < 0.75:
            (now if rng.random() < 0.5 else before)[:] *= lighting(rng, _WIDER)
        off: Floats = cv2.getRotationMatrix2D((152, 120), rng.normal(0, 0.6), rng.normal(1, 0.008))
        off[:, 2] += rng.normal(0, rng.choice([1, 3, 7]), 2)
        before = cv2.warpAffine(before, off, _WIDER[::-1], borderMode=cv2.BORDER_REFLECT)
        inner = (slice(_MARGIN, -_MARGIN),) * 2
        given = np.ones(SIZE, bool)
        if rng.random() < 0.4:
            across = (optical.pixel_grid(SIZE) - (128, 96)) @ rng.normal(0, 1, 2)
            given = across < rng.uniform(0, 80)
        now, before = (photographed(rng, each[inner]) for each in (now, before))
        return Example(now, before, given, changed[inner])

    def _view(self) -> Any:
        rng = self._rng
        if rng.random() < 0.4:
            return cv2.resize(_read(self._photos[rng.integers(len(self._photos))]), _WIDER[::-1])
        panorama = self._panoramas[rng.integers(len(self._panoramas))]
        attitude = optical.attitude(0.0, rng.uniform(-0.9, 0.7), rng.normal(0, 0.05))
        x, y, z = cv2.split(cv2.transform(self._rays, attitude))
        where = cv2.merge(
            [rng.uniform(0.5, 2.5) * np.pi - np.arctan2(y, x), np.arctan2(np.hypot(x, y), z)]
        )
        view = optical.remap(
            panorama, where * (len(panorama) / np.pi), cv2.INTER_LINEAR, cv2.BORDER_WRAP
        )
        return view[..., rng.permutation(3)] if rng.random() < 0.2 else view

    def _thing(self, across: float) -> Floats:
        """[H, W, 4] whose colours are times its alpha: a scan, a plain shape or a patterned one."""
        rng, layer = self._rng, np.zeros((*_WIDER, 4), np.float32)
        kind = rng.random()
        if kind < 0.55 and across < 90:
            thing = self._things[rng.integers(len(self._things))]
            size = [max(2, round(n * across / max(thing.shape[:2]))) for n in thing.shape[1::-1]]
            x, y = (rng.integers(room - n) for room, n in zip(_WIDER[::-1], size, strict=True))
            small = cv2.resize(thing, size, interpolation=cv2.INTER_AREA)
            layer[y : y + size[1], x : x + size[0]] = small / np.array([1, 1, 1, 255], np.float32)
            return layer
        if kind < (0.8 if across < 90 else 0.3):
            grey = rng.uniform(10, 240)
            colour = (grey + rng.normal(0, rng.choice([10, 35, 80]), 3)).clip(0, 255)
            faces = 1 - rng.uniform(0, 0.4) * (waves(rng, _WIDER, 12) > 0).astype(np.float32)
            paint = [faces * float(part) for part in colour]
        else:
            paint = list(cv2.split(self._view().astype(np.float32)))
        mask = outline(rng, _WIDER, across * 1.2)
        return cv2.merge([*(part * mask for part in paint), mask])


_PANORAMAS = ("panoramas_2k", "panoramas")


def in_the_room(rng: Random) -> Iterator[Example]:
    """From the 3D room: real parallax, and shadows of the lamp. Depth tells what was added."""
    from look_around_ros.simulation.physics.world import open_world

    world = open_world("room", sim_width=320)
    for shape in ("box", "sphere", "cylinder"):
        for number in range(5):
            size, colour = np.exp(rng.uniform(-2.6, -1.1, 3)), rng.uniform(0, 1, 3)
            world.add(f"{shape}{number}", shape, (0, 0, -9), size.tolist(), colour.tolist())
    names = list(world.scenery.things)[-15:]

    def look(pan: float, tilt: float) -> Frame:
        heading = world.link(world.robot.root).rotation[:2, 0]
        pan = math.remainder(pan - math.atan2(heading[1], heading[0]), math.tau)
        world.go({"pan": pan, "tilt": tilt}, 1.0)
        world.advance(max(abs(world.angles["pan"] - pan) / 1.5, 1e-6))
        return world.frame()

    def relight() -> None:
        for name in world.scenery.lights:
            gain = rng.choice([0, 0.5, 1, 1, 1, 1.6]) * np.exp(rng.normal(0, 0.1, 3))
            world.scenery.set_light(name, gain.tolist())
        world.set_present(names[0], False)

    while True:
        pan, tilt = rng.uniform(-math.pi, math.pi), rng.uniform(-0.6, 0.5)
        relight()
        earlier = [look(pan + rng.normal(0, 0.22), tilt + rng.normal(0, 0.1)) for _ in range(2)]
        if rng.random() < 0.4:
            world.drive(0, rng.choice([-1.0, 1.0]), 1.0)
            world.advance(1.5)
        relight()
        later = [look(pan, tilt)]
        empty = later[0]
        assert empty.depth is not None
        chosen = rng.choice(names, 3, replace=False)
        for name in chosen:
            place = rng.integers(empty.size[::-1])
            ray = optical.attitude(*empty.aim) @ optical.rays(place, empty.lens, empty.size)
            position = np.array(empty.position) + ray * max(
                empty.depth[place[1], place[0]] - 0.1, 0.6
            )
            world.scenery.move(name, position.tolist(), None)
        world.set_present(chosen[0], True)
        later.append(world.frame())
        for name in chosen:
            world.scenery.show(name, False)
        for before, now in zip(earlier, later, strict=True):
            changed = (abs(np.array(now.depth) - empty.depth) > 0.005).astype(np.float32)
            yield _turned(rng, now, before, changed)


def _turned(rng: Random, now: Frame, before: Frame, changed: Floats) -> Example:
    own, other = (np.reshape(now.lens.matrix(size), (3, 3)) for size in (SIZE, before.size))
    turn = optical.attitude(*before.aim).T @ optical.attitude(*now.aim)
    matrix = other @ optical.rotation(rng.normal(0, 0.01, 3)) @ turn @ np.linalg.inv(own)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    layers = np.dstack([before.pixels, np.ones(before.size)]).astype(np.float32)
    turned = cv2.warpPerspective(layers, matrix, SIZE[::-1], flags=flags)
    given = turned[..., 3] > 0.99
    pixels, changed = (cv2.resize(each, SIZE[::-1]) for each in (now.pixels, changed))
    turned = np.where(given[..., None], turned[..., :3], pixels)
    return Example(
        photographed(rng, pixels.astype(np.float32)), photographed(rng, turned), given, changed
    )


def _paste(picture: Floats, layer: Floats) -> None:
    x, y, wide, high = cv2.boundingRect((layer[..., 3] > 0).view(np.uint8))
    part, layer = (each[y : y + high, x : x + wide] for each in (picture, layer))
    part += layer[..., :3] - part * layer[..., 3:]


def _read(path: Path) -> Pixels:
    return np.array(read_image(path).convert("RGB"))
