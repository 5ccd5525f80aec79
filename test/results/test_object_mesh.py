import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from solids import SIZE, animal, camera_of

from look_around_ros.settings.motion import Pose

from helpers import look_around


def test_explore_writes_a_closed_coloured_mesh_where_the_original_is():
    animal()
    assert look_around("explore", "animal.glb", "--fixed-tilt", 10, "--glimpses", 5) == 0
    facts = json.loads(Path("out/animal/episode.json").read_text())["object"]
    assert facts["unit"] == "m"
    assert facts["box"]["size"] == pytest.approx(SIZE, abs=0.015)
    assert facts["box"]["position"] == pytest.approx([0.55, -0.2, 0.05], abs=0.008)

    (mesh,) = trimesh.load("out/animal/object.glb").geometry.values()
    mesh.merge_vertices()
    assert mesh.is_volume
    assert mesh.bounds == pytest.approx(trimesh.load("animal.glb").bounds, abs=0.012)
    left, up, front = mesh.vertices.T
    red, green = mesh.visual.vertex_colors[:, :2].T
    assert (green > red)[front > 0.57].mean() > 0.75
    assert (red > green)[front < 0.53].mean() > 0.9
    seen = mesh.vertex_attributes["_SEEN"].ravel()
    underside = (up < 0.01) & (abs(left + 0.2) < 0.02) & (abs(front - 0.5) < 0.04)
    assert seen[underside].mean() < 0.1 < 0.5 < seen[~underside].mean()


def test_a_mesh_of_no_stated_unit_gets_none():
    assert look_around("explore", "mug", "--glimpses", 1) == 0
    facts = json.loads(Path("out/mug/episode.json").read_text())["object"]
    assert (facts["unit"], facts["frame"]) == ("unknown", None)


def test_a_texture_is_drawn_the_right_way_up():
    texture = np.zeros((8, 8, 3), np.uint8)
    texture[:4, :4, 0] = 255
    corners = [(0, -1, -1), (0, 1, -1), (0, 1, 1), (0, -1, 1)]
    visual = trimesh.visual.TextureVisuals(
        [(0, 0), (1, 0), (1, 1), (0, 1)], image=Image.fromarray(texture)
    )
    sign = trimesh.Trimesh(corners, [(0, 1, 2), (0, 2, 3)], visual=visual)
    red = camera_of("sign.glb", sign)(Pose(0, 0), (20, 20)).pixels[..., 0]
    assert red[6, 6] > 250
    assert red[6, 14] == red[14, 6] == red[14, 14] == 0
