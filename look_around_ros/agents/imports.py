"""Importing a class that a user names as `module:Class`."""

import importlib
from typing import Any

from look_around_ros.errors import InputError, MissingExtraError


def import_class(kind: str, name: str, base: type) -> Any:
    """The subclass of `base` called `name`. Errors call it a `kind`, such as "agent"."""
    module, _, attribute = name.partition(":")
    try:
        cls = getattr(importlib.import_module(module), attribute)
    except MissingExtraError:
        raise
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"cannot import {kind} {name}: {error}") from error
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{name} is not a subclass of {base.__module__}.{base.__name__}")
    return cls
