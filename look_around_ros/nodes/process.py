"""Running nodes in a process: one under launch, and a few under `look-around run`."""

import gc
import importlib
import os
import secrets
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

from look_around_ros.errors import BAD_INPUT, run_reporting, unknown
from look_around_ros.exiting import do_last, run_to_end
from look_around_ros.nodes.ending import SIGNALS, Ending
from look_around_ros.nodes.fast_dds import tuned_fast_dds
from look_around_ros.threads import limit_spinning

ROLES = ("camera", "reconstruction", "policy", "driver", "sim", "recorder", "start", "replay")
GRAPH_ID = "LOOK_AROUND_GRAPH"
"""An environment variable that is the same for all nodes that were launched together."""
_CLOSING_ORDER = ("driver", "policy")
_LOADING_TORCH = ("reconstruction", "replay")


def sim_remappings(namespace: str, own_clock: bool = False) -> list[tuple[str, str]]:
    """ROS's own global topics, which a simulation must leave alone too."""
    names = ["/rosout", "/parameter_events", "/tf", "/tf_static"]
    if own_clock:
        names.append("/clock")
    return [(name, namespace + name) for name in names]


def new_graph_id() -> dict[str, str]:
    """The environment for nodes that are about to be made or launched together."""
    return {GRAPH_ID: secrets.token_hex(4)}


def node_class(role: str) -> Any:
    return getattr(importlib.import_module(f"look_around_ros.nodes.{role}"), f"{role.title()}Node")


def prepare_process() -> None:
    """Before torch is loaded."""
    # torch's threads wait for each other, so one that shares a core with ROS holds them all up.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, len(os.sched_getaffinity(0)) // 2)))
    limit_spinning()
    gc.disable()  # Until all is loaded: collections would add a fifth to the time of the imports.
    for number in SIGNALS:  # While loading there is nothing to hold or to save.
        signal.signal(number, lambda number, frame: os._exit(0))


def run_nodes(
    makers: Sequence[Callable[[], Any]], ros_arguments: Sequence[str], lifelines: Sequence[int] = ()
) -> int:
    """Within `run_to_end` and after `prepare_process`, make the nodes and spin them.

    It ends when one sets its `exit_status`, a signal comes, or a pipe of `lifelines` is closed.
    """
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from look_around_ros.nodes.parameters import init_ros

    init_ros(ros_arguments, signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    nodes: list[Any] = []

    def leave() -> None:
        for node in nodes:
            node.destroy_node()
        rclpy.shutdown()

    try:
        with tuned_fast_dds():
            for make in makers:
                nodes.append(make())
                executor.add_node(nodes[-1])
        gc.freeze()  # A collection that walked all of torch would stall a decision or a move.
        gc.enable()
        wake = nodes[0].create_guard_condition(lambda: None).trigger
        with Ending(lifelines, wake) as ending:
            while not ending.is_due and all(node.exit_status is None for node in nodes):
                executor.spin_once()
        return max(node.exit_status or 0 for node in nodes)
    finally:
        for node in sorted(nodes, key=lambda node: (*_CLOSING_ORDER, node.role).index(node.role)):
            node.close()
        executor.shutdown()
        do_last(leave)
        for number in SIGNALS:  # Launch repeats the terminal's signal, maybe as Python exits.
            signal.signal(number, signal.SIG_IGN)


def main() -> int:
    """`look-around-node ROLE_node [--ros-args ...]`: one node, set up by ROS parameters."""
    role = sys.argv[1].removesuffix("_node") if sys.argv[1:] else ""
    if role not in ROLES:
        print(f"look-around-node: error: {unknown('node', role, ROLES)}", file=sys.stderr)
        return BAD_INPUT
    return run_to_end(lambda: run_reporting(f"{role}_node", lambda: _run_alone(role)))


def _run_alone(role: str) -> int:
    """A launch waits longest for torch, so the other nodes leave it one core while they load."""
    prepare_process()
    cores = sorted(os.sched_getaffinity(0))
    if role not in _LOADING_TORCH:
        os.sched_setaffinity(0, cores[1:] or cores)
    make = node_class(role)
    os.sched_setaffinity(0, cores)
    return run_nodes([make], sys.argv[1:])
