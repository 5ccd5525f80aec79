"""The simulated head's motion, and what it does to the picture."""

import math
from types import SimpleNamespace as Message

import numpy as np
import pytest

from look_around_ros.errors import InputError
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.camera import SimulatedCamera, panorama_renderer
from look_around_ros.simulation.controller import Controller
from look_around_ros.simulation.head import SimulatedHead

from helpers import LENS, psnr, scene

AT_ZERO = {"pan": 0.0, "tilt": 0.0}


def trajectory(*points, names=("tilt", "pan"), velocities=()):
    """`points` are seconds and pan."""
    return Message(
        header=Message(stamp=Message(sec=0, nanosec=0)),
        joint_names=names,
        points=[
            Message(
                time_from_start=Message(sec=0, nanosec=round(time * 1e9)),
                positions=[0.0, pan],
                velocities=velocities,
            )
            for time, pan in points
        ],
    )


def test_a_trajectory_is_straight_between_points_and_starts_from_the_measured_angle():
    controller = Controller(Rig(), AT_ZERO)
    controller.obey(trajectory((0.1, 0.1), (0.2, 0.3)), "pan", AT_ZERO, 0)
    controller.advance(0.15)
    assert controller.setpoints["pan"] == pytest.approx((0.2, 2.0))
    controller.obey(trajectory((0.5, 0.0)), "pan", {"pan": 0.1, "tilt": 0.0}, 0)
    controller.advance(0.25)
    assert controller.setpoints["pan"] == pytest.approx((0.05, -0.2))


def test_velocities_make_a_cubic_that_peaks_at_one_and_a_half_times_the_mean_speed():
    controller = Controller(Rig(), AT_ZERO)
    controller.obey(trajectory((1.0, 1.0), velocities=[0.0, 0.0]), "pan", AT_ZERO, 0)
    controller.advance(0.5)
    assert controller.setpoints["pan"] == pytest.approx((0.5, 1.5))


@pytest.mark.parametrize(
    "message",
    [
        trajectory(),
        trajectory((0.2, 0.1), (0.2, 0.2)),
        trajectory((0.2, 0.1), names=("pan",)),
        trajectory((0.2, math.nan)),
        trajectory((0.2, 0.1), velocities=[0.0, 1.0]),
    ],
)
def test_after_a_refused_trajectory_the_old_one_goes_on(message):
    controller = Controller(Rig(), AT_ZERO)
    controller.go({"pan": 1.0}, AT_ZERO, seconds=1.0)
    with pytest.raises(InputError, match="refused"):
        controller.obey(message, "pan", AT_ZERO, 0)
    controller.advance(0.5)
    assert controller.setpoints["pan"].angle == pytest.approx(0.5)


@pytest.mark.parametrize("seconds", [None, 1.0])
def test_the_head_keeps_to_its_acceleration_and_does_not_overshoot(seconds):
    head, pans = SimulatedHead(Rig(), SimSettings(sim_acceleration=240)), [0.0, 0.0]
    head.command({"pan": math.radians(60)}, seconds)
    for _ in range(150):
        head.advance(0.01)
        pans.append(head.pose.degrees()[0])
    assert np.abs(np.diff(pans, 2)).max() / 0.01**2 == pytest.approx(240, rel=0.01)
    assert max(pans) == pytest.approx(60) and pans[-1] == pans[-10]
    assert seconds is None or np.diff(pans).max() / 0.01 < 60.01


def test_blur_and_skew_are_those_of_each_rows_own_exposure():
    settings = SimSettings(sim_width=160, sim_exposure=0.04, sim_readout=0.06)
    head, render = SimulatedHead(Rig(), settings), panorama_renderer(scene())
    camera = SimulatedCamera(Rig(), settings, render, head.pose_before)
    head.command({"pan": 1.0, "tilt": 0.5}, 1.0)
    head.advance(0.5)
    size = camera.calibration.size
    views = np.array([render(head.pose_before(ago), LENS, size) for ago in np.arange(21) * 0.005])
    truth = np.zeros(views.shape[1:])
    for row in range(size[0]):
        ended = round(12 * (1 - (row + 0.5) / size[0]))
        truth[row] = views[ended : ended + 9, row].mean(0)
    assert psnr(camera.expose(head.pose, 0), truth) > psnr(views[10], truth) + 10
