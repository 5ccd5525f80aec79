"""Scan all that the rig can reach into a recorded panorama or viewgrid, to train or evaluate on."""

import argparse

from look_around_ros.cli.flags import add_graph_flags, graph_from
from look_around_ros.cli.run import run
from look_around_ros.settings.budget import MOST_GLIMPSES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_graph_flags(parser, omit=("policy", "goal", "once", "glimpses", "seconds", "target_error"))


def main(args: argparse.Namespace) -> int:
    return run(graph_from(args, policy="cover", once=True, glimpses=MOST_GLIMPSES), args)
