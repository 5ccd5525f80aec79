"""The `sphere` agent: project, fill, forecast, plan."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from look_around_ros.agents.base import Agent, Lesson, Outlook, Prediction, Prospect
from look_around_ros.agents.canvas import Canvas
from look_around_ros.agents.sphere.forecast import PARTS, Forecast, deviance
from look_around_ros.agents.sphere.network import CANVAS, CELLS, FillNetwork
from look_around_ros.agents.sphere.planner import Planner
from look_around_ros.agents.sphere.practice import practice_views
from look_around_ros.agents.sphere.strips import Strips
from look_around_ros.geometry import sphere
from look_around_ros.geometry.projection import Glimpse, covered, project
from look_around_ros.settings.fields import Settings, setting


@dataclass(frozen=True)
class SphereConfig(Settings):
    widths: tuple[int, int, int] = setting(
        (32, 64, 160), "channels at each resolution", within=(8, 1024)
    )
    depth: int = setting(4, "attention blocks", within=(0, 32))
    dropout: float = setting(0.1, "dropout in the attention blocks", within=(0, 0.9))
    forecast_weight: float = setting(0.3, "weight of the forecast's loss", within=(0, 100))
    strips: bool = setting(False, "add the part for routes, which trains while `network` is frozen")


class SphereState:
    def __init__(self, frames: Tensor | Canvas) -> None:
        self.frames = frames
        """As `canvas` or, with frames on the way, twice as fine."""
        self.output: tuple[Tensor, Tensor] | None = None
        """The network's fill and error parts, once something has needed them."""

    @cached_property
    def canvas(self) -> Tensor:
        """[B, 4, 64, 128] sums over the glimpses of colour x coverage, and of coverage."""
        if isinstance(self.frames, Canvas):
            return sphere.resize(torch.cat([self.frames.pixels, self.frames.seen], 1), CANVAS)
        return self.frames

    @property
    def seen(self) -> Tensor:
        return self.canvas[:, 3:].clamp(max=1)


