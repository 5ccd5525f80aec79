"""Checks of what an agent returns. An agent may be anyone's code.

Reading a value stalls a GPU, so values are checked only where no gradient is taken: everywhere but
in a training update. Shapes are always checked.
"""

import dataclasses
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.errors import InputError
from look_around_ros.geometry.patches import PICTURE, PatchSpace
from look_around_ros.geometry.spaces import Space


def legal_scores(agent: Agent[Any], scores: Any, ways: Tensor) -> Tensor:
    """`scores` [B, C], with -inf for the candidates that no way reaches."""
    legal = _shaped(agent, "scores", scores, ways.shape).masked_fill(ways == 0, -torch.inf)
    if not torch.is_grad_enabled() and not (legal < torch.inf).all():
        raise _wrong(agent, "scores that are NaN or +inf")
    return legal


def check_expected_error(agent: Agent[Any], expected: Any, rows: int) -> None:
    _shaped(agent, "an expected error", expected, (rows,))
    if not torch.is_grad_enabled() and not (expected.isfinite() & (expected >= 0)).all():
        raise _wrong(agent, "an expected error that is NaN, infinite or negative")


def check_prediction(agent: Agent[Any], prediction: Any, rows: int, space: Space) -> None:
    if not isinstance(prediction, Prediction):
        raise _wrong(agent, f"a {type(prediction).__name__} in place of a Prediction")
    if type(prediction).panorama is Prediction.panorama:  # A subclass may hold other pixels.
        if isinstance(space, PatchSpace):
            _shaped(agent, "a prediction", prediction.pixels, (rows, 3, PICTURE, PICTURE))
        else:
            _check_panorama(agent, "a prediction", prediction.pixels, rows, 3)
            if prediction.error is not None:
                _check_panorama(agent, "a map of errors", prediction.error, rows, 1)
    for field in dataclasses.fields(prediction):
        values = getattr(prediction, field.name)
        if torch.is_grad_enabled() or not isinstance(values, Tensor):
            continue
        if not values.sum(dtype=torch.float32).isfinite():
            raise _wrong(agent, f"a prediction with NaN or infinity in its {field.name}")


def _check_panorama(agent: Agent[Any], what: str, maps: Any, rows: int, channels: int) -> None:
    height = max(maps.shape[-2], 1) if isinstance(maps, Tensor) and maps.ndim > 1 else 1
    _shaped(agent, what, maps, (rows, channels, height, 2 * height))


def _shaped(agent: Agent[Any], what: str, values: Any, shape: tuple[int, ...]) -> Tensor:
    if not (isinstance(values, Tensor) and values.is_floating_point()):
        kind = values.dtype if isinstance(values, Tensor) else type(values).__name__
        raise _wrong(agent, f"{what} of type {kind}, not a tensor of floats")
    if values.shape != shape:
        raise _wrong(agent, f"{what} of shape {list(values.shape)}, not {list(shape)}")
    return values


def _wrong(agent: Agent[Any], what: str) -> InputError:
    return InputError(f"agent {type(agent).__name__} gave {what}")
