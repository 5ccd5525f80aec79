"""One update of an agent, and all the state that the next one depends on."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from look_around_ros.agents.base import Agent
from look_around_ros.batch_random import BatchRandom
from look_around_ros.errors import InputError, unknown
from look_around_ros.learning.batches import Sampler
from look_around_ros.learning.lesson import TrialLesson
from look_around_ros.learning.muon import Muon, suits_muon
from look_around_ros.learning.process_group import ProcessGroup
from look_around_ros.learning.tasks import Task, make_task
from look_around_ros.precision import mixed_precision
from look_around_ros.settings.camera import IdealCamera
from look_around_ros.settings.recipe import Recipe


@dataclass(frozen=True)
class Stage:
    name: str
    """Its best weights are kept as `name`.safetensors."""
    task: Task
    steps: int
    frozen: tuple[str, ...]


class Learner:
    """Update `step` of a stage depends on the seed, the step and `tensors()` alone."""

    def __init__(
        self,
        agent: Agent[Any],
        recipe: Recipe,
        stage: Stage,
        sampler: Sampler,
        processes: ProcessGroup,
    ) -> None:
        self.agent, self.recipe, self.stage, self.processes = agent, recipe, stage, processes
        self._sampler = sampler
        self.averaged = copy.deepcopy(agent).requires_grad_(False).eval()
        """The moving average of the weights, which is what is validated and kept."""
        agent.requires_grad_(True).train()
        modules = dict(agent.named_modules())
        for name in stage.frozen:
            if name not in modules:
                raise unknown("module to freeze", name, dict(agent.named_children()))
            modules[name].requires_grad_(False).eval()
        for module in agent.modules():
            if recipe.freeze_batch_norm and isinstance(module, nn.modules.batchnorm._BatchNorm):
                module.eval()
        repeats = getattr(agent.config, "rollouts", 1) if recipe.policy == "learned" else 1
        normalises = any(isinstance(m, nn.BatchNorm1d) and m.training for m in agent.modules())
        if normalises and processes.share(recipe.batch) * repeats < 2:
            raise InputError(
                "this agent has batch norm, so it needs a batch of 2 or more a process"
            )
        self._trained = [weight for weight in agent.parameters() if weight.requires_grad]
        hidden = {w for w in self._trained if recipe.optimiser == "muon" and suits_muon(w)}
        others, decay = [w for w in self._trained if w not in hidden], recipe.weight_decay
        groups = [
            {"params": [w for w in others if w.ndim > 1], "weight_decay": decay},
            {"params": [w for w in others if w.ndim <= 1], "weight_decay": 0.0},
            {"params": [w for w in self._trained if w in hidden], "weight_decay": decay, "muon": 1},
        ]
        self._optimiser = Muon(groups, betas=(0.9, 0.99), fused=True)
        self._own, self._average = (list(a.state_dict().values()) for a in (agent, self.averaged))
        stored = {tensor.data_ptr() for tensor in self._own}
        self._statistics = [
            b for b in agent.buffers() if b.is_floating_point() and b.data_ptr() in stored
        ]
        tilts = range(0, 76, 15) if recipe.turntable else ()
        turntables = [
            make_task("turntable", IdealCamera(fixed_tilt=t), stage.task.budget) for t in tilts
        ]
        self._main, *self._turntables = (
            (task, task.space(agent, processes.device), task.starts().to(processes.device))
            for task in (stage.task, *turntables)
        )

    def update(self, step: int) -> dict[str, Tensor]:
        """Returns the terms of the loss, without waiting for a GPU."""
        recipe, processes = self.recipe, self.processes
        seed = (recipe.seed, self.stage.name, step)
        rng = BatchRandom(
            seed, processes.share(recipe.batch), processes.device, processes.rank, processes.size
        )
        torch.manual_seed(rng.shared.getrandbits(31) + processes.rank)
        (task, space, starts), policy = self._main, recipe.policy
        if self._turntables and rng.shared.random() < recipe.turntable:
            task, space, starts = rng.shared.choice(self._turntables)
            # The decoder also learns from the policies with which the agent's own is compared.
            policy = rng.shared.choice([policy, policy, "even", "random"])
        world, labels, whole = self._sampler.draw(rng)
        trial = task.Trial(world, space, labels, whole)
        lesson = TrialLesson(self.agent, policy, trial, starts, task.budget, rng)
        with mixed_precision(processes.device, recipe.precision == "auto"):
            terms = self.agent.loss(lesson)

        self._optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        gradients = [weight.grad for weight in self._trained if weight.grad is not None]
        processes.average(gradients + self._statistics)
        nn.utils.clip_grad_norm_(self._trained, recipe.gradient_norm)
        for group in self._optimiser.param_groups:
            group["lr"] = self._learning_rate(step)
        self._optimiser.step()
        self._update_average(min(recipe.averaging, step / (step + 10)))
        return {name: term.detach() for name, term in terms.items()}

    def tensors(self) -> dict[str, Tensor]:
        tensors = {f"agent/{k}": v for k, v in self.agent.state_dict().items()}
        tensors |= {f"averaged/{k}": v for k, v in self.averaged.state_dict().items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{k}": v for k, v in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            owner, _, name = key.partition("/")
            parts.setdefault(owner, {})[name] = value
        self.agent.load_state_dict(parts.pop("agent"))
        self.averaged.load_state_dict(parts.pop("averaged"))
        moments = {int(index): part for index, part in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})

    def _learning_rate(self, step: int) -> float:
        if self.recipe.schedule == "constant":
            return self.recipe.learning_rate
        warming = min(1.0, (step + 1) / (0.03 * self.stage.steps + 1))
        cooling = (1 + math.cos(math.pi * step / self.stage.steps)) / 2
        return self.recipe.learning_rate * warming * cooling

    def _update_average(self, decay: float) -> None:
        pairs = [
            (a, o) for a, o in zip(self._average, self._own, strict=True) if a.is_floating_point()
        ]
        torch._foreach_lerp_([a for a, _ in pairs], [o for _, o in pairs], 1 - decay)
