"""Looking up the camera's pose, beside pytransform3d's own buffer: python benchmarks/poses.py"""

import math
import timeit
from collections.abc import Callable
from functools import partial
from time import process_time
from types import SimpleNamespace as Message

import numpy as np
from pytransform3d.transform_manager import NumpyTimeseriesTransform, TemporalTransformManager

from look_around_ros.rig.transforms import Transforms

FRAMES = ("odom", "base_link", "neck", "camera")
TIMES = np.arange(1, 31, 0.02)
"""Half a minute of TF at 50 Hz."""


def both_buffers() -> tuple[Transforms, TemporalTransformManager]:
    ours, theirs = Transforms(), TemporalTransformManager(check=False)
    for number, axis in enumerate((6, 6, 5)):
        parent, child = FRAMES[number : number + 2]
        poses, halves = np.zeros((len(TIMES), 7)), 0.5 * np.sin(TIMES + number)
        poses[:, 2], poses[:, 3], poses[:, axis] = 0.1, np.cos(halves), np.sin(halves)
        theirs.add_transform(child, parent, NumpyTimeseriesTransform(TIMES, poses))
        for time, (x, y, z, *turn) in zip(TIMES.tolist(), poses.tolist(), strict=True):
            stamp = Message(sec=int(time), nanosec=round(math.modf(time)[0] * 1e9))
            rotation = Message(**dict(zip("wxyz", turn, strict=True)))
            stamped = Message(
                header=Message(stamp=stamp, frame_id=parent),
                child_frame_id=child,
                transform=Message(translation=Message(x=x, y=y, z=z), rotation=rotation),
            )
            ours.hear_tf(Message(transforms=[stamped]), time, time)
    return ours, theirs


def milliseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, timer=process_time, number=10, repeat=5)) * 100


def main() -> None:
    ours, theirs = both_buffers()
    for count in (1, 300):
        times = np.linspace(27.005, 30, count)
        calls = [
            partial(find, "camera", "odom", times)
            for find in (ours.lookup, theirs.get_transform_at_time)
        ]
        own, peer = map(milliseconds, calls)
        apart = abs(calls[0]() - calls[1]()).max()
        print(
            f"{count} times: {own:.2f} ms, pytransform3d {peer:.2f} ms; they differ by {apart:.0e}"
        )


if __name__ == "__main__":
    main()
