"""A film of a moving head, and a camera and encoders with chosen flaws that report it."""

import functools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from look_around_ros.geometry.neck import Aim, angle_between
from look_around_ros.rig.calibration import Calibration, LensSource
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.rig.moving.capture import MovingCapture, Timing
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.camera import SimulatedCamera, panorama_renderer
from look_around_ros.simulation.head import SimulatedHead

from fake_rig import Shot
from helpers import scene

TICK, START = 1 / 120, 1.0
ZIGZAG = ((1.2, 60, 0), (0.6, 20, 40), (1.2, -60, -10))
"""Each leg's seconds, and its degrees a second of pan and of tilt."""


@functools.cache
def renderer(name):
    return panorama_renderer(scene(name) if isinstance(name, str) else name)


class Film(NamedTuple):
    rig: Rig
    calibration: Calibration
    frames: list
    """The time of each exposure's middle, and its pixels."""
    path: np.ndarray
    """Rows of a time, the encoders' pan and tilt, and the camera's."""

    def at(self, time, columns=(3, 4)):
        return [float(np.interp(time, self.path[:, 0], self.path[:, c])) for c in columns]


def route(legs):
    """The pan and the tilt every 0.1 s, from rest to rest, at 240 degrees a second squared."""
    speeds = [np.zeros(2)]
    for seconds, *wanted in (*legs, (0.3, 0, 0)):
        for _ in range(round(seconds * 10)):
            speeds.append(speeds[-1] + np.clip(wanted - speeds[-1], -24, 24))
    return np.radians(np.cumsum(speeds[1:], 0) / 10)


@functools.lru_cache(maxsize=8)
def film(name="courtyard", legs=ZIGZAG, rate=15, fov=(60, 45), roll=0, render=None, **settings):
    rig = Rig(fov=fov, camera_roll=roll)
    settings = SimSettings(
        **{"sim_width": 160, "sim_exposure": 0.01, "sim_readout": 0.03} | settings
    )
    head, angles = SimulatedHead(rig, settings), route(legs)
    camera = SimulatedCamera(rig, settings, render or renderer(name), head.pose_before)
    frames, path = [], []
    for tick in range(round((START + len(angles) / 10 + 0.8) / TICK)):
        now = tick * TICK
        if tick == round(START / TICK):
            times = np.arange(1, len(angles) + 1) / 10
            head.follow(times.tolist(), dict(zip(rig.joints, angles.T.tolist(), strict=True)))
        path.append((now, *rig.pose(head.angles), *head.pose))
        if tick % (120 // rate) == 0:
            middle = now - (settings.sim_exposure + settings.sim_readout) / 2
            frames.append((middle, camera.expose(head.pose, 1 / rate)))
        head.advance(TICK)
    return Film(rig, camera.calibration, frames, np.array(path))


class Lenses(LensSource):
    def __init__(self, film):
        super().__init__(film.rig)
        self._calibration = film.calibration

    def calibration(self, size):
        return self._calibration


class Placed(NamedTuple):
    frame: object
    exposed: float
    released: float
    error: float
    """Degrees between the frame's pose and the camera's at its exposure."""


@dataclass
class MovingRig:
    film: Film = field(default_factory=film)
    late: object = lambda exposed: 0.2
    jitter: float = 0.0
    """Frames are up to so much later still."""
    stamp: object = lambda exposed, sent: 100 + sent
    drop: float = 0.0
    flaw: object = lambda pixels, shot: pixels
    noise: float = 1.0
    shown: object = lambda number: number
    """Which of the film's frames the camera sends in place of each."""
    pack: object = lambda pixels: pixels
    joint_rate: float = 40
    joints_heard: object = lambda now: True
    joints_late: float = 0.0
    tick: float = 0.0
    """Degrees between two readings that the encoders can tell apart."""
    begins: float = 0.0
    timing: Timing = field(default_factory=Timing)
    seed: int = 0

    def run(self):
        """Fills `placed`, and leaves in `obstacles` each reason to fall back and when it came."""
        film, poses = self.film, CameraPoses(self.film.rig)
        self.capture = capture = MovingCapture(film.rig, Lenses(film), poses, self.timing)
        self.placed, self.obstacles = [], []
        images = list(self.images())
        readings = np.arange(self.begins, images[-1][0], 1 / self.joint_rate)
        checks = np.arange(self.begins, images[-1][0], 0.05)
        events = [*images, *((t, "joints") for t in readings), *((t, "check") for t in checks)]
        exposures, frames = {}, []
        watched = capture.watch.see

        def see(*image):
            sighting = watched(*image)
            exposures[sighting] = exposed
            return sighting

        def frame_of(sighting, *more, make=capture._frame):
            made = make(sighting, *more)
            frames.extend((frame, exposures[sighting]) for frame in made)
            return made

        capture.watch.see, capture._frame = see, frame_of
        for now, what, *more in sorted(events, key=lambda event: event[0]):
            if what == "joints" and self.joints_heard(now):
                poses.transforms.add_angles(self.angles(now), now)
            elif what == "image" and now >= self.begins:
                exposed, stamp, image = more
                capture.offer(image, stamp, 100 + now - stamp, now)
            elif what == "check":
                capture.placed(all_now=now == checks[-1])
                if reason := capture.obstacle(at_rest=now == checks[-1]):
                    self.obstacles.append((now, reason))
            while frames:
                frame, when = frames.pop(0)
                miss = angle_between(frame.aim.rotation(), Aim(*film.at(when)).rotation())
                self.placed.append(Placed(frame, when, now, math.degrees(miss)))
        return self

    def angles(self, now):
        angles = np.array(self.film.at(now - self.joints_late, (1, 2)))
        if step := math.radians(self.tick):
            angles = np.round(angles / step) * step
        return dict(zip(self.film.rig.joints, angles, strict=True))

    def images(self):
        random, sent, made = np.random.default_rng(self.seed), -math.inf, {}
        shape = self.film.frames[0][1].shape
        grain = self.noise * random.standard_normal(4 * math.prod(shape), np.float32)
        for number, (time, pixels) in enumerate(self.film.frames):
            pixels = np.float32(self.flaw(pixels.astype(np.float32), Shot(number, time, 0)))
            pixels += grain[random.integers(3 * pixels.size) :][: pixels.size].reshape(shape)
            made[number] = time, cv2.convertScaleAbs(pixels)
            sent = max(sent + 1e-4, time + self.late(time) + self.jitter * random.random())
            if random.random() >= self.drop:
                exposed, image = made[self.shown(number)]
                yield sent + 0.002, "image", exposed, self.stamp(time, sent), self.pack(image)

    @property
    def errors(self):
        return np.array([placed.error for placed in self.placed])
