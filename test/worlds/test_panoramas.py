"""Panoramas and folders as people have them."""

import struct
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.calibration import read_calibration
from look_around_ros.sequencer.files import open_file
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.subjects import PHOTO
from look_around_ros.simulation.camera import panorama_renderer
from look_around_ros.worlds.scene_files import read_panorama, sample_or_file
from look_around_ros.worlds.sets import open_set

from helpers import (
    CPU,
    SHARED,
    degrees,
    look_around,
    needs_shared,
    pixels,
    poses,
    psnr,
    refusal,
    scene,
)

CLEAN = pixels(scene("interior"), (512, 256))
LINEAR = np.where(CLEAN < 10.3, CLEAN / 255 / 12.92, ((CLEAN / 255 + 0.055) / 1.055) ** 2.4)


def read(name, height=256):
    return read_panorama(Path(name), height)


def write_light(name, light):
    if name.lower().endswith(".hdr"):
        Path(name).write_bytes(cv2.imencode(".hdr", np.float32(light[..., ::-1]))[1])
    else:
        OpenEXR.File({}, {"RGB": np.ascontiguousarray(light, np.float32)}).write(name)


def write_faces(folder, names, change=lambda faces: faces):
    Path(folder).mkdir(exist_ok=True)
    aims = {"F": (0, 0), "R": (-90, 0), "B": (180, 0), "L": (90, 0), "U": (0, 90), "D": (0, -90)}
    render, lens = panorama_renderer(scene("interior")), Lens.from_fov(90, 90)
    faces = change({side: render(degrees(*aim), lens, (320, 320)) for side, aim in aims.items()})
    for side, name in zip("FRBLUD", names.split(), strict=True):
        Image.fromarray(faces[side]).save(Path(folder, name))


