"""Declare a setting once. Files, flags, ROS parameters and the reference page follow from it."""

import contextlib
import dataclasses
import functools
import json
import math
import re
import reprlib
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml

from look_around_ros.errors import InputError, unknown
from look_around_ros.files import read_small

S = TypeVar("S", bound="Settings")
_TRUTH = dict.fromkeys(("true", "yes", "y", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "off", "0"), False)


def setting(
    default: Any,
    about: str,
    *,
    within: tuple[float, float] | None = None,
    choices: tuple[Any, ...] | None = None,
    metavar: tuple[str, ...] | str | None = None,
) -> Any:
    """A field of a `Settings` dataclass. `within` bounds a number, or each number of a tuple."""
    metadata = {"about": about, "within": within, "choices": choices, "metavar": metavar}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Settings:
    """Converts every field to its declared type, from text too, and checks its bounds."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = self._checked(field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    @classmethod
    @functools.cache
    def kinds(cls) -> dict[str, Any]:
        """Each setting's type, without its `| None`."""
        return {
            name: typing.get_args(hint)[0] if isinstance(hint, types.UnionType) else hint
            for name, hint in typing.get_type_hints(cls).items()
        }

    @classmethod
    def build(cls: type[S], values: Mapping[str, Any]) -> S:
        """From a mapping in which every key must be a setting."""
        return cls(**{key: cls._checked(key, value) for key, value in values.items()})

    @classmethod
    def own(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that are settings of this class and are given."""
        return {k: v for k, v in values.items() if k in cls.kinds() and v is not None}

    @classmethod
    def read(cls: type[S], path: Path, overrides: Mapping[str, Any]) -> S:
        """From a YAML file, with `overrides` on top."""
        content = read_small(path)
        try:
            values = yaml.load(content, _Loader)
            if not isinstance(values, dict):
                raise InputError("expected lines of `setting: value`")
            for key, value in values.items():
                cls._checked(key, value)
        except (yaml.YAMLError, InputError, RecursionError) as error:
            raise InputError(f"{path}: {' '.join(str(error).split())}") from error
        return cls(**values | dict(overrides))

    @classmethod
    def _checked(cls, name: str, value: Any) -> Any:
        fields = {field.name: field for field in dataclasses.fields(cls)}
        if name not in fields:
            raise unknown("setting", name, fields)
        if value is not None or fields[name].default is not None:
            value = _convert(name, value, cls.kinds()[name])
            _check(fields[name], value)
        return value


class _Loader(yaml.SafeLoader):
    """Leaves each value as text, for the setting's own type to read, and refuses a repeated key.

    YAML would take 045 for 37, 1:30 for 90 and `no` for false, whatever the setting.
    """

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        guessed = kind is yaml.ScalarNode and not tag.endswith((":null", ":merge"))
        return self.DEFAULT_SCALAR_TAG if guessed else tag

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise InputError(f"{key} is given twice")
        return super().construct_mapping(node, deep)


def _convert(name: str, value: Any, kind: Any) -> Any:
    if typing.get_origin(kind) is tuple:
        kinds = typing.get_args(kind)
        items = re.findall(r"""[^\s,\[\]()"']+""", value) if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or (... not in kinds and len(items) != len(kinds)):
            count = "a list" if ... in kinds else f"{len(kinds)} values"
            raise InputError(f"{name} takes {count}, not {reprlib.repr(value)}")
        return tuple(_convert(name, item, kinds[0]) for item in items)
    if kind is bool and isinstance(value, str | int) and str(value).lower() in _TRUTH:
        return _TRUTH[str(value).lower()]
    if kind is str and isinstance(value, str | Path | int | float) and value != "":
        return str(value) if isinstance(value, str | Path) else json.dumps(value)
    if typing.get_origin(kind) is dict and isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if kind in (int, float) and not isinstance(value, bool):
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if math.isfinite(number) and kind(number) == number:
            return kind(number)
    wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    raise InputError(f"{name} must be {wanted.get(kind, 'a mapping')}, not {reprlib.repr(value)}")


def _typed(value: Any) -> Any:
    """For a value of unknown type: text becomes a number or a truth only if it can be restored."""
    if isinstance(value, list):
        return [_typed(item) if isinstance(item, str) else item for item in value]
    if isinstance(value, str) and re.fullmatch(r"true|false|-?[\d.]+", value):
        with contextlib.suppress(ValueError):
            if json.dumps(typed := json.loads(value)) == value:
                return typed
    return value


def _check(field: dataclasses.Field[Any], value: Any) -> None:
    within, choices = field.metadata["within"], field.metadata["choices"]
    for item in value if isinstance(value, tuple) else (value,):
        if choices and item not in choices:
            raise unknown(field.name, item, map(str, choices))
        if within and not within[0] <= item <= within[1]:
            raise InputError(
                f"{field.name} must be between {within[0]:g} and {within[1]:g}, not {item:g}"
            )
