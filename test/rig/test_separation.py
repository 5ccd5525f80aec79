"""Finding the object in a picture, and saying so when there is none."""

import functools
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.files import shipped
from look_around_ros.geometry import object_views
from look_around_ros.rig.separation import Backdrop
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.rig import Rig
from look_around_ros.worlds.meshes import Mesh
from look_around_ros.worlds.object_files import photographs

from helpers import SHARED, degrees, look_around, needs_shared, pixels, refusal, scene

TURNS = range(0, 360, 60)
ROOM = pixels(scene("interior"), (320, 240))


def studio(cloth=(230, 230, 225), plate=(242, 242, 242)):
    picture = ROOM.copy()
    picture[10:230, 50:270] = cloth
    return cv2.ellipse(picture, (160, 185), (95, 35), 0, 0, 360, plate, -1)


SCENES = {
    "room": ROOM,
    "clipped": cv2.convertScaleAbs(ROOM, alpha=2.2),
    "cloth": studio(),
    "plate": cv2.circle(np.zeros_like(ROOM), (160, 140), 70, (170, 170, 170), -1),
}


@functools.cache
def chair(turn):
    shades = Mesh(shipped("sim", "objects", "chair.off")).render(*degrees(turn, 30), 200)
    return np.pad(shades, [(20, 20), (60, 60)])


def with_object(empty, shades):
    paint = (0.4 + 0.6 * shades[..., None]) * (20, 60, 200)
    return np.where(shades[..., None] > 0, paint, empty).astype(np.uint8)


def shot(picture, seed, noise=3, gain=1.0, gamma=1.0):
    exposed = 255 * (picture / 255) ** gamma * gain
    grain = np.random.default_rng(seed).normal(0, noise, picture.shape)
    return (exposed + grain).clip(0, 255).astype(np.uint8)


def overlap(cut, shades):
    found, true = (
        (cut[..., 3] > 127, shades[:, 40:280] > 0) if cut.ndim == 3 else (cut > 127, shades > 0)
    )
    return (found & true).sum() / (found | true).sum()


def folder_of(pictures, background=None, turns=TURNS):
    folder, rows = Path("thing"), ["path,turn_deg,elevation_deg"]
    folder.mkdir()
    for turn, picture in zip(turns, pictures, strict=True):
        Image.fromarray(picture).save(folder / f"{turn}.png", compress_level=0)
        rows.append(f"{turn}.png,{turn},30")
    if background is not None:
        Image.fromarray(background).save(folder / "background.png")
    (folder / "views.csv").write_text("\n".join(rows))
    return folder


def backdrop_of(picture, **settings):
    backdrop = Backdrop(Rig(subject="object", **settings))
    if picture is not None:
        backdrop.keep(picture)
    return backdrop


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize(
    ("noise", "gain", "gamma"), [(0, 1, 1), (12, 1, 1), (3, 0.7, 1), (3, 1.3, 1), (3, 1, 0.8)]
)
def test_an_empty_turntable_is_no_object_through_noise_shake_and_drift(name, noise, gain, gamma):
    backdrop = backdrop_of(shot(SCENES[name], 0, noise))
    with pytest.raises(InputError, match="no object found"):
        backdrop.mask(shot(np.roll(SCENES[name], 1, 1), 1, noise, gain, gamma))


@pytest.mark.parametrize("level", [0, 12, 30])
def test_an_empty_black_backdrop_is_no_object(level):
    with pytest.raises(InputError, match="no object found"):
        backdrop_of(None, background="black").mask(shot(np.full_like(ROOM, level), 0, 6))


@pytest.mark.parametrize("name", ["room", "clipped", "cloth"])
@pytest.mark.parametrize(("noise", "gain"), [(12, 1), (3, 0.7), (3, 1.3)])
def test_an_object_is_found_through_noise_and_drift(name, noise, gain):
    picture = shot(with_object(SCENES[name], chair(60)), 1, noise, gain)
    assert overlap(backdrop_of(shot(SCENES[name], 0, noise)).mask(picture), chair(60)) > 0.9


def banded(picture, seed, strength, bands, turns):
    """Frame number `seed` under mains light, from a camera that is rolled by quarter `turns`."""
    rolled = np.rot90(picture, turns)
    phase = bands * np.arange(len(rolled)) / len(rolled) + seed * 100 / 15
    gains = 1 + strength * np.sin(2 * np.pi * phase)
    return shot(np.rot90(rolled * gains[:, None, None], -turns), seed)


FLICKERS = [(0.03, 2.5, 0), (0.06, 8, 1), (0.2, 0.7, 1), (0.2, 8, 0)]


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("light", FLICKERS)
def test_the_bands_of_flickering_light_are_no_object(name, light):
    backdrop = backdrop_of(banded(SCENES[name], 0, *light))
    with pytest.raises(InputError, match="no object found"):
        backdrop.mask(banded(SCENES[name], 1, *light))


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("light", FLICKERS)
def test_an_object_keeps_its_outline_under_flickering_light(name, light):
    backdrop = backdrop_of(banded(SCENES[name], 0, *light))
    picture = banded(with_object(SCENES[name], chair(60)), 1, *light)
    assert overlap(backdrop.mask(picture), chair(60)) > 0.9


def test_a_grey_object_as_wide_as_the_region_is_not_taken_for_a_band():
    cloth, bar = np.full_like(ROOM, 200), np.zeros(ROOM.shape[:2])
    bar[100:140] = 1
    picture = np.where(bar[..., None] > 0, 150, cloth)
    assert overlap(backdrop_of(shot(cloth, 0)).mask(shot(picture, 1)), bar) > 0.9


