"""Continues what was seen into the gaps between strips, more finely than the network can."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.agents.canvas import HEIGHT
from look_around_ros.geometry import sphere

_RAYS = 12
_STEPS = (1, 2, 3, 4, 6, 8)
"""Pixels along a ray at which it looks for the seen edge. Beyond, the coarse fill is as good."""
_WIDTH = 32
_OFFERS = 5
_AT_ONCE = 1024
"""Pixels, so that the work stays in a CPU's cache."""


class EdgeNetwork(nn.Module):
    """From an unseen pixel, rays run along great circles to the first seen pixel.

    Each offers the colours that it finds there, and a small network mixes these with the coarse
    fill. It sees only distances and contrasts, such as whether the picture's lines run along the
    ray, so it carries over to any scene.
    """

    paths: Tensor
    bearings: Tensor

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.ray = nn.Linear(14, _WIDTH)
        self.bearing = nn.Parameter(torch.randn(_RAYS, _WIDTH) * 0.1)
        self.pixel = nn.Linear(parts + 2, _WIDTH)
        self.context = nn.Linear(2 * _WIDTH, _WIDTH)
        self.mix = nn.Linear(_WIDTH, _WIDTH)
        self.votes = nn.Linear(_WIDTH, _OFFERS)
        nn.init.constant_(self.votes.bias, -1.5)
        bearings = torch.arange(_RAYS) * (math.tau / _RAYS)
        self.register_buffer("bearings", bearings, persistent=False)
        self.register_buffer("paths", _paths(bearings), persistent=False)

    def fill(self, colours: Tensor, seen: Tensor, coarse: Tensor, parts: Tensor) -> Tensor:
        """[B, 3, 128, 256] the seen `colours`, and elsewhere the `coarse` fill, refined."""
        maps = Surroundings(colours, seen, coarse, parts)
        pixels = torch.where(seen, colours, maps.fill).permute(0, 2, 3, 1).reshape(-1, 3)
        rough = F.max_pool2d(sphere.pad(F.max_pool2d(seen.float(), 4), 2), 5, 1) > 0
        near = rough.repeat_interleave(4, -1).repeat_interleave(4, -2) & ~seen
        for some in near.flatten().nonzero()[:, 0].split(_AT_ONCE):
            pixels[some] = self(maps, some)
        return pixels.view(-1, HEIGHT, 2 * HEIGHT, 3).permute(0, 3, 1, 2)

    def forward(self, maps: "Surroundings", pixels: Tensor) -> Tensor:
        """[Q, 3] the colours of `pixels` [Q], which count through the batch, row by row."""
        with torch.no_grad(), torch.autocast(pixels.device.type, enabled=False):
            hits, steps = self._cast(maps, pixels)
            own = maps.own.index_select(0, pixels)
            near = (steps.amin(1) < len(_STEPS)).nonzero()[:, 0]
            features, offers = self._look(maps, own[near, :3], hits[near], steps[near])
        change = self._mixed(features, own[near, 3:], offers, steps[near] < len(_STEPS))
        return own[:, :3].index_add(0, near, change)

    def _mixed(self, features: Tensor, own: Tensor, offers: Tensor, found: Tensor) -> Tensor:
        rays = F.silu(self.ray(features) + self.bearing + self.pixel(own)[:, None])
        nearness = (-4 * features[..., :1]).softmax(1)
        context = self.context(torch.cat([rays.mean(1), (rays * nearness).sum(1)], 1))
        votes = self.votes(F.silu(self.mix(rays) + context[:, None])).float()
        votes = (votes - 3 * features[..., :1]).clamp(max=12).exp() * found[..., None]
        votes = votes.flatten(1)
        return (offers * votes).sum(-1).T / (1 + votes.sum(1, keepdim=True))

    def _cast(self, maps: "Surroundings", pixels: Tensor) -> tuple[Tensor, Tensor]:
        """[Q, rays] the pixel that each ray hits, and at which step: past the last if at none."""
        width = 2 * HEIGHT
        row, column, scene = pixels // width % HEIGHT, pixels % width, pixels // (HEIGHT * width)
        # The maps stand twice side by side, so that no ray has to wrap.
        start = (scene * (2 * HEIGHT * width) + column).int()
        points = self.paths.index_select(0, row) + start[:, None, None]
        seen = maps.seen_twice.index_select(0, points.flatten()).view(points.shape)
        steps = len(_STEPS) - (seen * torch.arange(len(_STEPS), 0, -1).to(seen)).amax(-1).long()
        hits = points.gather(2, steps.clamp(max=len(_STEPS) - 1)[..., None])[..., 0]
        return hits // (2 * width) * width + hits % width, steps

    def _look(
        self, maps: "Surroundings", fill: Tensor, hits: Tensor, steps: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each ray's features [Q, rays, F], and the changes [3, Q, offers] that the rays offer."""
        there = maps.table.index_select(0, hits.flatten()).T.contiguous().unflatten(1, hits.shape)
        sharp, soft, wide, guessed, (across, down, slant) = there.split(3)
        fill, found = fill.T[..., None], steps < len(_STEPS)
        distance = fill.new_tensor([*_STEPS, 2 * _STEPS[-1]]).log()[steps] / 2
        cos, sin = self.bearings.cos(), self.bearings.sin()
        along = across * cos**2 + down * sin**2 + 2 * slant * cos * sin
        offers = [sharp - fill, soft - fill, wide - fill, sharp - guessed, guessed - soft]
        gaps = [offers[0], offers[1], offers[4], sharp - soft, soft - wide]
        energies = [(energy, found) for energy in (along, across + down - along)]
        energies += [(gap.square().sum(0), found) for gap in gaps]
        for colours, turn in ((sharp, _RAYS // 2), (soft, _RAYS // 2), (sharp, 1)):
            apart = (colours - colours.roll(turn, -1)).square_().sum(0)
            energies.append((apart, found & found.roll(turn, -1)))
        contrasts = [((e.clamp(min=0) + 1e-4).log() / 3 + 2) * known for e, known in energies]
        features = [distance, distance.roll(_RAYS // 2, -1), *contrasts, contrasts[-1].roll(-1, -1)]
        features.append(offers[1].sum(0) * 2 * found)
        return torch.stack(features, -1), torch.stack(offers, -1).flatten(2)


class Surroundings:
    """What the rays read, of a batch of panoramas."""

    def __init__(self, colours: Tensor, seen: Tensor, coarse: Tensor, parts: Tensor) -> None:
        self.fill = sphere.resize(coarse, HEIGHT)
        known = seen.to(colours)
        sums = sphere.blur(torch.cat([colours * known, known], 1))
        wide = sphere.resize(sphere.blur(sphere.resize(sums, HEIGHT // 4)), HEIGHT)
        soft, wide = (each[:, :3] / each[:, 3:].clamp(min=1e-4) for each in (sums, wide))
        tilt = sphere.pixel_angles(HEIGHT, colours.device)[1].expand_as(known)
        table = [colours, soft, wide, self.fill, _lines(colours, known, tilt)]
        own = [self.fill, sphere.resize(parts.log() / 3 + 2, HEIGHT), tilt, tilt.abs()]
        self.table, self.own = (
            torch.cat([each.permute(0, 2, 3, 1) for each in maps], -1).flatten(0, 2)
            for maps in (table, own)
        )
        self.seen_twice = seen.byte().repeat(1, 1, 1, 2).flatten()


def _lines(colours: Tensor, known: Tensor, tilt: Tensor) -> Tensor:
    """[B, 3, H, 2H] the structure tensor of what was seen: across, down and their product."""
    padded = sphere.pad(torch.cat([colours.mean(1, keepdim=True), known], 1))
    left, right = padded[..., 1:-1, :-2], padded[..., 1:-1, 2:]
    above, below = padded[..., :-2, 1:-1], padded[..., 2:, 1:-1]
    whole = (left * right * above * below)[:, 1:]
    across, down = (right - left)[:, :1] / tilt.cos().clamp(min=0.2), (below - above)[:, :1]
    moments = torch.cat([across * across, down * down, across * down, known], 1) * whole
    moments = sphere.resize(sphere.blur(sphere.resize(moments, HEIGHT // 2)), HEIGHT)
    return moments[:, :3] / (moments[:, 3:] + 1e-3)


def _paths(bearings: Tensor) -> Tensor:
    """[rows, rays, steps] the pixels on the rays from column 0, in a map of twice the width."""
    tilt = sphere.pixel_angles(HEIGHT)[1][..., None]
    turn = torch.tensor(_STEPS) * (math.pi / HEIGHT)
    right, down = (part[:, None] * turn.sin() for part in (bearings.cos(), bearings.sin()))
    pan, tilt = sphere.angles(
        turn.cos() * tilt.cos() + down * tilt.sin(),
        right.expand(HEIGHT, -1, -1),
        turn.cos() * tilt.sin() - down * tilt.cos(),
    )
    rows = ((0.5 - tilt / math.pi) * HEIGHT).long().clamp(0, HEIGHT - 1)
    columns = (pan * (HEIGHT / math.pi)).round().long() % (2 * HEIGHT)
    return (rows * 4 * HEIGHT + columns).int()
