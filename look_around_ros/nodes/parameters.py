"""ROS parameters as they were written.

rcl guesses a value's type from its spelling: 045 becomes 37, 01 becomes 1 and y becomes true. It
leaves quoted values alone, so our settings are quoted before it reads them. Which node a value is
for, and which of several counts, is still for rcl to say.
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import rclpy
import yaml

from look_around_ros.errors import InputError, describe
from look_around_ros.files import read_small
from look_around_ros.settings.graph import FIELDS, GROUPS

_TEXTS = {
    name
    for group in GROUPS
    for name, kind in group.kinds().items()
    if kind in (str, tuple[str, ...])
}


def init_ros(arguments: Sequence[str], **options: Any) -> None:
    """`rclpy.init`, with every setting in `-p` and in parameter files kept as text."""
    words = list(arguments)
    with tempfile.TemporaryDirectory() as folder:
        for index, (flag, word) in enumerate(zip(arguments, arguments[1:], strict=False), 1):
            if flag in ("-p", "--param"):
                words[index] = _quoted_rule(word)
            elif flag == "--params-file":
                copy = Path(folder, f"{index}-{Path(word).name}")
                copy.write_text(_quoted_file(Path(word)), "utf-8")
                words[index] = str(copy)
        try:
            rclpy.init(args=words, **options)
        except RuntimeError as error:
            cause = f"{type(error).__name__}: {describe(error)}"
            raise InputError(f"ROS cannot start: {cause}") from error


def refuse_retyped(given: Mapping[str, Any]) -> None:
    """A name that arrives as a number or a truth has lost its spelling on the way."""
    for name in sorted(_TEXTS & given.keys()):
        value = given[name]
        items = [value] if isinstance(value, str | int | float) else value or ()
        if not all(isinstance(item, str) for item in items):
            raise InputError(f"{name} must be text, but ROS read it as {value}: put it in quotes")


def _quoted_rule(rule: str) -> str:
    """`name:=value`, or `node:name:=value`."""
    target, _, text = rule.partition(":=")
    if target.rpartition(":")[2] not in FIELDS:
        return rule
    if not re.match(r"""\s*["'\[]""", text):
        return "{}:='{}'".format(target, text.strip().replace("'", "''"))
    value = _composed(text, f"the parameter {target}")
    _quote(value)
    return f"{target}:={yaml.serialize(value, Dumper=yaml.BaseDumper, allow_unicode=True)}"


def _quoted_file(path: Path) -> str:
    root = _composed(read_small(path), str(path))
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no ROS parameters")
    mappings = [root]
    for mapping in mappings:
        for key, value in mapping.value:
            if isinstance(value, yaml.MappingNode):
                if value not in mappings:  # An alias may lead back.
                    mappings.append(value)
            elif str(key.value) in FIELDS:
                _quote(value)
    text: str = yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True)
    return text


def _composed(content: str | bytes, source: str) -> Any:
    try:
        return yaml.compose(content, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not YAML: {describe(error)}") from error


def _quote(node: yaml.Node) -> None:
    for item in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        if isinstance(item, yaml.ScalarNode):
            item.style = "'"
