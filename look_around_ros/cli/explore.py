"""Run episodes on panoramas, photos, meshes or recordings, without ROS."""

import argparse
import sys
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.errors import BAD_INPUT, InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.camera import IdealCamera, MeshSettings
from look_around_ros.settings.choices import DEFAULT_AGENTS, AgentChoice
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
        s: AgentChoice(**{"agent": DEFAULT_AGENTS[s]} | AgentChoice.own(given)) for s in subjects
    }

    from look_around_ros.agents.checkpoint import load_chosen
    from look_around_ros.offline import explore
    from look_around_ros.results.folder import read_poses
    from look_around_ros.sources import open_source
    from look_around_ros.worlds.cubes import cube_of
    from look_around_ros.worlds.scene_files import sample_or_file

    agents = {subject: load_chosen(choice, budget, subject) for subject, choice in choices.items()}
    route = read_poses(args.follow) if args.follow else None
    has_camera = bool(IdealCamera.own(given).keys() - {"start"}) or budget.seconds is not None
    status, cubes_done = 0, set()
    for file in args.files:
        subject = subject_of(file)
        agent = agents[subject]
        seen_as = "photo" if agent.takes_patches and not has_camera else subject
        try:
            path = sample_or_file(file, seen_as)
            if path in cubes_done:  # Its faces were named one by one.
                continue
            cubes_done |= {path} if cube_of(path) else set()
            source = open_source(path, seen_as, camera, up, agent.device)
            explore(source, agent, choices[subject], budget, args.out, route)
        except InputError as error:
            print(f"look-around explore: error: {error}", file=sys.stderr)
            status = BAD_INPUT
    return status
