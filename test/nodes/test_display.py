"""What RViz gets from a graph, and how `look-around rviz` sets it up."""

import dataclasses
import threading

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from look_around_ros.cli.main import main
from look_around_ros.errors import InputError
from look_around_ros.files import shipped
from look_around_ros.memory.base import Belief
from look_around_ros.memory.surface import Surface
from look_around_ros.nodes import messages, shapes
from look_around_ros.nodes.drawings import DRAWINGS
from look_around_ros.nodes.outlet import Outlet
from look_around_ros.nodes.rviz_config import FILES, rviz_config
from look_around_ros.nodes.topics import RESULT, TOPICS
from look_around_ros.nodes.view import View
from look_around_ros.nodes.viewer import find_graph
from look_around_ros.results import cloud
from look_around_ros.rig.protocol import stamp_ns
from look_around_ros.settings.subjects import OBJECT, SCENE


@pytest.mark.parametrize("subject", [SCENE, OBJECT])
def test_a_config_shows_its_subjects_topics_with_their_types_and_qos(subject):
    config = yaml.safe_load(shipped("config", "rviz", FILES[subject]).read_text())
    docks = bytes.fromhex(config["Window Geometry"]["QMainWindow State"])
    shown = {}
    for display in config["Visualization Manager"]["Displays"]:
        topic = display.get("Topic") or display["Description Topic"]
        qos = topic["Reliability Policy"], topic["Durability Policy"]
        assert qos == ("Reliable", "Transient Local") and display["Enabled"]
        kind = display["Class"].partition("/")[2]
        shown[topic["Value"].removeprefix("look_around/")] = kind
        assert kind != "Image" or display["Name"].encode("utf-16-be") in docks
    assert shown.pop("robot_description") == "RobotModel"
    assert set(DRAWINGS[subject].topics) - {"viewgrid"} <= set(shown)
    for name, kind in shown.items():
        assert name in (*DRAWINGS[subject].topics, "findings")
        assert (TOPICS[name][0].__name__, TOPICS[name][1]) == (kind, RESULT)


def test_the_view_is_from_inside_the_sphere_with_or_without_tf():
    view = View("scene", "odom", "eye", (3, 2, 1), "/robot/description")
    following, staying = (
        yaml.safe_load(rviz_config(view, in_tf))["Visualization Manager"]
        for in_tf in ({"odom", "eye"}, {"another_robot"})
    )
    assert following["Global Options"]["Fixed Frame"] == "odom"
    assert following["Views"]["Current"]["Target Frame"] == "eye"
    assert staying["Views"]["Current"]["Focal Point"] == {"X": 3, "Y": 2, "Z": 1}
    assert "Value: /robot/description" in rviz_config(view, ())


def test_a_view_survives_its_message_and_a_broken_one_is_refused():
    view = dataclasses.replace(View(), fixed_frame="045", centre=(1.0, 2.0, 3.0))
    assert View.decode(view.encode()) == view
    for text in ("", "[]", '{"subject": "../x"}'):
        with pytest.raises(InputError):
            View.decode(text)


@pytest.mark.parametrize(("error", "dense"), [(None, False), (np.ones((8, 16), np.float32), True)])
def test_a_cloud_is_dense_only_without_nan(error, dense):
    belief = Belief(np.full((8, 16, 3), 255, np.uint8), np.ones((8, 16), bool), error)
    assert shapes.point_cloud(cloud.points(belief), messages.header(0, "base")).is_dense is dense


def test_nothing_is_drawn_for_nobody_and_a_late_viewer_gets_only_the_latest(live, monkeypatch):
    made, send = [], Outlet.send
    monkeypatch.setattr(Outlet, "send", lambda self, make: (made.append(make), send(self, make)))
    graph = live(glimpses=1)
    graph.episode()
    assert made == []

    early = []
    kind, qos = TOPICS["belief"]
    listening = graph.node.create_subscription(kind, "/sim/look_around/belief", early.append, qos)
    graph.until(lambda: early)
    graph.node.destroy_subscription(listening)
    graph.episode()
    graph.wait(0.3)
    assert len(made) == 1

    late = {name: graph.watch(name) for name in (*DRAWINGS[SCENE].topics, "glimpse")}
    graph.until(lambda: all(late.values()))
    late["markers"] = late["markers"][0].markers
    for name, heard in late.items():
        frame = "camera_optical_frame" if name in ("live", "glimpse") else "base_link"
        headers = {(stamp_ns(message), message.header.frame_id) for message in heard}
        assert headers == {(stamp_ns(late["glimpse"][0]), frame)}, name


def test_rviz_is_set_up_from_the_running_graph(live):
    graph = live(namespace="left", base_frame="torso")
    found = []
    finding = threading.Thread(target=lambda: found.append(find_graph(None, 20)))
    finding.start()
    graph.until(lambda: not finding.is_alive())
    (found,) = found
    assert (found.view.subject, found.view.fixed_frame) == ("scene", "torso")
    assert 'name="torso"' in found.unposed
    assert {"__ns:=/sim/left", "/tf:=/sim/left/tf", "/tf_static:=/sim/left/tf_static"} < set(
        found.ros_arguments()
    )


def test_rviz_says_in_one_line_why_it_cannot_open(monkeypatch, capsys):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    assert main(["rviz"]) == 2
    assert "RViz is not installed" in capsys.readouterr().err


def test_a_mesh_has_its_colours_box_and_size_and_its_guessed_side_is_orange():
    corners = np.float32([[0, 0, 0], [0.2, 0, 0], [0.2, 0.1, 0], [0, 0.1, 0.3]])
    faces, grey = np.int32([[0, 1, 2], [0, 2, 3]]), np.full((4, 3), 100, np.uint8)
    surface = Surface(corners, faces, 0 * corners, grey, np.arange(4) < 3, True, views=2)
    mesh, box, size = shapes.surface_markers(surface, 1.0, messages.header(1, "plate"))
    assert [point.z for point in mesh.points] == pytest.approx([0, 0, 0, 0, 0, 0.3])
    assert [colour.r > colour.b for colour in mesh.colors] == [False] * 5 + [True]
    assert len(box.points) == 24 and size.text == "200 x 100 x 300 mm"
