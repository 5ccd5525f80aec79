"""Episodes with frames on the way, on an ideal head and without files."""

import dataclasses
import math

import numpy as np

from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.moving_explorer import MovingExplorer
from look_around_ros.rig.frame import Frame
from look_around_ros.sequencer.explore import MovingHead
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.sequencer.travel import travel
from look_around_ros.settings.motion import Head, Pose

LENS = Lens.from_fov(60, 45)
_PICTURE = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8)


class Forgetful(SphereMemory):
    """Keeps nothing and takes every frame as it comes, but those that it is told to drop."""

    def __init__(self, drops=lambda frame: False):
        super().__init__()
        self.drops = drops

    def add(self, frame, device, detail):
        return Glimpse.of_pixels(_PICTURE, frame.pose, frame.lens, device, detail, frame.roll)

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


def trip(agent, budget, policy="learned", head=None, lens=LENS, start=(0, 0), exposure=0.0, **more):
    """`more` is a `goal`, a `memory`, or `place`, which makes a frame of a head's pose."""
    head, pixels = head or Head(), np.zeros((480, 640, 3), np.uint8)
    place = more.pop("place", lambda pose: Frame(pixels, pose, lens))
    explorer = MovingExplorer(agent, policy, head, budget, **{"memory": Forgetful()} | more)
    sequencer, source = Sequencer(head), MovingHead(head, Pose.from_degrees(*start), place)
    result = Trip(explorer, [], [])

    def blurred(route, seconds):
        turn = math.dist(route.at(seconds - 0.01), route.at(seconds + 0.01))
        return dataclasses.replace(source.on_the_way(route, seconds), blur=turn / 0.02 * exposure)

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
