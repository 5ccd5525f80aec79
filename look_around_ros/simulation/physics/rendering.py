"""Pictures of a world, as it is or as it was."""

import math
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.frame import Pixels
from look_around_ros.simulation.physics.library import mujoco
from look_around_ros.simulation.physics.placement import Placement

Depth = NDArray[np.float32]
_NEAR, _FAR = 0.03, 12.0
_MOST_GEOMS = 2000
_CUBE_FACES = [(turn * math.pi / 2, 0.0) for turn in range(4)]
_CUBE_FACES += [(0.0, math.pi / 2), (0.0, -math.pi / 2)]


@dataclass(frozen=True)
class Snapshot:
    """A world at one instant. Two are equal if they look the same."""

    model: Any
    state: tuple[float, ...]
    """The camera's position and rotation, and then MuJoCo's qpos."""

    @property
    def camera(self) -> Placement:
        return Placement(np.array(self.state[:3]), np.reshape(self.state[3:12], (3, 3)))

    def __iter__(self) -> Iterator[float]:
        """It unpacks to the camera's pan, tilt and roll, so it can stand in for a pose."""
        return iter(self.camera.aim)


class Renderer:
    """Use each on one thread only. It draws nothing twice in a row."""

    def __init__(self) -> None:
        self._model: Any = None
        self._assets: tuple[int, int] | None = None
        self._buffer = 0, 0
        self._contexts: list[Any] = []
        self._latest: tuple[Any, tuple[Pixels, Depth]] | None = None
        self.close = weakref.finalize(self, _free, self._contexts)

    def __call__(self, snapshot: Snapshot, lens: Lens, size: tuple[int, int]) -> Pixels:
        return self.view(snapshot, lens, size)[0]

    def view(self, snapshot: Snapshot, lens: Lens, size: tuple[int, int]) -> tuple[Pixels, Depth]:
        """What the camera sees, and MuJoCo's depth buffer, which `metres` reads."""
        if self._latest is None or self._latest[0] != (snapshot, lens, size):
            self._latest = (snapshot, lens, size), self._draw(snapshot, snapshot.camera, lens, size)
        return self._latest[1]

    def panorama(self, snapshot: Snapshot, point: Sequence[float], height: int) -> Pixels:
        """[H, 2H, 3] all round `point`, without the robot."""
        shares = (np.arange(2 * height) + 0.5) / height
        pan, tilt = np.meshgrid(np.pi * (1 - shares), np.pi * (0.5 - shares[:height]))
        rays = np.dstack([np.cos(tilt) * np.cos(pan), np.cos(tilt) * np.sin(pan), np.sin(tilt)])
        lens, result = Lens(1.05, 1.05), np.zeros((height, 2 * height, 3), np.uint8)
        size = lens.size_matching(height)
        for face in _CUBE_FACES:
            camera = Placement(np.array(point, float), optical.attitude(*face))
            fine = self._draw(snapshot, camera, lens, (2 * size[0], 2 * size[1]), robot=False)[0]
            ahead = rays @ camera.rotation
            within = ahead[..., 2] >= np.abs(ahead[..., :2]).max(-1)
            ahead[~within] = 0, 0, 1
            where = optical.pixels_of(ahead, lens, size).astype(np.float32)
            picture = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
            result[within] = cv2.remap(picture, where, None, cv2.INTER_LINEAR)[within]
        return result

    def _draw(
        self,
        snapshot: Snapshot,
        camera: Placement,
        lens: Lens,
        size: tuple[int, int],
        robot: bool = True,
    ) -> tuple[Pixels, Depth]:
        self._prepare(snapshot.model, size)
        model, data, scene, context = self._model, self._data, self._scene, self._contexts[1]
        data.qpos = snapshot.state[12:]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        options = mujoco.MjvOption()
        options.geomgroup[1] = robot  # The visuals of a URDF.
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, options, None, mujoco.MjvCamera(), everything, scene)
        for eye in scene.camera:
            eye.pos, eye.forward = camera.position, camera.rotation[:, 2]
            eye.up, eye.frustum_near, eye.frustum_far = -camera.rotation[:, 1], _NEAR, _FAR
            eye.frustum_center, eye.frustum_width = _NEAR * lens.centre_x, _NEAR * lens.half_width
            eye.frustum_top = _NEAR * (lens.half_height - lens.centre_y)
            eye.frustum_bottom = -_NEAR * (lens.half_height + lens.centre_y)
        pixels, depth = np.empty((*size, 3), np.uint8), np.empty(size, np.float32)
        viewport = mujoco.MjrRect(0, 0, size[1], size[0])
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(pixels, depth, viewport, context)
        return pixels[::-1].copy(), depth[::-1]

    def _prepare(self, model: Any, size: tuple[int, int]) -> None:
        """Loading meshes and textures is slow and holds up other threads, so they are kept."""
        if (assets := (model.nmesh, model.ntex)) != self._assets:
            _free(self._contexts)
            self._contexts.append(mujoco.GLContext(16, 16))
            self._contexts[0].make_current()
            self._contexts.append(mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50))
            self._contexts[1].readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
            self._assets, self._buffer = assets, (0, 0)
        if model is not self._model:
            self._model, self._data = model, mujoco.MjData(model)
            self._scene = mujoco.MjvScene(model, _MOST_GEOMS)
        self._contexts[0].make_current()
        if size[0] > self._buffer[0] or size[1] > self._buffer[1]:
            self._buffer = max(size[0], self._buffer[0]), max(size[1], self._buffer[1])
            mujoco.mjr_resizeOffscreen(*self._buffer[::-1], self._contexts[1])
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._contexts[1])


def metres(depth: Depth) -> Depth:
    """Along the optical axis, and 0 where nothing was drawn."""
    distances = _NEAR * _FAR / (_NEAR + depth * (_FAR - _NEAR))
    return np.where(depth > 0, distances, 0).astype(np.float32)


def _free(contexts: list[Any]) -> None:
    """MuJoCo frees its textures in whichever OpenGL context is current."""
    if contexts:
        contexts[0].make_current()
    while contexts:
        contexts.pop().free()
