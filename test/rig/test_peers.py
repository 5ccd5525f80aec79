"""Who is blamed for a silence, in made-up time."""

import pytest

from look_around_ros.rig.peers import Heartbeat, Peers


def beat(role, now):
    return Heartbeat(False, "ok", {"role": role, "boot": role, "episode": "e"}, now)


def watch(seconds, awake, beating):
    """The first trouble that the driver sees, and when."""
    peers = Peers("driver", ["camera", "policy", "driver"], 0.0)
    for now in (tick / 10 for tick in range(round(seconds * 10))):
        if awake(now):
            for role in peers.roles:
                if now == 0 or beating(role, now):
                    peers.hear(beat(role, now))
            if trouble := peers.trouble("e", now):
                return trouble, now
    return None


def test_a_dead_node_is_named_within_its_time():
    trouble, when = watch(9, lambda now: True, lambda role, now: role == "camera" or now <= 1)
    assert (trouble, when) == ("policy_node has gone silent", pytest.approx(3.1))


def test_heartbeats_that_are_missed_in_our_own_pauses_blame_nobody():
    assert watch(60, lambda now: round(now * 10) % 5 == 0, lambda role, now: False) is None


def test_a_node_that_was_frozen_blames_itself():
    trouble, _ = watch(9, lambda now: not 1 < now < 5, lambda role, now: now < 1)
    assert trouble == "driver_node was suspended for 4.0 s"


def test_at_rest_a_dead_node_is_noticed_between_slow_ticks():
    peers = Peers("policy", ["camera", "policy"], 0.0)
    peers.rest()
    peers.hear(beat("camera", 0.0))
    for tick in range(5):
        peers.tick(0.6 * tick)
    assert peers.silent(2.4) == ["camera"]
    peers.begin_episode(2.4)
    assert peers.silent(4.3) == [] and peers.silent(4.5) == ["camera"]
    peers.tick(3.0)  # In an episode, that gap is a pause of our own.
    assert peers.silent(4.5) == []
