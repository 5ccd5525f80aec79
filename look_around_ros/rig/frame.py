"""A frame that is ready for an agent."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Aim, Neck
from look_around_ros.rig.staging import Staging
from look_around_ros.settings.motion import Pose

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    """[H, W, 3] RGB, upright and free of distortion. Given RGBA, the alpha becomes the `mask`."""
    pose: Pose
    """Where the optical axis points, as measured."""
    lens: Lens
    time: float | None = None
    """Of its exposure, in seconds on any one clock. A frame from an ideal camera has none."""
    mask: Pixels | None = None
    """[H, W] how much of each pixel is the object, from 0 to 255."""
    base_frame: str = "base_link"
    """The name of the frame in which the `pose` is given."""
    roll: float = 0.0
    """Radians by which the camera is turned clockwise about its optical axis, seen from behind."""
    position: tuple[float, float, float] | None = None
    """Of the camera in metres, if it is known."""
    depth: NDArray[np.float32] | None = None
    """[H, W] metres along the optical axis, and 0 where there is no reading."""
    blur: float = 0.0
    """Radians through which the camera turned during the exposure."""
    neck: Neck | None = None
    """How the head aimed the camera, unless its own pan and tilt are simply the `pose`."""
    hidden: NDArray[np.bool_] | None = None
    """[H, W] where something else, such as a gripper, may be in front of the object."""
    staging: Staging | None = None
    """Of a real object. Without it, the camera is taken to be exactly as stated."""

    def __post_init__(self) -> None:
        """Takes any array of bytes, such as a flipped or read-only view, and any pair of angles."""
        pixels = np.asarray(self.pixels)
        if pixels.dtype != np.uint8:
            raise InputError(f"a frame's pixels must be uint8, from 0 to 255, not {pixels.dtype}")
        if pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise InputError(
                "a frame's pixels must have the shape (height, width, 3) for RGB, or "
                f"(height, width, 4) for an object in RGBA, not {pixels.shape}"
            )
        if len(self.pose) != 2 or not all(map(math.isfinite, self.pose)):
            raise InputError(f"a frame's pose must be a finite pan and tilt, not {self.pose}")
        if pixels.shape[2] == 4:
            object.__setattr__(self, "mask", pixels[..., 3].copy())
            pixels = pixels[..., :3]
        if self.mask is not None and (
            self.mask.dtype != np.uint8 or self.mask.shape != pixels.shape[:2]
        ):
            raise InputError(
                "a frame's mask must be uint8, with the height and width of its pixels"
            )
        # NumPy calls an array contiguous even if it runs backwards along an axis of length 1.
        if not pixels.flags.carray or min(pixels.strides) < 0:
            pixels = pixels.copy()
        object.__setattr__(self, "pixels", pixels)
        object.__setattr__(self, "pose", Pose(*map(float, self.pose)))

    @property
    def head_pose(self) -> Pose:
        """The head's own pan and tilt, in which its limits and commands are."""
        return self.neck.pose if self.neck else self.pose

    @property
    def aim(self) -> Aim:
        return Aim(*self.pose, self.roll)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def image(self) -> Pixels:
        """As files and messages hold it: RGB, or RGBA with the mask as alpha."""
        return self.pixels if self.mask is None else np.dstack([self.pixels, self.mask])
