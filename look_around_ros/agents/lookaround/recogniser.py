"""Active recognition: the paper's model A, and a look-around policy (model B) that drives it."""

from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.agents.base import Agent, Lesson, Outlook, Prediction
from look_around_ros.agents.lookaround.modules import CODE
from look_around_ros.agents.lookaround.recurrent import (
    RecurrentAgent,
    RecurrentConfig,
    RecurrentState,
)
from look_around_ros.errors import InputError
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.settings.fields import setting


@dataclass(frozen=True)
class RecogniserConfig(RecurrentConfig):
    classes: tuple[str, ...] = setting((), "the labels; `transfer` takes them from the data")
    look_ahead: float = setting(1.5, "weight of predicting the next code", within=(0, 100))
    dropout: float = setting(0.3, "dropout before the classifier", within=(0, 0.9))


@dataclass(frozen=True)
class LabelPrediction(Prediction):
    """It has no pixels."""

    chances: Tensor = field(kw_only=True)
    """[B, classes]."""

    def panorama(self) -> Tensor:
        raise InputError("a recogniser predicts no views: name it as recogniser, not as agent")

    def views(self, grid: Any) -> Tensor:
        return self.panorama()


class Recogniser(RecurrentAgent):
    """Trained under its own policy, it is the supervised look-ahead agent (`sup-policy`)."""

    Config = RecogniserConfig

    def __init__(self, config: RecogniserConfig) -> None:
        super().__init__(config)
        if len(config.classes) < 2:
            raise InputError("a recogniser needs at least two classes: train it with `transfer`")
        self.classify = nn.Sequential(
            *(nn.Linear(CODE, CODE), nn.ReLU(), nn.Dropout(config.dropout)),
            nn.Linear(CODE, len(config.classes)),
        )
        self.look_ahead = nn.Sequential(nn.Linear(CODE + 3, 128), nn.ReLU(), nn.Linear(128, CODE))

    def decode(self, state: RecurrentState) -> LabelPrediction:
        chances = self.classify(state.code).softmax(1)
        return LabelPrediction(chances[:, :0], chances=chances)

    def loss(self, lesson: Lesson) -> dict[str, Tensor]:
        """Cross-entropy at every step; under its own policy also a reward and the look-ahead."""
        rollout = lesson.rollout(self.config.rollouts)
        codes = torch.stack([state.code for state in rollout.states], 1)
        repeats = len(codes) // lesson.rng.rows
        labels = lesson.labels().repeat_interleave(repeats)
        logits = self.classify(codes).float()
        each_step = labels[:, None].expand(logits.shape[:2])
        terms = {"labels": F.cross_entropy(logits.mT, each_step, label_smoothing=0.1)}
        right = (logits[:, -1].argmax(1) == labels).float()
        if policy := self.policy_terms(rollout, right, repeats):
            moves = torch.stack([state.proprioception[:, :3] for state in rollout.states[1:]], 1)
            foreseen = self.look_ahead(torch.cat([codes[:, :-1], moves], -1))
            miss = 1 - F.cosine_similarity(foreseen, codes[:, 1:].detach(), dim=-1)
            terms |= policy | {"look_ahead": self.config.look_ahead * miss.mean()}
        return terms


class Guided(Agent[tuple[Any, Any]]):
    """Both models see every glimpse. The guide chooses the moves and the recogniser answers."""

    def __init__(self, recogniser: Agent[Any], guide: Agent[Any]) -> None:
        super().__init__(recogniser.config)
        if guide.looks_at is not recogniser.looks_at:
            raise InputError(f"a policy for {guide.subject}s cannot look at {recogniser.subject}s")
        self.recogniser, self.guide, self.subject = recogniser, guide, guide.subject

    def observe(self, state: tuple[Any, Any] | None, glimpse: Glimpse) -> tuple[Any, Any]:
        first, second = state or (None, None)
        return self.recogniser.observe(first, glimpse), self.guide.observe(second, glimpse)

    def score(self, state: tuple[Any, Any], outlook: Outlook) -> Tensor:
        return self.guide.score(state[1], outlook)

    def decode(self, state: tuple[Any, Any]) -> Prediction:
        return self.recogniser.decode(state[0])
