"""Seconds until a patrol reports a change, beside an endless zigzag.

    python benchmarks/patrol.py DATA --split test

The peer is given a perfect detector: it reports a change from the first frame that holds its
middle, with no second look. It gets the height of zigzag that is best for each layout.
"""

import argparse
import dataclasses
import itertools
import math
import tempfile
from pathlib import Path

import cv2
import numpy as np
from change_trial import Camera, is_of, zigzag
from rooms import LENS, Room, draw_thing

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.geometry import optical
from look_around_ros.goals.changes.patrol import Patrol
from look_around_ros.sequencer.explore import MovingHead
from look_around_ros.sequencer.loop import run_episode
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.sequencer.patrolling import PatrolExplorer, PatrolFolder
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.purpose import Purpose

HEAD, (REST, REVISIT) = Head(), Purpose().pace
LAYOUTS = {"one place": (1, 0.0), "one place, a tenth elsewhere": (1, 0.1), "two places": (2, 0.0)}
LAYOUTS |= {"scattered": (0, 1.0)}
"""The places where changes cluster, and the share that happens elsewhere."""
LEARNING = 4
FIRST, GAPS, HEIGHTS = 45.0, (6.0, 18.0), (10, 20, 30, 40)


def draw_events(rng, scans, places, elsewhere, count):
    """Times and things. Each comes or goes. A place is seven spots, 12 degrees apart."""

    def large():
        return dataclasses.replace(draw_thing(rng, scans), size_deg=rng.uniform(5, 10))

    ring = [(0, 0), *((12 * math.cos(t), 12 * math.sin(t)) for t in np.arange(6) * math.pi / 3)]
    spots = [
        dataclasses.replace(large(), pan_deg=middle.pan_deg + x, tilt_deg=middle.tilt_deg + y)
        for middle in [large() for _ in range(places)]
        for x, y in ring
    ]
    things, strays = [], rng.permutation(count) < elsewhere * count
    for is_stray in strays:
        thing = large() if is_stray else rng.choice([s for s in spots if s not in things[-4:]])
        while is_stray and any(
            thing.degrees_from(t.pan_deg, t.tilt_deg) < 12 for t in things + spots
        ):
            thing = large()
        things.append(thing)
    return list(zip(FIRST + rng.uniform(*GAPS, count).cumsum(), things, strict=True))


class Changing(MovingHead):
    """Whenever a thing comes or goes, the camera's gain and colour change too."""

    def __init__(self, empty, events, rng):
        super().__init__(HEAD, Pose(0.0, 0.0), lambda pose: self._camera(pose))
        self._empty, self._events, self._rng = empty, list(events), rng
        self._camera, self._present = Camera(empty, rng, is_off=True), set()

    def _frame(self, pose, later):
        while self._events and self._events[0][0] <= self._seconds + later:
            thing = self._events.pop(0)[1]
            self._present ^= {thing}
            painted, pixels = self._empty.with_things(thing).pixels, self._camera.room.pixels.copy()
            source = painted if thing in self._present else self._empty.pixels
            cv2.copyTo(source, painted[..., 3].copy(), pixels)
            self._camera = Camera(Room(pixels), self._rng, is_off=True)
        return super()._frame(pose, later)


class Unsaved(PatrolFolder):
    def add(self, *arguments):
        """Nothing."""


def ours(agent, empty, events, rng):
    """The delays, the false reports, and the longest that a place went unseen."""
    with tempfile.TemporaryDirectory() as out:
        goal, budget = Patrol(Path(out), REST, REVISIT, sleeps=False), Budget(seconds=10**5)
        explorer = PatrolExplorer(agent, "learned", HEAD, budget, goal=goal, moving=True)
        sequencer, source = Sequencer(HEAD), Changing(empty, events, rng)

        def stop_when_all_are_told(frame):
            is_told = max(delays_of(events, goal.findings())[0]) < math.inf
            if frame.time > events[-1][0] + REVISIT * (not is_told):
                sequencer.stop("over")

        folder = Unsaved(Path(out), explorer, {})
        run_episode(sequencer, source, explorer, folder, stop_when_all_are_told, str)
    return *delays_of(events, goal.findings()), goal.facts()["patrol"]["longest_unseen_s"]


def delays_of(events, findings):
    delays, false = [math.inf] * len(events), 0
    for finding in findings:
        told, place = finding.facts["t_s"], (finding.pan_deg, finding.tilt_deg)
        causes = [n for n, (at, thing) in enumerate(events) if at <= told and is_of(thing, *place)]
        causes.sort(key=lambda n: (round(events[n][1].degrees_from(*place), 3), -n))
        if causes and delays[causes[0]] == math.inf:
            delays[causes[0]] = told - events[causes[0]][0]
        else:
            false += 1
    return delays, false


def peer(events, height, rest):
    """The delays. It rests after each turn, and goes on watching meanwhile."""
    way = list(zigzag(Pose(0.0, 0.0), events[-1][0] + REVISIT, height))
    times = np.array([seconds + rest * (pose.pan // math.tau) for seconds, pose in way])
    attitudes = np.array([optical.attitude(*pose) for _, pose in way])
    for at, thing in events:
        x, y, z = (optical.attitude(*thing.pose)[:, 2] @ attitudes).T
        held = (abs(x) < LENS.half_width * z) & (abs(y) < LENS.half_height * z)
        until = np.append(times[1:], math.inf) - 0.1
        yield min(np.maximum(times - at, 0.05)[held & (until >= at)], default=REVISIT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with panoramas_2k and scans")
    parser.add_argument("--split", default="test")
    parser.add_argument("--rooms", type=int, default=3)
    parser.add_argument("--changes", type=int, default=20)
    parser.add_argument("--layouts", nargs="+", default=list(LAYOUTS), choices=LAYOUTS)
    args, agent = parser.parse_args(), load_agent("sphere")
    cv2.setNumThreads(1)
    scans = sorted((args.data / "scans" / args.split).glob("*.glb"))
    paths = itertools.cycle(sorted((args.data / "panoramas_2k" / args.split).glob("*.jpg"))[::2])
    for name in args.layouts:
        runs, own = [], []
        for number in range(args.rooms):
            rng = np.random.default_rng([number, len(name)])
            runs.append(draw_events(rng, scans, *LAYOUTS[name], args.changes))
            own.append(ours(agent, Room.read(next(paths)), runs[-1], rng))
        delays = np.concatenate([run[0] for run in own])
        told = np.isfinite(delays)
        print(
            f"{name}: {told.sum()}/{len(delays)} reported after {delays[told].mean():.2f} s "
            f"(median {np.median(delays):.2f}), {sum(run[1] for run in own)} false, unseen for "
            f"at most {max(run[2] for run in own):.0f} s"
        )
        for rest in (REST, 0):
            best = min(
                (np.array([d for events in runs for d in peer(events, h, rest)]) for h in HEIGHTS),
                key=np.mean,
            )[told]
            ratio = delays[told].mean() / best.mean()
            later = (np.arange(len(delays)) % args.changes >= LEARNING)[told]
            print(
                f"  peer with rest {rest:g}: {best.mean():.2f} s; ratio {ratio:.2f}, and "
                f"{delays[told][later].mean() / best[later].mean():.2f} after {LEARNING} changes",
                flush=True,
            )


if __name__ == "__main__":
    main()
