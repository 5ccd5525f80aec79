"""What the benchmarks share."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache, partial

import torch

from look_around_ros.files import shipped
from look_around_ros.geometry.lens import Lens

SCENES = shipped("sim", "scenes")
LENS = Lens.from_fov(60, 45)
COMMAND = [sys.executable, "-m", "look_around_ros"]
os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": "88"}


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:])


def report(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what}: {ours:.1f} ms; {peer}: {theirs:.1f} ms; {theirs / ours:.1f}x", flush=True)


def reference_step() -> float:
    """One pass of a ViT-B MAE with 19 patches seen. Its time does not depend on its weights."""
    with torch.no_grad():
        return median_ms(partial(_reference(), torch.rand(1, 3, 224, 224)), 11)


@cache
def _reference() -> torch.nn.Module:
    from transformers import ViTMAEConfig, ViTMAEForPreTraining

    return ViTMAEForPreTraining(ViTMAEConfig(mask_ratio=0.9)).eval()
