"""The graph's own topics, under `look_around/`: their types and QoS."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Float32, Float32MultiArray, String
from visualization_msgs.msg import MarkerArray

CONTROL = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
"""Volatile, so that nothing that causes motion is ever replayed to a late joiner."""
RESULT = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)
STREAM = QoSProfile(depth=60, reliability=ReliabilityPolicy.RELIABLE)
"""Deep enough for the 3 s that DDS can take to repair a lost frame."""
HEARTBEAT = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For what is sent again and again. A reliable stream waits seconds for one lost message."""

TOPICS: dict[str, tuple[Any, QoSProfile]] = {
    "episode": (String, RESULT),
    "health": (DiagnosticStatus, HEARTBEAT),
    "move": (JointState, CONTROL),
    "arrived": (JointState, CONTROL),
    "glimpse": (Image, RESULT),
    "glimpse/camera_info": (CameraInfo, RESULT),
    "glimpse/depth": (Image, RESULT),
    "glimpse/hidden": (Image, RESULT),
    "glimpse/pose": (JointState, RESULT),
    "glimpse/placement": (JointState, RESULT),
    "glimpse/camera_pose": (PoseStamped, RESULT),
    "frame": (Image, STREAM),
    "frame/camera_info": (CameraInfo, STREAM),
    "frame/placement": (JointState, STREAM),
    "scores": (Float32MultiArray, CONTROL),
    "belief": (Image, RESULT),
    "seen": (Image, RESULT),
    "uncertainty": (Image, RESULT),
    "viewgrid": (Image, RESULT),
    "live": (Image, RESULT),
    "overview": (Image, RESULT),
    "cloud": (PointCloud2, RESULT),
    "detail": (PointCloud2, RESULT),
    "mesh": (MarkerArray, RESULT),
    "view": (String, RESULT),
    "label": (String, RESULT),
    "confidence": (Float32, RESULT),
    "markers": (MarkerArray, RESULT),
    "findings": (MarkerArray, RESULT),
    "clicked_point": (PointStamped, CONTROL),
}


def type_name(kind: Any) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
