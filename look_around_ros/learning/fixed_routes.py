"""The routes that do not depend on the scene: the zigzag, and the best that can be found."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from look_around_ros.agents.base import Agent
from look_around_ros.agents.canvas import HEIGHT, Canvas
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import locate
from look_around_ros.learning.batches import trials
from look_around_ros.learning.tasks import Task
from look_around_ros.planning.kinematics import Array, Beginning, Kinematics
from look_around_ros.planning.sight import Sight
from look_around_ros.planning.tour import Effort, plan_tour
from look_around_ros.rig.route import STEP
from look_around_ros.settings.motion import Head, Pose, Range
from look_around_ros.worlds.sets import SceneSet

_HEIGHTS_DEG = (10, 15, 20, 25, 30, 37.5, 45, 52.5, 60)
_THOROUGH = Effort((18, 24, 30, 36, 42, 48, 60), 256, ((40, 12), (10, 60)))
_BATCH = 8


def zigzag(head: Head, start: Pose, steps: int, height: float, inset: float = 0.0) -> Array:
    """[steps + 1, 2] poses. It never brakes, but to turn back.

    The pan runs at full speed, and turns `inset` short of its limits. The tilt goes between
    `height` and its negative, upwards first.
    """
    pan, tilt = head.pan, Range(head.tilt.clamp(-height), head.tilt.clamp(height))
    if not pan.continuous:
        inset = min(inset, (pan.high - pan.low) / 4)
        pan = Range.from_radians(pan.low + inset, pan.high - inset)
    motion = Kinematics(dataclasses.replace(head, pan=pan, tilt=tilt))
    poses, velocity, way = [np.array(start)], np.zeros(2), np.ones(2)
    for _ in range(steps):
        way = np.where(poses[-1] > motion.high - 1e-6, -1, way)
        way = np.where(poses[-1] < motion.low + 1e-6, 1, way)
        velocity = motion.next_velocity(poses[-1], velocity, way * head.speed)
        poses.append(poses[-1] + velocity * STEP)
    return np.array(poses)


class RouteFitter:
    """Chooses among routes by an agent's true error on `scenes`."""

    def __init__(self, agent: Agent[Any], task: Task, scenes: SceneSet) -> None:
        self._agent, self._head, self._start = agent, task.camera.head, task.camera.start_pose
        self._sight = Sight(task.space(agent, agent.device).lens)
        self._truths = [trial.truth for trial in trials(agent, task, scenes, _BATCH)]

    @torch.no_grad()
    def best_zigzag(self, steps: int) -> Array:
        half_view = math.atan(self._sight.lens.half_width)
        insets = [0.0] if self._head.pan.continuous else [0.0, half_view / 2, half_view]
        routes = [
            zigzag(self._head, self._start, steps, math.radians(height), inset)
            for height, inset in itertools.product(_HEIGHTS_DEG, insets)
        ]
        return self._best(list(np.unique(routes, axis=0)))

    @torch.no_grad()
    def best_route(self, steps: int) -> Array:
        """The agent's own planner, with far more effort, on its mean forecast. Then once more,
        with each elevation weighted by how much the forecast missed the truth there."""
        beginning = Beginning.at_rest(self._head, self._start)
        seen = self._seen(beginning.poses)
        states = (self._agent.from_canvas(Canvas.of(truth, seen)) for truth, _ in self._truths)
        prospects = [prospect for state in states if (prospect := self._agent.prospect(state))]
        errors = torch.cat([prospect.error for prospect in prospects]).mean(0, keepdim=True)
        mean, height = dataclasses.replace(prospects[0], error=errors), errors.shape[-2]

        def planned(weights: Tensor | float, present: Array) -> list[Array]:
            tours = plan_tour(
                mean, weights, self._sight, self._head, beginning.poses, beginning.velocity,
                steps, present, _THOROUGH,
            )  # fmt: skip
            routes = (beginning.route(self._head, velocities, steps) for velocities in tours)
            return [np.array(route.poses) for route in routes if route]

        if steps < 2 or not (routes := planned(1.0, np.zeros((0, 2)))):
            return beginning.poses
        best = self._best(routes)
        seen = self._seen(best)
        cells = sphere.resize(seen[None, None].float(), height)[0].cpu()
        forecast = (mean.spared(cells * mean.unseen[:1]) * errors).sum(1) * (1 - cells)
        actual = torch.cat([self._squares(seen, *truth) for truth in self._truths]).mean(0)
        maps = torch.cat([sphere.resize(actual[None], height)[0].cpu(), forecast])
        actual, forecast = sphere.blur(sphere.blur(maps)).mean(-1, keepdim=True) + maps.mean() / 4
        return self._best([best, *planned(actual / forecast, np.diff(best, axis=0) / STEP)])

    def _best(self, routes: Sequence[Array]) -> Array:
        """The worse half drops out each time the scenes double."""
        seen = [self._seen(route) for route in routes]
        totals = dict.fromkeys(range(len(routes)), 0.0)
        for count, truth in enumerate(self._truths, 1):
            for number in totals if len(totals) > 1 else ():
                squares = self._squares(seen[number], *truth)
                totals[number] += sphere.sphere_mean(squares).sum().item()
            if count.bit_count() == 1:
                kept = sorted(totals, key=totals.__getitem__)[: max(2, (len(totals) + 1) // 2)]
                totals = {number: totals[number] for number in kept}
        return routes[min(totals, key=totals.__getitem__)]

    def _seen(self, route: Array) -> Tensor:
        device = self._agent.device
        poses, angles = (
            torch.tensor(route, device=device).float(),
            sphere.pixel_angles(HEIGHT, device),
        )
        views = (locate(some, self._sight.lens, *angles)[1] > 0 for some in poses.split(32))
        return torch.stack([some.any(0) for some in views]).any(0)

    def _squares(self, seen: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        """[B, 1, H, 2H]. The truth itself stands in for the frames, which is far quicker."""
        canvas = Canvas.of(truth, seen)
        guess = self._agent.decode(self._agent.from_canvas(canvas)).panorama()
        return (canvas.complete(guess) - truth).square().mean(1, keepdim=True) * known
