"""Episodes drawn as in Figure 3 of "Learning to Look Around"."""

import numpy as np
import torch

from look_around_ros.geometry.pixels import to_bytes
from look_around_ros.learning.batches import trials
from look_around_ros.learning.comparison import Method
from look_around_ros.learning.evaluation import play
from look_around_ros.learning.peeking import policy_in_trial
from look_around_ros.learning.tasks import Task
from look_around_ros.results.pictures import outline
from look_around_ros.rig.frame import Pixels
from look_around_ros.worlds.sets import SceneSet

_MOST_STEPS = 6
_WHITE, _RED = (255, 255, 255), (255, 0, 0)


@torch.no_grad()
def strips(methods: list[Method], task: Task, scenes: SceneSet) -> list[tuple[str, Pixels]]:
    """A caption and a picture for the first method in a few scenes, and the others in one."""
    sample = scenes.across_places(4)
    drawn = [(methods[0], row) for row in range(len(sample))] + [(m, 0) for m in methods[1:]]
    return [
        (f"{method.name}: {sample.entries[row].name}", _strip(method, task, sample.subset([row])))
        for method, row in drawn
    ]


def _strip(method: Method, task: Task, scene: SceneSet) -> Pixels:
    agent, (trial,) = method.agent, trials(method.agent, task, scene, 1)
    starts = task.starts()
    panels = [to_bytes(trial.flat(trial.truth[0])[0])]
    before = np.zeros(panels[0].shape[:2], bool)
    policy = policy_in_trial(method.policy, agent, trial)
    for episodes in play(agent, policy, task, trial, starts[len(starts) // 2].view(1, 1, 2)):
        belief, mask = trial.belief(episodes.predict())
        seen = trial.flat(mask.expand_as(belief))[0, 0].cpu().numpy()
        pixels = outline(to_bytes(trial.flat(belief)[0]), seen, _WHITE)
        panels[min(len(panels), _MOST_STEPS) :] = [outline(pixels, seen & ~before, _RED)]
        before = seen
    return np.hstack(
        [np.pad(panel, [(0, 0), (0, 4), (0, 0)], constant_values=255) for panel in panels]
    )
