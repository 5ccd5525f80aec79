"""What the frames on the way measure also serves the still glimpses."""

import numpy as np
import pytest
from moving_rig import START, Lenses, MovingRig, film

from look_around_ros.errors import Fault
from look_around_ros.rig.camera_lag import History
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.moving.capture import MovingCapture
from look_around_ros.rig.moving.passage import Passage

TWO_MOVES = ((0.5, 60, 0), (2.0, 0, 0), (1.0, 60, 0), (3.0, 0, 0))
SECOND_MOVE = START + 2.5, START + 3.8


def episode(late, begins, history):
    """The waits for its two glimpses, and the degrees by which they are off."""
    camera = MovingRig(film(legs=TWO_MOVES, sim_width=160), late=lambda time: late)
    rig, lenses = camera.film.rig, Lenses(camera.film)
    stops = Capture(rig, lenses, None, history, live=True)
    passage = Passage(stops, history, MovingCapture(rig, lenses, stops.poses))
    images, arrivals = list(camera.images()), [begins + 0.1, SECOND_MOVE[1] + rig.settle]
    waits, errors = [], []
    for now in np.arange(begins, images[-1][0], 0.02):
        angles = camera.angles(now)
        stops.joints.update(angles, angles.values(), now)
        stops.poses.transforms.add_angles(angles, now)
        if stops.pose is None and now > arrivals[len(waits)]:
            stops.want(rig.pose(angles), now)
        while images[0][0] < now:
            sent, _, exposed, _, pixels = images.pop(0)
            if sent > begins and (frame := stops.offer(pixels, now, 0.0, now)):
                passage.stop(now)
                waits.append(now - arrivals[len(waits)])
                errors.append(np.degrees(abs(frame.pose.pan - camera.film.at(exposed)[0])))
            elif sent > begins:
                passage.offer(pixels, now, 0.0, now)
        stops.check(now)
        if len(waits) == 2:
            break
    passage.close()
    return waits, errors


@pytest.mark.parametrize("late", [0.05, 0.4, 0.8])
def test_the_glimpse_at_a_routes_end_waits_only_for_the_measured_latency(late):
    waits, errors = episode(late, 2.8, History())
    assert max(errors) < 0.1 and late < waits[1] < late + 0.2


def test_a_first_glimpse_from_before_the_start_is_a_fault_and_the_next_start_is_right():
    history = History()
    with pytest.raises(
        Fault, match=r"first glimpse is 3\d degrees off: the camera is 1.4 s behind"
    ):
        episode(1.4, 1.8, history)
    history.dated, history.latest = False, None
    assert max(episode(1.4, 1.8, history)[1]) < 0.1
