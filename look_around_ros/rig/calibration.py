"""A real lens, from CameraInfo, a calibration file or a stated field of view. Never a guess."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from look_around_ros.errors import InputError, describe, refuse_misspelt, unknown
from look_around_ros.files import read_small
from look_around_ros.geometry.lens import Lens
from look_around_ros.settings.rig import Rig

COEFFICIENTS = {"equidistant": 4, "plumb_bob": 5, "rational_polynomial": 8}
_KEYS = (
    *("image_width", "image_height", "camera_matrix", "distortion_model"),
    *("distortion_coefficients", "rectification_matrix", "projection_matrix"),
)
_REMEDY = "calibrate the camera, or set fov (`look-around check --move` measures it)"


@dataclass(frozen=True)
class Calibration:
    lens: Lens
    size: tuple[int, int]
    """Height and width of the images."""
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    """Empty if there is none."""


class LensSource:
    """Knows a rig's lens: by its calibration file, else its fov, else the latest CameraInfo."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.info: Any = None
        self._stored = (
            read_calibration(Path(rig.calibration), rig.rectified) if rig.calibration else None
        )

    def hear(self, info: Any) -> None:
        self.info = info

    @property
    def needs_info(self) -> bool:
        return not (self._stored or self.rig.fov)

    def calibration(self, size: tuple[int, int]) -> Calibration:
        """For images of `size`. Raises InputError if nothing describes a scene's camera.

        An object's view does not depend on the lens, which serves only to undo distortion.
        """
        try:
            return self._described(size)
        except InputError:
            if self.rig.subject == "scene" or self._stored:
                raise
            return Calibration(Lens(0.3 * size[1] / size[0], 0.3), size)

    def _described(self, size: tuple[int, int]) -> Calibration:
        if self._stored:
            source, found = self.rig.calibration, self._stored
        elif self.rig.fov:
            return Calibration(Lens.from_fov(*self.rig.fov), size)
        elif self.info is None:
            raise InputError(f"no CameraInfo on {self.rig.camera_info_topic}: {_REMEDY}")
        else:
            source, found = "CameraInfo", from_info(self.info, self.rig.rectified)
        if found.size != size:
            raise InputError(
                f"{source} is for {found.size[1]}x{found.size[0]} images, "
                f"not {size[1]}x{size[0]}: {_REMEDY}"
            )
        return found


def from_info(info: Any, rectified: bool) -> Calibration:
    """For the images that the camera sends: after its region of interest and its binning."""
    roi = info.roi
    size = (roi.height, roi.width) if roi.width and roi.height else (info.height, info.width)
    found = _calibration(
        "CameraInfo",
        size,
        info.k,
        info.p,
        info.distortion_model,
        info.d,
        rectified,
        (roi.y_offset, roi.x_offset),
    )
    binned = size[0] // max(info.binning_y, 1), size[1] // max(info.binning_x, 1)
    return Calibration(found.lens, binned, found.model, found.distortion)


def read_calibration(path: Path, rectified: bool = False) -> Calibration:
    """A file from camera_calibration, in its YAML or its INI form."""
    content = read_small(path)
    try:
        if path.suffix.lower() in (".ini", ".txt"):
            text = re.sub(r"[#;].*", "", content.decode("utf-8-sig"))

            def numbers(name: str) -> list[float]:
                block = re.findall(rf"(?m)^{name}\s*$((?:\s+[-+.\d][-+.\deE]*)+)", text)[0]
                return list(map(float, block.split()))

            size, d = (numbers("height")[0], numbers("width")[0]), numbers("distortion")
            k, p = numbers("camera matrix"), numbers("projection")
            model = "rational_polynomial" if len(d) > 5 else "plumb_bob"
        else:
            stored = yaml.safe_load(content)
            refuse_misspelt(f"key of {path}:", stored.keys(), _KEYS)
            size, model = (
                (stored["image_height"], stored["image_width"]),
                stored.get("distortion_model", ""),
            )
            k, d = stored["camera_matrix"]["data"], stored["distortion_coefficients"]["data"]
            p = stored.get("projection_matrix", {"data": [0] * 12})["data"]
        return _calibration(str(path), (int(size[0]), int(size[1])), k, p, model, d, rectified)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, yaml.YAMLError) as error:
        lack = f"it has no {error}" if isinstance(error, KeyError) else describe(error)
        raise InputError(f"{path} is not a camera_calibration file: {lack}") from error


def _calibration(
    source: str,
    size: tuple[int, int],
    k: Any,
    p: Any,
    model: str,
    d: Any,
    rectified: bool,
    corner: tuple[int, int] = (0, 0),
) -> Calibration:
    raw, projected = np.array(k, float).reshape(3, 3), np.array(p, float).reshape(3, 4)[:, :3]
    usable = [m for m in (raw, projected) if np.isfinite(m).all() and min(m[0, 0], m[1, 1]) > 1]
    if not usable or min(size) < 1:
        raise InputError(f"{source} holds no focal length or size: {_REMEDY}")
    matrix, d = usable[-1 if rectified else 0], np.array(d, float)
    lens = Lens.from_matrix(
        (matrix - [[0, 0, corner[1]], [0, 0, corner[0]], [0, 0, 0]]).flatten(), size
    )
    # An equidistant lens is no pinhole even when all its coefficients are zero.
    if rectified or matrix is not raw or not (d.any() or model == "equidistant"):
        return Calibration(lens, size)
    model = model or "plumb_bob"
    if model not in COEFFICIENTS:
        raise unknown(f"distortion model in {source}:", model, COEFFICIENTS)
    count = COEFFICIENTS["rational_polynomial" if model == "plumb_bob" and d[5:].any() else model]
    if d[count:].any() or not np.isfinite(d).all():
        raise InputError(f"{source} has coefficients that the model {model} cannot take")
    return Calibration(lens, size, model, tuple(np.pad(d, (0, count))[:count].tolist()))
