"""Which frame becomes a glimpse, when the camera, the light or our own process misbehaves."""

import dataclasses

import numpy as np
import pytest
import trimesh

from look_around_ros.errors import Fault, InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.calibration import LensSource
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.separation import Backdrop
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.camera import SimulatedCamera

from fake_rig import FakeRig, autofocus, fine_detail, flicker, mug, panorama, shaking, vase
from helpers import degrees, image_message

TURNTABLE = {"subject": "object", "fixed_tilt": 0}
RIGS = {
    "head": FakeRig(),
    "turntable": FakeRig(mug, TURNTABLE),
    "stepper": FakeRig(mug, TURNTABLE | {"feedback": False}),
}
PROMPT = 0.8
"""Seconds from the head's stop to its glimpse: `settle`, `latency` and a frame or two."""


def run(rig="head", **changes):
    return dataclasses.replace(RIGS[rig], **changes).run()


def assert_right(result):
    assert (result.fault, result.errors) == ("", [0] * len(result.pans))


@pytest.mark.parametrize("rig", RIGS)
def test_a_steady_camera_is_not_waited_for(rig):
    result = run(rig, pans=(0, -70, -20))
    assert_right(result)
    assert max(result.waits) < PROMPT


@pytest.mark.parametrize(
    ("rig", "from_pan", "camera"),
    [
        ("turntable", -1, {}),
        ("turntable", -1, {"buffers": 3}),
        ("turntable", 30, {}),
        ("turntable", 20, {"noise": 0}),
        ("stepper", 30, {}),
        ("head", 68, {}),
    ],
)
def test_a_camera_that_freezes_under_fresh_stamps_is_a_fault(rig, from_pan, camera):
    result = run(rig, frozen=lambda shot, pan: pan > from_pan, **camera)
    assert "frozen" in result.fault and result.errors == [0]


@pytest.mark.parametrize(("rig", "late"), [("turntable", 1), ("turntable", 3), ("stepper", 3)])
def test_a_late_turntable_camera_is_waited_for(rig, late):
    assert_right(run(rig, late=late))


def test_a_camera_too_late_to_wait_for_never_ends_in_success():
    assert "seconds behind" in run("turntable", late=8).fault
    assert_right(run("turntable", late=8, stamp=lambda exposed, sent: exposed, pans=(0, 70)))


def test_a_late_camera_that_starts_on_a_bare_wall_is_waited_for():
    def wall_then_room(pan):
        return panorama()(pan) if pan > 30 else np.tile(np.uint8([[[180]], [[181]]]), (60, 160, 3))

    assert_right(run(picture=wall_then_room, late=2, pans=(0, 70)))


def test_a_late_camera_with_a_narrow_lens_is_waited_for():
    picture = panorama("forest", lens=Lens.from_fov(8, 6))
    assert_right(run(picture=picture, settings={"fov": (8, 6)}, late=2, pans=(0, 2.5)))


@pytest.mark.parametrize("turns", [0, 1])
def test_a_passer_by_outside_the_region_is_not_taken_for_the_turn(turns):
    def passer_by(pixels, shot):
        pixels[:, shot.number % 30 :][:, :8] = 0
        return np.rot90(pixels, turns)

    settings = TURNTABLE | {"region": (0.3, 0.1, 0.9, 0.9), "camera_roll": 90 * turns}
    result = run("turntable", settings=settings, flaw=passer_by, late=2, pans=(0, 70))
    assert_right(result)
    assert result.waits[0] < PROMPT


def test_a_vase_that_looks_the_same_all_round_is_captured():
    assert_right(run("turntable", picture=vase, noise=3, pans=(0, 90)))


def test_a_handle_that_comes_into_view_late_is_no_fault():
    assert_right(run("turntable", picture=lambda pan: mug(pan, 130), pans=(0, 70, 200)))


def test_a_recording_of_a_vase_loses_only_its_first_seconds():
    result = run("turntable", picture=vase, pans=range(0, 360, 60), options={}, patient=False)
    assert [round(taken.pan) for taken in result.taken] == [0, 180, 240, 300]


def test_the_simulated_camera_never_repeats_a_frame():
    still = panorama()(0)
    camera = SimulatedCamera(Rig(), SimSettings(sim_width=160), lambda *view: still)
    frames = [camera.expose(degrees(0, 0), 0) for _ in range(20)]
    assert len({frame.tobytes() for frame in frames}) == 20
    assert np.abs(np.array(frames, int) - still).max() == 1


