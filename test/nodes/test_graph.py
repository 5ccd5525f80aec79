"""The graph's protocol, its results and its safety, over real DDS."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import cv2
from std_srvs.srv import SetBool

from look_around_ros.agents.checkpoint import new_agent, save_agent
from look_around_ros.files import shipped
from look_around_ros.geometry import object_views
from look_around_ros.nodes import messages
from look_around_ros.nodes.topics import CONTROL, TOPICS
from look_around_ros.rig.protocol import read_pose, stamp_ns
from look_around_ros.worlds.meshes import Mesh

from helpers import degrees, index, pixels, placement_psnr, poses, psnr, scene, seen_psnr

LIMITS = {"pan_limits": (-120, 120), "tilt_limits": (-40, 60)}
SLOW = {"speed": 40, "policy": "large-action"}


def test_an_episode_speaks_the_protocol_and_a_late_viewer_sees_the_result(live):
    graph = live(**LIMITS)
    moves = graph.watch("move")
    folder = graph.episode()
    displacements = {stamp_ns(move): read_pose(move).degrees() for move in moves}
    assert {move.header.frame_id for move in moves} == {"base_link"}
    assert np.cumsum(list(displacements.values()), 0) == pytest.approx(poses(folder), abs=0.01)
    assert min(placement_psnr(folder)) > 45

    names = ("belief", "seen", "uncertainty", "viewgrid", "glimpse", "cloud", "markers")
    late, late_moves = {name: graph.watch(name) for name in names}, graph.watch("move")
    graph.until(lambda: all(late.values()))
    assert late_moves == []
    for name in names[:5]:
        (image,) = late[name]
        channels = {"rgb8": 3, "mono8": 1}[image.encoding]
        assert len(image.data) == image.height * image.step == image.height * image.width * channels
    assert {marker.ns for marker in late["markers"][0].markers} > {"gaze", "seen", "latest"}

    (cloud,) = late["cloud"]
    points = np.frombuffer(cloud.data, np.float32).reshape(cloud.width, -1)
    x, y, z, rgb, *_ = points[points[:, 4] == 1].T.copy()
    columns = ((0.5 - np.arctan2(y, x) / math.tau) * 512).astype(int)
    rows = ((0.5 - np.arcsin(z / 2) / math.pi) * 256).astype(int)
    colours = rgb.view(np.uint8).reshape(-1, 4)[:, 2::-1]
    assert cloud.header.frame_id == "base_link"
    assert psnr(colours, pixels(scene(), (512, 256))[rows, columns]) > 28


def test_cv_bridge_reads_our_images(live):
    cv_bridge = pytest.importorskip("cv_bridge", reason="needs ROS 2's cv_bridge")
    graph = live(glimpses=1)
    heard = {
        name: graph.watch(name) for name in ("glimpse", "belief", "seen", "uncertainty", "viewgrid")
    }
    folder = graph.episode()
    graph.until(lambda: all(heard.values()))
    images = {name: cv_bridge.CvBridge().imgmsg_to_cv2(m[-1]) for name, m in heard.items()}
    assert np.array_equal(images["glimpse"], pixels(folder / "glimpses" / "000.png"))
    assert np.array_equal(images["viewgrid"], pixels(folder / "viewgrid.png"))
    assert images["seen"].shape == images["belief"].shape[:2] == images["uncertainty"].shape[:2]


def test_body_and_optical_frames_follow_rep_103(live):
    graph = live(glimpses=1)
    glimpses = graph.watch("glimpse")
    graph.episode()
    assert glimpses[0].header.frame_id == "camera_optical_frame"

    from look_around_ros.simulation.description import describe_rig

    def about(axis, angle):
        return cv2.Rodrigues(np.array(axis, float) * angle)[0]

    rotation, angles = np.eye(3), {"pan": math.pi / 2, "tilt": math.pi / 6}
    for joint in ElementTree.fromstring(describe_rig(graph.graph.rig, graph.head)).findall("joint"):
        roll, pitch, yaw = map(float, joint.find("origin").get("rpy").split())
        rotation = (
            rotation @ about((0, 0, 1), yaw) @ about((0, 1, 0), pitch) @ about((1, 0, 0), roll)
        )
        if joint.get("name") in angles:
            rotation = rotation @ about(
                joint.find("axis").get("xyz").split(), angles[joint.get("name")]
            )
    right, _, forward = rotation.T
    assert forward == pytest.approx([0, math.cos(math.pi / 6), 0.5], abs=1e-6)
    assert right == pytest.approx([1, 0, 0], abs=1e-6)


def test_nothing_moves_before_start_and_each_start_begins_where_the_head_is(live):
    graph = live(glimpses=2)
    graph.ready()
    graph.assert_holds()
    assert graph.commanded() == []
    assert not graph.call("save").success
    first, second = graph.episode(), graph.episode()
    assert first != second
    assert poses(second)[0] == pytest.approx(poses(first)[-1], abs=0.01)


def test_stop_holds_the_rig_and_keeps_what_was_seen(live):
    graph = live(**SLOW | {"speed": 10})
    graph.start()
    graph.until_moving()
    assert not graph.call("start").success
    saved = graph.call("save")
    assert saved.success and index(saved.message)["ended"] == "unfinished"
    assert graph.call("stop").message == "stopped"
    stopped_at = graph.head.pose
    graph.assert_holds()
    assert graph.head.pose == stopped_at
    assert graph.head.pose.degrees()[0] < 80
    assert index(graph.finish())["ended"] == "stopped on request"
    assert graph.health["policy"]["message"] == "stopped on request"


@pytest.mark.parametrize("role", ["policy", "camera", "reconstruction"])
def test_a_dead_peer_holds_the_rig(live, role, tmp_path):
    graph = live(**SLOW | {"speed": 15})
    graph.start()
    graph.until_moving()
    graph.until(lambda: list(tmp_path.glob("out/*/episode.json")))
    graph.kill(role)
    graph.until(
        lambda: (
            f"{role}_node has gone silent" in graph.health["driver"]["message"] + graph.state.reason
        )
    )
    graph.assert_holds()
    assert graph.head.pose.degrees()[0] < 70
    (folder,) = tmp_path.glob("out/*")
    assert min(placement_psnr(folder)) > 45
    assert role == "reconstruction" or graph.until(lambda: (folder / "belief.png").exists())


@pytest.mark.parametrize("role", ["driver", "policy"])
def test_a_restarted_node_replays_nothing(live, role):
    graph = live(**SLOW | {"speed": 20})
    graph.start()
    graph.until_moving()
    graph.kill(role)
    graph.add(role)
    graph.until(
        lambda: (
            "restart" in graph.health["camera"]["message"] + graph.state.reason
            or graph.state.status == "idle"
        )
    )
    graph.wait(1)  # A dead driver's last command runs to its end.
    graph.assert_holds()
    assert graph.head.pose.degrees()[0] < 80


@pytest.mark.parametrize("fault", ["stalled", "feedback lost"])
def test_after_a_fault_nothing_moves_until_start(live, fault):
    graph = live(**SLOW, timeout=0.4, glimpses=2)
    sim = graph.nodes["sim"]
    graph.start()
    graph.until_moving()
    publisher = sim._joints
    graph.head.jammed, sim._joints = (1.3, publisher) if fault == "stalled" else (0, None)
    folder = graph.finish()
    assert fault in index(folder)["ended"] and fault in graph.health["driver"]["message"]
    assert graph.health["driver"]["level"] == b"\x02"
    sim._joints = publisher
    graph.assert_holds()
    assert min(placement_psnr(graph.episode())) > 45


@pytest.mark.parametrize("candidate", [(9.0, 0.0, 1.0), (math.nan, 0.0, 1.0)])
def test_whatever_the_agent_returns_stays_inside_the_limits(live, monkeypatch, candidate):
    rows = np.array([candidate, (0.3, 0.1, 0.0)], np.float32)
    honest = messages.scores
    monkeypatch.setattr(messages, "scores", lambda tag, candidates: honest(tag, rows))
    graph = live(**LIMITS, glimpses=2)
    assert np.radians(poses(graph.episode())[1]) == pytest.approx([0.3, 0.1], abs=1e-3)


def test_a_move_that_was_not_announced_moves_nothing(live):
    graph = live(**LIMITS, sim_drop=1)
    publisher = graph.node.create_publisher(TOPICS["move"][0], "/sim/look_around/move", CONTROL)
    graph.start()
    graph.until(lambda: graph.state.phase == "looking")
    now = messages.header(graph.node.get_clock().now().nanoseconds, "base_link")
    graph.node.create_timer(0.1, lambda: publisher.publish(messages.pose(degrees(10, 0), now)))
    graph.wait(1)
    assert graph.commanded() == []


def test_a_glimpse_has_real_frames_and_the_stamp_of_its_exposure(live):
    graph = live(glimpses=1, sim_latency=0.3, latency=0.3)
    heard = [graph.watch(name) for name in ("glimpse", "glimpse/camera_info", "glimpse/pose")]
    graph.start()
    graph.until(lambda: all(heard))
    now, parts = graph.node.get_clock().now().nanoseconds, [part[0] for part in heard]
    assert [m.header.frame_id for m in parts] == [*["camera_optical_frame"] * 2, "base_link"]
    (stamp,) = set(map(stamp_ns, parts))
    assert 0.3 <= (now - stamp) / 1e9 < 3


def test_a_users_driver_that_echoes_the_frame_id_finishes_an_episode(live):
    graph, steps, target = live(**LIMITS, driver=False), [], np.zeros(2)
    kind, qos = TOPICS["arrived"]
    publisher = graph.node.create_publisher(kind, "/sim/look_around/arrived", qos)

    def answer(move):
        tag = json.loads(move.header.frame_id)
        if tag["step"] not in steps:
            steps.append(tag["step"])
            target[:] += move.position
            graph.head.command(dict(zip(move.name, target.tolist(), strict=True)))
        elif np.allclose(graph.head.pose, target):
            arrived = kind(name=move.name, position=list(graph.head.pose))
            arrived.header.frame_id = move.header.frame_id
            publisher.publish(arrived)

    graph.node.create_subscription(kind, "/sim/look_around/move", answer, qos)
    assert min(placement_psnr(graph.episode())) > 45 and steps == [0, 1, 2]


def test_each_node_declares_only_its_own_parameters(live):
    graph = live(record=True)
    declared = {r: set(node.get_parameters_by_prefix("")) for r, node in graph.nodes.items()}
    owners = {"speed": "camera driver policy sim", "device": "reconstruction", "sim_rate": "sim"}
    for name, roles in owners.items():
        assert sorted(role for role in declared if name in declared[role]) == roles.split()
    assert max(len(declared[role]) for role in ("reconstruction", "recorder")) < 30


def test_a_failing_agent_is_a_fault_not_a_hang(live):
    graph = live(agent="lookaround", sim_fov=(20, 15))
    graph.start()
    graph.until(lambda: "too narrow for agent lookaround" in graph.state.reason)


def test_lookaround_drives_the_graph_from_a_16_9_webcam(live):
    graph = live(agent="lookaround", sim_fov=(70, 43), glimpses=4, **LIMITS)
    folder = graph.episode()
    assert len(np.unique(poses(folder), axis=0)) == 4
    assert np.abs(poses(folder) / 45 - (poses(folder) / 45).round()).max() < 1e-3
    graph.assert_within_limits()


def test_a_time_budget_is_kept_on_the_clock(live):
    glimpses = index(live(glimpses=99, seconds=2.5).episode())["glimpses"]
    assert len(glimpses) > 1 and glimpses[-1]["seconds"] < 3.5


PRESETS = sorted(path.stem for path in shipped("config", "rigs").iterdir())


@pytest.mark.parametrize("rig", [name for name in PRESETS if not name.startswith("sim_")])
def test_every_preset_finishes_an_episode(live, rig):
    own = {"controller": "head"} if rig.startswith("ros2_control") else {}
    graph = live(
        rig=rig, sim_overshoot=rig == "gazebo", **own | {"settle": 0.3 if rig == "gazebo" else 0.1}
    )
    folder = graph.episode()
    assert len(np.unique(poses(folder), axis=0)) == 3
    graph.assert_within_limits()
    apart = poses(folder)[-1] - graph.head.pose.degrees()
    assert (apart + 180) % 360 == pytest.approx([180, 180], abs=0.5)
    assert graph.graph.rig.subject == "object" or min(placement_psnr(folder)) > 35


def test_with_every_flaw_at_once_the_seen_part_is_still_sharp(live):
    flaws = {
        "sim_latency": 0.35,
        "sim_skew": 37,
        "sim_backlash": 0.5,
        "sim_distortion": (-0.3, 0.1, 0.001, 0, 0),
        "sim_drop": 0.2,
    }
    mounting = {"camera_roll": 90, "tilt_sign": -1, "pan_offset": 40, "backlash": (0.5, 0.5)}
    quality = seen_psnr(live(glimpses=6, sim_width=400, **flaws, **mounting).episode())
    print(f"PSNR of the seen part: {quality:.1f} dB")
    assert quality >= 25


def test_two_rigs_run_side_by_side(live):
    graphs = [live(namespace=name, scene=name, glimpses=2) for name in ("forest", "interior")]
    for graph in graphs:
        graph.start()
    graphs[0].until(
        lambda: graphs[1].executor.spin_once(0) or all(g.state.status == "finished" for g in graphs)
    )
    for graph, name in zip(graphs, ("forest", "interior"), strict=True):
        graph.until(lambda graph=graph: graph.health["reconstruction"].get("closed"))
        assert min(placement_psnr(graph.finish(), name)) > 45


def test_an_object_before_a_photograph_looks_like_a_training_view(live, tmp_path):
    recogniser = new_agent("recogniser", {"subject": "object", "classes": ["cup", "seat"]})
    save_agent(recogniser, tmp_path / "labels.safetensors", {})
    own = {
        "sim_backdrop": "forest",
        "sim_width": 320,
        "sim_auto_exposure": True,
        "background": "empty.png",
    }
    graph = live(
        rig="turntable", scene="chair", fixed_tilt=22, recogniser="labels.safetensors", **own
    )
    labels, confidences = graph.watch("label"), graph.watch("confidence")
    graph.until(lambda: "empty scene" in graph.health.get("policy", {}).get("obstacle", ""))
    graph.call("/sim/object_present", SetBool.Request(data=False), SetBool)
    assert graph.call("background").success and not (tmp_path / "empty.png").exists()
    graph.call("/sim/object_present", SetBool.Request(data=True), SetBool)
    folder = graph.episode()

    mesh = Mesh(shipped("sim", "objects", "chair.off"))
    for glimpse in index(folder)["glimpses"]:
        whole = pixels(folder / glimpse["image"])
        picture = whole[:, 40:280]
        rendered = (
            mesh.render(*degrees(glimpse["pan_deg"], 22), 96).reshape(32, 3, 32, 3).mean((1, 3))
        )
        view = object_views.as_view(picture)
        assert whole.shape == (240, 320, 4)
        assert psnr(255 * view / view.max(), 255 * rendered / rendered.max()) > 24
    assert labels[-1].data == glimpse["label"] and 0.5 <= confidences[-1].data <= 1
