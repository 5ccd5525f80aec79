"""Hold the head of a running graph, and save what it has seen."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from look_around_ros.cli.remote import FAILED, add_remote_flags

if TYPE_CHECKING:
    from look_around_ros.nodes.remote import Finder, Remote

_CALLS = 8
"""One a second, since a call or its answer can be lost just after discovery."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_remote_flags(parser, "every graph that is found")


def main(args: argparse.Namespace) -> int:
    from look_around_ros.nodes.remote import finder

    calls: dict[Remote, Any] = {}
    named = args.namespace is not None

    def stop_at_once(remote: "Remote") -> bool:
        exact = named and remote.namespace.strip("/") == args.namespace.strip("/")
        if remote not in calls and (exact or not named) and remote.answers:
            calls[remote] = remote.stop()
        return remote in calls or remote.answers

    with finder(args.namespace) as graphs:
        remotes = graphs.find(stop_at_once, args.timeout)
        stopped = [confirm(graphs, r, calls[r] if r in calls else r.stop()) for r in remotes]
    return 0 if all(stopped) else FAILED


def confirm(graphs: "Finder", remote: "Remote", call: Any) -> bool:
    """Says, and returns, whether the head has stopped after this `call` of stop."""
    calls = [call]
    while not graphs.until(lambda: any(c.done() for c in calls), 1.0) and len(calls) < _CALLS:
        calls.append(remote.stop())
    answer = next((c.result() for c in calls if c.done()), None)
    stopped = bool(answer and answer.success)
    text = answer.message if answer else "policy_node does not answer: the head may still move"
    print(f"{remote.namespace}: {text}", file=sys.stdout if stopped else sys.stderr, flush=True)
    return stopped
