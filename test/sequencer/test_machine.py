"""The order of an episode's events."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from look_around_ros.errors import Fault
from look_around_ros.sequencer.machine import Phase, Sequencer
from look_around_ros.settings.motion import Head

from helpers import degrees

HEAD = Head.from_degrees(pan=(-90, 90), tilt=(-30, 45))
EVENTS = {
    "start": (),
    "arrive": (degrees(1, 2),),
    "see": (),
    "decide": (degrees(30, 0), None),
    "save": (),
    "stop": ("stopped",),
    "fail": ("failed",),
}


def looked_from(pose):
    sequencer = Sequencer(HEAD)
    assert sequencer.start() and sequencer.arrive(pose) and sequencer.see()
    return sequencer


def test_a_move_is_counted_from_the_previous_target_not_from_the_reading():
    sequencer = looked_from(degrees(10, 0))
    assert sequencer.displacement == (0, 0)
    sequencer.decide(degrees(70, 30), None)
    assert sequencer.displacement.degrees() == pytest.approx((60, 30))
    assert sequencer.route.seconds == pytest.approx(1)
    assert sequencer.arrive(degrees(69, 29)) and sequencer.see()
    sequencer.decide(degrees(0, 0), None)
    assert (sequencer.step, *sequencer.displacement.degrees()) == pytest.approx((2, -70, -30))


def test_it_is_finished_only_once_saved_and_a_late_stop_changes_nothing():
    sequencer = looked_from(degrees(0, 0))
    sequencer.decide(degrees(5, 5), "enough")
    assert not (sequencer.over or sequencer.looking or sequencer.stop("late"))
    assert sequencer.save() and (sequencer.phase, sequencer.reason) == (Phase.FINISHED, "enough")


def test_no_route_leaves_the_limits():
    with pytest.raises(Fault, match=r"pan 100\.0, tilt 0\.0: outside the limits"):
        looked_from(degrees(0, 0)).decide(degrees(100, 0), None)


@given(st.lists(st.sampled_from([*EVENTS, *list(EVENTS)[:4] * 4]), max_size=60))
def test_an_event_out_of_turn_changes_nothing_and_an_ending_is_final(events):
    sequencer = Sequencer(HEAD)
    for event in events:
        before, was_over = dict(vars(sequencer)), sequencer.over
        due = getattr(sequencer, event)(*EVENTS[event])
        assert due == (vars(sequencer) != before) and not (due and was_over)
