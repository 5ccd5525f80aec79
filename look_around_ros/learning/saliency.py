"""Graph-based visual saliency (Harel, Koch and Perona, NIPS 2006), batched."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_SIDE = 32
_ACTIVATION_REACH, _CONCENTRATION_REACH = 0.15, 0.06


def saliency(pictures: Tensor) -> Tensor:
    """[B, 1, H, W] for `pictures` [B, C, H, W] whose left and right edges meet."""
    height, width = pictures.shape[-2:]
    size = max(1, round(_SIDE * height / width)), _SIDE
    row, column = torch.cartesian_prod(*(torch.arange(n, device=pictures.device) for n in size)).T
    across = (column[:, None] - column).abs()
    apart = (row[:, None] - row) ** 2 + torch.minimum(across, _SIDE - across) ** 2

    def nearness(reach: float) -> Tensor:
        return (-apart / (2 * (reach * sum(size) / 2) ** 2)).exp()

    activating, concentrating = nearness(_ACTIVATION_REACH), nearness(_CONCENTRATION_REACH)
    total = pictures.new_zeros(len(pictures), len(row))
    for channel in _channels(pictures):
        for feature in F.adaptive_avg_pool2d(channel, size).flatten(2).unbind(1):
            # Both chains are reversible, so their stationary distributions have closed forms.
            activation = ((feature[:, None] - feature[..., None]).abs() * activating).sum(-1)
            mass = activation * (activation @ concentrating)
            total += F.normalize(mass, p=1) / channel.shape[1]
    return F.interpolate(total.view(-1, 1, *size), (height, width), mode="bilinear")


def _channels(pictures: Tensor) -> list[Tensor]:
    """Intensity, four orientations and, in colour, red-green and blue-yellow contrast."""
    intensity = pictures.mean(1, keepdim=True)
    offsets = torch.arange(-4.0, 5.0, device=pictures.device)
    angles = torch.arange(4, device=pictures.device)[:, None, None] * (math.pi / 4)
    phase = (offsets * angles.cos() + offsets[:, None] * angles.sin()) * (math.tau / 6)
    envelope = (-(offsets**2 + offsets[:, None] ** 2) / 8).exp()
    gabors = torch.cat([phase.cos(), phase.sin()]) * envelope
    gabors = gabors - gabors.mean((1, 2), keepdim=True)
    padded = F.pad(F.pad(intensity, (4, 4, 0, 0), "circular"), (0, 0, 4, 4), "replicate")
    channels = [intensity, torch.hypot(*F.conv2d(padded, gabors[:, None]).chunk(2, 1))]
    if pictures.shape[1] == 3:
        red, green, blue = (pictures / pictures.amax(1, keepdim=True).clamp(min=0.1)).unbind(1)
        channels.append(torch.stack([red - green, blue - torch.minimum(red, green)], 1))
    return channels
