"""A picture that only has a panorama's shape is never silently taken for one."""

import contextlib
import io
import tempfile
from pathlib import Path

import cv2
import numpy as np
import py360convert
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from look_around_ros.errors import InputError
from look_around_ros.results.pictures import gpano
from look_around_ros.worlds.scene_files import read_panorama

from helpers import SHARED, needs_shared, pixels, refusal, scene

SPHERES = [pixels(scene(name), (512, 256)) for name in ("interior", "courtyard", "forest")]
CLEAN = SPHERES[0]
spheres = st.builds(
    lambda which, turn: np.roll(SPHERES[which], turn, 1), st.integers(0, 2), st.integers(0, 511)
)


def read(name):
    return read_panorama(Path(name), 256)


def message(picture, rows=256):
    """What a user is told of this picture, saved at 2:1."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stderr(io.StringIO()) as told,
    ):
        picture.resize((2 * rows, rows)).save(f"{folder}/a.png", compress_level=0)
        try:
            read(f"{folder}/a.png")
        except InputError as error:
            return str(error)
    return told.getvalue()


def with_hole(picture):
    picture = picture.convert("RGBA")
    picture.paste((0, 0, 0, 0), (0, 0, 9, 9))
    return picture


@given(spheres, st.sampled_from([256, 512]), st.booleans())
def test_a_sphere_passes_without_a_word(sphere, rows, holed):
    picture = Image.fromarray(sphere)
    assert message(with_hole(picture) if holed else picture, rows) == ""


@given(
    spheres,
    st.integers(40, 110),
    st.integers(-40, 40),
    st.sampled_from([16, 48, 256, 512]),
    st.sampled_from([0, 8, (0, 30), (50, 0)]),
    st.booleans(),
)
def test_a_photograph_is_named(sphere, fov, tilt, rows, border, holed):
    view = Image.fromarray(py360convert.e2p(sphere, (fov, fov * 0.6), 0, tilt, (256, 512)))
    view = ImageOps.expand(view, border, "white")
    assert "plain photograph" in message(with_hole(view) if holed else view, rows)


@pytest.mark.parametrize("border", [8, (60, 0)])
def test_a_photograph_in_a_frame_or_between_side_bars_is_refused(border):
    view = Image.fromarray(py360convert.e2p(pixels(scene()), (90, 53), 70, 0, (256, 512)))
    assert "looks like a plain photograph" in message(ImageOps.expand(view, border, "white"))


def test_bars_are_no_poles_even_if_the_sides_meet():
    view = py360convert.e2p(CLEAN, 70, 0, 0, (200, 256))
    mirrored = ImageOps.expand(Image.fromarray(np.hstack([view, view[:, ::-1]])), (0, 28))
    assert "no poles" in message(mirrored)
    assert "bars for poles" in message(ImageOps.expand(Image.fromarray(CLEAN), (0, 28)))


@given(spheres, st.floats(0, 12), st.sampled_from([0, 1]), st.sampled_from([256, 512]))
def test_a_stereo_pair_is_named_though_disparity_varies(sphere, disparity, axis, width):
    y, x = np.mgrid[:256, :512].astype(np.float32)
    x += disparity * np.sin(x / 40) * np.sin(y / 50)
    other = cv2.remap(sphere, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    pair = np.concatenate([sphere[:, :width], other[:, :width]], axis)
    assert "stereo pair" in message(Image.fromarray(pair))


def dual_fisheye(sphere, radius=128, inwards=0, roll=0, ground=0):
    """Two lenses of 190 degrees, back to back, in a frame of 512x256."""
    y, x = np.mgrid[:256, :512] + 0.5
    back = x > 256
    spot = (x - np.where(back, 384 - inwards, 128 + inwards) + 1j * (y - 128)) / radius
    off_axis, around = np.abs(spot) * np.radians(95), np.angle(spot) + roll
    right, down = np.sin(off_axis) * np.cos(around), np.sin(off_axis) * np.sin(around)
    pan, tilt = np.arctan2(right, np.cos(off_axis)) + np.pi * back, np.arcsin(down)
    picture = sphere[np.int64((tilt / np.pi + 0.5) * 255), np.int64(pan / np.pi * 256) % 512]
    noise = np.random.default_rng(0).integers(0, 6, picture.shape)
    return Image.fromarray(np.uint8(np.where(np.abs(spot)[..., None] > 1, ground + noise, picture)))


@given(
    spheres,
    st.integers(80, 155),
    st.integers(0, 16),
    st.floats(0, 6),
    st.sampled_from([0, 128, 250]),
)
def test_a_dual_fisheye_picture_is_refused(sphere, radius, inwards, roll, ground):
    told = message(dual_fisheye(sphere, radius, inwards, roll, ground))
    assert "dual fisheye" in told and "stitch it first" in told


def test_a_dual_fisheye_picture_of_another_shape_is_named_too():
    picture = dual_fisheye(CLEAN)
    for other in (picture.crop((0, 0, 512, 288)), picture.rotate(90, expand=True)):
        other.save("raw.jpg")
        with pytest.raises(InputError, match="dual fisheye"):
            read("raw.jpg")


def test_a_sphere_with_black_poles_is_no_dual_fisheye():
    for rows in (3, 20, 60):
        capped = np.pad(CLEAN[rows:-rows], [(rows, rows), (0, 0), (0, 0)])
        assert "fisheye" not in message(Image.fromarray(capped))


@needs_shared
def test_no_real_photograph_passes_and_no_real_sphere_is_refused():
    for path in sorted((SHARED / "photos" / "val").iterdir()):
        assert "plain photograph" in message(Image.open(path).crop((0, 56, 224, 168))), path
    for path in (SHARED / "panoramas" / "val").rglob("*.jpg"):
        assert read(path).shape == (256, 512, 4)


def test_what_is_no_sphere_is_named(capsys):
    other_eye, view = (
        np.roll(CLEAN, 3, 1),
        py360convert.e2p(pixels(scene()), (90, 53), 70, 0, (256, 512)),
    )
    files = {
        "tall.png": (np.vstack([CLEAN, other_eye]), "stereo pair"),
        "wide.png": (np.hstack([CLEAN, other_eye]), "stereo pair"),
        "squeezed.png": (np.vstack([CLEAN, other_eye])[::2], "stereo pair"),
        "half turn.png": (np.hstack([CLEAN[:, :256], other_eye[:, :256]]), "stereo pair"),
        "wide photo.png": (view, "plain photograph"),
        "strip.png": (CLEAN[90:170], "without GPano tags"),
    }
    for name, (picture, cause) in files.items():
        Image.fromarray(picture).save(name)
        assert cause in refusal(capsys, "explore", name), name
    Image.fromarray(view).save("vouched.jpg", xmp=gpano(512, 256).encode())
    assert read("vouched.jpg")[..., 3].all()
    Image.fromarray(CLEAN[:, :400]).save("cut.jpg", xmp=gpano(512, 256).encode())
    assert "does not fit its GPano" in refusal(capsys, "explore", "cut.jpg")


@given(st.integers(0, 999), st.sampled_from([2, 4, 8, 16, 32]), st.sampled_from([0, 1, 2]))
def test_a_drawing_is_read_even_if_it_is_the_same_ahead_and_behind(seed, rows, smoothing):
    blocks = np.random.default_rng(seed).integers(0, 255, (rows, 2 * rows, 3), np.uint8)
    for drawing in (blocks, np.tile(blocks[:, :rows], (1, 2, 1)))[: 1 if smoothing else 2]:
        Image.fromarray(cv2.resize(drawing, (512, 256), interpolation=smoothing)).save("a.bmp")
        assert read("a.bmp").shape == (256, 512, 4)


def test_a_test_pattern_is_read():
    y, x = np.mgrid[:256, :512]
    noise = np.random.default_rng(0).integers(0, 255, (256, 512))
    for pattern in (x // 2, (x // 32 + y // 32) % 2 * 255, noise, 0 * x):
        Image.fromarray(pattern.astype(np.uint8)).save("pattern.png")
        assert (read("pattern.png")[..., 0] == pattern).all()
