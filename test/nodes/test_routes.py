"""Continuous routes through a graph, over real DDS."""

import argparse

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from look_around_ros.cli import sweep
from look_around_ros.errors import InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.graph import Graph

from helpers import index, seen_psnr

MOVING = {"glimpses": None, "seconds": 3, "speed": 60, "sim_rate": 10}


@pytest.mark.parametrize(
    ("settings", "budget"),
    [
        ({}, Budget(seconds=10)),
        ({"capture": "still"}, Budget(6)),
        ({"driver": False}, Budget(6)),
        ({"agent": "lookaround"}, Budget(6)),
        ({"target_error": 5}, Budget(target_error=5)),
    ],
)
def test_without_a_budget_only_sphere_with_our_driver_looks_for_ten_seconds(settings, budget):
    assert Graph.build(settings).budget == budget


@pytest.mark.parametrize(
    ("flags", "moving"),
    [("", True), ("--capture still", False), ("--no-driver", False), ("--scene mug", False)],
)
def test_a_scene_is_swept_without_stopping(flags, moving):
    parser = argparse.ArgumentParser()
    sweep.add_arguments(parser)
    assert sweep.sweep_graph(parser.parse_args(flags.split())).captures_moving == moving


def test_a_users_own_driver_is_never_sent_a_route():
    assert Graph.build({"driver": False, "seconds": 5}).choice.capture == "still"
    with pytest.raises(InputError, match="needs driver_node"):
        Graph.build({"driver": False, "capture": "moving"})


@pytest.mark.parametrize("rig", ["generic", "flir_d46", "ros2_control_forward"])
def test_a_head_looks_while_it_moves_under_each_type_of_command(live, rig):
    named = {} if rig == "generic" else {"rig": rig}
    if rig == "ros2_control_forward":
        named["controller"] = "head"
    graph = live(**MOVING | named)
    folder = graph.episode()
    saved = index(folder)
    assert len(saved["route"]) > 3 * len(saved["glimpses"]) and "still_because" not in saved
    assert seen_psnr(folder, "courtyard") > 24
    graph.assert_within_limits()


def test_frames_are_listened_for_before_an_episode_so_that_its_first_are_not_lost(live):
    graph = live(**MOVING)
    graph.ready()
    assert graph.node.count_subscribers("/sim/look_around/frame") == 1


def test_stop_holds_a_head_on_its_route(live):
    graph = live(**MOVING | {"seconds": 30})
    graph.start()
    graph.until_moving()
    graph.wait(1.2)
    assert graph.call("stop").message == "stopped"
    graph.assert_holds()
    assert index(graph.finish())["ended"] == "stopped on request"


def test_with_slow_feedback_it_stops_for_each_glimpse_and_says_why(live):
    graph = live(**MOVING | {"speed": 200, "sim_joint_rate": 3, "timeout": 2})
    saved = index(graph.episode())
    assert "times a second" in saved["still_because"]
    assert len(saved["route"]) == len(saved["glimpses"]) >= 2
