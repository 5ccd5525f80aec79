"""Episodes in a row under seeded random faults. SOAK_EPISODES=500 makes it the long one."""

import collections
import dataclasses
import math
import os
import random
import shutil
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState

from look_around_ros.settings.graph import ENCODINGS

from helpers import placement_psnr

EPISODES = int(os.environ.get("SOAK_EPISODES", 14))
EVENTS = ["none", "stop", "stall", "lost feedback", "frozen camera", "flicker", "restart"]


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def misbehave(graph, event, dice):
    """Begins `event` in a running episode, and returns what undoes it."""
    sim, joints, camera = graph.nodes["sim"], graph.nodes["sim"]._joints, graph.nodes["sim"].camera
    if event == "stop":
        graph.call("stop")
    elif event == "stall":
        graph.head.jammed = 0.8
    elif event == "lost feedback":
        sim._joints = None
    elif event == "frozen camera":
        still = camera.expose(graph.head.pose, 0)
        camera.expose = lambda pose, seconds: still
    elif event == "restart":
        role = dice.choice(["camera", "driver"])
        graph.kill(role)
        graph.add(role)
    elif event == "flicker":
        zeros = graph.node.create_publisher(JointState, "/sim/joint_states", 1)
        timer = graph.node.create_timer(
            0.08, lambda: zeros.publish(JointState(name=["pan", "tilt"], position=[0.0, 0.0]))
        )
        return lambda: (graph.node.destroy_timer(timer), graph.node.destroy_publisher(zeros))
    return lambda: (setattr(sim, "_joints", joints), vars(camera).pop("expose", None))


def test_no_hang_no_command_outside_limits_no_misplaced_frame_and_flat_memory(live):
    graph = live(
        pan_limits=(-150, 100),
        tilt_limits=(-40, 50),
        speed=600,
        timeout=0.25,
        sim_width=96,
        scene="forest",
    )
    dice, sim, glimpses = random.Random(0), graph.nodes["sim"], graph.watch("glimpse/pose")
    endings, memory, worst, counts = collections.Counter(), [], math.inf, collections.Counter()
    for number in range(EPISODES):
        sim.settings = dataclasses.replace(
            sim.settings,
            sim_latency=dice.choice([0, 0.05, 0.05, 0.3]),
            sim_stamps=dice.choice(["exposure", "publication", "zero", "backwards"]),
            sim_skew=dice.choice([0, 37, -37]),
            sim_drop=dice.choice([0, 0, 0.3]),
            sim_encoding=dice.choice([e for e in ENCODINGS if "rgb" in e[:3] or "bgr" in e]),
        )
        event = EVENTS[number % len(EVENTS)]
        graph.start()
        graph.until(
            lambda: (
                graph.state.status != "running"
                or (glimpses and graph.state.episode in glimpses[-1].header.frame_id)
            )
        )
        graph.wait(0 if event == "frozen camera" else dice.uniform(0, 0.4))
        undo = misbehave(graph, event, dice)
        folder = graph.finish()
        undo()
        graph.until(lambda: not graph.head.jammed)
        graph.wait(0.35)

        assert event != "none" or graph.state.status == "finished", graph.state.reason
        graph.assert_within_limits()
        placements = placement_psnr(folder, "forest") if folder.name else []
        worst = min([worst, *placements])
        assert worst > 30, (number, event, sim.settings, placements)
        counts.update(glimpses=len(placements), commands=len(graph.commands[0]))
        endings[event, graph.state.status] += 1
        for heard in (graph.commands[0], glimpses):
            heard.clear()
        if folder.name:
            shutil.rmtree(folder)
        memory.append(resident_megabytes())

    quarters = [max(memory[n * EPISODES // 4 : (n + 1) * EPISODES // 4]) for n in range(4)]
    print(f"\n{dict(endings)}\n{dict(counts)}, worst PSNR {worst:.1f} dB, MB by quarter {quarters}")
    assert {status for _, status in endings} == {"finished", "stopped", "fault"}
    assert quarters[-1] - quarters[1] < 60
