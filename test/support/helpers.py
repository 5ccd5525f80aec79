import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from look_around_ros.cli.main import main
from look_around_ros.files import shipped
from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens
from look_around_ros.settings.motion import Pose
from look_around_ros.simulation.camera import panorama_renderer

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared data")
CPU = torch.device("cpu")
LENS = Lens.from_fov(60, 45)


def scene(name="courtyard"):
    return shipped("sim", "scenes", f"{name}.jpg")


def pixels(path, size=None):
    image = Image.open(path)
    return np.array(image.resize(size, Image.Resampling.BOX) if size else image)


def psnr(a, b):
    error = np.mean((np.asarray(a, float) - np.asarray(b, float)) ** 2)
    return 10 * math.log10(255**2 / max(error, 1e-10))


def degrees(pan, tilt):
    return Pose(math.radians(pan), math.radians(tilt))


def direction_panorama(height=128):
    """[1, 3, H, 2H] in which each pixel's colour is its direction."""
    return sphere.directions(*sphere.pixel_angles(height)).permute(2, 0, 1)[None]


def write_panoramas(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        source = pixels(scene(("courtyard", "forest", "interior")[number % 3]), (256, 128))
        turned = np.roll(source, 37 * number + 11 * len(folder.name), 1)
        Image.fromarray(turned).save(folder / f"{number}.png")


def look_around(*arguments):
    return main([str(argument) for argument in arguments])


def refusal(capsys, *arguments):
    """The one line with which the command refuses."""
    capsys.readouterr()
    assert look_around(*arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def result_of(capsys, *arguments):
    capsys.readouterr()
    assert look_around(*arguments, "--json") == 0
    return json.loads(capsys.readouterr().out)


def index(folder):
    return json.loads((Path(folder) / "episode.json").read_text())


def poses(folder):
    return np.array([(g["pan_deg"], g["tilt_deg"]) for g in index(folder)["glimpses"]])


def placement_psnr(folder, name="courtyard"):
    """For each stored glimpse, how well it matches the scene at its stored pose."""
    render, scores = panorama_renderer(scene(name)), []
    for glimpse in index(folder)["glimpses"]:
        image = pixels(Path(folder) / glimpse["image"])
        lens = Lens.from_matrix(glimpse["camera_matrix"], image.shape[:2])
        pose = degrees(glimpse["pan_deg"], glimpse["tilt_deg"])
        scores.append(psnr(image, render(pose, lens, image.shape[:2])))
    return scores


def seen_psnr(folder, name="courtyard"):
    """Of the belief's seen part against the scene, at the scene's own resolution."""
    truth = pixels(scene(name))
    belief, seen = (pixels(Path(folder) / f, (1024, 512)) for f in ("belief.png", "seen.png"))
    return psnr(belief[seen == 255], truth[seen == 255])


def image_message(rows, encoding="rgb8", **fields):
    height, width = rows.shape[:2]
    plain = {"height": height, "width": width, "step": rows[0].nbytes, "is_bigendian": 0}
    return SimpleNamespace(**plain | {"encoding": encoding, "data": rows.tobytes()} | fields)
