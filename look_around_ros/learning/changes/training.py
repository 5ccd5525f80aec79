"""Trains the network that compares pictures: `python -m` this, with a data folder and a file."""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

from look_around_ros.learning.changes.pairs import Collages, Example, cut_outs, in_the_room
from look_around_ros.learning.muon import Muon, suits_muon
from look_around_ros.memory.changes.clues import cells, clues
from look_around_ros.memory.changes.network import ChangeNetwork
from look_around_ros.memory.changes.pair import align
from look_around_ros.precision import mixed_precision

_BATCH, _RATE, _HARDEST = 16, 0.008, 200
_SIGNED = [0, 1, 2, 8, 16]
_SWAPPED = [0, 1, 2, 4, 3, 6, 5, 7, 8, 9, 11, 10, *range(12, 22)]
"""The order of the clues when now and before change places. The signed ones then flip."""


def lesson(example: Example) -> Tensor:
    """[CLUES + 1, h, w]. The last is 0 where nothing changed, more on a thing, less on its rim."""
    known = clues(align(example.now, example.before, example.given))
    share = cells(example.changed) * known[-1]
    _, things, sizes, _ = cv2.connectedComponentsWithStats((share > 0.3).view(np.uint8))
    areas = sizes[things, cv2.CC_STAT_AREA]
    rim = cv2.dilate(share, np.ones((3, 3), np.uint8)) > 0.05
    worth = np.where(
        (things > 0) & (areas > 2), 1 / np.sqrt(areas), -1.0 * (rim | (known[-1] == 0))
    )
    return torch.from_numpy(np.concatenate([known, [worth]])).half()


def train(lessons: Tensor, steps: int) -> ChangeNetwork:
    torch.manual_seed(0)
    network = ChangeNetwork().to(memory_format=torch.channels_last)
    groups = [
        {"params": [p for p in network.parameters() if suits_muon(p) == muon], "muon": muon}
        for muon in (True, False)
    ]
    optimiser = Muon(groups, lr=_RATE, weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 50, 1, 1.5 * (1 - step / steps))
    )
    for step in range(steps):
        batch = _varied(lessons[torch.randint(len(lessons), (_BATCH,))].float(), step)
        with mixed_precision(batch.device):
            logits = network(batch[:, :-1].contiguous(memory_format=torch.channels_last)).float()
        worth = batch[:, -1]
        missed = (F.softplus(-logits) * worth.clamp(min=0)).sum()
        false = (F.softplus(logits) * (worth == 0)).flatten()
        loss = (missed + 0.2 * false.sum() + false.topk(_HARDEST).values.sum() / 2) / _BATCH
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    return network.eval()


def _varied(batch: Tensor, step: int) -> Tensor:
    """Mirrored, on its side, in other colours, and with now and before swapped, in turn."""
    if step & 1:
        batch = batch[:, _SWAPPED]
        batch[:, _SIGNED] *= -1
    batch[:, 1] *= torch.randint(2, (len(batch), 1, 1)) * 2 - 1
    batch = batch.flip([axis for axis in (2, 3) if step >> (axis - 1) & 1])
    return batch.mT if step & 8 else batch


def save(network: ChangeNetwork, path: Path) -> None:
    save_file({name: each.contiguous() for name, each in network.state_dict().items()}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with panoramas, panoramas_2k, photos and scans")
    parser.add_argument("out", type=Path)
    parser.add_argument("--pairs", type=int, default=3200)
    parser.add_argument("--steps", type=int, default=3000)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    collages = Collages(args.data, cut_outs(args.data / "scans" / "train", rng), "train", rng)
    examples = itertools.chain(
        itertools.islice(collages, args.pairs - args.pairs // 10),
        itertools.islice(in_the_room(rng), args.pairs // 10),
    )
    save(train(torch.stack([lesson(example) for example in examples]), args.steps), args.out)


if __name__ == "__main__":
    main()
