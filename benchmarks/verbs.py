"""Times every verb as users call it, on a small input and on one at least ten times larger.

python benchmarks/verbs.py SCRATCH_FOLDER [NAME ...]

`run` and `sweep` move the simulated head at ten times its usual speed, so that they time the
software. The folder needs 15 GB. The launch files are timed too where `ros2` is on the PATH.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from PIL import Image

from look_around_ros.files import shipped

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}
COMMAND = [sys.executable, "-m", "look_around_ros"]

SIM = "--speed 600 --settle 0.1"
CASES = {
    "help": "--help",
    "explore": "explore forest",
    "explore 16K": "explore 16k.jpg",
    "explore 100 glimpses": "explore forest --fov 16 12 --glimpses 100",
    "explore photo": "explore photo.jpg --agent simglim",
    "explore mesh": "explore chair",
    "run": f"run --once {SIM} --record --out short",
    "run 4K": f"run --once {SIM} --sim-width 3840 --sim-rate 5 --scene 16k.jpg",
    "sweep": f"sweep {SIM} --record --out long",
    "check": "check --sim",
    "replay": "replay short/*-bag",
    "replay long": "replay long/*-bag",
    "prepare 2,000": "prepare 2000 --out 2000.set",
    "prepare 20,000": "prepare 20000 --out 20000.set",
    "train 2,000": "train 2000.set --steps 1 --validation-scenes 10 --pattern-scenes 0 --out a",
    "train 20,000": "train 20000.set --steps 1 --validation-scenes 10 --pattern-scenes 0 --out b",
    "evaluate 20": "evaluate 20 --no-rivals",
    "evaluate 200": "evaluate 2000.set --no-rivals",
    "reproduce": "reproduce 20 --pretrain-steps 1 --steps 1 --batch 4 --pattern-scenes 0 --out c",
    "transfer": "transfer 20 --seeds 0 --steps 1 --baseline-steps 1 --batch 4 --out d",
    "pantilt.launch.py": "ros2 launch look_around_ros pantilt.launch.py once:=true rviz:=false",
    "turntable.launch.py": "ros2 launch look_around_ros turntable.launch.py once:=true rviz:=false",
}


def make_inputs() -> None:
    scene = Image.open(shipped("sim", "scenes", "interior.jpg"))
    scene.resize((16384, 8192)).save("16k.jpg")
    scene.crop((200, 150, 520, 390)).resize((4000, 3000)).save("photo.jpg")
    scene.resize((512, 256)).save("small.jpg")
    for count in (20, 2000, 20000):
        for number in range(count):
            path = Path(str(count), "ab"[number % 2], f"{number}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to("small.jpg")


def measure(line: str) -> str:
    """Seconds to the first line about a glimpse and to the end, and the most memory."""
    words = [found for word in shlex.split(line) for found in map(str, _expanded(word))]
    began, first, last = time.perf_counter(), None, ""
    command = words if words[0] == "ros2" else COMMAND + words
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for last in map(bytes.decode, process.stdout):
            if first is None and "glimpse 1:" in last:
                first = time.perf_counter() - began
        _, status, usage = os.wait4(process.pid, 0)
    took = f"{time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"
    if status:
        return f"failed: {last}"
    return f"{took}, first glimpse at {first:.1f} s" if first else took


def _expanded(word: str) -> list[Path | str]:
    return sorted(Path().glob(word))[-1:] if "*" in word else [word]


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    if not Path("small.jpg").exists():
        # In another process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make_inputs).result()
    for name in sys.argv[2:] or CASES:
        if shutil.which("ros2") or not CASES[name].startswith("ros2"):
            print(f"{name} ({CASES[name]}): {measure(CASES[name])}", flush=True)
