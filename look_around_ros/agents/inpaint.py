"""What people do without a model: paste the frames and inpaint the rest."""

import cv2
import numpy as np
import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Outlook, Prediction
from look_around_ros.agents.canvas import HEIGHT, Canvas
from look_around_ros.agents.sweeps import sweep
from look_around_ros.geometry.projection import Glimpse

_RADIUS = 3


class InpaintAgent(Agent[Canvas]):
    """Sweeps, and fills by Telea's method, wrapped at the seam. It has no weights."""

    own_policy = "sweep"

    def observe(self, state: Canvas | None, glimpse: Glimpse) -> Canvas:
        return (state or Canvas(len(glimpse.pose), glimpse.pose.device)).plus(glimpse)

    def from_canvas(self, canvas: Canvas) -> Canvas:
        return canvas

    def score(self, state: Canvas, outlook: Outlook) -> Tensor:
        return sweep(state, outlook)

    def decode(self, state: Canvas) -> Prediction:
        layers = torch.cat([state.pixels * 255, ~state.seen], 1).round().byte()
        wide = np.pad(layers.permute(0, 2, 3, 1).cpu(), [(0,), (0,), (HEIGHT,), (0,)], "wrap")
        fills = [
            cv2.inpaint(scene[..., :3].copy(), scene[..., 3].copy(), _RADIUS, cv2.INPAINT_TELEA)
            for scene in wide
        ]
        pixels = torch.from_numpy(np.stack(fills)[:, :, HEIGHT:-HEIGHT]).to(layers.device)
        return Prediction(pixels.permute(0, 3, 1, 2) / 255)
