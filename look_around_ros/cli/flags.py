"""Command-line flags from settings."""

import argparse
import dataclasses
import typing
from typing import Any

from look_around_ros.settings.fields import Settings


def add_flags(
    parser: argparse.ArgumentParser,
    title: str,
    *classes: type[Settings],
    omit: tuple[str, ...] = (),
    defaults: bool = True,
) -> None:
    """A flag for each setting. One that is not given is None, so a file's value can stand."""
    group = parser.add_argument_group(title)
    for cls in classes:
        for field in dataclasses.fields(cls):
            kind = cls.kinds()[field.name]
            if field.name in (*omit, "format") or typing.get_origin(kind) is dict:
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
            group.add_argument(f"--{field.name.replace('_', '-')}", **options)
