"""Train a paper's agent and its baselines, and set their errors beside the published ones."""

import argparse
import json
from pathlib import Path

from look_around_ros.cli.flags import Pairs, add_flags
from look_around_ros.cli.loading import loading
from look_around_ros.errors import InputError
from look_around_ros.files import write_whole
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.recipe import Recipe, load_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder or a prepared set")
    add("--out", type=Path, required=True, metavar="DIR", help="for weights, tables and reports")
    add("--paper", choices=("lookaround", "simglim"), default="lookaround")
    add("--recipe", help="a shipped recipe's name or a file; default: the paper's agent's")
    add = parser.add_argument_group("lookaround").add_argument
    add("--unseen", type=Path, metavar="DATA", help="objects of other classes, to test on too")
    add("--only", metavar="POLICY", help="just train this one's predictor, to share out the work")
    add = parser.add_argument_group("simglim").add_argument
    add("--weights", nargs="+", action=Pairs, metavar="VARIANT=AGENT",
        help="use these for detached, end-to-end or random, instead of training")  # fmt: skip
    add_flags(parser, "where", AgentChoice, omit=("agent", "policy", "goal"))
    add_flags(parser, "changes to the recipe", Recipe, omit=("policy",), defaults=False)


def main(args: argparse.Namespace) -> int:
    for flag in ("unseen", "only") if args.paper == "simglim" else ("weights",):
        if getattr(args, flag):
            raise InputError(f"--{flag} does not go with --paper {args.paper}")
    (_simglim if args.paper == "simglim" else _lookaround)(args)
    return 0


def _recipe(args: argparse.Namespace, default: str, on_cpu: bool, instead: str) -> Recipe:
    recipe = load_recipe(args.recipe or default, Recipe.own(vars(args)))
    if on_cpu and not args.recipe and args.steps is None:
        print(f"recipe {default} is meant for a GPU, and is slow on a CPU: {instead}", flush=True)
    return recipe


def _simglim(args: argparse.Namespace) -> None:
    with loading():
        from look_around_ros.agents.checkpoint import pick_device
        from look_around_ros.learning.runs import scenes_of_run
        from look_around_ros.learning.simglim_paper import VARIANTS, Study
        from look_around_ros.results import simglim_report

    device, weights = pick_device(args.device or "auto"), args.weights or {}
    trains_on_cpu = device.type == "cpu" and bool(VARIANTS.keys() - weights.keys())
    instead = "one update takes minutes, so give --weights or --recipe simglim"
    recipe = _recipe(args, "simglim-paper", trains_on_cpu, instead)
    scenes = scenes_of_run(args.data, args.out, photos=True)
    study = Study(scenes, recipe, weights, args.out, device)
    result = study.result()
    print(simglim_report.text(result), flush=True)
    starts, result["shared_patches"] = study.from_several_starts()
    write_whole(args.out / "simglim.json", json.dumps(result))
    write_whole(args.out / "simglim.html", simglim_report.html(result, starts))
    print(f"figures: {args.out / 'simglim.html'}")


def _lookaround(args: argparse.Namespace) -> None:
    with loading():
        from look_around_ros.agents.checkpoint import load_agent, pick_device
        from look_around_ros.learning.comparison import Method, score_methods
        from look_around_ros.learning.curricula import CURRICULA
        from look_around_ros.learning.provenance import Provenance, held_out
        from look_around_ros.learning.reproduction import (
            POLICIES,
            fixed_route,
            kept_file,
            predictor,
            test_sets,
            with_published,
        )
        from look_around_ros.learning.runs import scenes_of_run
        from look_around_ros.learning.strips import strips
        from look_around_ros.learning.tasks import make_task
        from look_around_ros.learning.training import allowed_scenes
        from look_around_ros.learning.training_mean import TrainingMean
        from look_around_ros.results import tables
        from look_around_ros.results.report import report
        from look_around_ros.worlds.sets import open_set

    subject, others = open_set(args.data).subject, open_set(args.unseen) if args.unseen else None
    curriculum = CURRICULA[subject]
    if others is not None and not (curriculum.tests_unseen_classes and others.subject is subject):
        raise InputError("--unseen is for objects of other classes, beside DATA that holds objects")
    default = "lookaround" + curriculum.recipe_suffix
    device = pick_device(args.device or "auto")
    recipe = _recipe(args, default, device.type == "cpu", "expect hours, or give fewer --steps")
    task, scenes = make_task(recipe.task), scenes_of_run(args.data, args.out)
    if args.only:
        predictor(args.only, recipe, scenes, args.out, device)
        return
    tests = test_sets(scenes, recipe, others)
    if not all(test for test, _ in tests.values()):
        raise InputError(f"{args.data} has no test split")
    methods = [predictor(policy, recipe, scenes, args.out, device) for policy in POLICIES]
    mean = TrainingMean(task, allowed_scenes(scenes, recipe).split("train"), device)
    methods.append(Method("training mean", mean.eval(), "random"))
    if recipe.pattern_scenes or args.pattern_scenes is None:  # A recipe's own 0 is for training.
        methods.append(fixed_route(methods[0], recipe, scenes, args.out))
    methods += [Method(n, load_agent(n, device), "learned") for n in curriculum.newer_agents]
    provenance = Provenance.of_agents([kept_file(args.out, "learned")])
    for name, (test, what) in tests.items():
        scored = held_out(test, what, provenance.names_in(test))
        result = with_published(score_methods(methods, task, scored.scenes), name) | scored.facts()
        print(f"\n{tables.text(result)}", flush=True)
        write_whole(args.out / f"{name}.json", json.dumps(result))
        write_whole(args.out / f"{name}.html", report(result, strips(methods, task, scored.scenes)))
        print(f"figures: {args.out / name}.html")
