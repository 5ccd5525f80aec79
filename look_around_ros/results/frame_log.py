"""Every frame that an episode used: its `route`, and for a scene the capture folder."""

import functools
import io
import math
from array import array
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from look_around_ros.files import write_whole
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim
from look_around_ros.memory.base import Memory
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.rig.frame import Frame
from look_around_ros.settings.file_kinds import CAMERA_FILE, MATRIX_COLUMNS, VIEWS_TABLE

_UNLISTED = 16
"""Keyframes that may be written before the table is, and so be lost to a kill."""


class FrameLog:
    """It takes 32 bytes for a frame."""

    def __init__(self, memory: Memory) -> None:
        self._rows = array("d")
        """Seconds, pan, tilt and roll of each frame, as stated."""
        self._images: dict[int, str] = {}
        """By the frame's place in the episode."""
        self._stops: set[int] = set()
        self._start: float | None = None
        self._base_frame = ""

    def __len__(self) -> int:
        return len(self._rows) // 4

    def add_stop(self, frame: Frame, seconds: float, image: str) -> None:
        """The memory has just taken this frame, and the file `image` holds it."""
        if self._start is None and frame.time is not None:
            self._start = frame.time - seconds
        self._stops.add(len(self))
        self._images[len(self)] = image
        self._note(frame, seconds)

    def add_on_the_way(self, frame: Frame, folder: Path) -> None:
        if frame.time is None or self._start is None:
            self._note(frame, self._rows[-4])
        else:
            self._note(frame, frame.time - self._start)

    def write(self, folder: Path) -> None:
        """Bring up to date what it keeps in the folder."""

    def facts(self) -> dict[str, Any]:
        """For the index."""
        route = [
            {"t_s": round(self._rows[4 * place], 4)}
            | {
                f"{name}_deg": round(math.degrees(angle), 4)
                for name, angle in aim._asdict().items()
            }
            | ({"stop": True} if place in self._stops else {})
            | ({"image": self._images[place]} if place in self._images else {})
            for place, aim in enumerate(self._aims(range(len(self))))
        ]
        return {"frame": self._base_frame, "route": route}

    def _note(self, frame: Frame, seconds: float) -> None:
        self._rows.extend((seconds, *frame.aim))
        self._base_frame = frame.base_frame

    def _aims(self, places: range | list[int]) -> list[Aim]:
        return [Aim(*self._rows[4 * place + 1 : 4 * place + 4]) for place in places]


class SceneLog(FrameLog):
    """Poses are as the memory has corrected them. A keyframe is on disk while the memory has it."""

    def __init__(self, memory: Memory) -> None:
        assert isinstance(memory, SphereMemory)
        super().__init__(memory)
        self._stitcher, self._numbers = memory.stitcher, array("i")
        self._cameras: dict[int, tuple[Lens, tuple[int, int], float]] = {}
        """The lens, size and blur of each image."""
        self._unlisted = 0

    def add_stop(self, frame: Frame, seconds: float, image: str) -> None:
        self._cameras[len(self)] = frame.lens, frame.size, frame.blur
        super().add_stop(frame, seconds, image)

    def add_on_the_way(self, frame: Frame, folder: Path) -> None:
        place, newest = len(self), self._stitcher.atlas.keyframes[-1]
        super().add_on_the_way(frame, folder)
        if newest.number != self._numbers[place]:
            return
        name, file = f"frames/{place:06}.jpg", io.BytesIO()
        Image.fromarray(newest.pixels).save(file, "JPEG", quality=95)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(file.getvalue())
        self._images[place], self._unlisted = name, self._unlisted + 1
        self._cameras[place] = frame.lens, newest.pixels.shape[:2], frame.blur
        if self._unlisted >= _UNLISTED:
            self.write(folder)

    def write(self, folder: Path) -> None:
        kept = {frame.number for frame in self._stitcher.atlas.keyframes}
        ousted = [p for p in self._images if p not in self._stops and self._numbers[p] not in kept]
        stale = [folder / self._images.pop(place) for place in ousted]
        self._cameras = {place: self._cameras[place] for place in self._images}
        lens, size, _ = self._cameras[0]
        write_whole(folder / CAMERA_FILE, _calibration(self._matrix(lens, size), size))
        write_whole(folder / VIEWS_TABLE, self._table())
        for file in stale:
            file.unlink(missing_ok=True)
        self._unlisted = 0

    def facts(self) -> dict[str, Any]:
        atlas = self._stitcher.atlas
        alignment = {
            "fov_deg": [round(f, 3) for f in atlas.optics.lens(self._cameras[0][0]).fov_deg],
            "base_turn_deg": round(math.degrees(atlas.turn), 2),
        }
        return {"alignment": alignment} | super().facts()

    def _note(self, frame: Frame, seconds: float) -> None:
        self._numbers.append(self._stitcher.count - 1)
        super()._note(frame, seconds)

    def _aims(self, places: range | list[int]) -> list[Aim]:
        return self._stitcher.aims([self._numbers[p] for p in places], super()._aims(places))

    def _matrix(self, lens: Lens, size: tuple[int, int]) -> tuple[float, ...]:
        fitted = self._stitcher.atlas.optics.lens(lens)
        return tuple(round(value, 6) for value in fitted.matrix(size))

    def _table(self) -> str:
        zooms = len({lens for lens, _, _ in self._cameras.values()}) > 1
        own_lens = MATRIX_COLUMNS if zooms else {}
        rows = [["path", "pan_deg", "tilt_deg", "roll_deg", "blur_deg", "t_s", *own_lens]]
        for (place, image), aim in zip(
            self._images.items(), self._aims(list(self._images)), strict=True
        ):
            lens, size, blur = self._cameras[place]
            numbers = [*map(math.degrees, (*aim, blur)), self._rows[4 * place]]
            numbers += [self._matrix(lens, size)[index] for index in own_lens.values()]
            rows.append([image, *(f"{number:.4f}" for number in numbers)])
        return "".join(",".join(row) + "\n" for row in rows)


@functools.lru_cache(maxsize=1)
def _calibration(matrix: tuple[float, ...], size: tuple[int, int]) -> str:
    """As camera_calibration writes it."""

    def table(rows: int, values: list[float]) -> dict[str, Any]:
        return {"rows": rows, "cols": len(values) // rows, "data": values}

    content = {
        "image_width": size[1],
        "image_height": size[0],
        "camera_name": "camera",
        "camera_matrix": table(3, list(matrix)),
        "distortion_model": "plumb_bob",
        "distortion_coefficients": table(1, [0.0] * 5),
        "rectification_matrix": table(3, [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
        "projection_matrix": table(3, [*matrix[:3], 0.0, *matrix[3:6], 0.0, *matrix[6:], 0.0]),
    }
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
