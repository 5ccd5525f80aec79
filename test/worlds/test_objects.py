import math
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from look_around_ros.batch_random import BatchRandom
from look_around_ros.files import shipped
from look_around_ros.geometry.lens import Lens
from look_around_ros.learning.augment import augment_objects
from look_around_ros.simulation.objects import ObjectRenderer
from look_around_ros.worlds.meshes import SUFFIXES, Mesh
from look_around_ros.worlds.object_files import read_object
from look_around_ros.worlds.objects import ObjectWorld
from look_around_ros.worlds.sets import prepare

from helpers import (
    CPU,
    SHARED,
    degrees,
    index,
    look_around,
    needs_shared,
    pixels,
    poses,
    psnr,
    refusal,
    result_of,
    scene,
)

PAPERS_AGENT = ("--agent", "lookaround-objects")
CHAIR = shipped("sim", "objects", "chair.off")


def test_turning_an_object_anticlockwise_brings_its_near_side_to_the_right():
    knob = trimesh.creation.box(
        (0.3, 0.3, 0.3), trimesh.transformations.translation_matrix((1, 0, 1))
    )
    pin = trimesh.creation.box(
        (0.01,) * 3, trimesh.transformations.translation_matrix((-1.15, 0, -1.15))
    )
    (knob + pin).export("knob.stl")

    def place(turn, elevation):
        return (
            np.argwhere(Mesh(Path("knob.stl")).render(*degrees(turn, elevation), 64) > 0).mean(0)
            - 31.5
        )

    assert place(0, 0)[0] < -15 and abs(place(0, 0)[1]) < 1
    assert place(30, 0)[1] > 8
    assert place(0, 90)[0] > 15


@pytest.mark.parametrize("suffix", ["obj", "glb", "stl", "ply"])
def test_format_place_and_size_do_not_change_the_views(suffix):
    mesh = trimesh.load(CHAIR, process=False)
    mesh.vertices = mesh.vertices * 900 + 5000
    if suffix in ("obj", "glb"):
        mesh.vertices = mesh.vertices[:, [1, 2, 0]]
    mesh.export(f"chair.{suffix}")
    assert psnr(read_object(Path(f"chair.{suffix}")), read_object(CHAIR)) > 45
    assert psnr(read_object(Path(f"chair.{suffix}"), "x"), read_object(CHAIR)) < 20


def test_augmented_objects_are_the_views_of_mirrored_meshes():
    mesh = trimesh.load(CHAIR, process=False)
    mesh.apply_transform(trimesh.transformations.rotation_matrix(0.5, (1, 0, 1)))
    mirrored = []
    for number, signs in enumerate([(1, 1, 1), (1, -1, 1), (1, 1, -1), (1, -1, -1)]):
        trimesh.Trimesh(mesh.vertices * signs, mesh.faces).export(f"{number}.ply")
        mirrored.append(torch.from_numpy(read_object(Path(f"{number}.ply"))))
    world = augment_objects(mirrored[0].expand(16, -1, -1), BatchRandom(0, 16, CPU), 0, True)
    gaps = (
        (world.pixels[:, None] - ObjectWorld.from_bytes(torch.stack(mirrored)).pixels)
        .abs()
        .flatten(2)
        .mean(2)
    )
    assert gaps.amin(1).max() < 1e-3 and len(gaps.argmin(1).unique()) == 4


def test_a_broken_mesh_is_named_and_skipped(tmp_path, capsys):
    Path("meshes").mkdir()
    Path("meshes/good.off").write_bytes(CHAIR.read_bytes())
    Path("meshes/junk.glb").write_text("junk")
    Path("meshes/points.obj").write_text("v 0 0 0\nv 1 1 1\n")
    assert len(prepare(tmp_path / "meshes", tmp_path / "set")) == 1
    assert [
        "junk.glb" in line or "points.obj" in line for line in capsys.readouterr().err.splitlines()
    ] == [True] * 2
    assert "junk.glb" in refusal(capsys, "explore", "meshes/junk.glb")


@needs_shared
def test_meshes_from_other_tools():
    files = [p for p in (SHARED / "formats" / "meshes").glob("*/*") if p.suffix.lower() in SUFFIXES]
    assert len(files) >= 28
    for path in files:
        assert 0.02 < (Mesh(path).render(0.4, 0.5, 64) > 0).mean() < 0.8, path


def test_explore_turns_a_mesh_and_keeps_colour_glimpses():
    assert look_around("explore", "mug", *PAPERS_AGENT, "--out", "out") == 0
    assert index("out/mug")["subject"] == "object" and len(np.unique(poses("out/mug"), axis=0)) == 4
    belief, seen = pixels("out/mug/belief.png"), pixels("out/mug/seen.png") > 0
    assert seen.mean() == pytest.approx(4 / 84)
    assert np.ptp(belief[seen], axis=1).max() > 100 and np.ptp(belief[~seen], axis=1).max() == 0


def test_a_view_between_rows_is_used_but_never_pasted_as_a_row():
    assert look_around("explore", "chair", *PAPERS_AGENT, "--fixed-tilt", 42, "--out", "out") == 0
    assert set(poses("out/chair")[:, 1]) == {42} and len(set(poses("out/chair")[:, 0])) == 4
    assert not pixels("out/chair/seen.png").any()


def test_photographs_at_known_angles_are_the_same_kind_of_world(capsys):
    folder, lens, rows = Path("things/chair"), Lens(1, 1), ["path,turn_deg,elevation_deg"]
    folder.mkdir(parents=True)
    Image.fromarray(ObjectRenderer(None, scene("forest"))(None, lens, (240, 320))).save(
        folder / "background.png"
    )
    for turn in range(0, 360, 30):
        picture = ObjectRenderer(Mesh(CHAIR), scene("forest"))(degrees(turn, 30), lens, (240, 320))
        Image.fromarray(picture).save(folder / f"{turn}.png")
        rows.append(f"{turn}.png,{turn},30")
    (folder / "views.csv").write_text("\n".join(rows))
    photographed, rendered = read_object(folder), read_object(CHAIR)
    known = photographed[:, -1] == 255
    assert np.flatnonzero(known).tolist() == list(range(48, 60))
    assert (
        psnr(
            *(
                255.0 * v[known, :-1] / v[known, :-1].max(1, keepdims=True)
                for v in (photographed, rendered)
            )
        )
        > 24
    )

    assert look_around("explore", folder, "--out", "out") == 0
    assert set(poses("out/chair")[:, 1]) == {30}
    result = result_of(
        capsys, "evaluate", "things", *PAPERS_AGENT, "--task", "turntable", "--fixed-tilt", 30
    )
    assert [m["policy"] for m in result["methods"]] == ["learned", "even", "random"]
    assert all(map(math.isfinite, result["error"])) and result["error"][-1] < result["error"][0]
