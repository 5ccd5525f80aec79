"""Evaluating and training `lookaround`, beside the plain loop: float32, eager, batch 32, with
every view sensed and every step decoded."""

import dataclasses
import time
from functools import partial
from pathlib import Path

import torch
from timing import SCENES, median_ms, report

from look_around_ros.agents.checkpoint import load_agent, new_agent, pick_device
from look_around_ros.agents.lookaround.recurrent import SPREAD
from look_around_ros.learning.batches import Sampler, trials
from look_around_ros.learning.evaluation import evaluate, play
from look_around_ros.learning.learner import Learner, Stage
from look_around_ros.learning.process_group import ProcessGroup
from look_around_ros.learning.tasks import make_task
from look_around_ros.settings.recipe import Recipe, load_recipe
from look_around_ros.worlds.sets import SceneSet, open_set


@torch.no_grad()
def evaluation() -> None:
    agent, task, scenes = load_agent("lookaround"), make_task("viewgrid"), open_set(SCENES)

    def plain_loop() -> None:
        """float32, with every view sensed and every step decoded."""
        for trial in trials(agent, task, scenes, 1):
            truth = trial.truth[0]
            with torch.enable_grad():  # This switches off the cache of sensed views.
                agent.requires_grad_(False)
                for episodes in play.__wrapped__(
                    agent, agent.score, task, trial, task.starts()[None]
                ):
                    maps = agent.decoder(episodes.state.code).unflatten(1, (-1, 3))
                    rolled = agent.grid.rolled(
                        truth.expand(len(maps), -1, -1, -1, -1), torch.arange(len(maps))
                    )
                    (maps * SPREAD + agent.mean_pixel - rolled).square().mean()

    theirs = median_ms(plain_loop, 3)
    for what, after in (("the table", ()), ("the error after every glimpse", None)):
        ours = median_ms(partial(evaluate, agent, "learned", task, scenes, after=after), 3)
        report(f"lookaround from every start, {what}", ours, "plain loop", theirs)


def training(data: Path) -> None:
    """The plain loop gets our learning rate, schedule and model, so only the loop differs.

    Ours runs ever longer, each time from scratch, until it is as good on `val`. This is one run
    of the first updates: it shows a slowdown, but is no measure of a whole training.
    """
    scenes = open_set(data)
    short = {"pretrain_steps": 0, "steps": 60, "validate_every": 10**6, "pattern_scenes": 0}
    ours = load_recipe("lookaround-cpu", short)
    model = {"rollouts": 1}
    plain = dataclasses.replace(ours, batch=32, precision="float32", augment=0, model=model)
    target, theirs = _trained(plain, scenes)
    for steps in (60, 80, 110, 150, 200):
        error, milliseconds = _trained(dataclasses.replace(ours, steps=steps), scenes)
        if error <= target:
            report(f"to a validation error of {target:.2f}", milliseconds, "plain loop", theirs)
            return
    print(f"never reached the plain loop's {target:.2f}")


def _trained(recipe: Recipe, scenes: SceneSet) -> tuple[float, float]:
    """The final validation error, and the milliseconds that the updates took."""
    torch.manual_seed(recipe.seed)
    agent, processes = new_agent(recipe.agent, recipe.model), ProcessGroup(pick_device("auto"))
    stage = Stage("best", make_task(recipe.task), recipe.steps, recipe.frozen)
    sampler = Sampler(agent.to(processes.device), scenes.split("train"), recipe)
    learner, began = Learner(agent, recipe, stage, sampler, processes), time.perf_counter()
    for step in range(recipe.steps):
        terms = learner.update(step)
    terms["reconstruction"].item()  # Waits for a GPU.
    milliseconds = 1000 * (time.perf_counter() - began)
    outcome = evaluate(learner.averaged, "learned", stage.task, scenes.split("val"), after=())
    error = outcome.errors[..., -1].mean().item()
    print(
        f"  {recipe.steps} updates, {recipe.precision}: {error:.2f} in {milliseconds / 1000:.0f} s"
    )
    return error, milliseconds
