"""Objects in the 3D simulator, through ROS."""

import dataclasses
import functools
from pathlib import Path

import pytest

from look_around_ros.settings.viewpoints import Viewpoints

import physics  # noqa: F401
from helpers import index

OTHERS = ["camera", "driver", "policy", "reconstruction"]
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


def test_teach_notes_where_the_arm_is(live, monkeypatch):
    graph = live(world="arm", rig="sim_arm_taught", without=OTHERS, **SMALL)
    known = Viewpoints(graph.graph.rig.joints, {})
    rig = dataclasses.replace(graph.graph.rig, viewpoints="mine.yaml")
    graph.graph = dataclasses.replace(graph.graph, rig=rig)
    teach = pytest.importorskip("look_around_ros.nodes.teach")
    given = {"known": known, "name": "front", "others": []}
    monkeypatch.setattr(teach, "TeachNode", functools.partial(teach.TeachNode, **given))
    graph.add("teach")
    graph.until(Path("mine.yaml").exists)
    front = Viewpoints.read(Path("mine.yaml"), rig.joints).taught["front"]
    assert (front.turn, front.elevation, front.angles[1]) == pytest.approx((0, 30, 78.25), abs=0.3)


def test_a_planner_is_asked_for_another_pose_after_a_refusal_and_is_told_of_a_stop(live):
    from geometry_msgs.msg import PoseStamped
    from std_msgs.msg import Empty

    graph = live(world="arm", without=["driver", "policy"], **SMALL)
    rig = dataclasses.replace(graph.graph.rig, command="pose", camera_distance=0.55)
    graph.graph = dataclasses.replace(graph.graph, rig=rig)
    graph.kill("camera")
    for role in ("camera", "driver", "policy"):
        graph.add(role)
    asked, cancels = graph.watch("next_pose", PoseStamped), graph.watch("next_pose/cancel", Empty)
    refusals = graph.node.create_publisher(PoseStamped, "/sim/next_pose/refused", 10)
    graph.start()
    graph.until(lambda: asked, 90)
    refusals.publish(asked[0])
    graph.until(lambda: len(asked) == 2)
    assert asked[0].header.frame_id == "base_link" and asked[0].pose != asked[1].pose
    assert asked[1].pose.position.z == pytest.approx(0.355, abs=0.005)
    graph.call("stop")
    graph.until(lambda: cancels)
    assert not any(graph.commands)
