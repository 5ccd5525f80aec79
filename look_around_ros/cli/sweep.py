"""Scan all that the rig can reach into a recorded panorama or viewgrid, to train or evaluate on."""

import argparse
import dataclasses

from look_around_ros.cli.flags import add_graph_flags, graph_from
from look_around_ros.cli.run import run
from look_around_ros.settings.budget import MOST_GLIMPSES
from look_around_ros.settings.graph import Graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser, omit=("policy", "goal", "once", "glimpses", "seconds", "target_error"))


def main(args: argparse.Namespace) -> int:
    return run(sweep_graph(args), args)


def sweep_graph(args: argparse.Namespace) -> Graph:
    """A scene is swept without stopping, unless `capture` or a user's own driver says otherwise."""
    graph = graph_from(args, policy="cover", once=True, glimpses=MOST_GLIMPSES)
    if graph.choice.capture or not graph.rig.looks_at.camera_turns:
        return graph
    return dataclasses.replace(graph, choice=dataclasses.replace(graph.choice, capture="moving"))
