"""Turn a folder of panoramas or objects into a memory-mapped set with splits."""

import argparse
from collections import Counter
from pathlib import Path

from look_around_ros.cli.flags import add_flags
from look_around_ros.settings.camera import MeshSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add_flags(parser, "meshes", MeshSettings)


def main(args: argparse.Namespace) -> int:
    from look_around_ros.worlds.sets import prepare

    counts = Counter(
        entry.split for entry in prepare(args.folder, args.out, MeshSettings(args.up).up).entries
    )
    print(f"{args.out}: {counts['train']} train, {counts['val']} val, {counts['test']} test")
    return 0
