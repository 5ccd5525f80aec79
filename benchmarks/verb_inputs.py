"""The inputs of `verbs.py`, made from the shipped samples. Each maker takes its path and a size."""

import math
import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer

from look_around_ros.bags.storage import TYPES
from look_around_ros.files import shipped
from look_around_ros.geometry import object_views
from look_around_ros.geometry.lens import Lens
from look_around_ros.rig.chains import quaternion
from look_around_ros.settings.motion import Pose
from look_around_ros.simulation.camera import panorama_renderer
from look_around_ros.simulation.objects import MeshCamera

ROOM, LENS = shipped("sim", "scenes", "interior.jpg"), Lens.from_fov(60, 45)
FRAME_RATE, JOINT_RATE, LATENCY, BEGAN = 15, 50, 0.05, 1_700_000_000
RANDOM = np.random.default_rng(0)


@cache
def _grain(size: tuple[int, int]) -> np.ndarray:
    return RANDOM.integers(0, 4, (size[0] + 64, size[1], 3), np.uint8)


@cache
def _camera() -> Callable:
    return cache(panorama_renderer(ROOM))


def _photograph(pose: Pose, width: int) -> np.ndarray:
    """With a sensor's noise, so that no two are alike and none packs too well."""
    size = width * 3 // 4, width
    pixels = cv2.resize(_camera()(pose, LENS, (240, 320)), size[::-1])
    return cv2.add(pixels, _grain(size)[RANDOM.integers(64) :][: size[0]])


def _write_table(folder: Path, header: str, rows: list[tuple]) -> None:
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (folder / "views.csv").write_text("\n".join(lines) + "\n")


def scene_capture(folder: Path, count: int, width: int = 640) -> None:
    """A spiral of 12 photographs a turn, whose stated angles are a degree off."""
    folder.mkdir()
    rows = []
    for number in range(count):
        pan, tilt = number * 31 % 360, -30 + 60 * number / count
        pixels = _photograph(Pose(math.radians(pan), math.radians(tilt)), width)
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=92)
        rows.append((f"{number}.jpg", *RANDOM.normal((pan, tilt)).round(2)))
    _write_table(folder, "path,pan_deg,tilt_deg", rows)


def object_capture(folder: Path, count: int, width: int = 640, posed: bool = False) -> None:
    """A chair before a plain backdrop: on a turntable, or with the camera's poses."""
    folder.mkdir()
    camera, rows = MeshCamera(shipped("sim", "objects", "chair.off")), []
    for number in range(count):
        turn = 360 * number / count
        pose = Pose(math.radians(turn), math.radians(15 + 15 * (number % 3) if posed else 25))
        frame, size = camera(pose, (240, 320)), (width * 3 // 4, width)
        pixels = np.where(frame.mask[..., None], frame.pixels, np.uint8((20, 60, 140)))
        pixels = cv2.add(cv2.resize(pixels, size[::-1]), _grain(size)[number % 64 :][: size[0]])
        Image.fromarray(pixels).save(folder / f"{number}.jpg", quality=92)
        axes = object_views.axes(*pose)
        place = (*-axes[2] * object_views.DISTANCE / 2, *quaternion(axes.T)) if posed else (turn,)
        rows.append((f"{number}.jpg", *place))
    _write_table(folder, "path,x,y,z,qx,qy,qz,qw" if posed else "path,turn_deg", rows)


def _rests(time: float) -> Pose:
    """A move of 0.8 s, and then a rest of 1.2 s."""
    stop, since = divmod(time + 0.8, 2)
    way = stop - 1 + (1 - math.cos(math.pi * min(since / 0.8, 1))) / 2
    return Pose(math.radians(41 * way), math.radians(25 * math.sin(0.9 * way)))


def _sweeps(time: float) -> Pose:
    time = math.hypot(max(time - 1, 0), 0.3) - 0.3
    return Pose(math.radians(36 * time), math.radians(35 * math.sin(0.8 * time)))


def _message(kind: str, *fields: object) -> object:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _header(time: float) -> object:
    stamp = _message("builtin_interfaces/Time", *divmod(round((BEGAN + time) * 1e9), 10**9))
    return _message("std_msgs/Header", stamp, "camera")


def _messages(head: Callable[[float], Pose], seconds: float, width: int) -> Iterator[tuple]:
    joints = [(time, "/joint_states") for time in np.arange(0, seconds, 1 / JOINT_RATE)]
    frames = [(time, "/image_raw/compressed") for time in np.arange(0.1, seconds, 1 / FRAME_RATE)]
    for time, topic in sorted(joints + frames):
        if topic == "/joint_states":
            fields = ["pan", "tilt"], np.array(head(time)), np.zeros(0), np.zeros(0)
            yield time, topic, _message("sensor_msgs/JointState", _header(time), *fields)
        else:
            pixels = _photograph(head(time - LATENCY), width)
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].ravel()
            fields = _header(time - LATENCY), "jpeg", jpeg
            yield time, topic, _message("sensor_msgs/CompressedImage", *fields)


def bag(folder: Path, head: Callable[[float], Pose], seconds: float, width: int = 640) -> None:
    """Joint states and JPEG frames, as another's recorder writes them."""
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connect = cache(lambda topic, kind: writer.add_connection(topic, kind, typestore=TYPES))
        for time, topic, message in _messages(head, seconds, width):
            kind = message.__msgtype__
            data = TYPES.serialize_cdr(message, kind)
            writer.write(connect(topic, kind), round((BEGAN + time) * 1e9), data)


def picture(path: Path, size: tuple[int, int], box: tuple[int, ...] | None = None) -> None:
    Image.open(ROOM).resize(size, Image.Resampling.BILINEAR, box).save(path)


def changed_room(path: Path) -> None:
    room = Image.open(ROOM)
    room.paste(Image.open(shipped("sim", "textures", "cat.jpg")).resize((36, 36)), (540, 250))
    room.save(path, quality=95)


def panoramas(folder: Path, count: int) -> None:
    for label in "ab":
        (folder / label).mkdir(parents=True)
    picture(first := folder / "a/0.jpg", (512, 256))
    for number in range(1, count):
        (folder / "ab"[number % 2] / f"{number}.jpg").hardlink_to(first)


def meshes(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        sample = shipped("sim", "objects", ("mug.off", "chair.off")[number % 2])
        shutil.copy(sample, folder / f"{number}.off")


MAKERS: dict[str, Callable[[Path], None]] = {
    "16k.jpg": partial(picture, size=(16384, 8192)),
    "photo.jpg": partial(picture, size=(4000, 3000), box=(200, 150, 520, 390)),
    "changed.jpg": changed_room,
    **{f"panoramas-{n}": partial(panoramas, count=n) for n in (20, 200, 2000, 20000)},
    **{f"meshes-{n}": partial(meshes, count=n) for n in (4, 40)},
    **{f"scene-{n}": partial(scene_capture, count=n) for n in (24, 240)},
    "scene-12mp": partial(scene_capture, count=24, width=4000),
    **{f"turntable-{n}": partial(object_capture, count=n) for n in (24, 240)},
    "turntable-12mp": partial(object_capture, count=24, width=4000),
    "posed-24": partial(object_capture, count=24, posed=True),
    **{f"stops-{n}": partial(bag, head=_rests, seconds=2 * n - 0.8) for n in (6, 60)},
    **{f"moving-{n}s": partial(bag, head=_sweeps, seconds=n) for n in (10, 100)},
    "moving-3mp": partial(bag, head=_sweeps, seconds=10, width=2048),
}
