"""A robot with any neck on a moving base, on a fake clock: its messages, and whole episodes."""

import functools
import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

from helpers import LENS, image_message, scene
from robots import Robot, base_at, header, joint_state, odometry

SIZE, RATE, START = (72, 96), 10, 1000.0
SPEED = math.radians(150)


@functools.cache
def _panorama():
    return cv2.resize(cv2.imread(str(scene("courtyard")))[..., ::-1], (768, 384), interpolation=3)


def picture(optical, rng):
    """Through `LENS`, from an optical frame at the rotation `optical`."""
    k, (rows, columns) = LENS.matrix(SIZE), np.indices(SIZE)
    rays = np.dstack([(columns - k[2]) / k[0], (rows - k[5]) / k[4], np.ones(SIZE)])
    x, y, z = (rays @ optical.T).astype(np.float32).transpose(2, 0, 1)
    height, width = _panorama().shape[:2]
    across = (0.5 - np.arctan2(y, x) / math.tau) * width - 0.5
    down = (0.5 - np.arctan2(z, np.hypot(x, y)) / math.pi) * height - 0.5
    pixels = cv2.remap(_panorama(), across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return cv2.add(pixels, rng.integers(0, 2, pixels.shape, np.uint8))


def ramp(begin, end, amount):
    return lambda time: float(np.interp(time, (begin, end), (0, amount)))


@dataclass
class MobileRig:
    robot: Robot
    heading: object = lambda time: 0.0
    """Degrees."""
    driven: object = lambda time: 0.0
    odometry_delay: float = 0.0
    odometry_ends: float = math.inf
    late: float = 0.07
    """From an exposure to its arrival, under a stamp of the arrival."""
    now: float = 0.0
    path: list = field(default_factory=lambda: [(0.0, 0.2, 0.1)])

    def __post_init__(self):
        self.rng, self.rig = np.random.default_rng(0), Rig(fov=LENS.fov_deg, settle=0.1)
        self.capture = Capture(self.rig, LensSource(self.rig), None, live=True, ticked=False)
        self.capture.poses.transforms.describe(Urdf(self.robot.urdf(), ""))

    def head(self, time):
        times, *angles = zip(*self.path, strict=True)
        return Pose(*(float(np.interp(time, times, each)) for each in angles))

    def base(self, time):
        return base_at(self.heading(time), self.driven(time))

    def optical(self, time):
        return self.robot.optical(*self.head(time), self.base(time))[:3, :3]

    def move(self, pose, after=0.1):
        """Returns when it ends."""
        begin = max(self.now, self.path[-1][0]) + after
        here = self.head(begin)
        end = begin + max(abs(a - b) for a, b in zip(here, pose, strict=True)) / SPEED
        self.path += [(begin, *here), (end + 1e-6, *pose)]
        return end

    def look(self, pose=None):
        """A glimpse from there, and the true rotation of its optical frame. May raise Fault."""
        capture, arrival = self.capture, (self.move(pose) if pose else self.now) + 0.2
        while True:
            self.now = now = self.now + 1 / RATE
            capture.hear_joints(
                joint_state(START + now, **self.head(now)._asdict()), now, START + now
            )
            if (then := now - self.odometry_delay) < self.odometry_ends:
                message = odometry(self.base(then), START + then)
                capture.poses.transforms.hear_odometry(message, now, START + now)
            if now > arrival:
                capture.want(self.head(now), now)
                arrival = math.inf
            capture.check(now)
            pixels = picture(self.optical(now - self.late), self.rng)
            image = image_message(pixels, header=header(START + now, "eye_optical"))
            if frame := capture.offer(image, START + now, 0.0, now):
                return frame, self.optical(frame.time - self.late)
