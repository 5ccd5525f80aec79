"""Benchmark agents and policies on a folder or a prepared set, from every start."""

import argparse
import json
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.choices import DEFAULT_AGENTS, POLICIES, AgentChoice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add(
        "--task", default="sphere", help="sphere (default), viewgrid, objects, turntable or patches"
    )
    add("--agent", nargs="+", action="extend", help="one or more agents (default: the shipped one)")
    add("--policy", nargs="+", action="extend", choices=POLICIES, metavar="POLICY",
        help=f"one or more of {', '.join(POLICIES)}, for each agent")  # fmt: skip
    add(
        "--split",
        choices=("train", "val", "test", "all"),
        help="default: test, or all if DATA has no splits, less what a method was fitted on",
    )
    add("--rivals", action=argparse.BooleanOptionalAction, default=True,
        help="also run the task's standard rivals")  # fmt: skip
    add("--fit", type=int, metavar="SCENES",
        help="also show the best fixed pattern, found anew on this many train scenes")  # fmt: skip
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", type=Path, metavar="FILE", help="also write an HTML report")
    add_flags(parser, "where", AgentChoice, omit=("agent", "policy"))
    add_flags(parser, "when to stop", Budget, omit=("target_error",))
    add_flags(parser, "camera of the sphere task", IdealCamera)


def main(args: argparse.Namespace) -> int:
    camera, budget = IdealCamera(**IdealCamera.own(vars(args))), Budget(**Budget.own(vars(args)))

    from look_around_ros.agents.checkpoint import pick_device
    from look_around_ros.files import write_whole
    from look_around_ros.learning.comparison import compare
    from look_around_ros.learning.lineup import Lineup
    from look_around_ros.learning.tasks import make_task
    from look_around_ros.results import tables
    from look_around_ros.worlds.sets import open_set

    task = make_task(args.task, camera, budget)
    everything = open_set(args.data, photos=task.subject == "photo")
    lineup = Lineup(task, everything, args.data, args.split)
    agents, device = (
        args.agent or [DEFAULT_AGENTS[task.subject]],
        pick_device(args.device or "auto"),
    )
    methods = lineup.methods(agents, args.policy or ["learned"], args.rivals, args.fit, device)
    scored = lineup.scored(methods)
    result = compare(methods, task, scored.scenes, bool(args.json or args.report)) | scored.facts()
    print(json.dumps(result) if args.json else tables.text(result), flush=True)
    if args.report:
        from look_around_ros.learning.strips import strips
        from look_around_ros.results.report import report

        args.report.parent.mkdir(parents=True, exist_ok=True)
        write_whole(args.report, report(result, strips(methods, task, scored.scenes)))
    return 0
