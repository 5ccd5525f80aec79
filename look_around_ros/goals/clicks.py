"""Choosing a focus by clicking on the sphere."""

import math
from collections.abc import Sequence

import torch

from look_around_ros.errors import InputError
from look_around_ros.goals.focus import Focus
from look_around_ros.settings.purpose import MOST_REGIONS, Region

_RADIUS = 15.0
"""Degrees."""


def after_click(regions: Sequence[Region], direction: Sequence[float]) -> list[Region]:
    """Without the regions that hold the `direction`, or else with a new one round it."""
    x, y, z = direction
    if not 0 < math.hypot(x, y, z) < math.inf:
        raise InputError("a click must be a point on the sphere")
    angles = torch.tensor([math.atan2(y, x), math.atan2(z, math.hypot(x, y))], dtype=torch.double)
    kept = [region for region in regions if not Focus([region]).holds(angles[0], angles[1])]
    if len(kept) < len(regions):
        return kept
    if len(regions) >= MOST_REGIONS:
        raise InputError(f"a focus has at most {MOST_REGIONS} regions")
    pan, tilt = (round(angle, 1) for angle in angles.rad2deg().tolist())
    tilts = max(round(tilt - _RADIUS, 1), -90.0), min(round(tilt + _RADIUS, 1), 90.0)
    if abs(tilt) + _RADIUS >= 90:
        return [*regions, (-180.0, 180.0, *tilts)]
    half = math.degrees(math.asin(math.sin(math.radians(_RADIUS)) / math.cos(math.radians(tilt))))
    return [*regions, (round(pan - half, 1), round(pan + half, 1), *tilts)]
