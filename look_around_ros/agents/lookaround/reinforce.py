"""The REINFORCE estimator and its baselines."""

from torch import Tensor


def leave_one_out(rewards: Tensor, repeats: int) -> Tensor:
    """[B] for each episode, the mean reward of the other `repeats` - 1 from its scene and start."""
    groups = rewards.view(-1, repeats)
    return ((groups.sum(1, keepdim=True) - groups) / (repeats - 1)).flatten()


def reinforce(log_probabilities: Tensor, rewards: Tensor, baseline: Tensor) -> Tensor:
    """A loss whose gradient is, on average, that of minus the expected reward.

    Every move of an episode (`log_probabilities` [B, moves]) is credited with its final reward
    [B]. The `baseline` must not depend on those moves.
    """
    return -(log_probabilities.sum(1) * (rewards - baseline).detach()).mean()
