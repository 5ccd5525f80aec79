"""No row of a manifest is silently lost."""

from pathlib import Path

import pytest
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.worlds.folders import list_folder


def listed(files, manifest, folder="data"):
    for path in (Path("data", name) for name in files.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path, "PNG")
    Path("data/manifest.csv").write_text(manifest)
    return {entry.name: entry for entry in list_folder(Path(folder))[1]}


def splits(files, rows):
    entries = listed(files, "path,split\n" + rows.replace(" ", "\n"))
    return {name: entry.split for name, entry in entries.items()}


@pytest.mark.parametrize(
    "spelling",
    [
        *("hall/IMG_9.jpg", "hall/IMG_9", "Hall/img_9.jpeg", "./hall/IMG_9.JPG", "IMG_9.JPG"),
        *("img_9", "data/hall/IMG_9.JPG", r"C:\Users\me\hall\IMG_9.jpg", "/srv/hall/IMG_9"),
    ],
)
def test_a_row_that_can_mean_only_one_file_is_matched(spelling):
    found = splits("hall/IMG_9.JPG hall/IMG_90.JPG a.png", f"a.png,val {spelling},test")
    assert found == {"hall/IMG_9.JPG": "test", "hall/IMG_90.JPG": "", "a.png": "val"}


def test_a_closer_match_goes_first():
    found = splits("a.png a.jpg b/a.png v1.2.png", "a,val a.png,test b/a.png,train v1.2,val")
    assert found == {"a.png": "test", "a.jpg": "val", "b/a.png": "train", "v1.2.png": "val"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,test", "a may be a.jpg or a.png"),
        ("c.png,test", "c.png may be x/c.png or y/c.png"),
        ("a.png,test IMG_7.png,test", "lists 'IMG_7.png', but .* no row for a.jpg"),
        ("a.png,test z/c.png,test", "lists 'z/c.png'"),
        ("a.png,test ,val", "lists ''"),
        ("a.png,test A.PNG,train", "lists a.png twice, with the split 'test' and 'train'"),
        ("a.png,test,val", "more cells in line 2"),
        ("", "lists nothing"),
    ],
)
def test_any_other_row_is_named(rows, cause):
    with pytest.raises(InputError, match=cause):
        splits("a.png a.jpg x/c.png y/c.png", rows)


def test_a_row_for_a_missing_file_is_only_told_of_if_every_scene_has_its_own(capsys):
    found = splits("a.png notes.txt", "a.png,test gone.png,val notes.txt,val")
    assert found == {"a.png": "test"} and "lists 'gone.png', but" in capsys.readouterr().err


def test_a_cube_or_a_sweep_may_be_named_by_any_face_or_by_its_folder():
    cubes = [f"{room}/{face}.png" for room in "ab" for face in ("px", "nx", "py", "ny", "pz", "nz")]
    files = " ".join([*cubes, "hall/episode.json", "hall/panorama.png"])
    found = splits(files, "a/nx.png,val a/px.png,val b,test hall,test")
    assert found == {"a/pz.png": "val", "b/pz.png": "test", "hall/panorama.png": "test"}


def test_one_split_takes_its_rows_from_a_manifest_with_a_title(capsys):
    manifest = "Our rooms\n\nPath;Label\ntrain/a.png;bar\nTest/A;hall\nb.png;porch\n"
    entries = listed("train/a.png test/a.png test/b.png", manifest, "data/test")
    assert {name: e.label for name, e in entries.items()} == {"a.png": "hall", "b.png": "porch"}
    assert not capsys.readouterr().err
