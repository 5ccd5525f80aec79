"""The canvas of a scene."""

import math

import numpy as np
import torch

from look_around_ros.agents.base import Prediction
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import ViewCutter
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.memory.mosaic import Mosaic
from look_around_ros.results import pictures
from look_around_ros.results.belief import Belief, GlimpseAt, to_bytes
from look_around_ros.rig.frame import Frame
from look_around_ros.worlds.scene_files import RECORDING

DISPLAY_HEIGHT, MOST_BELIEF_HEIGHT, MOST_RECORDING_HEIGHT = 256, 2048, 4096
_SHOWN_GRID = Viewgrid(size=64)


class SphereCanvas:
    """As fine as the camera's pixels, up to a limit, unless a `height` is given."""

    def __init__(self, first: Frame, height: int | None, sweep: bool, device: torch.device) -> None:
        height = height or 64 * max(
            1, math.ceil(first.lens.panorama_height(first.size) / 64 - 0.05)
        )
        self._full = min(height, MOST_BELIEF_HEIGHT)
        self._recorded = min(height, MOST_RECORDING_HEIGHT) if sweep else None
        heights = {DISPLAY_HEIGHT, self._full, self._recorded or self._full}
        self._mosaics = {rows: Mosaic(1, rows, device) for rows in heights}

    def paste(self, frame: Frame, glimpse: GlimpseAt) -> None:
        for mosaic in self._mosaics.values():
            mosaic.paste(glimpse(mosaic.height))

    def belief(self, prediction: Prediction, full: bool = False) -> Belief:
        mosaic = self._mosaics[self._full if full else DISPLAY_HEIGHT]
        seen, error = mosaic.seen, None
        if prediction.error is not None:
            error = (sphere.resize(prediction.error, mosaic.height) * ~seen)[0, 0].cpu().numpy()
        pixels = to_bytes(mosaic.complete(prediction.panorama())[0])
        return Belief(pixels, seen[0, 0].cpu().numpy(), error)

    def viewgrid(self, shown: Belief) -> tuple[Belief, int]:
        grid = _SHOWN_GRID
        layers = torch.from_numpy(np.dstack([shown.pixels / np.float32(255), shown.seen]))
        cut = ViewCutter(layers.permute(2, 0, 1)[None])
        table = grid.montage(cut(grid.poses()[None], grid.lens, (grid.size, grid.size)))
        table = table[0].roll(grid.size * grid.columns // 2, -1)  # Pan 0 goes to the middle.
        return Belief(to_bytes(table[:3]), (table[3] > 0.5).numpy(), None), grid.size

    def recording(self, names: list[str]) -> dict[str, bytes]:
        if self._recorded is None:
            return {}
        layers = self._mosaics[self._recorded].recording()
        return {
            RECORDING: pictures.png(layers, photo_sphere=True),
            "panorama.jpg": pictures.photo_sphere_jpeg(layers[..., :3]),
        }
