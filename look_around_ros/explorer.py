"""One episode, glimpse by glimpse: a frame goes in, and a decision comes out."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from look_around_ros.agents.base import Agent, Prediction
from look_around_ros.agents.episodes import Episodes
from look_around_ros.agents.policies import make_policy
from look_around_ros.batch_random import BatchRandom
from look_around_ros.errors import InputError
from look_around_ros.geometry.covering import covering
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import Neck
from look_around_ros.geometry.patches import PatchSpace
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.geometry.reach import Reach
from look_around_ros.geometry.spaces import Space, ViewgridSpace
from look_around_ros.goals.base import Everything, Goal, Progress
from look_around_ros.goals.checks import (
    checked_goal,
    checked_reason,
    checked_weights,
    has_weights,
    notice_of_weights,
)
from look_around_ros.goals.reporting import ReportingGoal, SteeringGoal
from look_around_ros.goals.scoring import scores_for
from look_around_ros.memory.base import Belief, Memory
from look_around_ros.planning.choice import best_reachable
from look_around_ros.planning.steering import Steering
from look_around_ros.rig.finding import Finding
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.subjects import Subject

_OFF_TARGET = math.radians(10)
_POLES = torch.tensor([-math.pi / 2, math.pi / 2])


@dataclass(frozen=True)
class Decision:
    """What the agent makes of a glimpse."""

    candidates: NDArray[np.float32]
    """[N, 3] the head's own pan and tilt, and the score, of every pose that can come next."""
    expected_error: float | None
    """Mean squared error x1000 within reach, as the goal weighs it, if the agent knows it."""
    seconds: float
    """Since the first glimpse."""
    best: Pose | None = None
    """Where to look next, or None once the episode is over."""
    ended: str | None = None
    """Why it is over: the reason of the goal or of the budget."""
    route: Route | None = None
    """A continuous way to `best`, if the head is not to go straight there."""
    waited: float = 0.0
    """Seconds for which the goal kept the head waiting here."""