def test_a_simulated_vase_finishes_and_a_frozen_turntable_camera_does_not(live):
    trimesh.creation.cylinder(1, 2, sections=360).export("vase.stl")
    graph = live(rig="turntable", scene="vase.stl", glimpses=2, timeout=0.4)
    graph.episode()
    camera = graph.nodes["sim"].camera
    still = camera.expose(graph.head.pose, 0)
    camera.expose = lambda pose, seconds: still
    graph.start()
    graph.finish()
    assert graph.state.status == "fault" and "frozen" in graph.state.reason


@pytest.mark.parametrize(
    "case",
    [
        {"earlier_move": (-1.0, 0.5, -90)},
        {"earlier_move": (-1.5, -0.5, 60), "stamp": lambda exposed, sent: exposed},
    ],
)
def test_the_first_glimpse_waits_for_a_move_that_something_else_made(case):
    assert_right(run(late=3, pans=(0,), **case))


def test_a_first_glimpse_from_before_the_episode_is_found_out():
    assert "earlier glimpse" in run(late=3, earlier_move=(-1.1, -0.6, -30)).fault


@pytest.mark.parametrize(
    ("name", "light"),
    [("interior", flicker()), ("courtyard", flicker(0.2)), ("forest", flicker(0.1, 6, 120, 18))],
)
def test_the_bands_of_flickering_light_are_not_motion(name, light):
    result = run(picture=panorama(name), flaw=light, pans=(0, 70))
    assert_right(result)
    assert max(result.waits) < 1


@pytest.mark.parametrize("direction", [(1, 0), (0, 1)])
def test_a_shaking_camera_is_caught_under_flickering_light(direction):
    light, shake = flicker(), shaking(direction, 1.5)
    result = run(
        picture=panorama("interior"),
        flaw=lambda pixels, shot: light(shake(pixels, shot), shot),
        settings={"timeout": 0.3},
    )
    assert "does not come to rest" in result.fault and not result.taken


def test_a_grainy_camera_comes_to_rest():
    assert_right(run(noise=5, pans=(0, 70)))


@pytest.mark.parametrize(
    ("name", "lens"),
    [("forest", autofocus()), ("interior", autofocus(2.5, 8)), ("courtyard", autofocus(1, 2))],
)
def test_it_waits_for_the_autofocus(name, lens):
    result = run(picture=panorama(name), flaw=lens, pans=(0, 70))
    assert_right(result)
    assert fine_detail(result.taken[1].pixels) > 0.95 * fine_detail(panorama(name)(70))


@pytest.mark.parametrize("rig", ["head", "turntable"])
@pytest.mark.parametrize(
    "running", [lambda now: now % 0.5 < 0.1, lambda now: not 2.51 < now < 9], ids=["often", "long"]
)
def test_a_paused_process_finishes_with_the_right_frames(rig, running):
    assert_right(run(rig, running=running, stamp=lambda exposed, sent: 0, pans=(0, 70)))


def test_frames_that_queued_up_during_a_pause_are_not_taken_for_new_ones():
    rig = Rig(fov=(60, 45), feedback=False, latency=1)
    capture, old, new = Capture(rig, LensSource(rig), None, live=True), *map(panorama(), (0, 70))
    capture.want(degrees(70, 0), 0)
    frames = [
        capture.offer(image_message(old if now < 4.15 else new), 0, now, now)
        for now in np.arange(4, 5, 0.02)
    ]
    (frame,) = filter(None, frames)
    assert np.array_equal(frame.pixels, new)


@pytest.mark.parametrize(("stamped", "age"), [(True, 0.05), (False, 0.2)])
def test_a_frame_is_dated_by_its_stamp_or_else_by_the_latency(stamped, age):
    rig = Rig(fov=(60, 45), feedback=False, base_frame="mast")
    capture = Capture(rig, LensSource(rig), None)
    capture.want(degrees(0, 0), 0)
    for now in np.arange(0, 1, 0.05):
        stamp = 100 + now - 0.05 if stamped else 0
        if frame := capture.offer(panorama()(0).copy(), stamp, 100 + now - stamp, now):
            break
    assert frame.time == pytest.approx(now - age) and frame.base_frame == "mast"


def test_a_frame_that_never_comes_is_a_fault_in_a_paused_process_too():
    result = run(running=lambda now: now % 0.5 < 0.1, frozen=lambda shot, pan: pan > 30)
    assert "frozen" in result.fault


@pytest.mark.parametrize("kind", [Fault, InputError])
def test_what_keeps_an_object_from_being_cut_out_is_the_episodes_reason(live, monkeypatch, kind):
    def refuse(backdrop, pixels, hidden):
        raise kind("no object found")

    monkeypatch.setattr(Backdrop, "mask", refuse)
    graph = live(rig="turntable", timeout=0.3)
    graph.start()
    graph.until(lambda: graph.state.status == "fault")
    assert "no object found" in graph.state.reason
