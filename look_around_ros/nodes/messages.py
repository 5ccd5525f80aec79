"""Building ROS messages."""

import array
import dataclasses
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float32MultiArray, Header, MultiArrayDimension

from look_around_ros.errors import InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.neck import OPTICAL
from look_around_ros.rig.calibration import Calibration
from look_around_ros.rig.chains import quaternion
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.glimpse_parts import placement_values
from look_around_ros.rig.layers import millimetres
from look_around_ros.rig.protocol import ScoresLabel
from look_around_ros.settings.motion import Pose


def header(stamp_ns: int, frame: str) -> Header:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def as_bytes(values: NDArray[Any]) -> "array.array[int]":
    """rclpy takes an array whole, where it would check bytes or a list one element at a time."""
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data


def image(rows: NDArray[Any], head: Header, encoding: str | None = None) -> Image:
    """mono8, rgb8 or rgba8 with tight rows, unless `rows` are in another `encoding`."""
    encoding = encoding or {(): "mono8", (3,): "rgb8", (4,): "rgba8"}[rows.shape[2:]]
    height = len(rows) * 2 // 3 if encoding == "nv21" else len(rows)
    size = {"height": height, "width": rows.shape[1], "step": rows[0].nbytes}
    message = Image(header=head, encoding=encoding, **size)
    message.data = as_bytes(rows)  # The constructor would copy it again.
    return message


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
    if frame.depth is not None:
        sent[f"{home}/depth"] = image(millimetres(frame.depth), head, "16UC1")
    if frame.hidden is not None:
        sent[f"{home}/hidden"] = image(frame.hidden * np.uint8(255), head)
    if frame.position:
        camera = Camera.of(frame.pose, frame.lens, frame.roll, frame.position)
        if frame.mask is None:
            camera = dataclasses.replace(camera, axes=(frame.aim.rotation() @ OPTICAL).T)
        sent[f"{home}/camera_pose"] = camera_pose(camera, fixed)
    return sent


def camera_pose(camera: Camera, head: Header) -> PoseStamped:
    """Of its optical frame."""
    message = PoseStamped(header=head)
    at, turn = message.pose.position, message.pose.orientation
    at.x, at.y, at.z = camera.position.tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion(camera.axes.T)
    return message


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
