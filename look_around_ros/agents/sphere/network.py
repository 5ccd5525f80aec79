"""The network that fills a partly seen sphere and says where it will be wrong."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.geometry import sphere

CANVAS = 64
"""Height of the panorama that the network reads and predicts."""
CELLS = CANVAS // 2
"""Height of its error maps."""
_TOKEN_ROWS = CELLS // 4
_AVERAGES_DEG = ((5, 6), (14, 25), (4, 60), (7, 1000), (1000, 1000))
"""Reach in tilt and pan of the averages of seen colour: near, around, along the band, all."""


class RingConv(nn.Conv2d):
    """A convolution that wraps at the seam."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__(inputs, outputs, size, stride, padding=(1, 0), groups=groups)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(torch.cat([x[..., -1:], x, x[..., :1]], -1))


class LocalBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = RingConv(width, width), RingConv(width, width)
        nn.init.zeros_(self.second.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.silu(self.first(F.silu(x))))


class GlobalBlock(nn.Module):
    """Attention whose bias depends on both elevations and on the difference in azimuth only."""

    offsets: Tensor

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.heads = max(1, width // 32)
        self.norm = nn.LayerNorm(width)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.GELU(), nn.Linear(3 * width, width)
        )
        self.drop = nn.Dropout(dropout)
        rows, columns = _TOKEN_ROWS, 2 * _TOKEN_ROWS
        row, column = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).T
        offsets = (row[:, None] * rows + row) * columns + (column[:, None] - column) % columns
        self.register_buffer("offsets", offsets, persistent=False)
        # Heads start out with different tastes for the same elevation and for nearby azimuths.
        a, b, turn = torch.cartesian_prod(*map(torch.arange, (rows, rows, columns))).T
        taste = torch.linspace(0, 1, self.heads)[:, None]
        bias = -(a - b).abs() * (1.5 - taste) - torch.minimum(turn, columns - turn) * taste
        self.bias = nn.Parameter(bias.flatten() / 4)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = 4 * self.bias.view(1, self.heads, -1)[..., self.offsets]
        mixed = F.scaled_dot_product_attention(q, k, v, bias.to(q.dtype))
        x = x + self.drop(self.merge(mixed.transpose(1, 2).flatten(2)))
        return x + self.drop(self.mlp(x))


