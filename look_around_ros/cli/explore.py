"""Run episodes on panorama files, without ROS."""

import argparse
import sys
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.errors import BAD_INPUT, InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.choices import AgentChoice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a panorama or a sample's name")
    parser.add_argument(
        "--out", type=Path, default=Path("out"), metavar="DIR", help="results go to DIR/<file stem>"
    )
    parser.add_argument(
        "--follow", type=Path, metavar="EPISODE", help="take the poses of an episode's folder"
    )
    add_flags(parser, "agent", AgentChoice)
    add_flags(parser, "when to stop", Budget)
    add_flags(parser, "camera", IdealCamera)


def main(args: argparse.Namespace) -> int:
    choice, budget = AgentChoice(**AgentChoice.own(vars(args))), Budget(**Budget.own(vars(args)))
    camera = IdealCamera(**IdealCamera.own(vars(args)))

    from look_around_ros.agents.checkpoint import load_chosen
    from look_around_ros.offline import explore
    from look_around_ros.results.folder import read_poses

    agent = load_chosen(choice, budget)
    route = read_poses(args.follow) if args.follow else None
    status = 0
    for file in args.files:
        try:
            explore(file, agent, choice, camera, budget, args.out, route)
        except InputError as error:
            print(f"look-around explore: error: {error}", file=sys.stderr)
            status = BAD_INPUT
    return status
