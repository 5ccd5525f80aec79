"""Telling an object from its table, its plate and its neighbours by depth."""

from types import SimpleNamespace

import numpy as np
import pytest

from look_around_ros.errors import InputError
from look_around_ros.rig.depth_masks import standing_out
from look_around_ros.rig.layers import decode_depth

from staged import LENS, camera_at, overlap, shot

ROUGHLY_UP = camera_at(0, 45).axes[:, 2]


@pytest.mark.parametrize("noise", [0, 0.001])
def test_neither_the_plate_nor_a_neighbour_is_object(noise):
    camera = camera_at(30)
    _, depth, true = shot(camera)
    depth[10:50, 5:40] = 0.45
    depth += np.random.default_rng(0).normal(0, noise, depth.shape).astype(np.float32)
    depth[80:88, 118:126] = 0
    mask, level = standing_out(depth, LENS, ROUGHLY_UP, on_plate=True)
    assert overlap(mask, true) > 0.93 and mask[80:88, 118:126].all()
    assert level.up == pytest.approx(camera.axes[:, 2], abs=0.01)


def test_a_bare_table_holds_no_object():
    depth = shot(camera_at(0, 60), present=False)[1]
    with pytest.raises(InputError, match="no object found"):
        standing_out(np.full_like(depth, 0.5), LENS, np.array([0, 0, -1.0]))


@pytest.mark.parametrize(
    ("encoding", "values"),
    [("16UC1", np.array([500, 0, 7], ">u2")), ("32FC1", np.array([0.5, np.nan, 7], ">f4"))],
)
def test_depth_is_read_in_metres_whatever_its_padding_and_byte_order(encoding, values):
    size = {"height": 1, "width": 2, "step": values.nbytes, "is_bigendian": 1}
    message = SimpleNamespace(encoding=encoding, data=values.tobytes(), **size)
    assert decode_depth(message).tolist() == [[0.5, 0]]
