"""What each setting is when it is left out, as a launch argument would spell it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from look_around_ros.settings.rig import Rig


def shown_default(field: dataclasses.Field[Any], values: Mapping[str, Any]) -> str:
    """`values` are those of a graph that was given no settings."""
    value = values.get(field.name, field.default)
    shown = "not set" if value in (None, ()) else f"'{_spelt(value)}'"
    return f"{shown}, unless the rig's file sets it" if field.name in Rig.kinds() else shown


def _spelt(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
