"""Importing this skips the tests of a machine that cannot run the 3D worlds."""

import pytest

from look_around_ros.errors import InputError, MissingExtraError

try:
    from look_around_ros.simulation.physics.filming import Filming
    from look_around_ros.simulation.physics.world import open_world
except (InputError, MissingExtraError) as error:
    pytest.skip(str(error), allow_module_level=True)

__all__ = ["Filming", "open_world"]
