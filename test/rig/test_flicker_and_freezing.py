"""Flickering light on a turntable, and cameras that send the same frames in turn."""

import cv2
import numpy as np
import pytest

from look_around_ros.rig.appearance import Appearance, Comparison
from look_around_ros.rig.freezing import Repeats
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.camera import SimulatedCamera

from fake_rig import FakeRig, flicker, mug
from helpers import degrees

TURNTABLE = {"subject": "object", "fixed_tilt": 0}


def mug_before_black(pan):
    picture, angle = np.full((240, 320, 3), 6, np.uint8), np.radians(pan)
    cv2.rectangle(picture, (115, 65), (205, 180), (90, 170, 210), -1)
    handle = round(160 + 60 * np.sin(angle)), round(120 + 25 * np.cos(angle))
    return cv2.circle(picture, handle, 22, (200, 200, 90), -1)


@pytest.mark.parametrize(("bands", "longest_wait"), [(2.5, 1), (8, 1), (0.7, 3)])
def test_an_object_before_black_comes_to_rest_under_flickering_light(bands, longest_wait):
    """Less than one band changes the brightness too, which is given 2 s to settle."""
    result = FakeRig(mug_before_black, TURNTABLE, pans=(0, 70), flaw=flicker(0.2, bands)).run()
    assert (result.fault, result.errors) == ("", [0, 0])
    assert max(result.waits) < longest_wait


@pytest.mark.parametrize("direction", [(1, 0), (0, 1)])
def test_a_shaking_object_before_black_is_seen_to_move(direction):
    still, rig = mug_before_black(0), Rig(**TURNTABLE)
    shaken = np.roll(still, direction, (1, 0))
    assert Comparison(Appearance.of(shaken, rig), Appearance.of(still, rig)).anything_moved


@pytest.mark.parametrize(("buffers", "from_pan"), [(5, -1), (6, -1), (32, -1), (48, -1), (32, 30)])
def test_a_camera_that_cycles_through_its_buffers_is_frozen(buffers, from_pan):
    def picture(pan):
        return mug(pan if from_pan > 0 else 0)

    rig = FakeRig(picture, TURNTABLE, pans=(0, 70), buffers=buffers)
    rig.frozen = lambda shot, pan: pan > from_pan
    result = rig.run()
    assert "frozen" in result.fault and result.errors == [0]


@pytest.mark.parametrize("light", [flicker(0), flicker(0.2, 6)], ids=["steady", "flickering"])
def test_a_camera_without_noise_may_return_to_an_earlier_pose(light):
    result = FakeRig(mug_before_black, TURNTABLE, pans=(0, 50, 0, 50), noise=0, flaw=light).run()
    assert (result.fault, result.errors) == ("", [0, 0, 0, 0])


@pytest.mark.parametrize("heard", [4096, 100], ids=["always", "now and then"])
def test_the_simulated_cameras_noise_is_not_taken_for_a_cycle(heard):
    def grey(pose, lens, size):
        return np.full((*size, 3), 100, np.uint8)

    camera, repeats = SimulatedCamera(Rig(), SimSettings(sim_width=64), grey), Repeats()
    for number in range(4300):
        frame = camera.expose(degrees(0, 0), 0)
        if number % 4096 < heard:
            repeats.hear(frame.data, number / 30)
            assert repeats.new == number / 30
