"""The explorer chooses in the fixed frame, and answers in the head's own poses."""

import functools
import math

import numpy as np
import pytest
import torch

from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.explorer import Explorer
from look_around_ros.geometry.aiming import aim
from look_around_ros.geometry.projection import footprints
from look_around_ros.rig.camera_poses import CameraPoses
from look_around_ros.rig.urdf import Urdf
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.rig import Rig

from helpers import LENS
from mobile_rig import picture
from robots import base_at, neck, odometry, random_neck

HEAD = Head.from_degrees((-65, 50), (-25, 40))
agent = functools.cache(load_agent)


def episode(robot, budget, heading=lambda step: 0, policy="learned", name="sphere"):
    """Its frames and decisions."""
    poses, explorer = CameraPoses(Rig()), Explorer(agent(name), policy, HEAD, budget)
    poses.transforms.describe(Urdf(robot.urdf(), ""))
    pose, steps = Pose(0.0, 0.0), []
    while pose is not None:
        time, base = len(steps) + 1.0, base_at(heading(len(steps)))
        poses.transforms.hear_odometry(odometry(base, time), time, time)
        pixels = picture(robot.optical(*pose, base)[:3, :3], np.random.default_rng(0))
        frame = poses.at(time, pose).frame(pixels, LENS, None)
        steps.append((frame, explorer.see(frame)))
        pose = steps[-1][1].best
    return steps


def seen(poses):
    return footprints(torch.tensor(poses).float(), LENS, 32).amax(0)


@pytest.mark.parametrize(("seed", "name"), [(0, "sphere"), (1, "sphere"), (3, "lookaround")])
def test_any_neck_is_sent_only_to_new_poses_within_its_limits(seed, name):
    steps = episode(random_neck(seed), Budget(3), lambda step: 170 + 60 * (step > 0), name=name)
    assert len(steps) == 3
    for frame, decision in steps[:-1]:
        assert HEAD.holds(*decision.candidates[:, :2].T).all()
        assert HEAD.distance(frame.head_pose, decision.best) > math.radians(10)


def test_after_the_base_turns_the_head_does_not_look_again_at_what_it_saw():
    frames = [frame for frame, _ in episode(neck(), Budget(4), lambda step: 50 * (step > 0))]
    assert frames[0].neck is None and frames[1].neck
    views = [seen([frame.pose]) for frame in frames]
    assert all((views[n] * sum(views[:n])).sum() < 0.25 * views[n].sum() for n in (2, 3))


def test_a_sweep_sees_all_that_a_neck_whose_tilt_carries_its_pan_can_aim_at():
    steps = episode(neck(tilt_first=True), Budget(40), policy="cover")
    grid = torch.cartesian_prod(*(torch.linspace(r.low, r.high, 9) for r in (HEAD.pan, HEAD.tilt)))
    pan, tilt, _ = aim(steps[0][0].neck, grid).T
    rows, columns = ((0.5 - tilt / math.pi) * 32).long(), ((0.5 - pan / math.tau) * 64).long()
    assert seen([frame.pose for frame, _ in steps])[rows, columns].min() > 0.5
    assert len(steps) < 24 and steps[-1][1].ended == "nothing new within reach"


def test_a_time_budget_counts_the_heads_own_travel():
    steps = episode(neck(tilt_first=True), Budget(seconds=4), lambda step: 180)
    poses = [frame.head_pose for frame, _ in steps]
    assert len(steps) > 2
    assert steps[-1][1].seconds == pytest.approx(sum(map(HEAD.seconds, poses, poses[1:])))
    assert steps[-1][1].seconds <= 4.001
