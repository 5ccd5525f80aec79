"""A real lens, from CameraInfo, a calibration file or a stated field of view. Never a guess."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError, unknown
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.calibration_file import read_info
from look_around_ros.settings.rig import Rig

COEFFICIENTS = {"equidistant": 4, "plumb_bob": 5, "rational_polynomial": 8}
_MODEL_NAMES = {model: model for model in COEFFICIENTS} | {
    "fisheye": "equidistant",
    "kannala_brandt": "equidistant",
    "radtan": "plumb_bob",
}
_RECTIFIED_TOPIC = re.compile(r"(^|/)((\w+_)?rect(ified)?(_\w+)?|rect/image)(/compressed)?$")
"""image_proc's `image_rect` and `image_rect_color`, and the like from cameras' own drivers."""
_OFF_CENTRE, _OFF_CENTRE_DIAGONALLY = 0.2, 0.12
"""Shares of an image's size. A matrix for another size is off the same way along both axes."""
_REMEDY = "calibrate the camera, or set fov (`look-around check --move` measures it)"


@dataclass(frozen=True)
class Calibration:
    lens: Lens
    size: tuple[int, int]
    """Height and width of the images."""
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    """Empty if there is none."""


def is_rectified(rig: Rig) -> bool:
    """Whether the frames are free of distortion already, by the setting or the topic's name."""
    return rig.rectified or bool(_RECTIFIED_TOPIC.search(rig.image_topic))


class LensSource:
    """Knows a rig's lens: by its calibration file, else as stated, else by CameraInfo."""

    def __init__(self, rig: Rig, lens: Lens | None = None) -> None:
        """Raises InputError for a bad calibration file."""
        self.rig = rig
        self._stated = Lens.from_fov(*rig.fov) if rig.fov else lens
        self.info: Any = None
        self._stored = read_info(Path(rig.calibration).expanduser()) if rig.calibration else None
        if self._stored:
            from_info(self._stored, is_rectified(rig), str(rig.calibration))

    def hear(self, info: Any) -> None:
        self.info = info

    @property
    def needs_info(self) -> bool:
        return not (self._stored or self._stated)

    def calibration(self, size: tuple[int, int]) -> Calibration:
        """For images of `size`. Raises InputError if nothing describes a scene's camera.

        For an object there is a guess, since a turntable's pictures tell the lens.
        """
        try:
            return self._described(size)
        except InputError:
            if self._stored or self.rig.looks_at.camera_turns:
                raise
            return Calibration(Lens(0.3 * size[1] / size[0], 0.3), size)

    def describes(self, size: tuple[int, int]) -> bool:
        """Whether `calibration` is more than a guess."""
        try:
            return bool(self._described(size))
        except InputError:
            return False

    def _described(self, size: tuple[int, int]) -> Calibration:
        if self._stated and not self._stored:
            return Calibration(self._stated, size)
        source, info = self.rig.calibration or "CameraInfo", self._stored or self.info
        if info is None:
            raise InputError(f"no CameraInfo on {self.rig.camera_info_topic}: {_REMEDY}")
        found = from_info(info, is_rectified(self.rig), source)
        if found.size != size:
            reduced = "" if found.size == (info.height, info.width) else ", after binning and roi,"
            raise InputError(
                f"{source}{reduced} is for {found.size[1]}x{found.size[0]} images, "
                f"not {size[1]}x{size[0]}: {_REMEDY}"
            )
        return found


def read_calibration(path: Path, rectified: bool = False) -> Calibration:
    """A file from camera_calibration, in its YAML or its INI form."""
    return from_info(read_info(path), rectified, str(path))


def from_info(info: Any, rectified: bool, source: str = "CameraInfo") -> Calibration:
    """For the images that the camera sends: after its region of interest and its binning."""
    roi, bin_y, bin_x = info.roi, max(info.binning_y, 1), max(info.binning_x, 1)
    height, width = (
        (roi.height, roi.width) if roi.width and roi.height else (info.height, info.width)
    )
    size = height // bin_y, width // bin_x
    raw, projected = np.reshape(info.k, (3, 3)), np.reshape(info.p, (3, 4))[:, :3]
    usable = [m for m in (raw, projected) if np.isfinite(m).all() and min(m[0, 0], m[1, 1]) > 1]
    if not usable or min(size) < 1:
        raise InputError(f"{source} holds no focal length or size: {_REMEDY}")
    matrix = usable[-1 if rectified else 0]
    in_roi = matrix - np.array([[0, 0, roi.x_offset], [0, 0, roi.y_offset], [0, 0, 0]])
    if _off_centre(matrix, info.height, info.width) and _off_centre(in_roi, height, width):
        name = "K" if matrix is raw else "P"
        raise InputError(
            f"{source}: {name}'s principal point ({matrix[0, 2]:.1f}, {matrix[1, 2]:.1f}) is far "
            f"from the centre of {info.width}x{info.height}, so {name} seems to be for another "
            f"image size (it must be for the size before binning and roi): {_REMEDY}"
        )
    lens = Lens.from_matrix(in_roi.flatten().tolist(), (size[0] * bin_y, size[1] * bin_x))
    if rectified or matrix is not raw:
        return Calibration(lens, size)
    return Calibration(lens, size, *_distortion(source, info))


def _off_centre(matrix: NDArray[np.float64], height: int, width: int) -> bool:
    x, y = (matrix[:2, 2] + 0.5) / np.maximum((width, height), 1) - 0.5
    diagonally = x * y > 0 and min(abs(x), abs(y)) > _OFF_CENTRE_DIAGONALLY
    return bool(diagonally or max(abs(x), abs(y)) > _OFF_CENTRE)


def _distortion(source: str, info: Any) -> tuple[str, tuple[float, ...]]:
    """The model, and as many coefficients as it takes."""
    d, model = np.array(info.d, float), _stated_model(source, info)
    # An equidistant lens is no pinhole even when all its coefficients are zero.
    if not d.any() and model != "equidistant":
        return "plumb_bob", ()
    if not model and len(d) == COEFFICIENTS["equidistant"]:
        raise InputError(
            f"{source} names no distortion model, and its four coefficients may be a fisheye's: "
            "for a fisheye, give a calibration in the YAML form with `distortion_model: "
            "equidistant`; for an ordinary lens, state plumb_bob, or add a fifth coefficient, 0"
        )
    if model in ("", "plumb_bob"):
        model = "rational_polynomial" if d[5:].any() else "plumb_bob"
    if model not in COEFFICIENTS:
        raise unknown(f"distortion model in {source}:", model, COEFFICIENTS)
    count = COEFFICIENTS[model]
    if d[count:].any() or not np.isfinite(d).all():
        raise InputError(f"{source} has coefficients that the model {model} cannot take")
    return model, tuple(np.pad(d, (0, count))[:count].tolist())


def _stated_model(source: str, info: Any) -> str:
    """By `distortion_model`, else by a file's `camera_model`. Empty if neither names one."""
    names = info.distortion_model, getattr(info, "camera_model", "")
    model, other = (_MODEL_NAMES.get(name.strip().lower(), name) for name in names)
    if model and other in COEFFICIENTS and (model == "equidistant") != (other == "equidistant"):
        raise InputError(
            f"{source} has distortion_model {names[0]} but camera_model {names[1]}: "
            "remove the one that is wrong"
        )
    # Kalibr calls a camera a pinhole whatever its distortion.
    return str(model or ("" if other.lower() == "pinhole" else other))