class Explorer:
    """Runs an agent through one episode, towards a goal and within a budget."""

    def __init__(
        self,
        agent: Agent[Any],
        policy: str,
        head: Head,
        budget: Budget,
        seed: object = 0,
        recorded: Callable[[Space], Tensor] | None = None,
        goal: Goal | None = None,
        memory: Memory | None = None,
        space: Space | None = None,
    ) -> None:
        """`recorded` tells which candidates [1, C] of a world with holes can be seen.

        The `memory` sets the subject. Unless one is given, it is a new one for the agent's own.
        A `space`, such as a `ListedSpace` of taught poses, takes the place of the agent's own.
        """
        self.agent, self.policy, self.head, self.budget = agent, policy, head, budget
        self.goal = Everything() if goal is None else checked_goal(goal)
        self._notices: list[str] = []
        self._reporter = goal if isinstance(goal, ReportingGoal) else None
        self._guide = goal if isinstance(goal, SteeringGoal) else None
        if self._guide and budget == Budget():
            self.budget = Budget(MOST_GLIMPSES)
        self.memory = _memory_for(agent, memory)
        if self._reporter and self._reporter.focus and not self.subject.camera_turns:
            raise InputError(f"focus is for scenes, not for {self.subject}s")
        self.fixed_frame = ""
        """That of the latest glimpse."""
        self.is_led = False
        """Whether a recording tells where to look, and when the episode ends."""
        if policy == "cover":
            self.memory.is_sweep = True
        self._recorded, self._detail = recorded, agent.detail
        self._space = space
        self._rng = BatchRandom(seed, 1, agent.device)
        self._aim: Pose | None = None
        self._episode: Episodes | None = None
        self._prediction: Prediction | None = None
        self._reach: Reach | None = None
        self._steering: Steering | None = None
        """None while the head's own pan and tilt are those of the fixed frame."""
        self._last_stop: Pose | None = None
        self._first_time: float | None = None

    @property
    def subject(self) -> Subject:
        return self.memory.subject

    def glimpse(self) -> Glimpse:
        """The latest, in all its detail, at the exposure of those before it."""
        return self.memory.latest()

    @torch.no_grad()
    def see(self, frame: Frame) -> Decision:
        """Take in a frame. If it has no time, the head's model tells the time."""
        if (frame.mask is not None) != self.subject.has_mask:
            wanted = "RGBA, its alpha marking the object" if self.subject.has_mask else "RGB"
            raise InputError(f"an agent for {self.subject}s takes frames in {wanted}")
        self._prediction, self.fixed_frame = None, frame.base_frame
        glimpse = self.memory.add(frame, self.agent.device, self._detail)
        frame = self.memory.as_placed(frame)
        episode = self._episode = self._episode_for(frame)
        visited, seconds = self._visited(frame), self._seconds_until(frame)
        if seconds is None and self._steering and self._last_stop:
            seconds = episode.seconds.item() + self.head.seconds(self._last_stop, frame.head_pose)
        episode.observe(glimpse, seconds, glimpse.pose.new_tensor([visited]) if visited else None)
        self._last_stop = frame.head_pose

        progress = Progress(frame, self.memory, episode.glimpses, episode.seconds.item())
        stopped, waited = progress.seconds, self._show_goal(episode, progress)
        progress = dataclasses.replace(progress, seconds=episode.seconds.item())
        expected = self._expected_error(episode, glimpse, progress)
        met = checked_reason(self.goal, progress)
        ended = met or self.budget.verdict(episode.glimpses, expected, can_move=True)
        candidates = np.zeros((0, 3), np.float32) if ended else self._candidates(episode, progress)
        self._aim = best_reachable(candidates, self.head)
        ended = ended or self.budget.verdict(episode.glimpses, expected, self._aim is not None)
        if ended and self._reporter and not met:
            ended = self._reporter.ending(ended)
        if ended and not self.is_led:  # One whose last prediction is nonsense has not ended well.
            self.predict()
        return Decision(candidates, expected, stopped, self._aim, ended, waited=waited)

    def findings(self) -> tuple[Finding, ...]:
        """What the goal has to report so far."""
        return tuple(self._reporter.findings()) if self._reporter else ()

    def notices(self) -> list[str]:
        """Lines for the user since the last call: on the goal, and on what frames have shown."""
        own, self._notices = self._notices, []
        return own + self.memory.notices()

    def coverage(self) -> float | None:
        """The share that was seen, of the subject or of what matters to the goal."""
        return self._reporter.coverage(self.memory) if self._reporter else self.memory.seen_share()

    def close(self) -> None:
        """Tell the goal that the episode is over, however it ended."""
        if self._reporter:
            self._reporter.close()

    @torch.no_grad()
    def predict(self) -> Prediction:
        assert self._episode is not None, "nothing has been seen yet"
        self._prediction = self._prediction or self._episode.predict()
        return self._prediction

    @torch.no_grad()
    def belief(self, full: bool = False) -> Belief:
        """All that the memory holds over the prediction, for display or at `full` resolution."""
        prediction = self.predict()
        self.memory.paste()
        return self.memory.belief(prediction, full)

    def _seconds_until(self, frame: Frame) -> float | None:
        """From the first frame that had a time."""
        if frame.time is None:
            return None
        if self._first_time is None:
            self._first_time = frame.time
        return frame.time - self._first_time

    def _show_goal(self, episode: Episodes, progress: Progress) -> float:
        """The glimpse at a stop. Returns the seconds that the goal took, which count as spent."""
        goal = self._reporter
        if goal is None:
            return 0.0
        if progress.glimpses == 1:
            recorded = self._recorded(episode.space)[0] if self._recorded else None
            has_holes = recorded is not None and not recorded.all()
            stops = episode.space.poses[recorded].double().cpu().numpy() if has_holes else None
            goal.prepare()
            goal.begin(self.head, stops)
        goal.see(progress)
        episode.seconds = episode.seconds + goal.waited
        return goal.waited

    def _candidates(self, episode: Episodes, progress: Progress) -> NDArray[np.float32]:
        if self._guide:
            limit = math.inf if self.budget.seconds is None else self.budget.seconds
            stop = self._guide.next_stop(progress, limit - progress.seconds)
            return np.array([(*stop, 1)] if stop else [], np.float32).reshape(-1, 3)
        plans_on_weights = self.policy == "learned" and self.agent.weighs_errors
        scores = scores_for(self.goal, episode, progress, self._reach, plans_on_weights)
        candidates = torch.cat([episode.space.poses, scores[:, None]], 1).cpu()
        rows = candidates[candidates[:, 2] > -torch.inf].numpy()
        if self._steering is None:
            return rows
        rows = self._steering.to_head(rows, episode.space.same_pose)
        if self.budget.seconds is None:
            return rows
        seconds = self.head.seconds(progress.frame.head_pose, rows.T)
        return rows[seconds <= self.budget.seconds - progress.seconds + 1e-4]

    def _episode_for(self, frame: Frame) -> Episodes:
        """The one so far, with new candidates if the base has turned."""
        earlier, steering = self._episode, self._steering
        neck = frame.neck or Neck.plain(frame.pose)
        if earlier and (steering.follows(neck) if steering else frame.neck is None):
            return earlier
        if frame.neck or steering:
            self._steering = Steering(neck, self.head)
        if earlier is None:
            return self._begin(frame.lens, frame.pose.pan)
        episode = self._begin(frame.lens, earlier.visited[0, 0, 0].item())
        episode.state, episode.visited = earlier.state, earlier.visited
        episode.seconds = earlier.seconds
        return episode

    def _visited(self, frame: Frame) -> Pose | None:
        """What counts as visited, if that is not simply the frame's pose."""
        aim = self._aim if self._on_target(frame.head_pose) else None
        if self._steering is None:
            return aim
        return (aim and self._steering.candidate_of(aim)) or self._steering.in_gaze(frame.pose)

    def _on_target(self, pose: Pose) -> bool:
        """Whether the head went where it was sent. On a viewgrid, short of another cell will do."""
        if self._aim is None or self._episode is None:
            return False
        space = self._episode.space
        most = 0.95 * min(space.grid.spacing) if isinstance(space, ViewgridSpace) else _OFF_TARGET
        return bool(Head().distance(self._aim, pose) < most)

    def _expected_error(
        self, episode: Episodes, glimpse: Glimpse, progress: Progress
    ) -> float | None:
        whole = episode.expected_error()
        if whole is None:
            if self.budget.target_error is not None:
                name = type(self.agent).__name__
                raise InputError(f"agent {name} cannot estimate its error, as target_error needs")
            return None
        if self._reach is None:
            return whole.item()
        self._reach.see(glimpse.pose, glimpse.roll)
        weights: Tensor | float = 1.0
        if has_weights(self.goal):
            weights = checked_weights(self.goal, *self._reach.angles, progress)
            if not self._reach.holds_any(weights):
                if progress.glimpses == 1 and not progress.on_the_way:
                    self._notices += notice_of_weights(self.goal, *self._reach.angles, progress)
                return None
        return whole.item() * self._reach.error_ratio(self.predict().error, weights)

    def _begin(self, lens: Lens, pan: float) -> Episodes:
        agent, steering = self.agent, self._steering
        head = steering.gaze if steering else self.head
        self.budget = self.budget.for_subject(self.subject)
        if self.subject.seen_in_patches:
            space: Space = PatchSpace(device=agent.device)
        else:
            space = self._space or agent.space(lens, head, pan, agent.device)
        policy = make_policy(self.policy, agent, space)
        recorded = self._recorded(space) if self._recorded else None
        if steering:
            reachable = steering.reachable(space, self.policy == "cover")[None]
            recorded = reachable if recorded is None else recorded & reachable
        allowed = space.head.holds(*space.poses.T)
        if recorded is not None:
            allowed = allowed & recorded[0]
        if self.policy == "cover" and space.narrow and self.budget == Budget(MOST_GLIMPSES):
            _refuse_endless_sweep(space, allowed)
        everywhere = space.all_round and head.tilt.holds(_POLES).all() and allowed.all()
        if self.subject.camera_turns and (has_weights(self.goal) or not everywhere or self._reach):
            self._reach = Reach(space, allowed, self._reach)
        return Episodes(agent, policy, space, self.budget, self._rng, recorded)


def _memory_for(agent: Agent[Any], given: Memory | None) -> Memory:
    own = agent.looks_at
    if given is None:
        return agent.new_memory()
    as_patches = given.subject.seen_in_patches and agent.takes_patches
    if given.subject is not own and not as_patches:
        name = type(agent).__name__
        raise InputError(f"agent {name} looks at {own}s, but the memory is for {given.subject}s")
    return given


def _refuse_endless_sweep(space: Space, allowed: Tensor) -> None:
    needed = int((covering(space) & allowed).sum()) + 1
    if needed > MOST_GLIMPSES:
        raise InputError(
            f"a whole sweep through a lens of {space.lens} takes {needed} glimpses, and an episode "
            f"holds {MOST_GLIMPSES}: sweep a part at a time, with pan_limits and tilt_limits"
        )
