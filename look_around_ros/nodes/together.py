"""A whole graph from one command, with no `ros2 launch`."""

import functools
import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from look_around_ros.errors import InputError, describe
from look_around_ros.exiting import run_to_end
from look_around_ros.nodes.process import (
    new_graph_id,
    node_class,
    prepare_process,
    run_nodes,
    sim_remappings,
)
from look_around_ros.settings.graph import Graph

_BUSY = ("sim", "reconstruction", "camera", "recorder")
"""Each gets a process of its own. Python runs one thread at a time, and a driver cannot wait."""
_WATCH_PERIOD = 0.25


def run_graph(
    graph: Graph,
    roles: list[str],
    namespace: str,
    ros_arguments: Sequence[str],
    options: Mapping[str, Mapping[str, Any]] | None = None,
) -> int:
    """Until any of the nodes ends. `options` are for their constructors, by role."""
    os.environ.update(new_graph_id())
    namespace = graph.namespace(namespace)
    remappings = sim_remappings(namespace, bool(graph.world)) if graph.simulation else []
    rules = [part for old, new in remappings for part in ("-r", f"{old}:={new}")]
    arguments = ["--ros-args", *rules, *ros_arguments]
    shared, own = {"namespace": namespace, "start_parameter_services": False}, options or {}
    prepare_process()

    def maker(role: str) -> Callable[[], Any]:
        return functools.partial(node_class(role), graph, **shared, **own.get(role, {}))

    *first, last = (maker(role) for role in roles if role not in _BUSY)
    children = _Children([role for role in _BUSY if role in roles], maker, arguments)
    try:
        makers = [*first, lambda: children.start_after(last())]
        status = run_nodes(makers, arguments, children.lifelines)
    finally:
        children.end()
    return status or children.status()


class _Children:
    """Forked before ROS starts, and each then loads its own node. None outlives its parent."""

    def __init__(
        self, roles: list[str], maker: Callable[[str], Callable[[], Any]], arguments: Sequence[str]
    ) -> None:
        context = multiprocessing.get_context("fork")
        self._parent, self._maker, self._arguments = os.getpid(), maker, arguments
        self._may_start, self._errors = context.Semaphore(0), context.SimpleQueue()
        self._processes = [context.Process(target=self._run, args=(role,)) for role in roles]
        self._lifeline, self._parents_end = os.pipe()
        gc.freeze()
        for process in self._processes:
            process.start()
        self.lifelines = [process.sentinel for process in self._processes]

    def start_after(self, node: Any) -> Any:
        """Only once the parent's nodes exist, so that a graph that is refused disturbs no other."""
        for _ in self._processes:
            self._may_start.release()
        return node

    def end(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            process.join()

    def status(self) -> int:
        """Raises the first error that a user can mend."""
        if not self._errors.empty():
            raise InputError(self._errors.get())
        return int(any(process.exitcode for process in self._processes))

    def _run(self, role: str) -> None:
        sys.exit(run_to_end(lambda: self._spin(role)))

    def _spin(self, role: str) -> int:
        os.close(self._parents_end)
        try:
            make = self._maker(role)
            while not self._may_start.acquire(timeout=_WATCH_PERIOD):
                if os.getppid() != self._parent:
                    return 0
            return run_nodes([make], self._arguments, [self._lifeline])
        except (InputError, OSError, ModuleNotFoundError) as error:
            self._errors.put(describe(error))
            return 0
