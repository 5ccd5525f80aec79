"""The blocking service, and `look-around start`, `stop` and `status`, over real DDS."""

import signal
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from look_around_ros.cli.main import main

from graphs import Processes
from helpers import index


def command(graph, *words):
    """Its exit status and output."""
    with Processes() as processes:
        process = processes.command(*words)
        graph.until(lambda: process.poll() is not None)
        return process.returncode, processes.log("command")


def test_the_look_service_answers_after_saving_and_needs_no_package_of_ours(live, monkeypatch):
    monkeypatch.setitem(sys.modules, "look_around_msgs", None)
    graph = live(glimpses=2, return_to_start=True, namespace="plain")
    graph.ready()
    answer = graph.call("look")
    assert answer.success and len(index(Path(answer.message))["glimpses"]) == 2
    assert graph.head.pose.degrees() == pytest.approx((0, 0), abs=0.2)
    topics = [name for name, _ in graph.node.get_topic_names_and_types() if "/plain/" in name]
    assert topics and not any("_action" in name for name in topics)


def test_start_waits_with_a_budget_of_its_own_and_status_names_the_folder(live):
    graph = live(namespace="left")
    code, output = command(graph, "start", "--wait", "--glimpses", 2)
    folder = output.splitlines()[-1]
    assert code == 0 and len(index(Path(folder))["glimpses"]) == 2
    code, output = command(graph, "status", "--namespace", "left")
    assert code == 0 and output.startswith("/sim/left: finished") and folder in output


def test_stop_and_ctrl_c_hold_the_head(live):
    graph = live(speed=4, sim_rate=10)
    with Processes() as processes:
        waiting = processes.command("start", "--wait", "--namespace", "/sim")
        graph.until_moving()
        waiting.send_signal(signal.SIGINT)
        graph.until(lambda: waiting.poll() is not None)
        assert waiting.returncode == 130 and graph.state.status == "stopped"
    graph.start()
    assert command(graph, "stop") == (0, "/sim: stopped\n")
    assert graph.state.reason == "stopped on request" and not graph.nodes["driver"].running


def test_start_does_not_guess_between_graphs(live):
    others = ["sim", "camera", "driver", "reconstruction"]
    graph = live(without=others)
    graph.home, graph.nodes["first"] = "/sim/right", graph.nodes["policy"]
    graph.add("policy")
    code, output = command(graph, "start")
    assert code == 2 and "graphs run in /sim, /sim/right" in output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("stop --timeout 0.1", "found no running graph"),
        ("start --seconds nan", "seconds must be a number"),
    ],
)
def test_what_cannot_be_asked_gets_one_line(words, cause, capsys):
    assert main(words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
