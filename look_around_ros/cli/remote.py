"""What the verbs share that talk to a running graph."""

import argparse
import math

FAILED = 1


def add_remote_flags(parser: argparse.ArgumentParser, without_namespace: str) -> None:
    parser.add_argument(
        "--namespace",
        help=f"of the graph, such as / or /sim (default: {without_namespace})",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=10.0,
        metavar="SECONDS",
        help="how long to wait for the graph to appear (default: 10)",
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return seconds
