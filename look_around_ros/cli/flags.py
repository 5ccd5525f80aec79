"""Command-line flags from settings."""

import argparse
import dataclasses
import re
import typing
from typing import Any

from look_around_ros.settings.fields import Settings
from look_around_ros.settings.graph import FIELDS, GROUPS, Graph
from look_around_ros.settings.purpose import Purpose
from look_around_ros.settings.rig import Rig


class Pairs(argparse.Action):
    """Gathers NAME=VALUE words into a dictionary."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        if not all("=" in word for word in values):
            parser.error(f"{option_string} takes words like {self.metavar}")
        given = getattr(namespace, self.dest) or {}
        setattr(namespace, self.dest, given | dict(word.split("=", 1) for word in values))


def add_flags(
    parser: argparse.ArgumentParser,
    title: str,
    *classes: type[Settings],
    omit: tuple[str, ...] = (),
    defaults: bool = True,
) -> None:
    """A flag for each setting. One that is not given is None, so a file's value can stand."""
    # Before Python 3.14, argparse takes -1e2 for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    group = parser.add_argument_group(title)
    for cls in classes:
        for field in dataclasses.fields(cls):
            kind = cls.kinds()[field.name]
            if field.name in (*omit, "format"):
                continue
            about = field.metadata["about"].replace("%", "%%")
            if field.metadata["choices"]:
                about += f": {', '.join(map(str, field.metadata['choices']))}"
            if defaults and field.default not in (None, ()):
                about += f" (default: {field.default})"
            options: dict[str, Any] = {"help": about, "default": None}
            if kind is bool:
                options["action"] = argparse.BooleanOptionalAction
            else:
                options["metavar"] = field.metadata["metavar"] or field.name.split("_")[-1].upper()
            if typing.get_origin(kind) is tuple:
                items = typing.get_args(kind)
                options["nargs"] = "*" if ... in items else len(items)
            if typing.get_origin(kind) is dict:
                options |= {"nargs": "+", "action": Pairs, "metavar": "NAME=VALUE"}
            group.add_argument(f"--{field.name.replace('_', '-')}", **options)


def add_graph_flags(parser: argparse.ArgumentParser, omit: tuple[str, ...] = ()) -> None:
    """The settings of the ROS graph, under the same names as its launch arguments."""
    omit += tuple(Purpose.kinds()) if "goal" in omit else ()
    titles = (
        "graph",
        "agent",
        "what to look for",
        "when to stop",
        "changes to the rig's file",
        "simulation",
        "3D simulation",
    )
    for title, group in zip(titles, GROUPS, strict=True):
        add_flags(parser, title, group, omit=(*omit, "bag"), defaults=group is not Rig)
    ros = parser.add_argument_group("ROS")
    ros.add_argument(
        "--namespace", default="", type=namespace_name, help="for the nodes and relative topics"
    )
    ros.add_argument(
        "--use-sim-time",
        action=argparse.BooleanOptionalAction,
        help="follow /clock, as from Gazebo (default: only with --world)",
    )


def graph_from(args: argparse.Namespace, **defaults: Any) -> Graph:
    given = {key: value for key, value in vars(args).items() if key in FIELDS and value is not None}
    if args.world:  # It brings its own rig.
        defaults.pop("rig", None)
    return Graph.build(defaults | given)


def ros_arguments(args: argparse.Namespace) -> list[str]:
    simulated = getattr(args, "world", None) if args.use_sim_time is None else args.use_sim_time
    return ["-p", "use_sim_time:=true"] if simulated else []


def namespace_name(text: str) -> str:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a ROS namespace")
    return text
