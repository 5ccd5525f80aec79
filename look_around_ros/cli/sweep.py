"""Scan all that the rig can reach into a recorded panorama or viewgrid, to train or evaluate on."""

import argparse

from look_around_ros.cli.flags import add_graph_flags, graph_from
from look_around_ros.cli.run import run
from look_around_ros.errors import InputError
from look_around_ros.settings.budget import MOST_GLIMPSES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser, omit=("policy", "once", "glimpses", "seconds", "target_error"))


def main(args: argparse.Namespace) -> int:
    graph = graph_from(args, policy="cover", once=True, glimpses=MOST_GLIMPSES)
    for flag, value in (("--up", args.up), ("--sim-backdrop", args.sim_backdrop)):
        if value and graph.rig.subject == "scene":
            raise InputError(f"{flag} is for a simulated object, and this rig looks at a scene")
    return run(graph, args)
