"""Note where an arm is as a viewpoint, and between which viewpoints it may move. Nothing moves."""

import argparse
import dataclasses
from pathlib import Path

from look_around_ros.cli.flags import add_graph_flags, graph_from, ros_arguments
from look_around_ros.errors import InputError, unknown
from look_around_ros.settings.graph import FIELDS
from look_around_ros.settings.viewpoints import Viewpoints

_USED = (
    *("rig", "sim", "world", "subject", "viewpoints", "command_joints", "joint_states_topic"),
    *("description_topic", "tf_topic", "image_topic", "base_frame", "camera_frame"),
    *("fixed_frame", "object_frame", "settle", "timeout"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="of the viewpoint: a new one, or one that gets more moves")
    add("--allow", nargs="+", default=[], metavar="OTHER",
        help="viewpoints to and from which the arm may go, straight in joint space")  # fmt: skip
    add_graph_flags(parser, omit=tuple(FIELDS.keys() - set(_USED)))


def main(args: argparse.Namespace) -> int:
    graph, name = graph_from(args), args.name
    if graph.rig.viewpoints is None:
        raise InputError("name the file for the viewpoints, in the rig's file or with --viewpoints")
    path, joints = Path(graph.rig.viewpoints).expanduser(), graph.rig.joints
    known = Viewpoints.read(path, joints) if path.exists() else Viewpoints(joints, {})
    for other in args.allow:
        if other not in known.taught or other == name:
            raise unknown("other viewpoint", other, known.taught.keys() - {name})
    if name in known.taught:
        if not args.allow:
            raise InputError(f"{path} already has {name}: take it out there, with its moves")
        moves = dict.fromkeys((*known.moves, *((other, name) for other in args.allow)))
        dataclasses.replace(known, moves=tuple(moves)).write(path)
        print(f"{name} stays as it was taught, and has the new moves in {path}")
        return 0

    from look_around_ros.nodes.together import run_graph

    options = {"teach": {"known": known, "name": name, "others": args.allow}}
    return run_graph(graph, ["teach"], args.namespace, ros_arguments(args), options)
