"""Between camera frames and the sphere, batched and antialiased. A pose is [..., 2] pan, tilt."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.geometry import sphere
from look_around_ros.geometry.lens import Lens


@dataclass(frozen=True)
class Glimpse:
    """One frame of each scene in a batch."""

    image: Tensor
    """[B, C, h, w] in [0, 1]."""
    pose: Tensor
    """[B, 2] measured pan and tilt."""
    lens: Lens
    keys: Tensor | None = None
    """[B] small numbers, equal only for equal images, if a world repeats them within a batch."""
    roll: Tensor | None = None
    """[B] clockwise about the optical axis, seen from behind. None if the frames are upright."""

    @classmethod
    def of_pixels(
        cls,
        pixels: NDArray[np.uint8],
        pose: tuple[float, float],
        lens: Lens,
        device: torch.device,
        height: float | None = None,
        roll: float = 0.0,
    ) -> "Glimpse":
        """A batch of one, from RGB pixels.

        It keeps only the detail that a panorama of `height` needs, which saves most time.
        """
        image = torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)
        image = (_fine_enough(image, lens, height) if height else image).to(device) / 255
        rolls = torch.tensor([roll], device=device) if roll else None
        return cls(image, torch.tensor([pose], device=device), lens, roll=rolls)

    def locate(self, pan: Tensor, tilt: Tensor) -> tuple[Tensor, Tensor]:
        """As `locate`, for these frames."""
        return locate(self.pose, self.lens, pan, tilt, self.roll)


def _turned(x: Tensor, y: Tensor, roll: Tensor) -> tuple[Tensor, Tensor]:
    """Points [..., h, w], x right and y down, as a camera with a `roll` [...] has them."""
    cos, sin = roll.cos()[..., None, None], roll.sin()[..., None, None]
    return x * cos + y * sin, y * cos - x * sin


def ray_angles(
    poses: Tensor, lens: Lens, x: Tensor, y: Tensor, roll: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The pan and tilt [..., h, w] of image points `x` [w] and `y` [h, 1], from -1 to 1."""
    pan, tilt = poses[..., None, None].unbind(-3)
    left = -(x * lens.half_width + lens.centre_x)
    up = -(y * lens.half_height + lens.centre_y)
    if roll is not None:
        left, up = _turned(left, up, -roll)
    forward, upward = tilt.cos() - up * tilt.sin(), tilt.sin() + up * tilt.cos()
    azimuth, elevation = sphere.angles(forward, left, upward)
    return azimuth + pan, elevation


def pixel_rays(
    poses: Tensor, lens: Lens, size: tuple[int, int], roll: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The pan and tilt [..., h, w] of each pixel's centre."""
    y, x = (sphere.pixel_centres(count, poses.device) for count in size)
    return ray_angles(poses, lens, x, y[:, None], roll)


def locate(
    poses: Tensor, lens: Lens, pan: Tensor, tilt: Tensor, roll: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Where the directions `pan` and `tilt` fall in the frames taken at `poses` [..., 2].

    Returns image points [..., h, w, 2] from -1 to 1, and margins [..., h, w]: the sine of the
    angle to the nearest edge, positive inside the frame.
    """
    camera_pan, camera_tilt = poses[..., None, None].unbind(-3)
    level, height = tilt.cos(), tilt.sin()
    ahead, right = level * (pan - camera_pan).cos(), level * (camera_pan - pan).sin()
    forward = ahead * camera_tilt.cos() + height * camera_tilt.sin()
    down = ahead * camera_tilt.sin() - height * camera_tilt.cos()
    if roll is not None:
        right, down = _turned(right, down, roll)
    points, margins = [], []
    for offset, centre, half in (
        (right, lens.centre_x, lens.half_width),
        (down, lens.centre_y, lens.half_height),
    ):
        centred = offset - centre * forward
        points.append(centred / (forward.clamp(min=1e-6) * half))
        margins.append((half * forward - centred.abs()) / math.hypot(1, half))
    return torch.stack(points, -1), torch.minimum(*margins)


def footprints(poses: Tensor, lens: Lens, height: int) -> Tensor:
    """[..., H, 2H] share of each panorama pixel that the frames at `poses` [..., 2] cover."""
    return covered(locate(poses, lens, *sphere.pixel_angles(height, poses.device))[1], height)


def covered(margins: Tensor, height: int) -> Tensor:
    """The share of a panorama pixel inside a frame, from the margin of its centre."""
    return (0.5 + margins * (height / math.pi)).clamp(0, 1)


class ViewCutter:
    """Cuts views from a batch of panoramas [B, C, H, 2H], keeping the reductions that it needs."""

    def __init__(self, panoramas: Tensor) -> None:
        self._levels = [sphere.pad(panoramas)]

    def __call__(self, poses: Tensor, lens: Lens, size: tuple[int, int]) -> Tensor:
        """[B, N, C, h, w] views at `poses` [B or 1, N, 2]. A pixel is the mean over its area."""
        padded, samples = self._source(lens.panorama_height(size))
        pan, tilt = pixel_rays(poses, lens, (size[0] * samples, size[1] * samples))
        views = sphere.sample(padded, pan.flatten(1, 2), tilt.flatten(1, 2))
        if samples > 1:
            views = F.avg_pool2d(views, samples)
        return views.unflatten(2, (-1, size[0])).transpose(1, 2)

    def _source(self, wanted_height: float) -> tuple[Tensor, int]:
        """The reduction to read from, and the samples a side that a view's pixel needs."""
        level = 0
        while (height := self._levels[level].shape[-2] - 2) >= 4 * wanted_height and height > 4:
            level += 1
            if level == len(self._levels):
                finer = self._levels[-1][..., 1:-1, 1:-1]
                self._levels.append(sphere.pad(sphere.resize(finer, height // 2)))
        return self._levels[level], max(1, math.ceil(height / wanted_height - 0.2))


def read_frames(
    glimpse: Glimpse, pan: Tensor, tilt: Tensor, height: float
) -> tuple[Tensor, Tensor]:
    """The colours [B, C, h, w] and margins [B, 1, h, w] of a glimpse along given directions.

    Detail finer than the pixels of a panorama of `height` is averaged out first. Outside the
    frame, the colour of its edge continues.
    """
    frames = _fine_enough(glimpse.image, glimpse.lens, height)
    points, margins = glimpse.locate(pan, tilt)
    colours = F.grid_sample(frames, points, padding_mode="border", align_corners=False)
    return colours, margins[:, None]


def _fine_enough(frames: Tensor, lens: Lens, height: float) -> Tensor:
    if lens.panorama_height((frames.shape[-2], frames.shape[-1])) <= 1.75 * height:
        return frames
    # Bilinear reading then adds the blur that makes up one panorama pixel.
    return F.interpolate(frames, lens.size_matching(1.5 * height), mode="bilinear", antialias=True)


def project(glimpse: Glimpse, height: int) -> tuple[Tensor, Tensor]:
    """A glimpse on a panorama: colours [B, C, H, 2H] and margins [B, 1, H, 2H]."""
    return read_frames(glimpse, *sphere.pixel_angles(height, glimpse.pose.device), height)


def reproject(glimpse: Glimpse, poses: Tensor, lens: Lens, size: tuple[int, int]) -> Tensor:
    """[B, C, h, w] what another lens would have seen of the same frames from `poses` [B, 2]."""
    return read_frames(glimpse, *pixel_rays(poses, lens, size), lens.panorama_height(size))[0]
