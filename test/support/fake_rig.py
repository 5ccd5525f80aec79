"""A head and a camera with chosen flaws, on a fake clock: around `Capture`, and for `look`."""

import functools
import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from look_around_ros.errors import Fault
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.capture import Capture
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.rig import Rig
from look_around_ros.simulation.camera import panorama_renderer

from helpers import LENS, degrees, image_message, scene

STEP = 1 / 60
SIZE = (120, 160)
HEAD = Head.from_degrees(pan=(-90, 90), tilt=(-30, 45))


@functools.cache
def panorama(name="courtyard", size=SIZE, lens=LENS):
    """The picture at each pan in degrees."""
    render = panorama_renderer(scene(name) if isinstance(name, str) else name)
    return functools.cache(lambda pan: render(degrees(pan, 0), lens, size))


def vase(pan):
    """The same all round, before a backdrop with more detail than itself."""
    picture = panorama("forest")(0).copy()
    return cv2.ellipse(picture, (80, 60), (22, 40), 0, 0, 360, (90, 140, 200), -1)


def mug(pan, handle_at=90):
    """A vase with a small handle, which is hidden for a third of each turn."""
    picture, angle = vase(pan), math.radians(pan + handle_at)
    if math.cos(angle) > -0.5:
        cv2.circle(picture, (round(80 + 26 * math.sin(angle)), 60), 7, (230, 220, 40), -1)
    return picture


class Shot(NamedTuple):
    """What a flaw may depend on."""

    number: int
    time: float
    rested: float
    """Seconds since the head last moved."""


class Taken(NamedTuple):
    error: float
    """Degrees between the pan that the frame shows and the one that it is given."""
    wait: float
    """Seconds since the head stopped."""
    pan: float
    pixels: np.ndarray


