"""A capture folder of an object, as frames: separated, and with all that is known of the camera."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.turntable import Outline, find_turntable
from look_around_ros.rig.chains import transform_of_pose
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.staging import OBJECT_FRAME, Staging
from look_around_ros.settings.file_kinds import CAMERA_FILE, VIEWS_TABLE
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.scan import ScanSettings
from look_around_ros.worlds.captures import Capture, Photograph
from look_around_ros.worlds.object_masks import USUAL_ELEVATION, CutOut, Separator
from look_around_ros.worlds.warning import warn_once

_MOST_FITTED = 24


class ObjectCapture:
    """A turntable's geometry is found once, from photographs all round."""

    def __init__(
        self,
        capture: Capture,
        fov: tuple[float, float] | None = None,
        scan: ScanSettings | None = None,
    ) -> None:
        self.capture, self._scan = capture, scan or ScanSettings()
        self._separator = Separator(capture, fov, self._scan.segmenter)
        self.cut = functools.lru_cache(2 * _MOST_FITTED)(self._cut_out)
        self._is_posed = "qw" in capture.layout.columns
        if self._is_posed and (self._scan.object_height or self._scan.camera_distance):
            raise InputError(f"the poses in {VIEWS_TABLE} give the scale: state no length")

    def __iter__(self) -> Iterator[Frame]:
        return map(self.frame, self.usable(range(len(self.capture.photographs))))

    def usable(self, numbers: Iterable[int]) -> Iterator[int]:
        """Those in which the object is found. Raises InputError if that is none."""
        errors, found = [], False
        for number in numbers:
            if isinstance(cut := self.cut(number), InputError):
                errors.append(cut)
            else:
                found = True
                yield number
        if not found:
            raise errors[0]
        if errors:
            warn_once(f"left out {len(errors)} of the photographs. The first: {errors[0]}")

    @functools.cached_property
    def poses(self) -> list[Pose]:
        """Each photograph's turn and elevation."""
        if self._is_posed:
            return [self._camera(p, Lens(1, 1)).pose for p in self.capture.photographs]
        assert self._staging.found
        direction = self._staging.found.direction
        rise = 0.0 if self._staging.knows_elevation else self._staging.found.rise
        stated = map(_stated_pose, self.capture.photographs)
        return [Pose(direction * turn, elevation + rise) for turn, elevation in stated]

    def frame(self, number: int) -> Frame:
        if isinstance(cut := self.cut(number), InputError):
            raise cut
        pose, staging = self.poses[number], self._staging
        frame = Frame(cut.pixels, pose, cut.lens, mask=cut.mask, base_frame=OBJECT_FRAME)
        frame = dataclasses.replace(frame, depth=cut.depth, hidden=cut.hidden)
        if staging.found:
            # What the pose and the lens now state is no longer to be corrected.
            rise = staging.found.rise if staging.knows_elevation else 0.0
            rest = dataclasses.replace(staging.found, direction=1, rise=rise, widening=0.0)
            lens, staging = staging.found.lens(cut.lens), dataclasses.replace(staging, found=rest)
            return dataclasses.replace(frame, lens=lens, staging=staging)
        if not cut.knows_lens:
            raise InputError(
                f"{self.capture.folder} has poses but no lens: add {CAMERA_FILE}, or give --fov"
            )
        camera = self._camera(self.capture.photographs[number], cut.lens)
        x, y, z = camera.position.tolist()
        staging = Staging(stands=cut.hidden is None)
        return dataclasses.replace(frame, roll=camera.roll, position=(x, y, z), staging=staging)

    def _cut_out(self, number: int) -> CutOut | InputError:
        photograph = self.capture.photographs[number]
        up = self._camera(photograph, Lens(1, 1)).axes[:, 2] if self._is_posed else None
        return self._separator.cut_out(photograph, up)

    def _camera(self, photograph: Photograph, lens: Lens) -> Camera:
        pose = np.array([photograph.values[n] for n in ("x", "y", "z", "qw", "qx", "qy", "qz")])
        if abs(np.linalg.norm(pose[3:]) - 1) > 0.02:
            raise InputError(
                f"{self.capture.folder / VIEWS_TABLE}, {photograph.name}: qx, qy, qz and qw are "
                "not a unit quaternion"
            )
        return Camera(transform_of_pose(pose)[:3, :3].T, pose[:3], lens)

    @functools.cached_property
    def _staging(self) -> Staging:
        if self._is_posed:
            return Staging()
        listed = self.capture.photographs
        stated = [_stated_pose(photograph) for photograph in listed]
        order = sorted(range(len(listed)), key=lambda number: stated[number].pan % math.tau)
        count = min(len(order), _MOST_FITTED)
        tried = {n: self.cut(n) for n in (order[i * len(order) // count] for i in range(count))}
        cuts = {number: cut for number, cut in tried.items() if isinstance(cut, CutOut)}
        if not cuts:
            raise next(error for error in tried.values() if isinstance(error, InputError))
        outlines = [Outline(stated[n], cut.lens, _corners(cut.mask)) for n, cut in cuts.items()]
        first, knows_elevation = next(iter(cuts.values())), "elevation_deg" in listed[0].values
        found = find_turntable(outlines, first.knows_lens, knows_elevation, first.up)
        is_level = min(pose.tilt for pose in stated) + found.rise > 0
        height, distance = self._scan.object_height, self._scan.camera_distance
        return Staging(is_level, knows_elevation, height=height, distance=distance, found=found)


def _stated_pose(photograph: Photograph) -> Pose:
    elevation = photograph.values.get("elevation_deg", USUAL_ELEVATION)
    return Pose(math.radians(photograph.values["turn_deg"]), math.radians(elevation))


def _corners(mask: NDArray[np.uint8]) -> NDArray[np.float64]:
    hull = cv2.convexHull(cv2.findNonZero((mask > 127).view(np.uint8))).reshape(-1, 2)
    return (hull + 0.5) * 2 / mask.shape[::-1] - 1
