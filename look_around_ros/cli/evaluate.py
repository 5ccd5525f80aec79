"""Benchmark agents and policies on a folder or a prepared set, from every start."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from look_around_ros.cli.flags import add_flags
from look_around_ros.errors import InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.choices import DEFAULT_AGENTS, POLICIES, AgentChoice

if TYPE_CHECKING:
    from look_around_ros.learning.comparison import Method
    from look_around_ros.learning.tasks import Task
    from look_around_ros.worlds.sets import SceneSet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add(
        "--task", default="sphere", help="sphere (default), viewgrid, objects, turntable or patches"
    )
    add("--agent", nargs="+", action="extend", help="one or more agents (default: the shipped one)")
    add("--policy", nargs="+", action="extend", choices=POLICIES, metavar="POLICY",
        help=f"one or more of {', '.join(POLICIES)}, for each agent")  # fmt: skip
    add("--split", choices=("train", "val", "test", "all"), help="default: test if DATA has it")
    add("--rivals", action=argparse.BooleanOptionalAction, default=True,
        help="also run the task's standard rivals")  # fmt: skip
    add("--fit", type=int, metavar="SCENES",
        help="find the best fixed pattern anew, on this many of DATA's train scenes")  # fmt: skip
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--report", type=Path, metavar="FILE", help="also write an HTML report")
    add_flags(parser, "where", AgentChoice, omit=("agent", "policy"))
    add_flags(parser, "when to stop", Budget, omit=("target_error",))
    add_flags(parser, "camera of the sphere task", IdealCamera)


def main(args: argparse.Namespace) -> int:
    camera, budget = IdealCamera(**IdealCamera.own(vars(args))), Budget(**Budget.own(vars(args)))

    from look_around_ros.files import write_whole
    from look_around_ros.learning.comparison import compare
    from look_around_ros.learning.tasks import make_task
    from look_around_ros.results import tables
    from look_around_ros.worlds.sets import open_set

    task = make_task(args.task, camera, budget)
    everything = open_set(args.data, photos=task.subject == "photo")
    scenes = _chosen_scenes(everything, args)
    methods = _methods(args, task, everything)
    result = compare(methods, task, scenes, curves=bool(args.json or args.report))
    print(json.dumps(result) if args.json else tables.text(result), flush=True)
    if args.report:
        from look_around_ros.learning.strips import strips
        from look_around_ros.results.report import report

        args.report.parent.mkdir(parents=True, exist_ok=True)
        write_whole(args.report, report(result, strips(methods, task, scenes)))
    return 0


def _chosen_scenes(everything: "SceneSet", args: argparse.Namespace) -> "SceneSet":
    split = args.split or ("test" if everything.split("test") else "all")
    scenes = everything if split == "all" else everything.split(split)
    if not scenes:
        raise InputError(f"{args.data} has no {split} scenes")
    if not args.split and len({entry.split for entry in scenes.entries}) > 1:
        raise InputError(f"{args.data} has splits but none for test: name one with --split")
    return scenes.rendered()


def _methods(args: argparse.Namespace, task: "Task", everything: "SceneSet") -> list["Method"]:
    from look_around_ros.agents.checkpoint import load_agent, pick_device
    from look_around_ros.learning.comparison import Method
    from look_around_ros.learning.plans import fit_fixed, fit_large_action

    names = args.agent or [DEFAULT_AGENTS[task.subject]]
    asked = [(name, policy) for name in names for policy in args.policy or ["learned"]]
    rivals = [(name or names[0], policy) for name, policy in task.rivals] * args.rivals
    device, methods = pick_device(args.device or "auto"), []
    agents = {name: load_agent(name, device) for name, _ in asked + rivals}
    for name, policy in dict.fromkeys(asked + rivals):
        agent = agents[name]
        task.check(agent, everything.subject)
        planned = task.standard and f"{task.space(agent, device).name}/{policy}" in agent.plans
        if task.subject == "photo":
            pass  # Its fixed pattern is an even spread, which needs no search.
        elif policy == "fixed" and args.fit:
            if args.fit < 1 or not everything.split("train"):
                raise InputError(f"--fit needs at least one train scene in {args.data}")
            fit_fixed(
                agent, task, everything.split("train").across_places(args.fit).rendered(), args.fit
            )
        elif policy == "fixed" and not planned:
            lack = f"{name} holds no fixed pattern for these settings: add --fit SCENES"
            if (name, policy) in asked:
                raise InputError(lack)
            print(f"not shown: {lack}", file=sys.stderr)
            continue
        elif policy == "large-action" and not planned and everything.split("val"):
            fit_large_action(agent, task, everything.split("val").rendered())
        methods.append(Method(name, agent, policy))
    return methods
