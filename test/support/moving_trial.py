"""Seeded random cameras on a moving head: python test/support/moving_trial.py PANORAMA..."""

import random
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from moving_rig import MovingRig, film

from fake_rig import flicker

STAMPS = {
    "exposure": lambda exposed, sent: 100 + exposed,
    "publication": lambda exposed, sent: 100 + sent,
    "skewed": lambda exposed, sent: 9000 + 1.0005 * exposed,
    "zero": lambda exposed, sent: 0,
    "backwards": lambda exposed, sent: 100 - exposed,
}


def random_camera(path, seed):
    """The rig, and its true latency, readout and exposure."""
    draw = random.Random(seed)
    legs = tuple(
        (draw.uniform(0.6, 1.4), draw.choice([-60, 60]), side * draw.uniform(0, 40))
        for side in (1, -1, -1, 1)
    )
    latency, readout = draw.uniform(0.05, 0.4), draw.choice([0.0, 0.015, 0.03])
    exposure = draw.choice([0.002, 0.01, 0.01, 0.02])
    shutter = {"sim_exposure": exposure, "sim_readout": readout, "sim_auto_exposure": True}
    lens = {"sim_width": 640, "sim_distortion": draw.choice([(), (-0.2, 0.05, 0, 0, 0)])}
    rig = MovingRig(
        film.__wrapped__(path, legs, draw.choice([15, 15, 30]), **shutter, **lens),
        late=lambda exposed: latency,
        jitter=draw.choice([0.002, 0.01, 0.02]),
        stamp=STAMPS[draw.choice(list(STAMPS))],
        drop=draw.choice([0, 0, 0.1]),
        flaw=flicker(draw.choice([0, 0, 0.06])),
        noise=draw.uniform(1, 4),
        joint_rate=draw.choice([30, 50, 100]),
        joints_late=draw.choice([0, 0, 0.05]),
        tick=draw.choice([0, 0.088]),
        seed=seed,
    )
    return rig, (latency + rig.jitter / 2 - rig.joints_late, readout, exposure)


def main(paths):
    cv2.setNumThreads(1)
    errors, misses, used, costs = [], [], [], []
    for seed, path in enumerate(paths):
        rig, truth = random_camera(Path(path), seed)
        images = list(rig.images())
        rig.images = images.copy
        began = time.process_time()
        timing = rig.run().timing
        costs.append(1000 * (time.process_time() - began) / len(images))
        measured = timing.latency or np.nan, timing.readout.seconds, timing.exposure.seconds
        errors += list(rig.errors)
        misses.append(1000 * np.abs(np.subtract(measured, truth)))
        used.append(len(rig.placed) / (rig.film.path[-1, 0] - 1.9))
        worst = np.round([rig.errors.mean(), rig.errors.max()], 2) if rig.placed else None
        print(seed, f"{used[-1]:.1f}/s", worst, misses[-1].round(1), *rig.obstacles[:1])
    print("degrees: median, 95%, worst", np.quantile(errors, [0.5, 0.95, 1]).round(2))
    print("ms off in latency, readout, exposure: median, worst")
    print(np.nanquantile(misses, [0.5, 1], 0).round(1))
    print(f"frames a second: least {min(used):.1f}; CPU ms an image: {np.median(costs):.1f}")


if __name__ == "__main__":
    main(sys.argv[1:])
