"""The recurrent agent of "Learning to Look Around" (Jayaraman and Grauman, CVPR 2018)."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from look_around_ros.agents.base import Agent, Lesson, Outlook, Prediction
from look_around_ros.agents.lookaround import modules
from look_around_ros.agents.lookaround.reinforce import leave_one_out, reinforce
from look_around_ros.errors import InputError
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.projection import Glimpse, reproject
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.geometry.viewgrid import Viewgrid
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.motion import Head

_MEAN_PIXEL, _SPREAD = 0.45, 0.25
_NARROWEST = 2 / 3
"""The share of a view's angle that a real lens must span. Its edge is continued over the rest."""
_TRAINED_STEPS = 5


@dataclass(frozen=True)
class LookAroundConfig(Settings):
    dead_reckoning: bool = setting(
        True, "also sense the cell reached, one-hot, as the sum of the moves so far gives it"
    )
    rollouts: int = setting(
        2,
        "episodes from each start, each the baseline of the others; 1 takes a running mean",
        within=(1, 64),
    )
    reward_scale: float = setting(1.0, "weight of the REINFORCE term", within=(0, 1000))
    entropy_bonus: float = setting(0.003, "weight of the policy's entropy", within=(0, 10))


@dataclass(frozen=True)
class LookAroundState:
    code: Tensor
    """[B, 256] the aggregate code."""
    memory: Tensor
    """[B, 256] the LSTM's cell."""
    origin: Tensor
    """[B] the first view's pan. It places the output; the network never sees it."""
    cells: Tensor
    """[B, T] the cells seen, with the first view in column 0."""
    proprioception: Tensor


@dataclass(frozen=True)
class ViewgridPrediction(Prediction):
    """`pixels` are views [B, cells, 3, 32, 32] with column 0 at the pan `origin` [B]."""

    grid: Viewgrid = field(kw_only=True)
    origin: Tensor = field(kw_only=True)

    def panorama(self) -> Tensor:
        return self.grid.panorama(self.pixels, self.origin, 64)

    def views(self, grid: Viewgrid) -> Tensor:
        return grid.rolled(self.pixels, (self.origin / grid.spacing[1]).round().long())


