"""How a goal's weights bear on the choice of the next stop."""

import torch
from torch import Tensor

from look_around_ros.agents.episodes import Episodes
from look_around_ros.geometry import sphere
from look_around_ros.geometry.reach import Reach
from look_around_ros.goals.base import Goal, Progress
from look_around_ros.goals.checks import checked_weights, focus_of, has_weights, own_weights
from look_around_ros.planning.sight import Sight

_MOST_PROBES, _AT_ONCE = 512, 512
_INNER = 0.9


def scores_for(
    goal: Goal, episode: Episodes, progress: Progress, reach: Reach | None, plans_on_weights: bool
) -> Tensor:
    """[C] of the episode's candidates. A scene has a `reach` if the goal has weights."""
    if not has_weights(goal):
        return episode.scores()[0]
    poses = episode.space.poses
    each = own_weights(goal, poses[:, 0], poses[:, 1], progress)
    if reach:
        weights = checked_weights(goal, *reach.angles, progress)
        if focus_of(goal):
            each = each * _in_view(episode, reach, weights * reach.unseen)
        if plans_on_weights and weights.any():
            return episode.scores(each[None] > 0, weights)[0]
    return _weighted(episode.scores(each[None] > 0)[0], each)


def _in_view(episode: Episodes, reach: Reach, weights: Tensor) -> Tensor:
    """[C] how much of `weights` [H, 2H] each candidate's view holds."""
    wanted = weights > 0
    step = int(wanted.sum()) // _MOST_PROBES + 1
    directions = sphere.directions(*reach.angles)[wanted][::step].T.cpu()
    amounts = (weights * reach.angles[1].cos())[wanted][::step].cpu()
    edges = Sight(episode.space.lens).scaled(_INNER).edges(episode.space.poses.cpu())
    held = [((some @ directions).amin(1) > 0).float() @ amounts for some in edges.split(_AT_ONCE)]
    return torch.cat(held).to(weights)


def _weighted(scores: Tensor, weights: Tensor) -> Tensor:
    """`scores` [C] times `weights`. Policies score on any scale, so the worst is first made 0."""
    possible = scores > -torch.inf
    if not possible.any():
        return scores
    lead = scores - scores[possible].min() + 1e-6  # Among equal scores, the weights decide.
    return torch.where(possible, lead * weights, scores)
