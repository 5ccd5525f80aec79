"""The memory of a scene: frames on a sphere, matched in colour."""

import dataclasses
import math
from collections import deque

import numpy as np
import torch
from torch import Tensor

from look_around_ros.errors import InputError
from look_around_ros.geometry import sphere
from look_around_ros.geometry.exposure import Exposure, corrected
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.geometry.projection import Glimpse, ViewCutter
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.memory.base import Belief, Guess, Memory
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.subjects import SCENE

DISPLAY_HEIGHT, MOST_BELIEF_HEIGHT, MOST_RECORDING_HEIGHT = 256, 2048, 4096
MOST_WAITING_BYTES = 256 * 2**20
"""Of frames that nobody has asked to paste. Beyond it, `add` pastes the oldest itself."""
_SHOWN_GRID = Viewgrid(size=64)


@dataclasses.dataclass(frozen=True)
class _MatchedFrame:
    frame: Frame
    gains: Tensor | None
    """What brings it to the exposure of the frames before it."""
    device: torch.device
    sample: bytes
    """Of its pixels. It shows whether a camera has reused their buffer: a copy would cost time."""

    def glimpse(self, height: int | None = None) -> Glimpse:
        frame = self.frame
        taken = Glimpse.of_pixels(
            frame.pixels, frame.pose, frame.lens, self.device, height, frame.roll
        )
        return corrected(taken, self.gains)


def _sample(frame: Frame) -> bytes:
    stride = max(1, min(frame.size) // 32)
    return frame.pixels[::stride, ::stride].tobytes()


class SphereMemory(Memory):
    """As fine as the first frame's pixels, or as a panorama of `height`, up to a limit."""

    subject = SCENE

    def __init__(self, height: int | None = None) -> None:
        super().__init__()
        self._height = height
        self._exposure: Exposure | None = None
        self._latest: _MatchedFrame | None = None
        self._waiting: deque[_MatchedFrame] = deque()
        self._waiting_bytes = 0
        self._overwritten = False
        self._mosaics: dict[int, Mosaic] = {}
        self._belief_height = DISPLAY_HEIGHT

    def add(self, frame: Frame, device: torch.device, detail: int | None) -> Glimpse:
        self._exposure = self._exposure or Exposure(device)
        glimpse = Glimpse.of_pixels(
            frame.pixels, frame.pose, frame.lens, device, detail, frame.roll
        )
        glimpse = self._exposure.match(glimpse)
        self._latest = _MatchedFrame(frame, self._exposure.gains, device, _sample(frame))
        while self._waiting_bytes > MOST_WAITING_BYTES:
            self._paste_oldest()
        self._waiting.append(self._latest)
        self._waiting_bytes += frame.pixels.nbytes
        return glimpse

    def add_on_the_way(
        self, frame: Frame, device: torch.device, detail: int | None
    ) -> Glimpse | None:
        return self.add(dataclasses.replace(frame, pixels=frame.pixels.copy()), device, detail)

    def seen_share(self) -> float:
        self.paste()
        if not self._mosaics:
            return 0.0
        return sphere.sphere_mean(self._mosaics[DISPLAY_HEIGHT].seen).item()

    def latest(self) -> Glimpse:
        assert self._latest, "nothing has been seen yet"
        return self._latest.glimpse()

    def paste(self) -> None:
        while self._waiting:
            self._paste_oldest()
        if self._overwritten:
            raise InputError("a frame's pixels were overwritten too early: pass a copy")

    def belief(self, guess: Guess, full: bool = False) -> Belief:
        mosaic = self._mosaics[self._belief_height if full else DISPLAY_HEIGHT]
        seen, error = mosaic.seen, None
        if guess.error is not None:
            error = (sphere.resize(guess.error, mosaic.height) * ~seen)[0, 0].cpu().numpy()
        pixels = to_bytes(mosaic.complete(guess.panorama())[0])
        return Belief(pixels, seen[0, 0].cpu().numpy(), error)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        grid = _SHOWN_GRID
        layers = torch.from_numpy(np.dstack([shown.pixels / np.float32(255), shown.seen]))
        cut = ViewCutter(layers.permute(2, 0, 1)[None])
        table = grid.montage(cut(grid.poses()[None], grid.lens, (grid.size, grid.size)))
        table = table[0].roll(grid.size * grid.columns // 2, -1)  # Pan 0 goes to the middle.
        return Belief(to_bytes(table[:3]), (table[3] > 0.5).numpy(), None), grid.size

    def recording(self) -> Pixels:
        """[H, 2H, 4] the pasted frames alone, as fine as they are kept, and 255 where seen."""
        finer = (height for height in self._mosaics if height > MOST_BELIEF_HEIGHT)
        return self._mosaics[next(finer, self._belief_height)].recording()

    def _paste_oldest(self) -> None:
        oldest = self._waiting.popleft()
        self._waiting_bytes -= oldest.frame.pixels.nbytes
        self._overwritten |= oldest.sample != _sample(oldest.frame)
        if not self._mosaics:
            self._make_mosaics(oldest.frame, oldest.device)
        for mosaic in self._mosaics.values():
            mosaic.paste(oldest.glimpse(mosaic.height))

    def _make_mosaics(self, first: Frame, device: torch.device) -> None:
        blocks = math.ceil(first.lens.panorama_height(first.size) / 64 - 0.05)
        height = self._height or 64 * max(1, blocks)
        self._belief_height = min(height, MOST_BELIEF_HEIGHT)
        heights = {DISPLAY_HEIGHT, self._belief_height}
        if self.is_sweep:
            heights.add(min(height, MOST_RECORDING_HEIGHT))
        self._mosaics = {rows: Mosaic(1, rows, device) for rows in heights}