class LookAroundAgent(Agent[LookAroundState]):
    Config = LookAroundConfig
    mean_reward: Tensor

    def __init__(self, config: LookAroundConfig) -> None:
        super().__init__(config)
        self.grid = grid = Viewgrid()
        sensed = 3 + config.dead_reckoning * (grid.rows + grid.columns)
        self.sense = modules.Sense(3, sensed)
        self.fuse = modules.fuse()
        self.aggregate = nn.LSTMCell(modules.CODE, modules.CODE)
        self.decoder = modules.Decode(3 * grid.cells)
        acted_on = modules.CODE + sensed + 1 + config.dead_reckoning * len(grid.moves)
        self.act = modules.act(acted_on, len(grid.moves))
        self.register_buffer("mean_reward", torch.zeros(()))

    def space(self, lens: Lens, head: Head, origin: float, device: torch.device) -> Space:
        needed = self.grid.fov_deg * _NARROWEST
        if min(lens.fov_deg) < needed - 1e-6:
            raise InputError(
                "a lens of {:.0f} x {:.0f} degrees is too narrow for agent lookaround, ".format(
                    *lens.fov_deg
                )
                + f"which needs {needed:.0f} each way: use agent sphere"
            )
        return ViewgridSpace(lens, head, origin, device, self.grid)

    def observe(self, state: LookAroundState | None, glimpse: Glimpse) -> LookAroundState:
        origin = glimpse.pose[:, 0] if state is None else state.origin
        cell = self.grid.nearest(glimpse.pose, origin)
        cells = cell[:, None] if state is None else torch.cat([state.cells, cell[:, None]], 1)
        proprioception = self._proprioception(cell, cell if state is None else state.cells[:, -1])
        view = self._view(glimpse, cell, origin)
        fused = self.fuse(self.sense((view - _MEAN_PIXEL) / _SPREAD, proprioception))
        code, memory = self.aggregate(fused, state and (state.code, state.memory))
        return LookAroundState(code, memory, origin, cells, proprioception)

    def score(self, state: LookAroundState, outlook: Outlook) -> Tensor:
        """ACT's log-probability of reaching each cell. At a pole, two moves lead to one cell."""
        space, grid = outlook.space, self.grid
        if not isinstance(space, ViewgridSpace):
            raise InputError("the learned policy of lookaround moves on a viewgrid only")
        step = min(state.cells.shape[1], _TRAINED_STEPS) / _TRAINED_STEPS
        inputs = [state.code, state.proprioception, torch.full_like(state.code[:, :1], step)]
        if self.config.dead_reckoning:
            reached = grid.targets(state.cells[:, -1])
            inputs.append((reached[..., None] == state.cells[:, None]).any(-1))
        chances = self.act(torch.cat(inputs, 1)).float().softmax(1)
        targets = grid.targets(grid.nearest(outlook.visited[:, -1], space.origin))
        scores = (torch.zeros_like(outlook.ways).scatter_add(1, targets, chances) + 1e-20).log()
        if self.training or state.cells.shape[1] <= _TRAINED_STEPS and space.head == Head():
            return scores
        # Within limits or past its trained length, ACT would spend real moves on seen views.
        return scores.masked_fill(outlook.revisits(), -torch.inf)

    def decode(self, state: LookAroundState) -> Prediction:
        views = (self._maps(state.code) * _SPREAD + _MEAN_PIXEL).clamp(0, 1)
        return ViewgridPrediction(views, grid=self.grid, origin=state.origin)

    def loss(self, lesson: Lesson) -> dict[str, Tensor]:
        """The error after every step (Eq. 2), and REINFORCE on the final one."""
        rollout = lesson.rollout(self.config.rollouts)
        last = rollout.states[-1]
        repeats = len(last.code) // lesson.dice.rows
        first_column = (-last.origin[::repeats] / self.grid.spacing[1]).round().long()
        truth, known = (self.grid.rolled(views, first_column) for views in lesson.truth())

        codes = torch.stack([state.code for state in rollout.states], 1)
        maps = self._maps(codes.flatten(0, 1)).contiguous().unflatten(0, (len(truth), -1))
        wanted = (truth[:, None] - _MEAN_PIXEL) / _SPREAD
        squared = F.mse_loss(maps, wanted.expand_as(maps), reduction="none")
        errors = (squared.mean(-3) * known[:, None, :, 0]).mean((-2, -1))
        errors = 50 * _SPREAD**2 * errors.view(*codes.shape[:2], -1)
        # Seen views are pasted, so their error is zero from then on.
        errors = errors * (F.one_hot(last.cells, self.grid.cells).cumsum(1) == 0)
        terms = {"reconstruction": errors.mean()}
        if rollout.log_probabilities.requires_grad:
            rewards = -errors[:, -1].mean(1).detach()
            baseline = leave_one_out(rewards, repeats) if repeats > 1 else self.mean_reward
            policy = reinforce(rollout.log_probabilities, rewards, baseline)
            terms["policy"] = self.config.reward_scale * policy
            terms["entropy"] = -self.config.entropy_bonus * rollout.entropies.mean()
            self.mean_reward.lerp_(rewards.mean(), 0.1)
        return terms

    def _maps(self, code: Tensor) -> Tensor:
        """[B, cells, C, 32, 32] in the network's own units."""
        return self.decoder(code).unflatten(1, (self.grid.cells, -1))  # type: ignore[no-any-return]

    def _view(self, glimpse: Glimpse, cell: Tensor, origin: Tensor) -> Tensor:
        """The grid's own view of `cell`, from a frame of any lens at about that pose."""
        size = (self.grid.size, self.grid.size)
        if glimpse.lens == self.grid.lens and glimpse.image.shape[-2:] == size:
            return glimpse.image
        poses = self.grid.poses(cell.device)[cell] + F.pad(origin[:, None], (0, 1))
        return reproject(glimpse, poses, self.grid.lens, size)

    def _proprioception(self, cell: Tensor, previous: Tensor) -> Tensor:
        """The elevation and the motion since the previous view."""
        rows, columns = self.grid.rows, self.grid.columns
        row, column = cell // columns, cell % columns
        right = (cell - previous + columns // 2) % columns - columns // 2
        sensed = [torch.stack([row - rows // 2, row - previous // columns, right], 1)]
        if self.config.dead_reckoning:
            sensed += [4 * F.one_hot(row, rows), 4 * F.one_hot(column, columns)]
        return torch.cat(sensed, 1) / 2
