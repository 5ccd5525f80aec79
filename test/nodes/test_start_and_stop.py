"""What starts an episode, what must not, and when one is called finished. Over real DDS."""

import dataclasses
import math
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.inspection import Inspection
from look_around_ros.nodes.topics import RESULT, TOPICS
from look_around_ros.settings.graph import Graph

from helpers import index, placement_psnr


def test_a_played_episode_moves_nothing_even_with_its_own_clock(live):
    graph = live(use_sim_time=True, glimpses=2)
    announced, moves = graph.watch("episode"), graph.watch("move")
    graph.episode()
    recording = [("episode", next(m for m in announced if '"running"' in m.data))]
    recording += [("move", message) for message in moves]
    clock, publishers = graph.node.create_publisher(Clock, "/clock", 1), {}
    for name in ("episode", "move"):
        kind, qos = TOPICS[name]
        publishers[name] = graph.node.create_publisher(kind, f"/sim/look_around/{name}", qos)
    graph.kill("driver")
    graph.add("driver")
    pose, commands = graph.head.pose, len(graph.commands[0])
    graph.wait(0.5)
    for name, message in recording:
        clock.publish(Clock(clock=moves[0].header.stamp))
        publishers[name].publish(message)
        graph.wait(0.7)
    assert (graph.head.pose, len(graph.commands[0])) == (pose, commands)
    assert not any(node.running for node in graph.nodes.values())


def test_a_graph_on_another_machine_keeps_start_refused(live):
    graph = live()
    graph.ready()
    kind, qos = TOPICS["health"]
    twin = kind(values=[KeyValue(key="role", value="policy"), KeyValue(key="boot", value="other")])
    publisher = graph.node.create_publisher(kind, "/sim/look_around/health", qos)
    graph.node.create_timer(0.1, lambda: publisher.publish(twin))
    graph.until(lambda: graph.health["policy"]["obstacle"])
    assert "another graph runs" in graph.call("start").message


def test_start_is_refused_while_the_head_is_outside_its_limits(live):
    graph = live(without=["driver"], rig="generic")
    graph.head.command({"pan": math.radians(150)})
    graph.graph = dataclasses.replace(
        graph.graph, rig=dataclasses.replace(graph.graph.rig, pan_limits=(-60, 60))
    )
    graph.add("driver")
    graph.ready()
    answer = graph.call("start")
    assert not answer.success and "joint pan is at 150.0 degrees" in answer.message
    assert graph.call("stop").success
    assert graph.commanded() == [] and graph.head.pose.degrees()[0] == pytest.approx(150)


def test_without_limits_start_is_refused(live):
    graph = live(without=["sim"])
    graph.graph = dataclasses.replace(
        graph.graph, rig=dataclasses.replace(graph.graph.rig, description_topic="elsewhere")
    )
    graph.add("sim")
    graph.until(lambda: "limits" in graph.health.get("policy", {}).get("obstacle", ""))
    answer = graph.call("start")
    assert not answer.success and "joint pan has no limits" in answer.message


def test_a_servo_that_reports_zero_to_a_turn_finishes_an_episode(live):
    graph = live(pan_limits=(-180, 180), tilt_limits=(-50, 50), glimpses=4)
    graph.head.command({"pan": math.radians(-0.2)})
    publisher = graph.nodes["sim"]._joints
    publish = publisher.publish
    publisher.publish = lambda m: publish(
        JointState(header=m.header, name=m.name, position=[a % math.tau for a in m.position])
    )
    folder = graph.episode()
    pans = [glimpse["pan_deg"] for glimpse in index(folder)["glimpses"]]
    assert pans[0] == pytest.approx(-0.2) and min(pans) < -10 and max(pans) <= 180
    assert min(placement_psnr(folder)) > 45


def test_stop_does_not_say_stopped_while_a_stepper_homes(live):
    graph = live(rig="turntable_stepper", speed=60)
    graph.start()
    graph.until(lambda: graph.commanded())
    answer = graph.call("stop")
    assert not answer.success and "on its way home" in answer.message
    assert not graph.call("start").success


def test_a_real_stepper_is_not_homed_unless_home_is_set(live):
    graph = live(rig="turntable_stepper", without=["driver"])
    real = Graph.build({"rig": "turntable_stepper"}).rig
    graph.graph = dataclasses.replace(graph.graph, rig=real)
    graph.add("driver")
    graph.until(lambda: "set home" in graph.health.get("policy", {}).get("obstacle", ""))
    assert not graph.call("start").success and graph.commanded() == []


def test_an_episode_is_finished_once_its_files_exist_and_names_their_folder(live):
    graph = live(glimpses=2, record=True)
    graph.start()
    graph.until(lambda: graph.state.status != "running")
    folder = Path(graph.state.folder)
    assert graph.state.status == "finished" and index(folder)["ended"] == "glimpse budget spent"
    assert (folder / "belief.png").exists() and Path(f"{folder}-bag/metadata.yaml").exists()


def test_an_episode_that_cannot_be_saved_is_not_called_finished(live, monkeypatch):
    def full_disk(self, ended):
        raise OSError(28, "No space left on device", "belief.png")

    monkeypatch.setattr("look_around_ros.results.folder.EpisodeFolder.save", full_disk)
    graph = live(glimpses=1)
    graph.start()
    graph.until(lambda: graph.state.status != "running")
    assert (graph.state.status, graph.state.folder) == ("fault", "")
    assert "No space left" in graph.state.reason


def test_the_policy_that_is_announced_is_the_one_that_runs(live):
    graph = live(without=["policy"], policy="random", glimpses=2)
    graph.graph = dataclasses.replace(
        graph.graph, choice=dataclasses.replace(graph.graph.choice, policy="cover")
    )
    graph.add("policy")
    assert index(graph.episode())["policy"] == graph.state.policy == "random"
    graph.nodes["policy"].given.add("policy")
    assert "policy cover, but reconstruction_node runs random" in graph.call("start").message


def test_a_urdf_that_cannot_be_obeyed_keeps_the_rig_still(live):
    graph = live()
    graph.ready()
    urdf = '<robot><joint name="pan" type="revolute"><mimic joint="motor"/></joint></robot>'
    graph.node.create_publisher(String, "/sim/robot_description", RESULT).publish(String(data=urdf))
    graph.until(lambda: "mimic of motor" in graph.health["policy"]["obstacle"])
    assert not graph.call("start").success


@pytest.mark.parametrize(("state", "level"), [("inactive", "FAIL"), ("active", "ok"), ("", "warn")])
def test_check_names_a_controller_that_listens_but_is_not_active(live, state, level):
    import rclpy

    graph = live(without=["sim", "camera", "driver", "reconstruction", "policy"])
    settings = Graph.build({"rig": "ros2_control", "controller": "neck"})
    controller = rclpy.create_node("neck", context=graph.context)
    controller.create_subscription(JointTrajectory, "/neck/joint_trajectory", print, 1)
    node = graph.nodes["check"] = GraphNode("check", settings, context=graph.context)
    graph.executor.add_node(node)
    inspection = Inspection(node)
    inspection.subscribe()
    status = DiagnosticStatus(
        name="controller_manager: Controllers Activity",
        values=[KeyValue(key="neck.state", value=state)] if state else [],
    )
    publisher = controller.create_publisher(DiagnosticArray, "/diagnostics", 1)
    graph.node.create_timer(0.05, lambda: publisher.publish(DiagnosticArray(status=[status])))
    graph.wait(0.6)
    (finding,) = [f for f in inspection.findings() if f.topic == "commands"]
    controller.destroy_node()
    assert finding.level == level and (state == "active" or "inactive" in finding.text)
