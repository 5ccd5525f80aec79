"""Episodes with frames on the way, on an ideal head and without files."""

import dataclasses
import math

import numpy as np
import torch

from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import locate
from look_around_ros.learning.seconds_trial import ExactMemory
from look_around_ros.moving_explorer import MovingExplorer
from look_around_ros.rig.frame import Frame
from look_around_ros.sequencer.explore import MovingHead
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.sequencer.travel import travel
from look_around_ros.settings.motion import Head, Pose

LENS = Lens.from_fov(60, 45)
_PICTURE = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)


class Dropping(ExactMemory):
    """Gives the agent one small picture for every frame, but for those that it is told to drop."""

    def __init__(self, drops=lambda frame: False):
        super().__init__()
        self.drops = drops

    def add(self, frame, device, detail):
        return super().add(dataclasses.replace(frame, pixels=_PICTURE), device, detail)

    def add_on_the_way(self, frame, device, detail):
        return None if self.drops(frame) else self.add(frame, device, detail)


@dataclasses.dataclass
class Trip:
    explorer: MovingExplorer
    frames: list
    """All that were used."""
    stops: list
    ended: str = ""

    @property
    def seconds(self):
        return self.frames[-1].time

    def seen(self, most_blur=math.inf, height=64):
        """[H, 2H] in the fixed frame."""
        aims = torch.tensor([frame.aim for frame in self.frames if frame.blur <= most_blur])
        lens, angles = self.frames[0].lens, sphere.pixel_angles(height)
        views = (locate(some[:, :2], lens, *angles, some[:, 2])[1] > 0 for some in aims.split(32))
        return torch.stack([some.any(0) for some in views]).any(0)


def trip(agent, budget, policy="learned", head=None, lens=LENS, start=(0, 0), exposure=0.0, **more):
    """`more` is a `goal`, a `memory`, or `place`, which makes a frame of a head's pose."""
    head, pixels = head or Head(), np.zeros((480, 640, 3), np.uint8)
    place = more.pop("place", lambda pose: Frame(pixels, pose, lens))
    explorer = MovingExplorer(agent, policy, head, budget, **{"memory": Dropping()} | more)
    sequencer, source = Sequencer(head), MovingHead(head, Pose.from_degrees(*start), place)
    result = Trip(explorer, [], [])

    def blurred(route, seconds):
        turn = math.dist(route.at(seconds - 0.01), route.at(seconds + 0.01))
        frame = source.on_the_way(route, seconds)
        open_for = exposure(frame) if callable(exposure) else exposure
        return dataclasses.replace(frame, blur=turn / 0.02 * open_for)

    sequencer.start()
    while sequencer.looking:
        result.frames += travel(sequencer, explorer, blurred)
        sequencer.arrive(source.follow(sequencer.route) if sequencer.route else source.start())
        result.frames.append(source.capture())
        result.stops.append(result.frames[-1])
        sequencer.see()
        decision = explorer.see(result.stops[-1])
        sequencer.decide(decision.best, decision.ended, decision.route)
    result.ended = sequencer.reason
    return result
