"""An object turns before a camera: on a simulated wrist unless `rig:=` names yours."""

from launch import LaunchDescription

from look_around_ros.nodes.launching import graph_launch


def generate_launch_description() -> LaunchDescription:
    return graph_launch(__file__, "object")