class SphereAgent(Agent[SphereState]):
    Config = SphereConfig
    detail = CANVAS
    optional_parts = ("strips",)
    weighs_errors = True
    error_scale: Tensor

    def __init__(self, config: SphereConfig) -> None:
        super().__init__(config)
        self.network = FillNetwork(config.widths, config.depth, config.dropout, PARTS)
        self.forecast = Forecast()
        self.register_buffer("error_scale", torch.ones(()))
        self.strips = Strips() if config.strips else None
        self._planner: Planner | None = None
        self._spared: Callable[[Tensor], Tensor] | None = None

    def train(self, mode: bool = True) -> "SphereAgent":
        self._planner = self._spared = None  # Their tables hold the forecast's weights.
        return super().train(mode)

    def take_weights(self, other: Agent[Any]) -> None:
        weights = other.state_dict()
        if self.strips and not other.config.strips:
            self.strips.forecast.load_state_dict(other.get_submodule("forecast").state_dict())
            weights |= self.strips.state_dict(prefix="strips.")
        elif not self.strips:
            weights = {k: v for k, v in weights.items() if not k.startswith("strips.")}
        self.load_state_dict(weights)

    def observe(self, state: SphereState | None, glimpse: Glimpse) -> SphereState:
        colours, margins = project(glimpse, CANVAS)
        coverage = covered(margins, CANVAS)
        canvas = torch.cat([colours * coverage, coverage], 1)
        return SphereState(canvas if state is None else state.canvas + canvas)

    def from_canvas(self, canvas: Canvas) -> SphereState:
        return SphereState(canvas)

    def prospect(self, state: SphereState) -> Prospect:
        self._spared = self._spared or copy.deepcopy((self.strips or self).forecast).cpu().frozen()
        unseen = 1 - sphere.resize(state.seen, CELLS)[:, 0]
        return Prospect(self._unseen_error(state).cpu(), unseen.cpu(), self._spared)

    def score(self, state: SphereState, outlook: Outlook) -> Tensor:
        if self._planner is None or self._planner.space != outlook.space:
            with torch.no_grad():
                self._planner = Planner(self.forecast, outlook.space)
        error = self._unseen_error(state)
        if outlook.weights is not None:
            error = error * sphere.resize(outlook.weights[None, None], CELLS)
        return self._planner.scores(error, state.seen, outlook)

    def decode(self, state: SphereState) -> Prediction:
        fill, parts = self._output(state)
        if self.strips and isinstance(frames := state.frames, Canvas):
            fill = self.strips.edges.fill(frames.pixels, frames.seen, fill, parts)
        return Prediction(fill.clamp(0, 1), self._error(state).sum(1, keepdim=True))

    def expected_error(self, state: SphereState) -> Tensor:
        return 1000 * sphere.sphere_mean(self._unseen_error(state).sum(1))

    def calibrate(self, expected: Tensor, actual: Tensor) -> None:
        if strips := self._trained_strips:
            strips.error_scale *= actual[:, -1].mean() / expected[:, -1].mean()
            return
        ratio = actual.mean() / expected.mean()
        self.error_scale *= ratio
        if self.strips:
            self.strips.error_scale *= ratio

    def loss(self, lesson: Lesson) -> dict[str, Tensor]:
        """Fill each scene from some views and from more, and forecast the second from the first."""
        strips = self._trained_strips
        filling, forecasting = strips.loss(self.network, lesson) if strips else self._loss(lesson)
        return {"fill": 50 * filling, "forecast": 50 * self.config.forecast_weight * forecasting}

    @property
    def _trained_strips(self) -> Strips | None:
        """The part for routes, if that is what is being trained."""
        return None if self.network.stem.weight.requires_grad else self.strips

    def _loss(self, lesson: Lesson) -> tuple[Tensor, Tensor]:
        poses, lens, stages = practice_views(lesson.rng)
        with torch.no_grad(), torch.autocast(poses.device.type, enabled=False):
            views = lesson.views(poses, lens, lens.size_matching(1.5 * CANVAS))
            each = self.observe(None, Glimpse(views.flatten(0, 1), poses.flatten(0, 1), lens))
            canvases = torch.einsum(
                "sbn,bnchw->sbchw", stages, each.canvas.unflatten(0, (len(poses), -1))
            )
            canvases = canvases * sphere.resize(lesson.truth()[1], CANVAS)  # Holes stay unseen.
        state = SphereState(canvases.flatten(0, 1))
        fill, parts = self._output(state)
        with torch.autocast(poses.device.type, enabled=False):
            truth, known = (maps.repeat(2, 1, 1, 1) for maps in lesson.truth())
            height = truth.shape[-2]
            squared = (sphere.resize(fill, height) - truth).square().mean(1, keepdim=True)
            unseen = 1 - sphere.resize(state.seen, height)
            # A little weight on seen pixels keeps the fill continuous at their edge.
            filling = sphere.sphere_mean(squared * known * (unseen + 0.05)).mean()

            actual = sphere.resize(squared.detach() * unseen * known, CELLS)[:, 0]
            hidden = sphere.resize(unseen * known, CELLS)[:, 0]
            first, second = slice(len(poses)), slice(len(poses), None)
            added = sphere.resize(canvases[1, :, 3:] - canvases[0, :, 3:], CELLS)[:, 0]
            later = (parts[first] * self.forecast(added)).sum(1) * hidden[first]
            now = sphere.sphere_mean(deviance(parts.sum(1) * hidden, actual)).mean()
            return filling, now + sphere.sphere_mean(deviance(later, actual[second])).mean()

    def _output(self, state: SphereState) -> tuple[Tensor, Tensor]:
        if state.output is None:
            colours = state.canvas[:, :3] / state.canvas[:, 3:].clamp(min=1e-6)
            state.output = self.network(colours, state.seen)
        assert state.output is not None
        return state.output

    def _error(self, state: SphereState) -> Tensor:
        """[B, parts, 32, 64] where unseen."""
        parts = self._output(state)[1]
        if self.strips and isinstance(state.frames, Canvas):
            return self.strips.error(parts, state.seen) * self.strips.error_scale
        return parts * self.error_scale

    def _unseen_error(self, state: SphereState) -> Tensor:
        return self._error(state) * (1 - sphere.resize(state.seen, CELLS))
