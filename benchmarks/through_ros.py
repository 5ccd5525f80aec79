"""The error after 7.5 s through ROS, beside `explore`: python benchmarks/through_ros.py PANORAMAS

The camera's latency is not stated, and its stamps are those of publication.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import COMMAND

from look_around_ros.cli.main import main

_LOOK = ["--seconds", "7.5", "--fov", "60", "45", "--device", "cpu"]
_CAMERA = ["--sim-exposure", "0.01", "--sim-readout", "0.02", "--sim-stamps", "publication"]
_LATENCIES = (0.05, 0.4, 0.15, 0.3)


def error(folder: Path, panorama: Path) -> float:
    """As in the task `seconds`, but from belief.png."""
    belief, truth = (
        np.asarray(Image.open(path).convert("RGB").resize((256, 128), Image.Resampling.BOX)) / 255
        for path in (folder / "belief.png", panorama)
    )
    weights = np.sin((np.arange(128) + 0.5) * np.pi / 128)
    return 1000 * float(np.average(((belief - truth) ** 2).mean((1, 2)), weights=weights))


def compare(panorama: Path, latency: float, rate: float) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        camera = [*_CAMERA, "--sim-latency", str(latency), "--sim-rate", str(rate)]
        live = ["run", "--once", "--scene", str(panorama), "--out", f"{out}/live", *camera]
        subprocess.run([*COMMAND, *live, *_LOOK], check=True, stderr=subprocess.DEVNULL)
        main(["explore", str(panorama), "--out", f"{out}/offline", *_LOOK])
        folders = [next(Path(out, name).iterdir()) for name in ("live", "offline")]
        index = json.loads((folders[0] / "episode.json").read_text())
        passed = [frame["t_s"] for frame in index["route"] if not frame.get("stop")]
        live_error, offline_error = (error(folder, panorama) for folder in folders)
    print(
        f"{panorama.stem}: latency {latency}, {len(passed)} frames until {max(passed):.1f} s, "
        f"error {live_error:.2f} against {offline_error:.2f} {index.get('still_because', '')}",
        flush=True,
    )
    return live_error, offline_error


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panoramas", type=Path)
    parser.add_argument("--every", type=int, default=2, help="take one panorama in so many")
    parser.add_argument("--rate", type=float, default=15, help="frames a second")
    args = parser.parse_args()
    paths = sorted(args.panoramas.glob("*.jpg"))[:: args.every]
    errors = np.array([compare(p, _LATENCIES[n % 4], args.rate) for n, p in enumerate(paths)])
    live, offline = errors.mean(0)
    print(f"through ROS {live:.2f}, offline {offline:.2f}: {live / offline:.2f} times")
