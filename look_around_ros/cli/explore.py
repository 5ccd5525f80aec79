"""Run episodes on panoramas, meshes or recordings, without ROS."""

import argparse
import sys
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.errors import BAD_INPUT, InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import IdealCamera, MeshSettings
from look_around_ros.settings.choices import SHIPPED_AGENTS, AgentChoice
from look_around_ros.settings.subjects import subject_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a file, a recording's folder or a sample's name")
    add("--out", type=Path, default=Path("out"), metavar="DIR", help="results go to DIR/<stem>")
    add("--follow", type=Path, metavar="EPISODE", help="take the poses of an episode's folder")
    add_flags(parser, "agent", AgentChoice)
    add_flags(parser, "when to stop", Budget)
    add_flags(parser, "camera", IdealCamera, MeshSettings)


def main(args: argparse.Namespace) -> int:
    given = vars(args)
    budget, camera = Budget(**Budget.own(given)), IdealCamera(**IdealCamera.own(given))
    up = MeshSettings(args.up).up
    subjects = {subject_of(file) for file in args.files}
    choices = {
        s: AgentChoice(**{"agent": SHIPPED_AGENTS[s][0]} | AgentChoice.own(given)) for s in subjects
    }

    from look_around_ros.agents.checkpoint import load_chosen
    from look_around_ros.offline import explore, open_source
    from look_around_ros.results.folder import read_poses
    from look_around_ros.worlds.images import sample_or_file

    agents = {subject: load_chosen(choice, budget, subject) for subject, choice in choices.items()}
    route = read_poses(args.follow) if args.follow else None
    status = 0
    for file in args.files:
        subject = subject_of(file)
        try:
            source = open_source(
                sample_or_file(file, subject), subject, camera, up, agents[subject].device
            )
            explore(source, agents[subject], choices[subject], budget, args.out, route)
        except InputError as error:
            print(f"look-around explore: error: {error}", file=sys.stderr)
            status = BAD_INPUT
    return status
