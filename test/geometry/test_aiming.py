import numpy as np
import pytest
import torch

from look_around_ros.geometry.aiming import aim, camera_axes, head_poses
from look_around_ros.geometry.neck import Aim, Neck, angle_between
from look_around_ros.settings.motion import Head, Pose

HEAD = Head.from_degrees((-150, 100), (-40, 70))


def random_neck(seed):
    rng = np.random.default_rng(seed)
    pan_axis, tilt_axis = (tuple(v / np.linalg.norm(v)) for v in rng.normal(size=(2, 3)))
    pose, seen = Pose(*rng.uniform(-0.5, 0.5, 2)), Aim(*rng.uniform(-1.5, 1.5, 3))
    return Neck(pose, seen, pan_axis, tilt_axis, tilt_carries_pan=bool(seed % 2))


def within_limits(seed):
    low, high = (HEAD.pan.low, HEAD.tilt.low), (HEAD.pan.high, HEAD.tilt.high)
    return torch.tensor(np.random.default_rng(seed).uniform(low, high, (5, 40, 2)))


def test_a_plain_neck_looks_where_its_joints_say():
    neck, poses = Neck.plain(Pose(0.7, -0.3)), within_limits(0)
    assert neck.is_plain
    assert torch.allclose(aim(neck, poses), aim(None, poses), atol=1e-6)


@pytest.mark.parametrize("tilt", [-np.pi / 2, 0.4, np.pi / 2])
def test_angles_describe_a_rotation_even_at_the_poles(tilt):
    rotation = Aim(2.0, tilt, -1.0).rotation()
    assert angle_between(Aim.of(rotation).rotation(), rotation) < 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_every_direction_that_a_neck_reaches_is_found_again(seed):
    neck = random_neck(seed)
    aims = aim(neck, within_limits(seed))
    poses, misses = head_poses(neck, HEAD, aims[..., :2])
    assert misses.max() < 2e-3
    forward = camera_axes(None, aims[..., :2])[..., 0, :]
    assert torch.allclose(camera_axes(neck, poses)[..., 0, :], forward, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_direction_out_of_reach_never_leaves_the_limits(seed):
    poses, misses = head_poses(random_neck(seed), HEAD, 3 * within_limits(seed))
    assert HEAD.holds(*poses.unbind(-1)).all()
    assert misses.max() > 0.1


def test_the_aim_has_the_right_gradient_and_a_finite_one_at_a_pole():
    poses = within_limits(1)[0, :3].requires_grad_()
    assert torch.autograd.gradcheck(lambda p: aim(random_neck(1), p), poses)
    up = torch.tensor([0.0, np.pi / 2], requires_grad=True)
    aim(Neck.plain(Pose(0.0, 0.0)), up).sum().backward()
    assert up.grad.isfinite().all()
