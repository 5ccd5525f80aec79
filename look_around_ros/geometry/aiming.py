"""Between a head's own poses and where its camera looks, batched. No neck means a plain one."""

import math

import torch
from torch import Tensor

from look_around_ros.geometry.neck import Neck
from look_around_ros.settings.motion import Head, Pose, Range, wrap

_TINY = 1e-12
_AS_GOOD = 1e-3
"""Radians of aim that are not worth a longer way."""


def camera_axes(neck: Neck | None, poses: Tensor) -> Tensor:
    """[..., 3, 3] the rows forward, left and up at the head's `poses` [..., 2]. Smooth all over."""
    neck = neck or Neck.plain(Pose(0.0, 0.0))
    turns = (poses - poses.new_tensor(neck.pose))[..., None, None]
    joints = [(neck.tilt_axis, turns[..., 1, :, :]), (neck.pan_axis, turns[..., 0, :, :])]
    axes = poses.new_tensor(neck.aim.rotation().T)
    for axis, turn in joints[::-1] if neck.tilt_carries_pan else joints:
        axes = _turned(axes, poses.new_tensor(axis), turn * any(axis))
    return axes


def aim(neck: Neck | None, poses: Tensor) -> Tensor:
    """[..., 3] the camera's pan, tilt and roll at the head's `poses` [..., 2]. Differentiable.

    With a neck, the pan is wrapped.
    """
    if neck is None:
        return torch.cat([poses, torch.zeros_like(poses[..., :1])], -1)
    forward, left, up = camera_axes(neck, poses).unbind(-2)
    x, y, z = forward.unbind(-1)
    pan = torch.atan2(y, torch.where(x.abs() + y.abs() < 1e-6, 1e-6, x))
    tilt = torch.atan2(z, (x * x + y * y + _TINY).sqrt())
    level = torch.stack([-pan.sin(), pan.cos(), torch.zeros_like(pan)], -1)
    return torch.stack([pan, tilt, torch.atan2(-(up * level).sum(-1), (left * level).sum(-1))], -1)


def head_poses(neck: Neck, head: Head, aims: Tensor) -> tuple[Tensor, Tensor]:
    """The poses [..., 2] within the limits that look at `aims` [..., 2], or close by.

    Also returns the radians [...] by which each misses. Of two that hit, it takes the nearer.
    """
    pan, tilt = aims.double().unbind(-1)
    wanted = torch.stack([pan.cos() * tilt.cos(), pan.sin() * tilt.cos(), tilt.sin()], -1)
    order = [1, 0] if neck.tilt_carries_pan else [0, 1]
    outer, inner = wanted.new_tensor([neck.pan_axis, neck.tilt_axis])[order]
    (outer_now, outer_travel), (inner_now, inner_travel) = (
        (neck.pose[n], (head.pan, head.tilt)[n]) for n in order
    )
    forward = wanted.new_tensor(neck.aim.rotation()[:, 0])

    # The outer joint leaves the height along its own axis alone, so the inner one has to give it.
    along = (inner @ forward) * (inner @ outer)
    cos, sin = forward @ outer - along, torch.linalg.cross(inner, forward) @ outer
    spread = ((wanted @ outer - along) / (cos.hypot(sin) + _TINY)).clamp(-1, 1).acos()
    turns = torch.atan2(sin, cos) + torch.stack([spread, -spread])
    inner_angle = _within(inner_travel, inner_now, turns)
    between = _turned(forward, inner, (inner_angle - inner_now)[..., None] * inner.any())
    outer_angle = _within(outer_travel, outer_now, _turn_towards(between, wanted, outer))
    if inner.any():  # Where the outer joint met a limit, the inner one makes up what it can.
        back = _turned(wanted, outer, (outer_now - outer_angle)[..., None])
        inner_angle = _within(inner_travel, inner_now, _turn_towards(forward, back, inner))

    poses = torch.stack([outer_angle, inner_angle], -1)[..., order]
    chords = (camera_axes(neck, poses)[..., 0, :] - wanted).norm(dim=-1)
    misses = 2 * (chords / 2).clamp(max=1).asin()
    costs = misses + _AS_GOOD / math.tau * head.distance(neck.pose, poses.movedim(-1, 0))
    first = costs[0] <= costs[1]
    best = torch.where(first[..., None], poses[0], poses[1])
    return best.to(aims), torch.where(first, misses[0], misses[1]).to(aims)


def _turned(vectors: Tensor, axis: Tensor, angle: Tensor) -> Tensor:
    along = (vectors @ axis)[..., None] * axis
    across = torch.linalg.cross(axis.expand_as(vectors), vectors)
    return along + (vectors - along) * angle.cos() + across * angle.sin()


def _turn_towards(vectors: Tensor, goals: Tensor, axis: Tensor) -> Tensor:
    across = torch.linalg.cross(axis.expand_as(vectors), vectors)
    cos = (vectors * goals).sum(-1) - (vectors @ axis) * (goals @ axis)
    return torch.atan2((across * goals).sum(-1), cos + _TINY)


def _within(travel: Range, now: float, turn: Tensor) -> Tensor:
    """The nearest angle in `travel` that is `turn` from `now` but for whole turns, or its end."""
    near = now + wrap(turn)
    if travel.continuous:
        return wrap(near)
    middle = (travel.low + travel.high) / 2
    angle = torch.where(travel.holds(near), near, middle + wrap(near - middle))
    return angle.clamp(travel.low, travel.high)
