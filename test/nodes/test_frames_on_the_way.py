"""camera_node on a head that does not stop."""

import math
from pathlib import Path

import numpy as np
import pytest

from helpers import index, look_around

MOVING = {"glimpses": None, "seconds": 2.5, "speed": 60, "sim_rate": 15}


def test_a_late_cameras_frames_go_out_dated_and_are_replayed(live):
    shutter = {"sim_exposure": 0.01, "sim_readout": 0.03}
    graph = live(**MOVING, **shutter, sim_latency=0.35, sim_stamps="publication", record=True)
    poses = graph.watch("frame/placement")
    folder = graph.episode()
    assert graph.state.capture == "moving", graph.state.still_because
    assert float(graph.health["camera"]["latency_s"]) == pytest.approx(0.37, abs=0.05)
    steps = np.abs(np.diff([pose.position[:2] for pose in poses], axis=0)).max(1)
    assert len(poses) > 12 and np.median(steps) < math.radians(9)
    assert look_around("replay", f"{folder}-bag", "--out", "again") == 0
    (again,) = Path("again").iterdir()
    assert len(index(again)["route"]) >= len(index(folder)["route"]) > 12


def test_slow_joint_states_make_the_episode_stop_for_each_glimpse(live):
    graph = live(**MOVING | {"seconds": 1.5}, sim_joint_rate=4)
    frames = graph.watch("frame/placement")
    graph.episode()
    assert graph.state.capture == "still" and "times a second" in graph.state.still_because
    assert not frames
