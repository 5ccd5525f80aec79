"""Times the verbs as users call them, on small inputs and on ones at least ten times larger.

A row gives the CPU seconds, the seconds from start to end, and the peak memory. Unless a row says
otherwise, the simulated head moves at ten times its usual speed, so that the software is timed. The
launch files are timed too where `ros2` is on the PATH.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parents[1]
SIM, FOV = "--speed 600 --settle 0.1", "--fov 60 45"
BAG, CHAIR = f"{FOV} --latency 0.1 --settle 0.2", "--fov 39.3 30"
BRIEFLY = "--steps 1 --pattern-scenes 0"
CASES = {
    "help": "--help",
    "explore": "explore forest --glimpses 6",
    "explore 16K": "explore 16k.jpg --glimpses 6",
    "explore 100 glimpses": "explore forest --fov 16 12 --glimpses 100",
    "explore moving": "explore forest",
    "explore focus": "explore interior --focus -60 60 -20 30",
    "explore since": "explore changed.jpg --since earlier/interior",
    "explore find": "explore interior --find lamp --glimpses 3",
    "explore mesh": "explore chair",
    "explore mesh, paper's agent": "explore chair --agent lookaround-objects",
    "explore photo": "explore photo.jpg --agent simglim",
    "explore 240 photographs": f"explore scene-240 {FOV} --glimpses 6",
    "explore turntable": "explore turntable-240",
    "replay 6 stops": f"replay stops-6 {BAG}",
    "replay 60 stops": f"replay stops-60 {BAG}",
    "replay moving 10 s": f"replay moving-10s {BAG}",
    "replay moving 100 s": f"replay moving-100s {BAG}",
    "replay moving 3 MP": f"replay moving-3mp {BAG}",
    "replay scene 24": f"replay scene-24 {FOV}",
    "replay scene 240": f"replay scene-240 {FOV}",
    "replay scene 12 MP": f"replay scene-12mp {FOV}",
    "replay turntable 24": "replay turntable-24",
    "replay turntable 240": "replay turntable-240",
    "replay turntable 12 MP": "replay turntable-12mp",
    "replay posed 24": f"replay posed-24 {CHAIR}",
    "prepare 200": "prepare panoramas-200",
    "prepare 2,000": "prepare panoramas-2000",
    "prepare 4 meshes": "prepare meshes-4",
    "prepare 40 meshes": "prepare meshes-40",
    "prepare 20,000": "prepare panoramas-20000",
    "train": f"train panoramas-200 {BRIEFLY} --validation-scenes 10",
    "evaluate 20": "evaluate panoramas-20 --no-rivals",
    "evaluate 200": "evaluate panoramas-200 --no-rivals",
    "reproduce": f"reproduce panoramas-20 {BRIEFLY} --pretrain-steps 1 --batch 4",
    "transfer": "transfer panoramas-20 --seeds 0 --steps 1 --baseline-steps 1 --batch 4",
    "run": f"run --once {SIM} --glimpses 6 --record",
    "run 4K": f"run --once {SIM} --glimpses 6 --sim-width 3840 --sim-rate 5 --scene 16k.jpg",
    "sweep": f"sweep {SIM}",
    "sweep by stops": f"sweep {SIM} --capture still",
    "sweep at the usual speed": "sweep",
    "check": "check --sim",
    "launch pantilt": "ros2 launch look_around_ros pantilt.launch.py once:=true rviz:=false",
    "launch turntable": "ros2 launch look_around_ros turntable.launch.py once:=true rviz:=false",
}
WITHOUT_OUT = ("--help", "evaluate", "check", "ros2")
EARLIER = "explore interior --policy cover --glimpses 100 --out earlier"


class Cost(NamedTuple):
    cpu: float
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.seconds:.2f} s, {self.megabytes:.0f} MB"


def make_inputs(words: set[str]) -> None:
    from verb_inputs import MAKERS

    for name in MAKERS.keys() & words:
        if not Path(name).exists():
            MAKERS[name](Path(name))


def installed(checkout: Path, name: str) -> Path:
    """A copy with its bytecode, as an installation has."""
    shutil.rmtree(copy := Path("checkouts", name).resolve(), ignore_errors=True)
    for part in ("look_around_ros", "config", "launch", "sim"):
        shutil.copytree(checkout / part, copy / part)
    compileall.compile_dir(copy / "look_around_ros", quiet=1)
    return copy


def measure(line: str, checkout: Path) -> Cost | str:
    """What the command took, or the last line that it wrote if it failed."""
    words = line.split()
    if words[0] not in WITHOUT_OUT and "--out" not in words:
        words += ["--out", "out"]
    command = words if words[0] == "ros2" else [sys.executable, "-m", "look_around_ros", *words]
    path = os.pathsep.join(filter(None, (str(checkout), os.environ.get("PYTHONPATH"))))
    variables = {"ROS_DOMAIN_ID": "88", **os.environ, "PYTHONPATH": path}
    variables["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    shutil.rmtree("out", ignore_errors=True)
    began, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=variables, text=True, **pipes) as process:
        lines = process.stdout.read().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        return f"failed: {''.join(lines[-1:])}"
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, usage.ru_maxrss / 1e3)


def row(line: str, checkouts: list[Path], repeats: int) -> str:
    """The medians of each checkout's runs, which take turns."""
    runs = [[measure(line, checkout) for checkout in checkouts] for _ in range(repeats)]
    ours, *others = (
        next((cost for cost in costs if isinstance(cost, str)), None)
        or Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*runs, strict=True)
    )
    cells = [str(ours)]
    for checkout, theirs in zip(checkouts[1:], others, strict=True):
        both = isinstance(ours, Cost) and isinstance(theirs, Cost)
        cells += [
            f"{checkout.name}: {theirs}"
            + (f"; {theirs.seconds / ours.seconds:.2f}x" if both else "")
        ]
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="for the inputs, which are kept; it needs 2 GB")
    add("names", nargs="*", help="rows, or patterns such as 'replay*'; default: all")
    add("--beside", type=Path, action="append", default=[], metavar="CHECKOUT", help="time it too")
    add("--repeats", type=int, default=1)
    args = parser.parse_args()
    others = [checkout.resolve() for checkout in args.beside]
    cases = {
        name: line
        for name, line in CASES.items()
        if any(fnmatch(name, pattern) for pattern in args.names or ["*"])
        and (shutil.which("ros2") or not line.startswith("ros2"))
    }
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    checkouts = [installed(HERE, ".here"), *(installed(other, other.name) for other in others)]
    # In another process, since a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(make_inputs, set(" ".join(cases.values()).split())).result()
    if "explore since" in cases and not Path("earlier").exists():
        measure(EARLIER, checkouts[0])
    for name, line in cases.items():
        alone = line.startswith("ros2")  # It runs what the workspace has built.
        print(f"{name}: {row(line, checkouts[: 1 if alone else None], args.repeats)}", flush=True)


if __name__ == "__main__":
    main()
