"""Agents that go wrong, each in one way."""

import os
import signal

import torch
from outside_agent import Tint

from look_around_ros.agents.base import Prediction


class NanScores(Tint):
    def score(self, state, outlook):
        return super().score(state, outlook) * torch.nan


class OneNanScore(Tint):
    def score(self, state, outlook):
        return super().score(state, outlook).index_fill(1, torch.tensor([7]), torch.nan)


class OneScore(Tint):
    def score(self, state, outlook):
        return torch.ones(len(outlook.ways), 1)


class NanPrediction(Tint):
    def decode(self, state):
        return Prediction(super().decode(state).pixels * torch.nan)


class SquarePrediction(Tint):
    def decode(self, state):
        return Prediction(super().decode(state).pixels[..., :16])


class NanError(Tint):
    def expected_error(self, state):
        return state[0][:, 0] * torch.nan


class SpoiltAtTheThird(Tint):
    def decode(self, state):
        return Prediction(super().decode(state).pixels * (1 if len(state) < 3 else torch.nan))


class SignalledAtTheThird(Tint):
    def observe(self, state, glimpse):
        if state and len(state) == 2:
            signal.raise_signal(signal.Signals[os.environ["SIGNAL"]])
        return super().observe(state, glimpse)


class EvenError(Tint):
    """Gives one figure for the whole sphere, and no map."""

    def expected_error(self, state):
        return torch.full_like(state[0][:, 0], 20.0)
