"""Run an agent over a recorded episode, or over any bag of frames and joint states."""

import argparse
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.rig import Rig, load_rig

_NOT_FOR_BAGS = (
    "command",
    "command_topic",
    "command_joints",
    "feedback",
    "speed",
    "tolerance",
    "pan_limits",
    "tilt_limits",
    "pan_continuous",
    "description_topic",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", type=Path, metavar="BAG", help="a bag's folder, or one .mcap, .db3 or .bag file")
    add("--out", type=Path, default=Path("out"), metavar="DIR", help="results go to DIR/<bag>")
    add("--agent", help="default: the recorded episode's, or else the shipped one")
    add("--rig", default="generic", metavar="NAME|FILE", help="for a bag without glimpses")
    add("--recapture", action="store_true", help="pick frames anew, even if the bag has glimpses")
    add("--sweep", action="store_true", help="also save what was seen as a recorded panorama")
    add_flags(parser, "where", AgentChoice, omit=("agent", "policy", "goal"))
    add_flags(parser, "changes to the rig's file", Rig, omit=_NOT_FOR_BAGS, defaults=False)


def main(args: argparse.Namespace) -> int:
    rig = load_rig(args.rig, Rig.own(vars(args)))

    from look_around_ros.bags.storage import Bag
    from look_around_ros.sequencer.replay import replay

    device = args.device or "auto"
    replay(Bag(args.bag), rig, args.agent, device, args.out, args.recapture, args.sweep)
    return 0
