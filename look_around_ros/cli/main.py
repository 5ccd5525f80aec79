"""The `look-around` command. A verb imports torch or ROS only when it runs."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from look_around_ros.errors import BAD_INPUT, run_reporting
from look_around_ros.exiting import run_to_end
from look_around_ros.threads import limit_spinning

VERBS = {
    "run": "run the ROS graph, on the simulated rig or on yours",
    "start": "begin a look in a running graph",
    "stop": "hold the head, and save what it has seen",
    "status": "say what a running graph is doing",
    "rviz": "open RViz beside a running graph",
    "explore": "look around a panorama, photo, mesh or recording, without ROS",
    "check": "say what is wrong with a rig before anything moves",
    "teach": "note an arm's pose as a viewpoint",
    "sweep": "scan all that the rig can reach",
    "replay": "run an agent over an episode, a bag or a capture folder",
    "prepare": "turn a folder into a set with splits",
    "train": "train an agent",
    "evaluate": "benchmark agents and policies",
    "reproduce": "train and score a paper's agent and its baselines",
    "transfer": "let look-around policies drive a recogniser",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="look-around", description="Understand a whole scene from a few well-chosen glimpses."
    )
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    for verb, summary in VERBS.items():
        subparser = verbs.add_parser(verb, help=summary)
        if verb in first:  # Loading all takes time.
            module = importlib.import_module(f"look_around_ros.cli.{verb}")
            module.add_arguments(subparser)
            subparser.description = module.__doc__
            subparser.set_defaults(main=module.main)
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    limit_spinning()
    args = parse(arguments)
    return run_to_end(lambda: run_reporting(f"look-around {args.verb}", lambda: args.main(args)))
