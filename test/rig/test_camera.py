"""Decoding, lenses and the choice of a frame, without ROS."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from look_around_ros.errors import Fault, InputError
from look_around_ros.rig.calibration import LensSource, read_calibration
from look_around_ros.rig.capture import Capture
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.measure import Turn, measure
from look_around_ros.rig.rectify import rectify
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.simulation import ENCODINGS, SimSettings
from look_around_ros.simulation.camera import SimulatedCamera, panorama_renderer
from look_around_ros.simulation.encodings import encode

from helpers import LENS, SHARED, degrees, image_message, needs_shared, psnr, scene

ORANGE = np.full((8, 12, 3), (220, 120, 30), np.uint8)
RENDER = panorama_renderer(scene())


def tiled(row, *more_rows):
    return np.tile(np.array([row, *more_rows], np.uint8), (8 // (1 + len(more_rows)), 6))


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        # By BT.601 this orange is Y 136, U 74, V 178.
        ("yuv422", tiled([74, 136, 178, 136])),
        ("yuv422_yuy2", tiled([136, 74, 136, 178])),
        ("nv21", np.vstack([tiled([136, 136]), tiled([178, 74])[:4]])),
        ("bgr8", tiled([30, 120, 220] * 2)),
        ("bayer_rggb8", tiled([220, 120], [120, 30])),
        ("bayer_grbg8", tiled([120, 220], [30, 120])),
        ("rgb16", tiled([0, 220, 0, 120, 0, 30] * 2)),
    ],
)
@pytest.mark.parametrize("padding", [0, 5])
def test_known_bytes_give_known_colours(encoding, rows, padding):
    padded = np.pad(rows, [(0, 0), (0, padding)], constant_values=255)
    decoded = decode(image_message(padded, encoding, height=8, width=12))
    assert np.abs(decoded.astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_simulated_encoding_decodes(encoding):
    message = image_message(encode(ORANGE, encoding), encoding, height=8, width=12)
    expected = 140 if encoding.startswith("mono") else ORANGE
    assert np.abs(decode(message).astype(int) - expected).max() <= 2


def test_big_endian_and_compressed_frames():
    deep = (ORANGE.astype(np.uint16) * 256).astype(">u2")
    assert (
        np.abs(decode(image_message(deep, "rgb16", is_bigendian=1)).astype(int) - ORANGE).max() <= 1
    )
    for form, stored in (("png", ORANGE[..., ::-1]), ("rgb8; png compressed rgb8", ORANGE)):
        message = SimpleNamespace(format=form, data=cv2.imencode(".png", stored)[1].tobytes())
        assert np.array_equal(decode(message), ORANGE)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image_message(ORANGE, step=12), "step 12"),
        (image_message(ORANGE, data=b"short"), "5 bytes"),
        (image_message(ORANGE, "32FC1"), "names no colours"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "cannot decompress"),
    ],
)
def test_a_broken_frame_is_named(message, cause):
    with pytest.raises(InputError, match=cause):
        decode(message)


def lens_from(size=(480, 640), rig=None, **fields):
    roi = SimpleNamespace(width=0, height=0, x_offset=0, y_offset=0)
    empty = {"k": [0] * 9, "p": [0] * 12, "d": [], "distortion_model": "", "roi": roi}
    source = LensSource(rig or Rig())
    source.hear(
        SimpleNamespace(
            **empty | {"height": 480, "width": 640, "binning_x": 0, "binning_y": 0} | fields
        )
    )
    return source.calibration(size).lens


def test_a_lens_is_never_guessed():
    k = LENS.matrix((480, 640))
    assert lens_from(k=k).fov_deg == pytest.approx((60, 45))
    assert lens_from(p=[*k[:3], 0, *k[3:6], 0, *k[6:], 0]).fov_deg == pytest.approx((60, 45))
    assert lens_from((240, 320), k=k, binning_x=2, binning_y=2).fov_deg == pytest.approx((60, 45))
    assert lens_from(rig=Rig(fov=(70, 50))).fov_deg == pytest.approx((70, 50))
    with pytest.raises(InputError, match="no focal length"):
        lens_from()
    with pytest.raises(InputError, match="for 640x480 images, not 1280x720"):
        lens_from((720, 1280), k=k)
    with pytest.raises(InputError, match="distortion model"):
        lens_from(k=k, d=[0.1], distortion_model="magic")


@pytest.mark.parametrize("roll", [0, 90, 180, -7])
@pytest.mark.parametrize(
    "distortion", [(), (-0.3, 0.1, 0.002, 0, 0), (0.1, 0.2, 0, 0, 0, 0.4, 0.1, 0), (0.02, 0, 0, 0)]
)
def test_a_real_lens_becomes_an_upright_pinhole(distortion, roll):
    camera = SimulatedCamera(
        Rig(camera_roll=roll), SimSettings(sim_distortion=distortion, sim_width=320), RENDER
    )
    pose = degrees(-80, 5)
    upright, lens = rectify(camera.expose(pose, 0), camera.calibration, roll)
    assert psnr(upright, RENDER(pose, lens, upright.shape[:2])) > 33
    assert min(lens.fov_deg) > 37


def test_a_simulated_rectified_topic_is_not_distorted():
    lens = SimSettings(sim_distortion=(-0.3, 0.1, 0, 0, 0), sim_width=160)
    camera, pose = SimulatedCamera(Rig(image_topic="image_rect"), lens, RENDER), degrees(-80, 5)
    assert psnr(camera.expose(pose, 0), RENDER(pose, LENS, camera.calibration.size)) > 50


def test_a_camera_turned_clockwise_has_the_sky_on_its_left():
    def sky_above(pose, lens, size):
        return np.repeat(np.linspace(255, 0, size[0]).astype(np.uint8), size[1] * 3).reshape(
            *size, 3
        )

    image = SimulatedCamera(Rig(camera_roll=90), SimSettings(), sky_above).expose(degrees(0, 0), 0)
    assert image[:, :9].mean() > 240 and image[:, -9:].mean() < 15


@needs_shared
def test_calibration_files_from_other_tools():
    files = sorted((SHARED / "formats" / "calibration").glob("*/*"))
    found = {path.name: read_calibration(path) for path in files}
    assert found["calib5.ini"].lens.matrix((480, 640))[0] == pytest.approx(369.344588)
    assert [found[n].model for n in ("calib8.ini", "p22021_equidist.yaml")] == [
        "rational_polynomial",
        "equidistant",
    ]
    for calibration in found.values():
        _, lens = rectify(np.zeros((*calibration.size, 3), np.uint8), calibration, 0)
        assert 0.8 < lens.fov_deg[0] / calibration.lens.fov_deg[0] < 1.3


def captured(latency=0.1, stamp=lambda exposed, now: exposed, picture=None):
    """Glimpses at pan 0, and at pan 40 after a turn from time 2 to 3: the pans that they show."""
    rig = Rig(fov=(60, 45), latency=0.1)
    capture, shown = Capture(rig, LensSource(rig), None), []
    for tick in range(200):
        now, exposed = tick / 20, tick / 20 - latency
        capture.joints.update(rig.joints, degrees(40 * np.clip(now - 2, 0, 1), 0), now)
        if tick in (4, 62):
            capture.want(capture.joints.pose, now)
        pan = 40 * np.clip(exposed - 2, 0, 1)
        image = RENDER(degrees(pan, 0), LENS, (48, 64)) if picture is None else picture(pan, now)
        time = stamp(exposed, now)
        if capture.offer(image_message(image), time, now - time, now):
            shown.append((pan, now))
        capture.check(now)
    return shown


@pytest.mark.parametrize("latency", [0.1, 0.6, 1.5, 3])
@pytest.mark.parametrize(
    "stamp",
    [
        lambda e, n: e,
        lambda e, n: n,
        lambda e, n: 0,
        lambda e, n: -e,
        lambda e, n: e + 37,
        lambda e, n: e - 37,
    ],
)
def test_a_late_frame_is_never_taken_for_a_new_one(latency, stamp):
    try:
        assert [pan for pan, _ in captured(latency, stamp)] == [0, 40]
    except Fault:
        assert latency == 3


@pytest.mark.parametrize("frozen_at", [0, 20])
def test_a_frozen_camera_gives_no_glimpse(frozen_at):
    with pytest.raises(Fault, match="frozen"):
        captured(picture=lambda pan, now: RENDER(degrees(min(pan, frozen_at), 0), LENS, (48, 64)))


def test_noise_a_passer_by_and_a_blank_wall_do_not_hold_up_a_glimpse():
    noise = np.random.default_rng(0)

    def busy(pan, now):
        image = RENDER(degrees(pan, 0), LENS, (240, 320)) + noise.normal(0, 5, (240, 320, 3))
        image[150:, int(now * 20) :][:, :25] = 40
        return image.clip(0, 255).astype(np.uint8)

    for picture in (busy, lambda pan, now: np.full((48, 64, 3), 200, np.uint8)):
        assert captured(picture=picture)[1][1] < 3.5


def test_it_waits_for_the_exposure():
    def converging(pan, now):
        gain = 1 - 0.5 * math.exp(-max(now - 3, 0) / 0.3)
        return (RENDER(degrees(pan, 0), LENS, (48, 64)) * gain).astype(np.uint8)

    assert 3.8 < captured(picture=converging)[1][1] < 4.5


@pytest.mark.parametrize(
    ("signs", "roll", "tilt"),
    [((1, 1), 0, 0), ((-1, 1), 12, 25), ((1, -1), -75, -10), ((-1, -1), 0, 0)],
)
def test_small_turns_reveal_signs_roll_lens_and_latency(signs, roll, tilt):
    camera = SimulatedCamera(
        Rig(camera_roll=roll), SimSettings(sim_fov=(74, 44), sim_width=400), RENDER
    )
    turns = []
    for axis, sign in enumerate(signs):
        times = np.arange(0, 2, 0.1)
        poses = [
            degrees(-70 + a, tilt) if axis == 0 else degrees(-70, tilt + a)
            for a in sign * 12 * np.clip(times - 0.55, 0, 1)
        ]
        pictures = [camera.expose(pose, 0)[..., 1].copy() for pose in poses]
        angles = np.radians(12 * np.clip(times - 0.3, 0, 1))
        turns.append(
            Turn(list(zip(times, pictures, strict=True)), list(zip(times, angles, strict=True)))
        )
    rig = measure(turns, Rig()).applied(Rig(tilt_limits=(-10, 50)), keep_lens=False)
    assert (rig.pan_sign, rig.tilt_sign) == signs
    assert rig.tilt_limits == ((-10, 50) if signs[1] > 0 else (-50, 10))
    assert rig.camera_roll == pytest.approx(roll, abs=0.5)
    assert rig.fov == pytest.approx((74, 44), rel=0.02)
    assert rig.latency == pytest.approx(0.3, abs=0.03)
