"""The memory of a scene: frames on a sphere, aligned and matched in colour."""

import dataclasses

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from look_around_ros.geometry import sphere
from look_around_ros.geometry.mosaic import bent_to_meet, joining_height
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import Glimpse, ViewCutter
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.memory.base import Belief, Guess, Memory
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.subjects import SCENE
from look_around_ros.stitching.keyframe import Keyframe
from look_around_ros.stitching.stitcher import Stitcher
from look_around_ros.stitching.trail import aim_near

DISPLAY_HEIGHT, MOST_BELIEF_HEIGHT = 256, 2048
_SHOWN_GRID = Viewgrid(size=64)
_LEAST_ZOOM = 0.01


@dataclasses.dataclass(frozen=True)
class _Corrected:
    frame: Frame
    gains: NDArray[np.float64]
    device: torch.device

    def glimpse(self, height: int | None = None, small: Pixels | None = None) -> Glimpse:
        frame = self.frame
        pixels = frame.pixels if small is None else small
        taken = Glimpse.of_pixels(pixels, frame.pose, frame.lens, self.device, height, frame.roll)
        if self.gains.any():
            taken.image.mul_(taken.image.new_tensor(np.exp(self.gains))[:, None, None]).clamp_(
                max=1
            )
        return taken


class SphereMemory(Memory):
    """As fine as the frames' pixels, or as a panorama of `height`, up to a limit."""

    subject = SCENE

    def __init__(self, height: int | None = None) -> None:
        super().__init__()
        self.stitcher = Stitcher(height)
        self._latest: _Corrected | None = None

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        return self._take(frame, self.stitcher.add(frame), device, detail)

    def add_on_the_way(
        self, frame: Frame, device: torch.device, detail: int | None
    ) -> Glimpse | None:
        placed = self.stitcher.add_on_the_way(frame)
        return None if placed is None else self._take(frame, placed, device, detail)

    def seen_share(self) -> float:
        return sphere.sphere_mean(torch.from_numpy(np.isfinite(self.seen_at()))).item()

    def seen_at(self) -> NDArray[np.float64]:
        """[128, 256] the time of the latest frame that showed each place, or NaN if none did."""
        return self.stitcher.seen_at()

    def notices(self) -> list[str]:
        return self.stitcher.notices()

    def latest(self) -> Glimpse:
        assert self._latest, "nothing has been seen yet"
        return self._latest.glimpse()

    def paste(self) -> None:
        self.stitcher.settle()

    def belief(self, guess: Guess, full: bool = False) -> Belief:
        if full:
            picture = self.stitcher.panorama()
            picture = picture.reduced(min(len(picture.seen), MOST_BELIEF_HEIGHT))
        else:
            picture = self.stitcher.sketch(DISPLAY_HEIGHT)
        guessed, size = guess.panorama() * picture.exposure, picture.seen.shape[::-1]
        rows = joining_height(len(picture.seen))
        known = cv2.resize(picture.layers(), (2 * rows, rows), interpolation=cv2.INTER_AREA)
        layers = torch.from_numpy(known).to(guessed.device).permute(2, 0, 1)[None] / 255
        fill = to_bytes(bent_to_meet(guessed, layers[:, :3], layers[:, 3:])[0])
        pixels = cv2.copyTo(picture.pixels, picture.seen.view(np.uint8), cv2.resize(fill, size))
        error = None
        if guess.error is not None:
            error = cv2.resize(sphere.resize(guess.error, rows)[0, 0].cpu().numpy(), size)
            error[picture.seen] = 0
        return Belief(pixels, picture.seen, error)  # type: ignore[arg-type]

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        grid = _SHOWN_GRID
        layers = torch.from_numpy(np.dstack([shown.pixels / np.float32(255), shown.seen]))
        cut = ViewCutter(layers.permute(2, 0, 1)[None])
        table = grid.montage(cut(grid.poses()[None], grid.lens, (grid.size, grid.size)))
        table = table[0].roll(grid.size * grid.columns // 2, -1)  # Pan 0 goes to the middle.
        return Belief(to_bytes(table[:3]), (table[3] > 0.5).numpy(), None), grid.size

    def recording(self, most_height: int = 768) -> Pixels:
        """[H, 2H, 4] the pasted frames alone, and 255 where seen. It is quick, for display."""
        return self.stitcher.sketch(min(most_height, self.stitcher.height)).layers()

    def _take(
        self, frame: Frame, placed: Keyframe, device: torch.device, detail: int | None
    ) -> Glimpse:
        """The glimpse is made from the stitcher's small copy, if that has the `detail`."""
        *pose, roll = aim_near(placed.attitude, frame.aim)
        optics = self.stitcher.atlas.optics
        lens = optics.lens(frame.lens) if abs(optics.zoom_x) > _LEAST_ZOOM else frame.lens
        frame = dataclasses.replace(frame, pose=pose, roll=roll, lens=lens, mask=None, depth=None)  # type: ignore[arg-type]
        self._latest = _Corrected(frame, placed.gains, device)
        if detail and lens.panorama_height(placed.small.shape[:2]) > 1.75 * detail:
            return self._latest.glimpse(detail, placed.small)
        return self._latest.glimpse(detail)
