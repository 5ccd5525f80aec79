"""Shows a bag (`bag:=`) in RViz, glimpse by glimpse. It commands nothing."""

from launch import LaunchDescription

from look_around_ros.nodes.launching import replay_launch


def generate_launch_description() -> LaunchDescription:
    return replay_launch(__file__)
