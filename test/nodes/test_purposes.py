"""A focus and a search, through the graph. LOOK_AROUND_ROOM=1 adds a search of the 3D room."""

import math
import os
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("look_around_msgs", reason="needs `make interfaces`, or a colcon build")

from action_client import Client
from geometry_msgs.msg import Point, PointStamped, PoseStamped, Vector3
from look_around_msgs.msg import Region
from std_msgs.msg import ColorRGBA, Header
from things import with_thing
from visualization_msgs.msg import Marker

from graphs import Probe, Processes
from helpers import index


def test_a_find_gives_its_bearing_to_the_caller_and_to_rviz(live):
    room = str(Path(with_thing(50, -15)).absolute())
    graph = live(scene=room, detector="things:magenta", capture="still")
    client, markers = Client(graph), graph.watch("findings")
    focus = Region(pan_from_deg=20.0, pan_to_deg=70.0, tilt_from_deg=-30.0)
    _, result = client.end(client.send(find="my thing", focus=[focus]))
    (found,) = result.findings
    assert (result.success, result.reason, found.kind) == (True, "found", "found")
    assert (found.pan_deg, found.tilt_deg) == pytest.approx((50, -15), abs=1)
    assert graph.head.pose.degrees() == pytest.approx((50, -15), abs=2)
    assert index(result.folder)["found"][0]["pan_deg"] == found.pan_deg
    graph.until(lambda: client.feedback[-1].findings == [found])
    graph.until(lambda: markers and {"focus", "found"} <= {m.ns for m in markers[-1].markers})
    assert "things:magenta" not in graph.state.encode()


def test_a_click_moves_nothing_and_is_the_focus_of_the_next_look(live):
    graph = live(glimpses=3)
    markers = graph.watch("findings")
    clicks = graph.node.create_publisher(PointStamped, "/sim/look_around/clicked_point", 10)
    graph.ready()
    graph.until(clicks.get_subscription_count)
    clicks.publish(PointStamped(header=Header(frame_id="base_link"), point=Point(y=-2.0)))
    graph.until(lambda: markers)
    assert graph.state.status == "idle" and graph.commanded() == []
    saved = index(graph.episode())
    assert saved["focus"] == [[-105, -75, -15, 15]] and saved["coverage"] > 0.95


@pytest.mark.skipif(not os.environ.get("LOOK_AROUND_ROOM"), reason="on request")
def test_a_thing_in_the_room_is_found_while_moving(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parents[1]}/support", prepend=os.pathsep)
    with Processes() as processes:
        processes.command(
            *("run", "--world", "room", "--sim-robot", "odd", "--detector", "things:magenta"),
            *("--sim-width", 320, "--out", tmp_path, "--device", "cpu", "--no-autostart"),
        )
        probe = Probe()
        cameras = probe.watch("truth/camera", PoseStamped)
        things = probe.node.create_publisher(Marker, "/sim/world/thing", 10)
        probe.ready()
        probe.until(things.get_subscription_count)
        cube = Marker(ns="thing", type=Marker.CUBE, color=ColorRGBA(r=1.0, b=1.0, a=1.0))
        cube.pose.position, cube.scale = Point(x=-0.2, y=-1.5, z=0.1), Vector3(x=0.2, y=0.2, z=0.2)
        things.publish(cube)
        saved = index(probe.episode())
        probe.close()
        print(processes.log("command"), saved["found"], saved["search"])
    (found,), eye = saved["found"], cameras[-1].pose.position
    x, y, z = (getattr(cube.pose.position, axis) - getattr(eye, axis) for axis in "xyz")
    truth = np.degrees([math.atan2(y, x), math.atan2(z, math.hypot(x, y))])
    assert (found["pan_deg"], found["tilt_deg"]) == pytest.approx(truth, abs=1)
    assert saved["fixed_frame"] == "odom" and len(saved["route"]) > 2 * len(saved["glimpses"])
