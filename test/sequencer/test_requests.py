"""What a request makes of an episode, and when its caller is answered. There is no ROS here."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from look_around_ros.errors import InputError
from look_around_ros.rig.example import unpack
from look_around_ros.rig.peers import Heartbeat
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.sequencer.supervisor import Supervisor
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head
from look_around_ros.settings.purpose import Purpose
from look_around_ros.settings.request import Request

from helpers import degrees, image_message

HEAD = Head.from_degrees(pan=(-90, 90), tilt=(-30, 45))


class Episode:
    """A supervisor, with nodes that have joined and say only what a test tells them to."""

    def __init__(self, request, example=None, announce=lambda state: None, **settings):
        self.now, self.moves = 0.0, []
        graph = Graph.build({"rig": "generic"} | settings)
        self.supervisor = Supervisor(
            graph, 0.0, lambda: 1, announce, lambda state, move: self.moves.append(move)
        )
        self.supervisor.start(HEAD, 0.0, Request.build(request, example))
        self.facts = {role: {"episode": self.state.episode} for role in self.supervisor.peers.roles}
        self.wait(0.1)

    @property
    def state(self):
        return self.supervisor.state

    def wait(self, seconds):
        """Returns the outcome then."""
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            for role, facts in self.facts.items():
                self.supervisor.hear(Heartbeat(False, "ok", {"role": role} | facts, self.now))
        return self.supervisor.outcome(self.now)

    def glimpse(self, at, then=None):
        self.supervisor.arrive(degrees(*at), self.now)
        self.supervisor.decide(then and degrees(*then), None if then else "done", 0.0, self.now)

    def save(self):
        self.facts["reconstruction"] |= {"closed": self.state.episode, "folder": "/out/it"}


@pytest.mark.parametrize(
    ("settings", "asked", "budget", "capture"),
    [
        ({"glimpses": 3}, {}, Budget(glimpses=3), "still"),
        ({"glimpses": 3}, {"seconds": 20}, Budget(seconds=20), "moving"),
        ({"seconds": 5}, {"glimpses": 9}, Budget(glimpses=9), "still"),
        ({"seconds": 5}, {"capture": "still"}, Budget(seconds=5), "still"),
        ({"capture": "still"}, {"seconds": 20}, Budget(seconds=20), "still"),
        ({}, {"capture": "still"}, Budget(glimpses=6), "still"),
        ({"capture": "still"}, {"capture": "moving"}, Budget(seconds=10), "moving"),
        ({}, {"find": "a cup"}, Budget(glimpses=1000), "moving"),
        ({"find": "a cup"}, {"glimpses": 9}, Budget(glimpses=9), "still"),
        ({"focus": (0, 9, 0, 9)}, {"seconds": 5}, Budget(seconds=5), "moving"),
        ({"goal": "lamp:Lamp"}, {"seconds": 5}, Budget(seconds=5), "still"),
        ({"driver": False}, {"seconds": 20}, Budget(seconds=20), "still"),
    ],
)
def test_a_request_is_resolved_as_the_graphs_settings_are(settings, asked, budget, capture):
    state = Episode(asked, **settings).state
    assert (state.budget, state.capture) == (budget, capture)


@pytest.mark.parametrize(
    "asked",
    [
        {"glimpses": 1001},
        {"seconds": -1.0},
        {"seconds": math.inf},
        {"target_error": math.nan},
        {"capture": "fast"},
        {"find": "x" * 201},
        {"focus": [0, 10, 0, math.nan]},
        {"focus": [0, 10, 0, 10] * 33},
        {"since": ".."},
        {"since": "/out/earlier"},
        {"agent": "module:Class"},
        {"detector": "module:function"},
        {"find": "/home/me/cup.png"},
    ],
)
def test_an_invalid_request_is_refused_by_name(asked):
    with pytest.raises(InputError, match=next(iter(asked))):
        Request.build(asked)


def test_an_example_picture_has_a_largest_size():
    with pytest.raises(InputError, match="example"):
        Request.build({}, SimpleNamespace(height=5000, width=5000))


def test_an_example_travels_only_until_the_nodes_have_joined():
    example, states = np.arange(24, dtype=np.uint8).reshape(2, 4, 3), []
    episode = Episode({}, image_message(example), states.append)
    assert (unpack(EpisodeState.decode(states[0].encode()).example) == example).all()
    assert episode.state.purpose.find and not episode.state.example


@pytest.mark.parametrize("purpose", [{"detector": "os:abort"}, {"find": "a.png"}, {"since": "/a"}])
def test_an_announcement_never_names_code_or_a_path(purpose):
    with pytest.raises(InputError, match=next(iter(purpose))):
        EpisodeState.decode(EpisodeState(purpose=Purpose(**purpose)).encode())


def test_capture_moving_is_refused_with_a_users_own_driver():
    with pytest.raises(InputError, match="needs driver_node"):
        Episode({"capture": "moving"}, driver=False)


def test_the_return_is_one_more_move_of_the_episode_and_then_it_is_saved():
    episode = Episode({"return_to_start": True})
    episode.glimpse((10, 5), then=(60, 20))
    episode.glimpse((61, 20))
    assert (episode.state.status, episode.state.phase) == ("running", "returning")
    assert episode.moves[-1].degrees() == pytest.approx((-50, -15))
    episode.supervisor.arrive(degrees(10, 5), episode.now)
    assert episode.wait(0.5) is None
    episode.save()
    outcome = episode.wait(0.1)
    assert (outcome.success, outcome.reason, outcome.folder) == (True, "done", "/out/it")


@pytest.mark.parametrize("first", ["saved", "at rest"])
def test_after_a_stop_nothing_returns_and_the_answer_waits_for_rest_and_files(first):
    episode = Episode({"return_to_start": True})
    episode.glimpse((0, 0), then=(60, 20))
    episode.supervisor.stop("cancelled", episode.now)
    moves = list(episode.moves)
    events = {
        "saved": episode.save,
        "at rest": lambda: episode.facts["driver"].update(motion="stopped"),
    }
    events.pop(first)()
    assert episode.wait(2) is None
    events.popitem()[1]()
    outcome = episode.wait(0.1)
    assert (outcome.success, outcome.held, outcome.folder) == (False, True, "/out/it")
    assert episode.moves == moves


def test_the_answer_comes_though_nodes_die_and_says_that_the_head_may_move():
    episode = Episode({})
    episode.glimpse((0, 0), then=(60, 20))
    del episode.facts["driver"], episode.facts["reconstruction"]
    outcome = episode.wait(7)
    assert not (outcome.success or outcome.held or outcome.folder)
    assert "has gone silent; the head has not been seen to stop" in outcome.reason


def test_no_look_begins_while_the_head_was_last_heard_on_its_way_home():
    episode = Episode({})
    for role, facts in episode.facts.items():
        facts["ticket"] = f"a new one of {role}"
    episode.facts["driver"]["motion"] = "homing"
    episode.wait(0.1)
    episode.supervisor.stop("stopped on request", episode.now)
    assert "on its way home" in episode.supervisor.not_ready_reason(episode.now)
    episode.facts["driver"]["motion"] = "stopped"
    episode.wait(0.1)
    assert episode.supervisor.not_ready_reason(episode.now) == ""
