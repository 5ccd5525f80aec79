"""Table 1 and Figure 4 of "Learning to Look Around", on any data."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from look_around_ros.agents.base import Agent
from look_around_ros.agents.checkpoint import load_agent, new_agent, read_tensors
from look_around_ros.errors import InputError, unknown
from look_around_ros.files import write_whole
from look_around_ros.learning.comparison import Method
from look_around_ros.learning.plans import fit_large_action
from look_around_ros.learning.tasks import make_task
from look_around_ros.learning.team import Team
from look_around_ros.learning.training import BEST, Training, identity, same_run
from look_around_ros.settings.recipe import Recipe
from look_around_ros.worlds.sets import SceneSet

POLICIES = ("learned", "one-view", "random", "large-action", "peek-saliency")
PUBLISHED = {
    "scenes": (23.16, 39.40, 31.88, 30.76, 27.00),
    "seen-classes": (3.25, 3.83, 3.46, 3.44, 3.47),
    "unseen-classes": (5.65, 7.38, 6.22, 6.16, 6.35),
}
"""The paper's Table 1 on SUN360 and ModelNet, in the order of `POLICIES`."""


def test_sets(scenes: SceneSet, recipe: Recipe, others: SceneSet | None) -> dict[str, SceneSet]:
    """By column of the table. Unseen classes are `others`, or those that the recipe keeps out."""
    test = scenes.split("test")
    if scenes.subject == "scene":
        return {"scenes": test}
    unseen = test.where(lambda entry: entry.label in recipe.unseen_classes)
    if others is not None:
        unseen = (others.split("test") or others).rendered()
    seen = test.where(lambda entry: entry.label not in recipe.unseen_classes)
    return {"seen-classes": seen} | ({"unseen-classes": unseen} if unseen else {})


def predictor(
    policy: str, recipe: Recipe, scenes: SceneSet, out: Path, device: torch.device
) -> Method:
    """The recipe's agent trained under `policy`, kept as `out`/<policy>.safetensors."""
    if policy not in POLICIES:
        raise unknown("policy", policy, POLICIES)
    own = dataclasses.replace(recipe, policy=policy, baseline_steps=None)
    if policy != "learned":
        steps = recipe.baseline_steps or recipe.steps
        own = dataclasses.replace(own, steps=steps, pattern_scenes=0, turntable=0)
    if policy == "one-view":
        own = dataclasses.replace(own, steps=0, pretrain_steps=max(own.pretrain_steps, own.steps))

    def plan(agent: Agent[Any]) -> None:
        if policy == "large-action":
            # The predictor for random moves has met every move, so it judges among them.
            judge = predictor("random", recipe, scenes, out, device).agent
            fit_large_action(judge, make_task(own.task), scenes.split("val"))
            agent.plans = judge.plans

    kept = trained(own, scenes, out / f"{policy}.safetensors", device, plan)
    return Method(recipe.agent, load_agent(kept, device), policy)


def trained(
    recipe: Recipe,
    scenes: SceneSet,
    kept: Path,
    device: torch.device,
    before: Callable[[Agent[Any]], None] = lambda agent: None,
) -> Path:
    """The checkpoint `kept`, trained in a folder beside it unless it is there already."""
    if not kept.exists():
        torch.manual_seed(recipe.seed)
        before(agent := new_agent(recipe.agent, recipe.model))
        Training(agent, recipe, scenes, kept.with_suffix(""), Team(device)).run()
        write_whole(kept, (kept.with_suffix("") / BEST).read_bytes())
    elif not same_run(read_tensors(kept)[1]["training"], identity(recipe, scenes)):
        raise InputError(f"{kept} is from another recipe or other data: choose another --out")
    return kept


def with_published(result: dict[str, Any], column: str) -> dict[str, Any]:
    """Set the paper's figures beside the first methods, which are those of `POLICIES`."""
    for method, figure in zip(result["methods"], PUBLISHED[column], strict=False):
        method["published"] = figure
    return result
