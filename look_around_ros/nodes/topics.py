"""The graph's own topics, under `look_around/`: their types and QoS."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Float32MultiArray, String
from visualization_msgs.msg import MarkerArray

CONTROL = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
"""Volatile, so that nothing that causes motion is ever replayed to a late joiner."""
RESULT = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.RELIABLE, durability=DurabilityPolicy.TRANSIENT_LOCAL
)

TOPICS: dict[str, tuple[Any, QoSProfile]] = {
    "episode": (String, RESULT),
    "health": (DiagnosticStatus, QoSProfile(depth=30)),
    "move": (JointState, CONTROL),
    "arrived": (JointState, CONTROL),
    "glimpse": (Image, RESULT),
    "glimpse/camera_info": (CameraInfo, RESULT),
    "glimpse/pose": (JointState, RESULT),
    "scores": (Float32MultiArray, CONTROL),
    "belief": (Image, RESULT),
    "seen": (Image, RESULT),
    "uncertainty": (Image, RESULT),
    "viewgrid": (Image, RESULT),
    "cloud": (PointCloud2, RESULT),
    "markers": (MarkerArray, RESULT),
}
