"""The large action that was fitted for an agent's weights."""

import zlib
from typing import Any

from look_around_ros.agents.base import Agent
from look_around_ros.errors import InputError
from look_around_ros.geometry.spaces import Space

_SHIPPED = {
    (0xF75ABF93, "sphere"): (90.0, 0.0),  # sphere
    (0x2B49DF90, "viewgrid"): (45.0, 45.0),  # lookaround
    (0x9BEC621B, "viewgrid"): (30.0, 60.0),  # lookaround-objects
    (0x9BEC621B, "ring"): (30.0, 60.0),
}
"""By a checksum of the weights and the space: `fit_large_action` on their own validation scenes."""


def large_action(agent: Agent[Any], space: Space) -> tuple[float, float]:
    """Degrees of pan and tilt."""
    move = agent.plans.get(f"{space.name}/large-action")
    move = move or _SHIPPED.get((_checksum(agent), space.name))
    if move is None:
        raise InputError(
            f"these weights hold no large action for the {space.name}: choose another policy, or "
            "let `evaluate` fit one on val scenes"
        )
    return move[0], move[1]


def _checksum(agent: Agent[Any]) -> int:
    checksum = 0
    for name, weights in agent.named_parameters():
        if name.partition(".")[0] in agent.optional_parts:
            continue
        checksum = zlib.crc32(weights.detach().float().cpu().numpy().tobytes(), checksum)
    return checksum
