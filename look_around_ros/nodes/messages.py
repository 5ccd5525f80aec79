"""Building ROS messages."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float32MultiArray, Header, MultiArrayDimension

from look_around_ros.errors import InputError
from look_around_ros.geometry.neck import OPTICAL
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import placement_values
from look_around_ros.rig.protocol import ScoresLabel
from look_around_ros.settings.motion import Pose


def header(stamp_ns: int, frame: str) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def as_bytes(values: NDArray[Any]) -> "array.array[int]":
    """rclpy takes an array whole, where it would check bytes or a list one element at a time."""
    return array.array("B", values.tobytes())


def image(rows: NDArray[Any], head: Header, encoding: str | None = None) -> Image:
    """mono8, rgb8 or rgba8 with tight rows, unless `rows` are in another `encoding`."""
    encoding = encoding or {(): "mono8", (3,): "rgb8", (4,): "rgba8"}[rows.shape[2:]]
    height = len(rows) * 2 // 3 if encoding == "nv21" else len(rows)
    size = {"height": height, "width": rows.shape[1], "step": rows[0].nbytes}
    return Image(header=head, encoding=encoding, data=as_bytes(rows), **size)


def camera_info(calibration: Calibration, head: Header) -> CameraInfo:
    k = calibration.lens.matrix(calibration.size)
    return CameraInfo(
        header=head,
        height=calibration.size[0],
        width=calibration.size[1],
        distortion_model=calibration.model,
        d=list(calibration.distortion) or [0.0] * 5,
        k=k,
        r=np.eye(3).flatten(),
        p=[*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0],
    )


def pose(angles: Pose, head: Header) -> JointState:
    return JointState(header=head, name=["pan", "tilt"], position=list(map(float, angles)))


def glimpse(
    frame: Frame, stamp_ns: int, camera_frame: str, home: str = "glimpse"
) -> dict[str, Any]:
    """By topic, under `home`. Only a camera whose position is known has a `camera_pose`."""
    head, fixed = header(stamp_ns, camera_frame), header(stamp_ns, frame.base_frame)
    values = placement_values(frame)
    sent = {
        home: image(frame.image(), head),
        f"{home}/camera_info": camera_info(Calibration(frame.lens, frame.size), head),
        f"{home}/placement": JointState(header=fixed, name=[*values], position=[*values.values()]),
        f"{home}/pose": pose(frame.pose, fixed),
    }
    if frame.position:
        from pytransform3d.batch_rotations import quaternions_from_matrices

        full = sent[f"{home}/camera_pose"] = PoseStamped(header=fixed)
        at, turn = full.pose.position, full.pose.orientation
        at.x, at.y, at.z = frame.position
        rotations = (frame.aim.rotation() @ OPTICAL)[None]
        turn.w, turn.x, turn.y, turn.z = quaternions_from_matrices(rotations)[0].tolist()
    return sent


def scores(label: ScoresLabel, candidates: NDArray[np.float32]) -> Float32MultiArray:
    message = Float32MultiArray(data=array.array("f", candidates.astype(np.float32).tobytes()))
    message.layout.dim = [
        MultiArrayDimension(label=label.encode(), size=len(candidates), stride=candidates.size),
        MultiArrayDimension(label="pan,tilt,score", size=3, stride=3),
    ]
    return message


def read_scores(message: Float32MultiArray) -> tuple[ScoresLabel, NDArray[np.float32]]:
    if not message.layout.dim or len(message.data) % 3:
        raise InputError("scores must be rows of pan, tilt and score, with a label")
    rows = np.frombuffer(message.data, np.float32).reshape(-1, 3)
    return ScoresLabel.decode(message.layout.dim[0].label), rows
