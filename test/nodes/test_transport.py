"""The faults that people meet on real rigs, where they concern transport."""

import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState

from look_around_ros.nodes import messages

from helpers import index, placement_psnr


def subscriptions(graph, topic):
    return graph.node.get_subscriptions_info_by_topic(f"/sim/{topic}")


@pytest.mark.parametrize(("reliable", "width"), [(False, 160), (True, 1280)])
def test_the_cameras_reliability_is_matched(live, reliable, width):
    graph = live(
        sim_reliable=reliable,
        sim_width=width,
        sim_fov=(70, 43),
        sim_rate=10,
        glimpses=2,
        latency=0.3,
    )
    graph.start()
    (camera,) = graph.until(lambda: subscriptions(graph, "image_raw"))
    assert (camera.qos_profile.reliability == ReliabilityPolicy.RELIABLE) == reliable
    assert len(placement_psnr(graph.finish())) == 2
    assert 2 < float(graph.health["camera"]["frames_per_second"]) < 15


def test_it_waits_for_the_controller_and_latches_no_motion(live):
    graph = live(without=["sim"], pan_limits=(-90, 90), tilt_limits=(-9, 9))
    joints = graph.node.create_publisher(JointState, "/sim/joint_states", 1)
    graph.until(
        lambda: "nothing takes trajectory" in graph.health.get("driver", {}).get("obstacle", "")
    )
    assert not graph.call("start").success
    graph.node.destroy_publisher(joints)
    graph.add("sim")
    graph.episode()
    for topic in ("joint_trajectory", "look_around/move", "look_around/arrived"):
        (info,) = graph.node.get_publishers_info_by_topic(f"/sim/{topic}")
        assert info.qos_profile.durability == DurabilityPolicy.VOLATILE


def test_buffered_frames_under_fresh_stamps_are_not_misplaced(live):
    assert min(placement_psnr(live(sim_latency=0.8, sim_stamps="publication").episode())) > 45


@pytest.mark.parametrize(
    ("clock", "report"),
    [
        ({"sim_stamps": "zero"}, "stamps are zero"),
        ({"sim_stamps": "backwards"}, "do not advance"),
        ({"sim_skew": -37}, "37.0 s behind"),
    ],
)
def test_bad_stamps_are_survived_and_reported(live, clock, report):
    graph = live(**clock)
    assert min(placement_psnr(graph.episode())) > 45
    assert report in graph.health["camera"]["message"].replace("37.1", "37.0")


def test_simulated_time_without_a_clock_is_survived_and_reported(live):
    graph = live(use_sim_time=True)
    assert min(placement_psnr(graph.episode())) > 45
    assert "nothing publishes /clock" in graph.health["driver"]["message"]


def test_a_clock_that_loops_is_survived(live):
    graph = live(use_sim_time=True, glimpses=5)
    clock = graph.node.create_publisher(Clock, "/clock", 1)
    graph.node.create_timer(
        0.02,
        lambda: clock.publish(
            Clock(clock=messages.header(int((100 + time.monotonic() % 1.3) * 1e9), "").stamp)
        ),
    )
    assert min(placement_psnr(graph.episode())) > 45


def test_an_empty_camera_info_is_refused_by_name(live):
    graph = live(sim_calibrated=False, timeout=0.3)
    graph.start()
    graph.until(lambda: "CameraInfo holds no focal length" in graph.state.reason)
    assert graph.commanded() == []


@pytest.mark.parametrize(
    "camera",
    [
        {"image_topic": "image_raw/compressed"},
        {"sim_encoding": "nv21"},
        {"sim_encoding": "bayer_gbrg16"},
    ],
)
def test_other_encodings_give_the_right_colours(live, camera):
    assert min(placement_psnr(live(glimpses=2, sim_width=320, **camera).episode())) > 30


def test_broken_frames_are_dropped_with_one_message(live, capfd):
    graph = live(glimpses=2)
    broken = graph.node.create_publisher(Image, "/sim/image_raw", 1)
    graph.node.create_timer(
        0.05, lambda: broken.publish(Image(height=9, width=9, step=2, encoding="rgb8"))
    )
    assert min(placement_psnr(graph.episode())) > 45
    assert capfd.readouterr().err.count("dropped a frame") <= 2


def test_joints_from_several_publishers_are_merged(live):
    graph = live()
    graph.nodes["sim"]._joints = None
    publishers = [graph.node.create_publisher(JointState, "/sim/joint_states", 9) for _ in "ab"]

    def publish():
        angles = graph.head.angles
        publishers[0].publish(
            JointState(name=["wheel", "tilt", "pan"], position=[1.0, angles["tilt"], np.nan])
        )
        publishers[1].publish(JointState(name=["pan"], position=[angles["pan"]]))

    graph.node.create_timer(0.03, publish)
    assert min(placement_psnr(graph.episode())) > 45


def test_a_second_publisher_of_zeros_is_named(live):
    graph = live(speed=60, policy="large-action")
    zeros = graph.node.create_publisher(JointState, "/sim/joint_states", 1)
    graph.node.create_timer(
        0.1, lambda: zeros.publish(JointState(name=["pan", "tilt"], position=[0.0, 0.0]))
    )
    graph.start()
    folder = graph.finish()
    assert all(word in graph.state.reason for word in ("flicker", "/probe", "/sim/sim_node"))
    assert len(index(folder)["glimpses"]) == 1
    assert graph.commanded()[-1]["pan"] > 0.03  # The hold did not believe a zero.


def test_pixels_are_handed_over_as_one_array(monkeypatch):
    rows = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)[:, ::-1]
    handed = []
    monkeypatch.setattr(messages.Image, "data", property(None, lambda _, data: handed.append(data)))
    messages.image(rows, messages.header(0, ""))
    assert (handed[-1].typecode, handed[-1].tobytes()) == ("B", rows.tobytes())


def test_an_idle_graph_listens_to_neither_camera_nor_joints(live):
    graph = live(glimpses=1)
    graph.episode()
    graph.until(
        lambda: not subscriptions(graph, "image_raw") + subscriptions(graph, "joint_states")
    )