def test_a_grey_object_before_a_clipped_backdrop_is_not_taken_for_a_band():
    white = np.full_like(ROOM, 255)
    picture = np.where(chair(60)[..., None] > 0, 190, white)
    assert overlap(backdrop_of(shot(white, 0)).mask(shot(picture, 1)), chair(60)) > 0.9


def test_a_grey_object_that_hides_its_plate_is_not_taken_for_a_band():
    ball = cv2.circle(np.zeros(ROOM.shape[:2]), (160, 120), 115, 1, -1)
    picture = np.where(ball[..., None] > 0, 130, SCENES["plate"])
    assert overlap(backdrop_of(shot(SCENES["plate"], 0)).mask(shot(picture, 1)), ball) > 0.9


def test_a_flat_object_seen_edge_on_is_still_an_object():
    edge = np.zeros(ROOM.shape[:2])
    edge[40:200, 160] = 1
    assert overlap(backdrop_of(studio()).mask(with_object(studio(), edge)), edge) > 0.9


def test_the_message_for_another_scene_fits_the_background_that_was_given():
    with pytest.raises(InputError, match=r"does not match the background picture.*region"):
        backdrop_of(ROOM[::-1]).mask(studio())
    with pytest.raises(InputError, match=r"not black.*look_around/background"):
        backdrop_of(None, background="black").mask(studio())
    with pytest.raises(InputError, match=r"take background.png again") as refused:
        list(photographs(folder_of([studio()] * 6, ROOM[::-1])))
    assert "region" not in str(refused.value)


@pytest.mark.parametrize(
    ("empty", "background"),
    [(studio(), studio()), (studio(), None), (ROOM * 0, None), (np.zeros((9, 9, 4)), None)],
    ids=["background", "cloth", "black", "alpha"],
)
def test_photographs_of_an_empty_turntable_are_no_object(capsys, empty, background):
    noise = 3 if empty.shape[2] == 3 else 0
    folder = folder_of([shot(empty, t, noise, 0.85 + t / 1000) for t in TURNS], background)
    assert "no object found" in refusal(capsys, "explore", folder)


def test_a_live_empty_turntable_ends_in_no_object_found_and_so_does_its_bag(live, capsys):
    from std_srvs.srv import SetBool

    graph = live(rig="turntable", record=True, timeout=0.6)
    graph.call("/sim/object_present", SetBool.Request(data=False), SetBool)
    graph.start()
    graph.until(lambda: graph.health["recorder"].get("closed") == graph.state.episode)
    assert graph.state.status != "finished" and "no object found" in graph.state.reason
    (bag,) = Path("out").glob("*-bag")
    flags = "--rig", "turntable", "--background", "black"
    assert "no object found" in refusal(capsys, "replay", bag, *flags)


@pytest.mark.parametrize(
    "empty", [studio(), studio((40, 150, 70), (45, 160, 75))], ids=["white", "green"]
)
def test_an_object_before_a_cloth_is_separated_without_a_background_picture(empty):
    folder = folder_of([shot(with_object(empty, chair(t)), t, 3, 1 - t / 2000) for t in TURNS])
    cuts = [cut for _, cut in photographs(folder)]
    assert min(overlap(cut, chair(t)) for cut, t in zip(cuts, TURNS, strict=True)) > 0.93
    assert look_around("explore", folder, "--out", "out") == 0


def test_a_plate_in_a_colour_of_its_own_is_not_object():
    folder = folder_of([with_object(studio(plate=(200, 30, 160)), chair(turn)) for turn in TURNS])
    assert overlap(next(photographs(folder))[1], chair(0)) > 0.93


def test_an_object_that_looks_the_same_all_round_asks_for_a_background_picture(capsys):
    folder = folder_of([with_object(studio(), chair(0))] * 6)
    line = refusal(capsys, "explore", folder)
    assert all(text in line for text in ("not black", "no background picture", "alpha"))
    Image.fromarray(studio()).save(folder / "background.png")
    assert overlap(next(photographs(folder))[1], chair(0)) > 0.95


def test_of_several_photographs_near_a_view_the_nearest_counts():
    turns = (350, 0, 10, 20, 28, 40)
    pictures = [np.full((8, 8, 4), 200, np.uint8) for _ in turns]
    kept = photographs(folder_of(pictures, turns=turns))
    assert [round(pose.degrees()[0]) for pose, _ in kept] == [0, 28]
    views = object_views.gather([(degrees(0, 0), pictures[0]), (degrees(10, 0), pictures[1] * 0)])
    assert views[object_views.nearest_cell(0, 0), :-1].min() > 150


@needs_shared
def test_a_real_turntable_is_separated_as_it_comes():
    areas = [cut[..., 3].mean() / 255 for _, cut in photographs(SHARED / "captures/toy_dinosaur")]
    assert len(areas) == 12 and min(areas) > 0.13 and max(areas) < 0.22


@pytest.mark.parametrize("by_flag", [False, True])
@pytest.mark.parametrize("backdrop", [{}, {"sim_backdrop": "forest"}])
def test_a_simulation_neither_reads_nor_overwrites_the_real_background(by_flag, backdrop):
    Image.fromarray(ROOM).save("empty.png")
    background = "" if by_flag else "background: empty.png"
    Path("mine.yaml").write_text(f"subject: object\n{background}")
    given = {"rig": "mine.yaml"} | ({"background": "empty.png"} if by_flag else {})
    simulated = Backdrop(Graph.build(given | backdrop | {"sim": True}).rig)
    assert bool(simulated.lack()) == bool(backdrop)
    simulated.keep(studio())
    assert not simulated.lack() and np.array_equal(pixels("empty.png"), ROOM)
    Backdrop(Graph.build(given).rig).keep(studio())
    assert np.array_equal(pixels("empty.png"), studio())
