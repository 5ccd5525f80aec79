"""Whole episodes on files, without ROS."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from look_around_ros.agents.base import Agent
from look_around_ros.explorer import Decision, Explorer
from look_around_ros.goals.loading import load_goal
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.sequencer.files import ViewedFile
from look_around_ros.sequencer.loop import Source, run_episode
from look_around_ros.sequencer.machine import Sequencer
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.choices import AgentChoice
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose
from look_around_ros.worlds.scene_files import scene_name


class _IdealHead(Source):
    """It is at once exactly where it is sent."""

    def __init__(self, file: ViewedFile) -> None:
        self._file, self._pose = file, file.camera.start_pose

    def start(self) -> Pose:
        return self._pose

    def follow(self, route: Route) -> Pose:
        self._pose = route.end
        return self._pose

    def capture(self) -> Frame:
        return self._file.look(self._pose)


class _Follower(_IdealHead):
    """It takes the poses of an earlier episode, in place of the agent's."""

    def __init__(self, file: ViewedFile, poses: Sequence[Pose], explorer: Explorer) -> None:
        super().__init__(file)
        self._poses, self._explorer, self._pose, self._taken = poses, explorer, poses[0], 0

    def steer(self, decision: Decision) -> Decision:
        self._taken += 1
        head, budget = self._explorer.head, self._explorer.budget
        onward = self._poses[self._taken % len(self._poses)]
        arrival = decision.seconds + head.seconds(self._pose, onward)
        in_time = budget.seconds is None or arrival <= budget.seconds + 1e-4
        ended = budget.verdict(self._taken, decision.expected_error, in_time)
        return dataclasses.replace(decision, best=onward, ended=ended)


def explore(
    file: ViewedFile,
    agent: Agent[Any],
    choice: AgentChoice,
    budget: Budget,
    out: Path,
    poses: Sequence[Pose] | None = None,
) -> Path:
    """Look around, or follow `poses`. Returns the episode's folder."""
    head, path, policy = file.camera.head, file.path, choice.policy
    about = {"agent": choice.agent, "goal": choice.goal, "scene": str(path)}
    if poses:
        most = min(len(poses), budget.glimpses or MOST_GLIMPSES)
        budget, policy = dataclasses.replace(budget, glimpses=most), "one-view"
        about["policy"] = "follow"
    goal = load_goal(choice.goal)
    explorer = Explorer(agent, policy, head, budget, 0, file.recorded, goal, file.memory)
    name = path.absolute().stem if explorer.subject.seen_in_patches else scene_name(path)
    folder = EpisodeFolder(out / name, explorer, about)
    # A real head's poses may lie just outside the limits.
    source = _Follower(file, poses, explorer) if poses else _IdealHead(file)
    run_episode(Sequencer(ENDLESS_HEAD if poses else head), source, explorer, folder)
    return folder.path
