"""From the files in which people keep a scene to its panorama."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.files import named_file, shipped
from look_around_ros.worlds import cubes
from look_around_ros.worlds.images import read_image, stored_size
from look_around_ros.worlds.photo_spheres import gpano_tags, levelled, uncropped
from look_around_ros.worlds.sphere_check import check_sphere, refuse_dual_fisheye

RECORDING = "panorama.png"
"""In a sweep's folder: what was seen, and nothing guessed."""


def sample_or_file(name: str | Path, subject: str) -> Path:
    """A shipped scene or object by name, or the user's own. A cube's front stands for it."""
    path = Path(name).expanduser()
    if (path / RECORDING).is_file():
        return path / RECORDING
    if subject == "object":
        return (
            path if path.is_dir() else named_file("object", name, shipped("sim", "objects"), ".off")
        )
    if path.is_dir() and len(found := cubes.whole_cubes(path.iterdir())) == 1:
        return found[0]["F"] if subject == "scene" else path
    path = named_file("scene", name, shipped("sim", "scenes"), ".jpg")
    return (cubes.front_of(path) or path) if subject == "scene" else path


def scene_name(path: Path) -> str:
    """What its results are called."""
    if path.name == RECORDING:
        return path.resolve().parent.name
    return cubes.cube_name(path) if cubes.front_of(path) else path.absolute().stem


def read_panorama(path: Path, most_height: int) -> NDArray[np.uint8]:
    """RGB and coverage [H, 2H, 4], area-reduced to `most_height` if it is larger.

    Coverage is 0 where the scene is unknown, and 255 where it is known.
    """
    image = read_image(path, most_height if most_height > 512 else 2 * most_height)
    if image.width == image.height and len(cube := cubes.cube_of(path)) > 1:
        return cubes.read_cube(cube, most_height)
    tags = gpano_tags(image)
    if (layers := uncropped(path, image, most_height)) is not None:
        return levelled(path, layers, tags)
    shape = image.width / image.height
    if abs(shape - 2) > 0.02 or image.height < 8:
        refuse_dual_fisheye(path, image)
        likely = {1.0: "a stereo pair or one cube face", 4.0: "a stereo pair"}.get(
            round(shape, 1), "a plain photograph or a panorama without GPano tags"
        )
        raise InputError(
            f"{path} is {stored_size(image)}, so it may be {likely}: an equirectangular panorama "
            "of the whole sphere is twice as wide as high, and at least 16x8. Photographs are for "
            "the agent simglim and the task patches"
        )
    height = min(image.height, most_height)
    layers = np.array(image.resize((2 * height, height), Image.Resampling.BOX).convert("RGBA"))
    if "ProjectionType" not in tags:
        check_sphere(path, layers)
    return levelled(path, layers, tags)