class FillNetwork(nn.Module):
    """A small U-Net round a transformer.

    It predicts how to mix several averages of the seen colour, plus a correction, so that it
    carries over to colours that it never met.
    """

    down_rows: Tensor
    along_rows: Tensor
    polar_filter: Tensor

    def __init__(self, widths: tuple[int, ...], depth: int, dropout: float, parts: int) -> None:
        super().__init__()
        fine, middle, coarse = widths
        averages = len(_AVERAGES_DEG)
        self.outputs = (12, averages, parts)
        self.stem = RingConv(17 + 5 * averages, fine)
        self.fine_rows = nn.Parameter(torch.randn(fine, CELLS, 1) * 0.1)
        self.token_rows = nn.Parameter(torch.randn(coarse, _TOKEN_ROWS, 1) * 0.1)
        self.fine_in = LocalBlock(fine)
        self.middle_in = nn.Sequential(RingConv(fine, middle, 4, 2), LocalBlock(middle))
        self.coarse_in = RingConv(middle, coarse, 4, 2)
        self.blocks = nn.Sequential(
            *(GlobalBlock(coarse, dropout) for _ in range(depth)), nn.LayerNorm(coarse)
        )
        self.to_middle, self.middle_out = nn.Conv2d(coarse, middle, 1), LocalBlock(middle)
        self.to_fine, self.fine_out = nn.Conv2d(middle, fine, 1), LocalBlock(fine)
        self.head = RingConv(fine, sum(self.outputs))
        nn.init.zeros_(self.head.weight)

        pan, tilt = sphere.pixel_angles(CELLS)
        reach = torch.tensor(_AVERAGES_DEG).deg2rad()[..., None, None]
        turn = (pan[:, None] - pan).cos().clamp(-1, 1).acos()
        down_rows = (-(tilt - tilt.T).abs() / reach[:, 0]).exp() * tilt.cos().T
        self.register_buffer("down_rows", F.normalize(down_rows, 1, -1), persistent=False)
        along_rows = F.normalize((-turn / reach[:, 1]).exp(), 1, -1)
        self.register_buffer("along_rows", along_rows, persistent=False)
        # A row near a pole is a small circle, which holds few waves.
        waves = torch.arange(CANVAS + 1) / (0.8 * CANVAS * sphere.pixel_angles(CANVAS)[1].cos())
        self.register_buffer("polar_filter", (-(waves**4)).exp(), persistent=False)

    def forward(self, colours: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """From `colours` [B, 3, 64, 128] and the share of each that was `seen` [B, 1, 64, 128].

        Returns the fill [B, 3, 64, 128] and the parts of its squared error [B, parts, 32, 64].
        """
        with torch.autocast(colours.device.type, enabled=False):
            features, averages = self._features(colours - 0.5, seen)
        fine = self.fine_in(self.stem(features) + self.fine_rows.to(features.dtype))
        middle = self.middle_in(fine)
        coarse = self.coarse_in(middle) + self.token_rows
        tokens = self.blocks(coarse.flatten(2).mT).mT.unflatten(2, coarse.shape[2:])
        middle = self.middle_out(middle + _enlarge(self.to_middle(tokens)))
        fine = self.fine_out(fine + _enlarge(self.to_fine(middle)))
        correction, mix, log_error = self.head(F.silu(fine)).float().split(self.outputs, 1)

        base = (averages * mix.softmax(1)[:, :, None]).sum(1)
        fill = sphere.resize(base, CANVAS) + 0.25 * F.pixel_shuffle(correction, 2)
        fill = torch.fft.irfft(torch.fft.rfft(fill) * self.polar_filter)
        return fill + 0.5, (log_error + math.log(0.008)).clamp(-14, 1).exp()

    def _features(self, colours: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """The input maps [B, F, 32, 64] and the averages of seen colour [B, A, 3, 32, 64]."""
        squares = colours.square().mean(1, keepdim=True)
        cells = F.avg_pool2d(torch.cat([colours * seen, squares * seen, seen], 1), 2)
        sums = self.down_rows[:, None] @ cells[:, None] @ self.along_rows[:, None]
        support = sums[:, :, 4:]
        overall = sums[:, -1:, :4] / (support[:, -1:] + 1e-6)
        moments = (sums[:, :, :4] + 1e-4 * overall) / (support + 1e-4)
        averages = moments[:, :, :3]
        features = [
            F.pixel_unshuffle(
                torch.cat([(colours - overall[:, 0, :3, :1, :1]) * 4, seen], 1) * seen, 2
            ),
            _contrast(cells[:, :4] / (cells[:, 4:] + 1e-6)) * 2,
            averages.flatten(1, 2) * 3,
            _contrast(moments).flatten(1, 2),
            (support.flatten(1, 2) + 1e-4).log() / 4 + 1,
        ]
        return torch.cat(features, 1).contiguous(memory_format=torch.channels_last), averages


def _contrast(moments: Tensor) -> Tensor:
    """The scaled deviation [..., 1, H, W] from three channel means and their mean square."""
    variance = moments[..., 3:, :, :] - moments[..., :3, :, :].square().mean(-3, keepdim=True)
    return (variance.clamp(min=0) + 1e-5).sqrt() * 5


def _enlarge(x: Tensor) -> Tensor:
    wrapped = torch.cat([x[..., -1:], x, x[..., :1]], -1)
    return F.interpolate(wrapped, scale_factor=2, mode="bilinear")[..., 2:-2]
