"""Run the ROS graph in one process: on the simulated rig, or on yours with --rig."""

import argparse

from look_around_ros.cli.flags import add_graph_flags, graph_from, ros_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser)


def main(args: argparse.Namespace) -> int:
    from look_around_ros.nodes.process import run_graph

    graph = graph_from(args)
    if not graph.options.autostart:
        start = graph.namespace(args.namespace).rstrip("/") + "/look_around/start"
        print(f"nothing moves until: ros2 service call {start} std_srvs/srv/Trigger", flush=True)
    return run_graph(graph, args.namespace, ros_arguments(args))
