"""The motion gate's laws, over random lives of random rigs. GATE_SEQUENCES=10000 runs more."""

import collections
import math
import os

import pytest

from look_around_ros.rig import pace, turns
from look_around_ros.rig.joints import JointTracker
from look_around_ros.rig.protocol import RUNNING
from look_around_ros.rig.ticket import Ticket
from look_around_ros.rig.turn_trial import TurnTrial
from look_around_ros.settings.motion import Range
from look_around_ros.settings.rig import Rig

from gate_trial import Trial
from motion_laws import Broken

SEQUENCES = int(os.environ.get("GATE_SEQUENCES", 200))


def test_no_sequence_breaks_a_law():
    routes = collections.Counter()
    arrivals, events = collections.Counter(), 0
    for seed in range(SEQUENCES):
        trial = Trial(seed)
        try:
            trial.run()
        except Broken as broken:
            pytest.fail(f"seed {seed}, at {trial.now:.2f} s: {broken}; {trial.log}")
        arrivals[trial.rig.command] += trial.arrivals
        routes[trial.rig.command] += trial.routes_done
        events += len(trial.log)
    print(f"\n{SEQUENCES} sequences, {events} events, arrivals: {dict(arrivals)}")
    assert min(routes.values()) > SEQUENCES / 20
    assert len(arrivals) == 4 and min(arrivals.values()) > SEQUENCES / 5


def test_one_false_reading_after_a_silence_sends_no_joint_round_a_turn():
    rig = Rig(pan_limits=(-60, 60), tilt_limits=(-30, 45))
    joints, sent = JointTracker(rig), []
    joints.update(["pan", "tilt"], [6.0, 0.0], 0.0)
    joints.place("pan", 6.0 - math.tau)
    trial = TurnTrial(joints, ["pan"], 1.0, sent.append)
    for now, pan in ((0.01, 6.0), (0.95, 0.0), (0.97, 6.0)):
        joints.update(["pan", "tilt"], [pan, 0.0], now)
        assert not trial.passed(now)
    assert {round(command.angles["pan"], 6) for command in sent} == {round(6.0 - math.tau, 6)}


def test_harmless_events_end_no_episode():
    harmless = {"clock jump": 1, "lose a command": 1, "slider": 1, "revise": 2, "cut short": 1}
    for seed in range(30):
        trial = Trial(seed, events=harmless).run()
        assert all("set home" in fault or "inside first" in fault for fault in trial.faults), seed


def place_anywhere(joints, limits, stops):
    """Takes each reading as it is."""


SAFEGUARDS = {
    "tickets": ("unasked", Ticket, "admits", lambda self, state: state.status == RUNNING),
    "the check at the start": ("unasked", turns, "place", place_anywhere),
    "the readings' age": ("hold", JointTracker, "age", lambda self, now: 0.0),
    "the horizon": ("stale", pace, "_HORIZON", Range(5, 5)),
    "short stretches": ("limits", pace, "LONGEST_STRETCH", math.inf),
    "even setpoints": ("speed", pace, "SETPOINT_TRAVEL", 0.011),
}


@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_without_a_safeguard_a_law_is_seen_to_break(monkeypatch, safeguard):
    law, *patch = SAFEGUARDS[safeguard]
    monkeypatch.setattr(*patch)

    def broken(seed):
        try:
            Trial(seed).run()
        except Broken as error:
            return error.law

    assert any(broken(seed) == law for seed in range(1500))
