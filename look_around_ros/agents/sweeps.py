"""Policies that go round in order, whatever they see."""

import math
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Outlook
from look_around_ros.geometry.covering import covering
from look_around_ros.geometry.spaces import LATTICE, Space, ViewgridSpace


def sweep(state: Any, outlook: Outlook) -> Tensor:
    """Steps of one view along the horizon, then along the rows above and below it in turn."""
    space, revisits = outlook.space, outlook.revisits()
    if space.narrow:
        return (-_row_order(outlook)).masked_fill(~outlook.worth_a_look(), -torch.inf)
    stops = _sweep_stops(space)[None].repeat(len(outlook.visited), 1, 1)
    if space.head.pan.continuous:
        stops[..., 0] += outlook.visited[:, :1, 0]
    to_stops = space.separation(stops)
    # A stop beyond a limit or in a hole is done once the head was as near to it as it can get.
    nearest = to_stops.masked_fill(~outlook.allowed()[:, None], torch.inf).amin(-1)
    been = to_stops.masked_fill(~revisits[:, None], torch.inf).amin(-1)
    done = (been < LATTICE * 0.75) | (been <= nearest)
    wanted = to_stops[torch.arange(len(stops)), done.int().argmin(1)]
    if not isinstance(space, ViewgridSpace):
        return (-wanted).masked_fill(done.all(1, keepdim=True) | revisits, -torch.inf)
    return (-wanted).masked_fill(~_towards_unvisited(outlook), -torch.inf)


def even(state: Any, outlook: Outlook) -> Tensor:
    """Spaces the budget's glimpses evenly round a turn, at the first one's tilt."""
    step = outlook.visited.shape[1]
    pan, tilt = outlook.visited[:, 0].unbind(-1)
    wanted = torch.stack([pan + math.tau * step / (step + outlook.glimpses_left), tilt], -1)
    return (-outlook.space.separation(wanted)).masked_fill(outlook.revisits(), -torch.inf)


def cover(state: Any, outlook: Outlook) -> Tensor:
    """Visits all that the head reaches, in overlapping views, the nearest first."""
    space, unvisited = outlook.space, ~outlook.revisits()
    seconds = space.seconds(outlook.visited[:, -1])
    if not isinstance(space, ViewgridSpace):
        return (-seconds).masked_fill(~(unvisited & covering(space)), -torch.inf)
    wanted = unvisited & outlook.allowed()
    onward = space.seconds(space.poses).masked_fill(~wanted[:, None], torch.inf).amin(-1)
    return (-seconds - 100 * onward).masked_fill(~_towards_unvisited(outlook), -torch.inf)


def _towards_unvisited(outlook: Outlook) -> Tensor:
    """[B, C] the moves on a viewgrid that begin a shortest way to a cell not yet visited.

    That way may lead over seen cells. There is none once all that can be reached was visited.
    """
    space, allowed = outlook.space, outlook.allowed()
    assert isinstance(space, ViewgridSpace)
    linked, next_to = space.ways(space.poses), space.ways(outlook.visited[:, -1]) > 0
    near = allowed & ~outlook.revisits()
    for _ in range(space.grid.rows + space.grid.columns):
        found = (near & next_to).any(1, keepdim=True)
        near = torch.where(found, near, near | (allowed & (near.to(linked) @ linked.T > 0)))
    return near & next_to


def _row_order(outlook: Outlook) -> Tensor:
    """[B, C] rises row by row away from the horizon, and along each row."""
    space = outlook.space
    pan, tilt = space.poses.T
    row = (tilt.abs() - 1e-4 * tilt.sign()).unique(return_inverse=True)[1]
    first = outlook.visited[:, :1, 0] if space.head.pan.continuous else pan.min()
    along = (pan - first + space.same_pose) % math.tau
    return (8 * row + along).expand_as(outlook.ways)


def _sweep_stops(space: Space) -> Tensor:
    """[N, 2] in order. On a continuous joint, pans count from the start."""
    if isinstance(space, ViewgridSpace):
        high, wide = space.grid.spacing
    else:
        wide, high = (
            max(1, (math.radians(f) + 1e-4) // LATTICE) * LATTICE for f in space.lens.fov_deg
        )
    rows = math.floor(math.pi / 2 / high + 0.5)
    tilts = [0.0] + [
        side * min(row * high, math.pi / 2) for row in range(1, rows + 1) for side in (1, -1)
    ]
    pans = [column * wide for column in range(math.ceil(math.tau / wide - 1e-4))]
    if not space.head.pan.continuous:
        # From limit to limit, each time to the furthest candidate that leaves no gap.
        within = sorted({pan for pan in space.poses[:, 0].tolist() if space.head.pan.holds(pan)})
        pans = within[:1] or [0.0]
        while onward := [pan for pan in within if pan > pans[-1]]:
            pans.append(max(p for p in onward if p == onward[0] or p < pans[-1] + wide + 1e-4))
    stops = [
        (pan, tilt)
        for row, tilt in enumerate(dict.fromkeys(map(space.head.tilt.clamp, tilts)))
        for pan in (pans[::-1] if row % 2 and not space.head.pan.continuous else pans)
    ]
    return torch.tensor(stops, device=space.device)
