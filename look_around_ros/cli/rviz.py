"""Open RViz beside a running graph, simulated or real."""

import argparse
import signal
from pathlib import Path

from look_around_ros.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", help="of the graph, if more than one runs")
    parser.add_argument("--config", type=Path, metavar="FILE", help="an RViz config of your own")
    parser.add_argument(
        "--wait", type=float, default=10, metavar="SECONDS", help="for the graph (default: 10)"
    )


def main(args: argparse.Namespace) -> int:
    from look_around_ros.nodes.viewer import open_rviz

    if not args.wait > 0:
        raise InputError(f"--wait must be more than 0 seconds, not {args.wait:g}")
    try:
        return open_rviz(args.namespace, args.config and args.config.expanduser(), args.wait)
    except KeyboardInterrupt:  # The usual way to end it. Launch repeats the terminal's signal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return 0