@dataclass
class FakeRig:
    picture: object = field(default_factory=panorama)
    settings: dict = field(default_factory=dict)
    pans: tuple = (0, 70, 20)
    flaw: object = lambda pixels, shot: pixels
    noise: float = 1.0
    late: float = 1 / 15
    stamp: object = lambda exposed, sent: sent
    rate: int = 15
    frozen: object = lambda shot, pan: False
    """Once this is true, the camera sends its last `buffers` frames again and again."""
    buffers: int = 1
    running: object = lambda now: True
    """While this is false, messages queue up for the process."""
    earlier_move: tuple = (-9.0, -8.0, 0.0)
    """When something else began and ended a move to the first pan, and from where."""
    options: dict = field(default_factory=lambda: {"live": True})
    patient: bool = True
    """False for a recording, whose head moves on after two seconds."""

    def run(self):
        """Fills `taken`, and leaves in `fault` what ended the episode, if anything."""
        self.rig = Rig(**{"fov": (60, 45)} | self.settings)
        self.capture = Capture(self.rig, LensSource(self.rig), None, **self.options)
        self.taken, self.fault = [], ""
        self._path = [
            (self.earlier_move[0], self.earlier_move[2]),
            (self.earlier_move[1], self.pans[0]),
        ]
        self._random = np.random.default_rng(0)
        self._sent, self._stuck = deque(maxlen=self.buffers), False
        try:
            self._episode()
        except Fault as fault:
            self.fault = str(fault)
        return self

    @property
    def errors(self):
        return [round(taken.error, 1) for taken in self.taken]

    @property
    def waits(self):
        return [round(taken.wait, 2) for taken in self.taken]

    def _pan(self, time):
        return float(np.interp(time, *zip(*self._path, strict=True)))

    def _episode(self):
        capture, rig, left = self.capture, self.rig, list(self.pans[1:])
        frames, joints, wanted = deque(), deque(), False
        for tick in range(round(120 / STEP)):
            now, stop = tick * STEP, max(self._path[-1][0], 0)
            if tick % 2 == 0 and rig.feedback:
                joints.append(self._pan(now))
            if tick % (60 // self.rate) == 0:
                frames.append(self._frame(tick * self.rate // 60, now))
            if not self.running(now):
                continue
            for _ in range(min(len(joints), 10)):
                capture.joints.update(rig.joints, degrees(joints.popleft(), 0), now)
            if not wanted and now >= stop + rig.settle:
                capture.want(degrees(self._pan(now), 0), now)
                wanted = True
            frame = None
            while len(frames) > 6:  # The oldest are still on their way, and the middle is lost.
                del frames[3]
            if frames:
                pixels, shown, stamp = frames.popleft()
                frame = capture.offer(image_message(pixels), stamp, 100 + now - stamp, now)
            if frame:
                pan = math.degrees(frame.pose.pan)
                self.taken.append(Taken(abs(shown - pan), now - stop, pan, frame.pixels))
            if frame or (not self.patient and now > stop + 2):
                if not left:
                    return
                capture.pose, wanted, here, there = None, False, self._pan(now), left.pop(0)
                self._path += [
                    (now + 0.1, here),
                    (now + 0.1 + abs(there - here) / rig.speed, there),
                ]
            capture.check(now)
        raise AssertionError(f"it hangs: {capture.waiting}")

    def _frame(self, number, now):
        exposed = now - self.late
        moves = zip(self._path[::2], self._path[1::2], strict=True)
        ends = [end[0] for start, end in moves if start[0] < exposed]
        shot, pan = Shot(number, exposed, exposed - max(ends, default=-99)), self._pan(exposed)
        self._stuck |= len(self._sent) == self.buffers and self.frozen(shot, pan)
        if self._stuck:
            self._sent.rotate()
        else:
            pixels = self.flaw(self.picture(round(pan, 2)).astype(np.float32), shot)
            pixels = pixels + self.noise * self._random.standard_normal(pixels.shape, np.float32)
            self._sent.append((pixels.round().clip(0, 255).astype(np.uint8), pan))
        return *self._sent[-1], self.stamp(100 + exposed, 100 + now)


def flicker(strength=0.06, bands=2.5, hertz=100, rate=15):
    def flaw(pixels, shot):
        phase = bands * np.arange(len(pixels)) / len(pixels) + shot.number * hertz / rate
        return pixels * (1 + strength * np.sin(math.tau * phase))[:, None, None].astype(np.float32)

    return flaw


def autofocus(seconds=1.4, blur=4.0):
    """It hunts for `seconds` after each move. `blur` is in pixels of a frame 320 wide."""

    def flaw(pixels, shot):
        u = min(1, 1 - shot.rested / seconds)
        if u <= 0:
            return pixels
        sigma = 0.3 + blur * u * (0.8 + 0.2 * math.cos(4 * math.pi * u))
        return cv2.GaussianBlur(pixels, (0, 0), sigma * pixels.shape[1] / 320)

    return flaw


def shaking(direction, pixels_wide=2.0):
    """The picture swings to and fro along `direction`, which the joints do not notice."""

    def flaw(pixels, shot):
        x, y = np.multiply(direction, pixels_wide * (shot.number // 2 % 2))
        shift = np.array([[1, 0, x], [0, 1, y]], float)
        return cv2.warpAffine(pixels, shift, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT)

    return flaw


def fine_detail(pixels):
    grey = pixels.astype(np.float32).mean(2)
    return np.abs(grey - cv2.GaussianBlur(grey, (0, 0), 1.5)).mean()


@functools.cache
def _renderer():
    return panorama_renderer(scene("courtyard"))


@functools.cache
def view(pan, tilt):
    return _renderer()(Pose(pan, tilt), LENS, (96, 128))


class Clock:
    """Stands in for the module `time`."""

    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def process_time(self):
        return 0.0


@dataclass
class Servos:
    """A rig for `look`."""

    clock: Clock
    head: Head = HEAD
    at: Pose = Pose(0.0, 0.0)
    picture: object = view
    convert: object = lambda pixels: pixels
    noise: bool = True
    late: float = 0.0
    blocks: bool = True
    """Whether `move_to` returns only once the head is there."""
    buffers: float = 0
    """How many frames queue up while nobody reads. With 0, `grab` returns at once."""
    moves: list = field(default_factory=list)
    grabs: int = 0
    lens = LENS

    def __post_init__(self):
        self._path = [(0.0, *self.at)]
        self._random, self._queue = np.random.default_rng(0), []
        self._exposed = self.clock.now - 2

    def where(self, time):
        times, pans, tilts = zip(*self._path, strict=True)
        return Pose(*(float(np.interp(time, times, angles)) for angles in (pans, tilts)))

    def move_to(self, pose):
        self.moves.append(pose)
        now, here = self.clock.now, self.where(self.clock.now)
        seconds = max(abs(a - b) for a, b in zip(here, pose, strict=True)) / self.head.speed
        self._path += [(now, *here), (now + seconds + 1e-6, *pose)]
        if self.blocks:
            self.clock.sleep(seconds + 2e-6)

    def grab(self):
        self.grabs += 1
        exposed = self._next_exposure() if self.buffers else self.clock.now
        pixels = self.picture(*(round(a, 4) for a in self.where(exposed - self.late)))
        if self.noise:
            pixels = cv2.add(pixels, self._random.integers(0, 3, pixels.shape, np.uint8))
        return self.convert(pixels)

    def _next_exposure(self):
        while self._exposed + 1 / 30 <= self.clock.now or not self._queue:
            self._exposed += 1 / 30
            self.clock.sleep(max(0, self._exposed - self.clock.now))
            if len(self._queue) < self.buffers:
                self._queue.append(self._exposed)
        return self._queue.pop(0)


@dataclass
class Encoders(Servos):
    report: object = lambda pose: pose

    def pose(self):
        return self.report(self.where(self.clock.now))


def within_one_turn(pose):
    return tuple(angle % math.tau for angle in pose)
