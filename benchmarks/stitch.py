"""The task `stitch`: a sharp panorama from 24 views, against OpenCV and Hugin.

    python benchmarks/stitch.py PANORAMAS [--count N] [--methods ours opencv stitcher hugin]

Hugin needs Debian's hugin-tools and enblend. Every method runs on one thread, and is timed in CPU
seconds from the frames in memory to its file.
"""

import argparse
import math
import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
import stitch_peers
from PIL import Image

from look_around_ros.geometry import optical
from look_around_ros.geometry.lens import Lens
from look_around_ros.results.pictures import photo_sphere_jpeg
from look_around_ros.rig.frame import Frame
from look_around_ros.stitching.stitcher import Stitcher

LENS, SIZE = Lens.from_fov(60, 45), (480, 640)
POSES = np.radians([(pan, tilt, 0) for tilt in (0, 30, -30) for pan in range(0, 360, 45)])
SCORED_TILT = math.radians(44)
"""The views cover all up to about 47 degrees. A pixel that a method leaves out counts as black."""


def sampled(panorama: np.ndarray, directions: np.ndarray, mixing: int) -> np.ndarray:
    x, y, z = np.moveaxis(directions.astype(np.float32), -1, 0)
    height = len(panorama)
    columns = (1 - np.arctan2(y, x) / np.pi) * height - 0.5
    rows = ((0.5 - np.arctan2(z, np.hypot(x, y)) / np.pi) * height - 0.5).clip(0, height - 1)
    return cv2.remap(panorama, columns, rows, mixing, borderMode=cv2.BORDER_WRAP)


def views(source: np.ndarray, seed: int) -> list[Frame]:
    random = np.random.default_rng(seed)
    rays = optical.rays(optical.pixel_grid(SIZE), LENS, SIZE)
    vignette = 1 - 0.15 * (rays[..., :2] ** 2).sum(-1) / (LENS.half_width**2 + LENS.half_height**2)
    frames = []
    for pose in POSES:
        clean = sampled(source, rays @ optical.attitude(*pose).T, cv2.INTER_CUBIC)
        gains = random.normal(1, 0.1) * random.normal(1, 0.05, 3)
        pixels = (clean * vignette[..., None] * gains).round().clip(0, 255).astype(np.uint8)
        frames.append(Frame(pixels, pose[:2] + np.radians(random.normal(0, 1, 2)), LENS))
    return frames


def ours(frames: list[Frame], folder: Path) -> Path:
    stitcher = Stitcher()
    for frame in frames:
        stitcher.add(frame)
        stitcher.settle()
    (folder / "ours.jpg").write_bytes(photo_sphere_jpeg(stitcher.panorama().pixels))
    return folder / "ours.jpg"


def directions_of(height: int, rows: slice) -> np.ndarray:
    pan = np.pi * (1 - (np.arange(2 * height) + 0.5) / height)
    tilt = np.pi * (0.5 - (np.arange(height)[rows, None] + 0.5) / height)
    parts = np.cos(tilt) * np.cos(pan), np.cos(tilt) * np.sin(pan), np.sin(tilt) + 0 * pan
    return np.stack(parts, -1).astype(np.float32)


def band(height: int) -> slice:
    top = round(height * (0.5 - SCORED_TILT / np.pi))
    return slice(top, height - top)


def best_rotation(result: np.ndarray, source: np.ndarray) -> np.ndarray:
    """By Gauss-Newton on the grey pictures, from coarse to fine."""
    rotation = np.eye(3)
    for height in (64, 128, 256, 512):
        ours, truth = (
            cv2.resize(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), (2 * height, height), None, 0, 0, 3)
            for p in (result, source)
        )
        ours, truth = (cv2.GaussianBlur(p.astype(np.float32), (0, 0), 1) for p in (ours, truth))
        directions = directions_of(height, band(height))[::2, ::2]
        slopes = np.stack(
            [
                sampled(truth, directions @ optical.rotation(nudge).T, cv2.INTER_LINEAR)
                - sampled(truth, directions @ optical.rotation(-nudge).T, cv2.INTER_LINEAR)
                for nudge in np.eye(3) * np.pi / height
            ],
            -1,
        ).reshape(-1, 3) * (height / 2 / np.pi)
        truth = truth[band(height)][::2, ::2].ravel()
        for _ in range(5):
            turned = sampled(ours, directions @ rotation.T, cv2.INTER_LINEAR).ravel()
            errors = truth - turned * (truth @ turned) / (turned @ turned + 1e-9)
            rotation = rotation @ optical.rotation(np.linalg.lstsq(slopes, errors)[0])
    return rotation


def scores(file: Path, source: np.ndarray) -> tuple[float, float]:
    """PSNR and SSIM at the source's size, after one rotation and one gain a channel."""
    result, height = np.array(Image.open(file).convert("RGB")), len(source)
    factor = max(1, round(len(result) / height))
    directions = directions_of(factor * height, slice(None)) @ best_rotation(result, source).T
    turned = Image.fromarray(sampled(result, directions, cv2.INTER_CUBIC))
    turned = turned.resize((2 * height, height), Image.Resampling.LANCZOS)
    ours, truth = (np.float32(picture)[band(height)] for picture in (turned, source))
    gains = (ours * truth).sum((0, 1), float) / ((ours * ours).sum((0, 1), float) + 1e-9)
    ours = (ours * np.float32(gains)).clip(0, 255)
    a, b, aa, bb, ab = (
        cv2.GaussianBlur(x, (11, 11), 1.5) for x in (ours, truth, ours**2, truth**2, ours * truth)
    )
    low, high = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    likeness = (2 * a * b + low) * (2 * (ab - a * b) + high)
    ssim = likeness / ((a * a + b * b + low) * (aa - a * a + bb - b * b + high))
    return 10 * math.log10(255**2 / np.mean((ours - truth) ** 2)), float(ssim.mean())


def main() -> None:
    methods = {"ours": ours} | stitch_peers.METHODS
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("panoramas", type=Path)
    parser.add_argument("--count", type=int, help="take so many, evenly through the folder")
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    files = list(enumerate(sorted(args.panoramas.glob("*.jpg"))))
    count = min(args.count or len(files), len(files))
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in args.methods}
    for seed, file in (files[n * len(files) // count] for n in range(count)):
        source = np.array(Image.open(file).convert("RGB"))
        frames = views(source, seed)
        for name in args.methods:
            with tempfile.TemporaryDirectory() as folder:
                began = sum(os.times()[:4])
                try:
                    made = methods[name](frames, Path(folder))
                except stitch_peers.FAILURES as error:
                    print(f"{file.stem} {name}: failed: {str(error)[:80]!r}", flush=True)
                    continue
                seconds = sum(os.times()[:4]) - began
                results[name].append((*scores(made, source), seconds))
            print(
                "{} {}: {:.2f} dB, SSIM {:.4f}, {:.2f} s".format(
                    file.stem, name, *results[name][-1]
                ),
                flush=True,
            )
    for name, rows in results.items():
        print(f"{name}: {count - len(rows)} of {count} failed")
        if rows:
            print("  mean {:.2f} dB, SSIM {:.4f}, {:.2f} s".format(*np.mean(rows, 0)))
            print("  median {:.2f} dB, SSIM {:.4f}, {:.2f} s".format(*np.median(rows, 0)))


if __name__ == "__main__":
    main()
