"""What people do without a model: paste the frames and inpaint the rest."""

import cv2
import numpy as np
import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook, Prediction
from look_around_ros.agents.sweeps import sweep
from look_around_ros.geometry.mosaic import Mosaic
from look_around_ros.geometry.projection import Glimpse

_HEIGHT = 128
_RADIUS = 3


class InpaintAgent(Agent[tuple[Glimpse, ...]]):
    """Sweeps, and fills by Telea's method, wrapped at the seam. It has no weights."""

    own_policy = "sweep"

    def observe(self, state: tuple[Glimpse, ...] | None, glimpse: Glimpse) -> tuple[Glimpse, ...]:
        return (*(state or ()), glimpse)

    def score(self, state: tuple[Glimpse, ...], outlook: Outlook) -> Tensor:
        return sweep(state, outlook)

    def decode(self, state: tuple[Glimpse, ...]) -> Prediction:
        poses = state[0].pose
        mosaic = Mosaic(len(poses), _HEIGHT, poses.device)
        for glimpse in state:
            mosaic.paste(glimpse)
        layers = torch.cat([mosaic.pixels * 255, ~mosaic.seen], 1).round().byte()
        wide = np.pad(layers.permute(0, 2, 3, 1).cpu(), [(0,), (0,), (_HEIGHT,), (0,)], "wrap")
        fills = [
            cv2.inpaint(scene[..., :3].copy(), scene[..., 3].copy(), _RADIUS, cv2.INPAINT_TELEA)
            for scene in wide
        ]
        pixels = torch.from_numpy(np.stack(fills)[:, :, _HEIGHT:-_HEIGHT]).to(poses.device)
        return Prediction(pixels.permute(0, 3, 1, 2) / 255)
