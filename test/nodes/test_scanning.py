"""Objects in the 3D simulator, through ROS."""

from pathlib import Path

import pytest

from helpers import index

pytest.importorskip("mujoco")
SMALL = {"sim_width": 200, "sim_rate": 8, "speed": 110, "settle": 0.1, "timeout": 3}


def test_a_taught_wrist_camera_measures_the_bottle(live):
    graph = live(world="arm", rig="sim_arm_taught", glimpses=3, **SMALL)
    graph.start()
    graph.until(lambda: graph.state.status not in ("idle", "running"), 120)
    assert graph.state.status == "finished", graph.state.reason
    found = index(Path(graph.state.folder))["object"]
    assert (found["unit"], found["frame"]) == ("m", "base_link")
    assert found["box"]["size"] == pytest.approx((0.1, 0.06, 0.17), rel=0.08)
    assert found["box"]["position"] == pytest.approx((0.02, -0.012, 0.085), abs=0.005)
