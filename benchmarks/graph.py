"""The ROS graph, as `look-around run` starts it."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import COMMAND, reference_step, report

_RIG = ["--rig", "generic", "--namespace", "sim", "--device", "cpu"]


def ros() -> None:
    """From the camera node's sending a glimpse to the next command, as a third process hears it."""
    import rclpy
    from sensor_msgs.msg import Image
    from trajectory_msgs.msg import JointTrajectory

    rclpy.init()
    node, frames, commands = rclpy.create_node("stopwatch"), [], []
    node.create_subscription(
        Image,
        "/sim/look_around/glimpse",
        lambda m, info: frames.append(info["source_timestamp"]),
        10,
        raw=True,
    )
    node.create_subscription(
        JointTrajectory, "/sim/joint_trajectory", lambda m: commands.append(time.time_ns()), 10
    )
    episode = ["--once", "--glimpses", "12", "--fov", "60", "46.8", "--speed", "200"]
    for where, camera, rig in (
        (
            "a simulator of its own",
            ["sim_width:=640", "fov:=[60.0,46.8]", "speed:=200"],
            [*_RIG, "--autostart"],
        ),
        ("the built-in simulator", None, ["--sim-width", "640", "--device", "cpu"]),
    ):
        frames.clear()
        with _graph(camera, [*rig, *episode]) as process:
            while process.poll() is None:
                rclpy.spin_once(node, timeout_sec=0.5)
        times = [min(c - f for c in commands if c > f) / 1e6 for f in frames[:-1]]
        what = f"640x480 frame to command, {where}"
        report(what, statistics.median(times), "reference step", reference_step())
        print(f"  the first: {times[0]:.0f} ms")
    rclpy.shutdown()


def idle() -> None:
    """Beside a 720p camera at 30 Hz in another process."""
    with _graph(["sim_width:=1280", "sim_rate:=30", "fov:=[70,43]"], _RIG) as process:
        samples = []
        for _ in range(2):
            time.sleep(15)
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            family = [Path(f"/proc/{pid}") for pid in (process.pid, *children)]
            samples.append(sum(map(_ticks, family)))
        megabytes = sum(map(_kilobytes, family)) / 1e3
    share = (samples[1] - samples[0]) / os.sysconf("SC_CLK_TCK") / 15
    print(f"idle: {share:.1%} of a core, {megabytes:.0f} MB")


def _ticks(process: Path) -> int:
    return sum(map(int, (process / "stat").read_text().split()[13:15]))


def _kilobytes(process: Path) -> int:
    """With shared pages divided among their users."""
    words = (process / "smaps_rollup").read_text().split()
    return int(words[words.index("Pss:") + 1])


@contextlib.contextmanager
def _graph(camera: list[str] | None, settings: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """`look-around run`, and with `camera` parameters a simulator of its own."""
    with tempfile.TemporaryDirectory() as out:
        commands = [[*COMMAND, "run", *settings, "--out", out]]
        if camera:
            node = [
                str(Path(sys.executable).with_name("look-around-node")),
                "sim_node",
                "--ros-args",
            ]
            commands.append(node + [word for value in camera for word in ("-p", value)])
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes = [subprocess.Popen(command, **quiet) for command in commands]
        try:
            yield processes[0]
        finally:
            for process in processes:
                process.terminate()
                process.wait()
