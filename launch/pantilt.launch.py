"""A pan-tilt camera looks around: a simulated one unless `rig:=` names yours."""

from launch import LaunchDescription

from look_around_ros.nodes.launching import graph_launch


def generate_launch_description() -> LaunchDescription:
    return graph_launch(__file__, "scene")
