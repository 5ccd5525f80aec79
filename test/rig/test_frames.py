"""Pixels on their way in, as compressed messages and as arrays."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.decoding import decode
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.simulation.encodings import encode

from helpers import LENS, pixels, psnr, scene

ORANGE = np.full((8, 12, 3), (220, 120, 30), np.uint8)
PICTURE = pixels(scene(), (64, 48))


def compressed(form, rows):
    suffix = next(f".{codec}" for codec in ("jpeg", "png", "tiff") if codec in form)
    options = [cv2.IMWRITE_JPEG_QUALITY, 100] if suffix == ".jpeg" else []
    data = cv2.imencode(suffix, rows, options)[1]
    return SimpleNamespace(format=form, data=data.tobytes())


@pytest.mark.parametrize(
    ("form", "stored"),
    [
        ("rgb8; tiff compressed ", "rgb8"),
        ("rgb16; tiff compressed ", "rgb16"),
        ("rgba8; tiff compressed ", "rgba8"),
        ("bgr8; tiff compressed ", "bgr8"),
        ("bgra8; tiff compressed ", "bgra8"),
        ("tiff", "bgr8"),
        ("rgb8; jpeg compressed bgr8", "bgr8"),
        ("bayer_rggb8; jpeg compressed bgr8", "bgr8"),
        ("bayer_rggb8; jpeg compressed ", "bayer_rggb8"),
        ("bayer_rggb8; jpeg compressed bayer_rggb8", "bayer_rggb8"),
        ("bayer_gbrg16; png compressed ", "bayer_gbrg16"),
        ("bayer_grbg8; tiff compressed ", "bayer_grbg8"),
    ],
)
def test_a_compressed_frame_has_the_colours_that_image_transport_put_in(form, stored):
    assert np.abs(decode(compressed(form, encode(ORANGE, stored))).astype(int) - ORANGE).max() <= 2


def test_a_bayer_jpeg_that_is_already_grey_is_not_demosaiced_again():
    grey = encode(PICTURE, "mono8")
    decoded = decode(compressed("bayer_rggb8; jpeg compressed mono8", grey))
    assert psnr(decoded, grey[..., None]) > 50


def test_a_compressed_depth_picture_is_refused():
    with pytest.raises(InputError, match="holds no colours"):
        decode(compressed("32FC1; tiff compressed ", np.ones((8, 8), np.float32)))


@pytest.mark.filterwarnings("error:The given NumPy array is not writable")
def test_a_frame_takes_any_array_of_bytes_and_any_pair_of_angles():
    agent = load_agent("sphere")

    def belief(picture, pose):
        explorer = Explorer(agent, "random", Head(), Budget())
        explorer.see(Frame(picture, pose, LENS))
        return explorer.predict().pixels

    expected = belief(PICTURE, Pose(0.5, 0.25))
    for picture in (
        encode(PICTURE, "bgr8")[..., ::-1],
        np.frombuffer(PICTURE.tobytes(), np.uint8).reshape(PICTURE.shape),
        np.asfortranarray(PICTURE[::-1])[::-1],
        Image.fromarray(PICTURE),
    ):
        assert belief(picture, np.array([0.5, 0.25])).equal(expected)


@pytest.mark.parametrize(
    ("picture", "pose", "cause"),
    [
        (PICTURE / 255, (0, 0), "must be uint8, from 0 to 255, not float64"),
        (PICTURE.transpose(2, 0, 1), (0, 0), r"not \(3, 48, 64\)"),
        (PICTURE[..., 0], (0, 0), r"not \(48, 64\)"),
        (PICTURE[:0], (0, 0), r"not \(0, 64, 3\)"),
        (PICTURE, (math.nan, 0), "finite pan and tilt"),
    ],
)
def test_a_frame_of_the_wrong_type_or_shape_is_named(picture, pose, cause):
    with pytest.raises(InputError, match=cause):
        Frame(picture, pose, LENS)


def test_an_impossible_lens_is_named():
    with pytest.raises(InputError, match="between 0 and 180 degrees, not 200 x 45"):
        Lens.from_fov(200, 45)
    with pytest.raises(InputError, match="no focal length"):
        Lens.from_matrix([0] * 9, (48, 64))
