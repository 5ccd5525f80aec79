"""A world's camera, which renders on a thread of its own while the world goes on."""

import dataclasses
import random
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from look_around_ros.rig.frame import Pixels
from look_around_ros.simulation.camera import SimulatedCamera
from look_around_ros.simulation.physics.placement import Placement
from look_around_ros.simulation.physics.rendering import Renderer, metres
from look_around_ros.simulation.physics.world import World


class Shot(NamedTuple):
    time: float
    """The middle of the exposure, on the world's clock."""
    pixels: Pixels
    millimetres: NDArray[np.uint16] | None
    camera: Placement


class Filming:
    def __init__(self, world: World, waits: bool) -> None:
        """If the world `waits` for its camera, no frame is late. Otherwise some are skipped."""
        self._world, self._settings, self._waits = world, world.settings, waits
        renderer: Any = Renderer()  # It takes snapshots for poses.
        self._renderer: Renderer = renderer
        self._past: Any = None
        mounted = dataclasses.replace(world.rig, camera_roll=0.0)  # The URDF has the mount.
        self.camera = SimulatedCamera(
            mounted, world.settings, renderer, lambda ago: self._past(ago)
        )
        self._thread = ThreadPoolExecutor(1, "camera")
        self._in_flight: deque[tuple[float, Future[Shot]]] = deque()
        self._random = random.Random(world.settings.sim_seed)
        self._period = 1 / world.settings.sim_rate
        self._middle = (world.settings.sim_exposure + world.settings.sim_readout) / 2
        self._next, self._exposed = world.time + self._period, world.time
        # The first frame is slow, and would hold up the heartbeats of an episode.
        self._thread.submit(self._expose, world.past(), world.time, False).result()

    @property
    def overdue(self) -> bool:
        """Whether a frame that should have arrived by now has not."""
        return bool(self._in_flight) and self._in_flight[0][0] <= self._world.time

    def advance(self, seconds: float, colour: bool, depth: bool) -> None:
        """Advance the world, and expose frames on the way if any kind of them is wanted."""
        world, end = self._world, self._world.time + seconds
        while self._next <= end:
            world.advance(self._next - world.time)
            self._next += self._period
            busy = not self._waits and self._in_flight and not self._in_flight[-1][1].done()
            if (colour or depth) and not busy and self._random.random() >= self._settings.sim_drop:
                shot = self._thread.submit(self._expose, world.past(), world.time, depth)
                due = world.time - self._middle + self._settings.sim_latency
                self._in_flight.append((due, shot))
        world.advance(end - world.time)

    def arrivals(self) -> Iterator[Shot]:
        while self.overdue and self._in_flight[0][1].done():
            yield self._in_flight.popleft()[1].result()

    def close(self) -> None:
        for _, shot in self._in_flight:
            shot.cancel()
        self._thread.submit(self._renderer.close)
        self._thread.shutdown()

    def _expose(self, past: Any, end: float, with_depth: bool) -> Shot:
        self._past, snapshot, calibration = past, past(self._middle), self.camera.calibration
        pixels = self.camera.expose(snapshot, end - self._exposed)
        self._exposed, millimetres = end, None
        if with_depth:
            depth = self._renderer.view(snapshot, calibration.lens, calibration.size)[1]
            millimetres = (metres(depth) * 1000).round().astype(np.uint16)
        return Shot(end - self._middle, pixels, millimetres, snapshot.camera)