def crop_tags(left, top, width, height, full=8000):
    values = {"FullPanoWidth": full, "FullPanoHeight": full // 2, "CroppedAreaLeft": left}
    values |= {"CroppedAreaTop": top, "CroppedAreaImageWidth": width}
    values |= {"CroppedAreaImageHeight": height}
    return "".join(f"<GPano:{k}Pixels>{v}</GPano:{k}Pixels>" for k, v in values.items()).encode()


@pytest.mark.parametrize("name", ["a.webp", "a.TIFF", "a.bmp", "a.JPEG", "really a png.jpg"])
def test_every_format_reads_the_same(name):
    kind = "PNG" if "really" in name else None
    Image.fromarray(CLEAN).save(name, kind, lossless=True)
    assert psnr(read(name)[..., :3], CLEAN) > (29 if "JPEG" in name else 99)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_colour_reads_the_same(name):
    cv2.imwrite(name, CLEAN[..., ::-1] * np.uint16(257))
    assert (read(name)[..., :3] == CLEAN).all()


@pytest.mark.parametrize("suffix", [".hdr", ".EXR"])
def test_light_is_tone_mapped_whatever_its_unit(suffix):
    write_light(f"white at one{suffix}", LINEAR)
    assert psnr(read(f"white at one{suffix}")[..., :3], CLEAN) > 42
    sunny = LINEAR.copy()
    sunny[20:23, 50:53] = 5e4
    write_light(f"é dim{suffix}", sunny / 1024)
    write_light(f"bright{suffix}", sunny * 64)
    dim, bright = read(f"é dim{suffix}"), read(f"bright{suffix}")
    assert psnr(dim, bright) > 50 and 95 < np.median(bright[..., :3]) < 135
    assert np.corrcoef(bright[..., :3].ravel(), CLEAN.ravel())[0, 1] > 0.97


def test_light_that_is_not_a_number_stays_where_it_is():
    light = LINEAR * 9
    write_light("clean.exr", light)
    light[0, :3] = np.array([np.nan, np.inf, -4])[:, None]
    write_light("odd.exr", light)
    assert psnr(read("odd.exr")[1:], read("clean.exr")[1:]) > 50


@given(st.integers(0, 511), st.integers(0, 100), st.integers(150, 512), st.integers(100, 150))
def test_a_cropped_and_resized_photo_sphere_lands_where_its_tags_say(left, top, width, height):
    part = np.roll(CLEAN, -left, 1)[top : top + height, :width]
    tags = crop_tags(*(16 * n for n in (left, top, width, height, 512)))
    Image.fromarray(part).save("part.webp", lossless=True, method=0, quality=0, xmp=tags)
    layers = read("part.webp")
    known = layers[..., 3] == 255
    assert known.sum() == width * height and (layers[known][:, :3] == CLEAN[known]).all()


def cylinder(top, rows):
    """These rows of a full turn in 512 columns, counted down from the horizon."""
    below = np.arctan((top + np.arange(rows) + 0.5) * np.pi / 256)
    x, y = np.float32(np.meshgrid(np.arange(512), below * 256 / np.pi + 127.5))
    return Image.fromarray(cv2.remap(CLEAN, x, y, cv2.INTER_CUBIC))


@pytest.mark.parametrize(
    ("top", "rows", "tagged_top", "tagged_rows"),
    [
        (-70, 100, -70, 100),  # As specified: from the horizon.
        (-140, 280, -140, 280),
        (0, 60, 0, 60),
        (20, 60, 20, 60),
        (-81, 128, 64, 106.7),  # By angle from the zenith.
        (-60, 120, 68, 120),  # Centred in the full height.
    ],
)
def test_a_cylinder_lands_at_its_height(top, rows, tagged_top, tagged_rows):
    tags = crop_tags(0, tagged_top, 512, tagged_rows, 512) + b' GPano:ProjectionType="cylindrical"'
    cylinder(top, rows).save("a.webp", lossless=True, method=0, xmp=tags)
    layers = read("a.webp")
    known = layers[..., 3] == 255
    edges = 128 + np.arctan(np.array([top, top + rows]) * np.pi / 256) * 256 / np.pi
    assert np.flatnonzero(known[:, 0])[[0, -1]] + [0, 1] == pytest.approx(edges, abs=1)
    assert psnr(layers[known, :3], CLEAN[known]) > 30


@pytest.mark.parametrize(("pitch", "roll", "rows"), [(14, -28, 256), (0, 180, 256), (-35, 5, 150)])
def test_a_leaning_photo_sphere_is_levelled_and_keeps_its_heading(pitch, roll, rows):
    lon, lat = np.meshgrid(*(np.arange(0.5 - n, n) * np.pi / 256 for n in (256, 128)))
    rays = np.stack([np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), -np.sin(lat)], -1)
    about_x, about_y = (cv2.Rodrigues(np.radians(v))[0] for v in ([pitch, 0, 0], [0, roll, 0]))
    east, north, up = (rays @ (about_x @ about_y).T).transpose(2, 0, 1)
    x, y = np.arctan2(east, north) * 256 / np.pi + 255.5, 127.5 - np.arcsin(up) * 256 / np.pi
    leaning = cv2.remap(CLEAN, *np.float32([x, y]), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    pose = f' GPano:PoseHeadingDegrees="70" GPano:PosePitchDegrees="{pitch}"'
    tags = crop_tags(0, 0, 512, rows, 512) + f'{pose} GPano:PoseRollDegrees="{roll}"'.encode()
    tags += b' GPano:ProjectionType="equirectangular"'
    Image.fromarray(leaning[:rows]).save("a.webp", lossless=True, method=0, xmp=tags)
    layers = read("a.webp")
    known = layers[..., 3] == 255
    assert known.all() if rows == 256 else 0.5 < known.mean() < 0.65
    assert psnr(layers[known, :3], CLEAN[known]) > 32


def test_a_pose_that_is_no_angle_is_named():
    Image.fromarray(CLEAN).save("a.jpg", xmp=b' GPano:PoseRollDegrees="1,5"')
    with pytest.raises(InputError, match="PoseRollDegrees=1,5"):
        read("a.jpg")


def test_explore_keeps_inside_a_partial_sphere_even_if_it_is_two_to_one():
    Image.fromarray(CLEAN[70:170, :200]).save("part.jpg", xmp=crop_tags(0, 70, 200, 100, 512))
    assert look_around("explore", "part.jpg", "--glimpses", 3) == 0
    assert (poses("out/part")[:, 0] > 65).all()


@pytest.mark.parametrize(
    ("names", "change"),
    [
        ("posz.png posx.png negz.png negx.png posy.png negy.png", lambda faces: faces),
        (
            "A_Front.PNG A_Right.PNG A_Back.PNG A_Left.PNG A_Up.PNG A_Down.PNG",
            lambda f: f | {"L": f["R"], "R": f["L"], "U": np.rot90(f["U"])},
        ),
    ],
)
def test_six_faces_are_one_panorama(names, change):
    write_faces("room", names, change)
    for name in names.split()[::5]:
        assert psnr(read(f"room/{name}")[..., :3], CLEAN) > 32
    assert len(open_set(Path("room"))) == 1 and len(open_set(Path("room"), photos=True)) == 6
    assert look_around("explore", "room", *Path("room").iterdir(), "--glimpses", 1) == 0
    assert [path.name for path in Path("out").iterdir()] in (["room"], ["A"])
    photo = open_file(sample_or_file("room", PHOTO), PHOTO, IdealCamera(), None, CPU).memory._full
    assert psnr(np.array(photo.resize((512, 256), Image.Resampling.BOX))[..., :3], CLEAN) > 30
    Path("room", names.split()[2]).unlink()
    with pytest.raises(InputError, match="the back face is not beside it"):
        read(f"room/{names.split()[0]}")


def test_sizes_past_the_limits_and_broken_files_are_refused_unread(capsys):
    Image.new("RGB", (16, 8)).save("huge.bmp")
    with Path("huge.bmp").open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<ii", 40000, 20000))
    Path("huge.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 20000 +X 40000\n")
    Path("code.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 64 32\n")
    for name in ("huge.stl", "huge.yaml"):
        with Path(name).open("wb") as file:
            file.truncate(3 * 10**9)
    for name in ("cut.exr", "cut.hdr"):
        write_light(name, LINEAR)
        Path(name).write_bytes(Path(name).read_bytes()[:9000])
    causes = {"huge.bmp": "more than", "huge.hdr": "more than", "huge.stl": "more than"}
    causes |= {"code.png": "is not a JPEG", "cut.exr": "cut short", "cut.hdr": "cut short"}
    for name, cause in causes.items():
        assert cause in refusal(capsys, "explore", name), name
    assert "over 1 MB" in refusal(capsys, "check", "--rig", "huge.yaml")


def test_two_files_with_one_stem_both_count():
    Path("in").mkdir()
    for name in ("café 1.png", "café 1.JPG"):
        Image.fromarray(CLEAN).save(Path("in", name))
    assert look_around("explore", *Path("in").iterdir(), "--glimpses", 1) == 0
    assert len(list(Path("out").iterdir())) == len(open_set(Path("in"))) == 2


@needs_shared
def test_panoramas_from_other_tools():
    folder = SHARED / "formats" / "panoramas"
    for name in ("old_hall_1k.exr", "leadenhall_market_1k.hdr", "cube_creek_negy.jpg"):
        layers = read(folder / name)
        assert layers[..., 3].all() and 70 < layers[..., :3].mean() < 160
    assert read(folder / "panorama2.jpg")[..., 3].mean() / 255 == pytest.approx(1206 / 4111, 0.02)
    with pytest.raises(InputError, match="stereo"):
        read(folder / "walrus-360.top-bottom.jpg")


def test_a_manifest_finds_accented_names_and_is_never_silently_ignored():
    Image.fromarray(CLEAN).save("cafe\u0301.png")
    manifest = Path("manifest.csv")
    manifest.write_text("path,label,licence\ncaf\u00e9.png,bar,CC0\n", "utf-8")
    assert open_set(Path()).entries[0].label == "bar"
    for text, cause in (
        ("path,lable\ncaf\u00e9.png,bar\n", "'lable': did you mean 'label'"),
        ("path,label\n/elsewhere/bistro.png,bar\n", "relative to the manifest"),
    ):
        manifest.write_text(text, "utf-8")
        with pytest.raises(InputError, match=cause):
            open_set(Path())


def test_a_calibration_as_windows_saves_it_reads_the_same_and_a_misspelt_key_is_named():
    clean = (
        "image_width: 640\nimage_height: 480\ndistortion_model: equidistant\n"
        "camera_matrix: {data: [500.0, 0, 320.0, 0, 500.0, 240.0, 0, 0, 1]}\n"
        "distortion_coefficients: {data: [0.001, 0, 0, 0]}\n"
    )
    typed = clean.replace("0.001", "1e-3").replace(".0,", ",").replace("\n", "\r\n")
    Path("clean.yaml").write_text(clean)
    Path("typed.yaml").write_bytes(typed.encode("utf-8-sig"))
    Path("wrong.yaml").write_text(clean.replace("_model", "_modle"))
    assert read_calibration(Path("typed.yaml")) == read_calibration(Path("clean.yaml"))
    with pytest.raises(InputError, match="did you mean 'distortion_model'"):
        read_calibration(Path("wrong.yaml"))
