"""The action, over real DDS."""

import math
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("look_around_msgs", reason="needs `make interfaces`, or a colcon build")

from action_client import Client
from action_msgs.msg import GoalStatus
from sensor_msgs.msg import Image

from helpers import index


def test_a_goal_keeps_its_own_budget_returns_to_the_start_and_ends_after_saving(live):
    graph = live(glimpses=2, pan_limits=(-150, 150))
    graph.head.command({"pan": math.radians(20), "tilt": math.radians(-10)})
    client = Client(graph)
    graph.until(lambda: graph.head.pose.degrees() == pytest.approx((20, -10), abs=0.01))
    status, result = client.end(client.send(glimpses=3, return_to_start=True))
    assert (status, result.success) == (GoalStatus.STATUS_SUCCEEDED, True)
    folder = Path(result.folder)
    assert index(folder)["ended"] == result.reason == "glimpse budget spent"
    assert len(index(folder)["glimpses"]) == 3 and folder.name == result.episode
    assert result.header.frame_id == "base_link" and not result.findings
    assert graph.head.pose.degrees() == pytest.approx((20, -10), abs=0.2)
    first, *_, last = client.feedback
    assert (first.glimpses, last.glimpses) == (1, 3) and 0 < first.seconds < last.seconds
    assert 0 < first.seen < last.seen < 0.3 and min(first.expected_error, last.expected_error) > 0
    graph.assert_within_limits()

    status, result = client.end(client.send())
    *_, final = glimpses = index(Path(result.folder))["glimpses"]
    assert status == GoalStatus.STATUS_SUCCEEDED and len(glimpses) == 2
    assert graph.head.pose.degrees() == pytest.approx((final["pan_deg"], final["tilt_deg"]), abs=1)


def test_a_second_goal_is_refused_and_a_cancel_in_mid_move_holds_the_head(live):
    graph = live(speed=20)
    client = Client(graph)
    handle = client.send(return_to_start=True)
    graph.until_moving()
    assert not client.send().accepted and not graph.call("look").success
    assert client.answer(handle.cancel_goal_async()).goals_canceling
    status, result = client.end(handle)
    at_result = graph.head.pose
    assert (status, result.success) == (GoalStatus.STATUS_CANCELED, False)
    assert index(Path(result.folder))["ended"] == result.reason == "cancelled"
    assert len(index(Path(result.folder))["glimpses"]) == 1
    graph.assert_holds()
    assert math.dist(graph.head.pose, at_result) < 1e-3 and math.hypot(*at_result) > 0.05


@pytest.mark.parametrize("ending", ["stop", "fault", "shutdown"])
def test_a_goal_that_is_cut_short_is_aborted_with_what_was_seen(live, ending):
    graph = live(speed=20)
    client = Client(graph)
    handle = client.send(return_to_start=True)
    answer = handle.get_result_async()
    graph.until_moving()
    if ending == "stop":
        assert graph.call("stop").success
    elif ending == "fault":
        graph.nodes["camera"].fail("the camera fault of this test")
    else:
        graph.nodes["policy"].close()
        graph.kill("policy")
    answer = client.answer(answer)
    assert answer.status == GoalStatus.STATUS_ABORTED and ending in answer.result.reason
    assert len(index(Path(answer.result.folder))["glimpses"]) == 1
    assert graph.health["driver"]["motion"] == "stopped" and math.hypot(*graph.head.pose) > 0.05


def test_a_goal_that_is_invalid_or_cannot_be_served_moves_nothing_and_says_why(live):
    graph = live()
    client = Client(graph)
    for goal in ({"seconds": math.nan}, {"glimpses": -1}, {"since": "../elsewhere"}):
        assert not client.send(**goal).accepted
    graph.until(lambda: "no path" in graph.health["policy"].get("refused", ""))
    assert not client.send(find="/home/me/cup.png").accepted
    status, result = client.end(client.send(example=Image(height=9, width=9, encoding="rgb8")))
    assert status == GoalStatus.STATUS_ABORTED and "cannot be in 0 bytes" in result.reason
    assert graph.state.status == "idle" and graph.commanded() == []
