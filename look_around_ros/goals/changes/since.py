"""`since`: look where an earlier episode saw, and report what has changed."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from look_around_ros.errors import InputError
from look_around_ros.goals.base import Progress
from look_around_ros.goals.changes.aims import in_focus, is_sharp, poses_towards, shorter_side
from look_around_ros.goals.changes.coverage import Coverage, Part
from look_around_ros.goals.changes.tally import Tally
from look_around_ros.goals.reporting import SteeringGoal
from look_around_ros.memory.base import Memory
from look_around_ros.memory.changes.earlier import Earlier, map_height
from look_around_ros.memory.changes.network import shipped_network
from look_around_ros.memory.changes.stored import read_views
from look_around_ros.memory.changes.view import View
from look_around_ros.memory.sphere import SphereMemory
from look_around_ros.planning.kinematics import Array, Beginning
from look_around_ros.planning.passing import route_past
from look_around_ros.planning.sight import Sight
from look_around_ros.rig.finding import CHANGE, Finding
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.stitching.keyframe import about_vertical

COMPARED = "compared.png"
_WORTH_A_FRAME, _WORTH_A_STOP = 0.16, 0.05
"""Shares of a view that are still to be compared."""
_MOST_POINTS, _MOST_AIMS = 4096, 256


class Since(SteeringGoal):
    kinds = (CHANGE,)

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._earlier: Earlier | None = None
        self._was_moving = False
        self._examined: list[tuple[View, bool]] = []
        """Each with whether it was at a stop."""
        self._tally = Tally()
        self._coverage: Coverage | None = None
        self._turn, self._searched_at = 0.0, 0
        self._visited: list[Array] = []
        self._wanted_at_route = math.inf
        self._notices: list[str] = []
        self._slip = 0.0
        """Radians by which the base has turned during this look, unknown to the frames."""
        self._is_over = self._is_out_of_time = self._must_brake = False

    @property
    def wants_revision(self) -> bool:
        return self._must_brake

    def prepare(self) -> None:
        if self._earlier is None:
            views, self._was_moving = read_views(self._folder)
            if not views:
                raise InputError(f"{self._folder} holds no pictures to compare with")
            self._earlier = Earlier(views)
            shipped_network()

    def begin(self, head: Head, stops: Array | None) -> None:
        self._head, self._stops = head, stops

    def see(self, progress: Progress) -> None:
        frame, memory, is_stop = progress.frame, progress.memory, not progress.on_the_way
        if not (is_stop or is_sharp(frame)):
            return
        assert isinstance(memory, SphereMemory) and self._earlier
        view = View.of(frame, progress.seconds, memory.stitcher.atlas.turn)
        view.lens = memory.stitcher.atlas.optics.lens(frame.lens)
        self._slip = memory.stitcher.atlas.turn
        self._coverage = self._coverage or self._new_coverage(view)
        is_new = self._coverage.wanted_share(view) >= _WORTH_A_FRAME
        if is_stop or is_new or self._tally.wants(view):
            self._examined.append((view, is_stop))
            self._examine(view, is_stop)
            if self._tally.is_doubtful and len(self._examined) >= 1.15 * self._searched_at:
                self._search_turn()

    def next_stop(self, progress: Progress, seconds_left: float) -> Pose | None:
        frame, here = progress.frame, np.array(progress.frame.head_pose)
        while suspect := self._tally.next_to_check():
            pose = self._towards(suspect.direction[None], frame)[0]
            if self._matters(suspect.direction) and self._head.seconds(here, pose) <= seconds_left:
                return Pose(*pose)
        self._visited.append(here)
        poses, gains = self._prospects(frame)
        if self._tally.is_lost and not (gains >= _WORTH_A_STOP).any():
            poses = self._ring(frame)
            gains = np.ones(len(poses))
        seconds = self._head.seconds(here, poses.T)
        gaps = np.min([self._head.distance(pose, poses.T) for pose in self._visited], 0)
        worth = (gains >= _WORTH_A_STOP) & (gaps > 0.05 * shorter_side(frame))
        self._is_out_of_time = bool(worth.any())
        if not (worth := worth & (seconds <= seconds_left)).any():
            return None
        self._visited.append(best := poses[np.argmax(worth * gains**0.7 / seconds)])
        return Pose(*best)

    def route(self, beginning: Beginning, steps_left: float, progress: Progress) -> Route | None:
        """Past the poses of the earlier look, if that was on the move: so the parallax is least."""
        if beginning.ticks:
            must_brake, self._must_brake = self._must_brake, False
            return beginning.route(self._head, np.zeros((0, 2)), 0) if must_brake else None
        assert self._coverage and self._earlier
        frame, wanted, self._must_brake = progress.frame, self._coverage.wanted.sum(), False
        if not self._was_moving or self._tally.is_lost or wanted > 0.9 * self._wanted_at_route:
            return None
        poses = self._towards(np.array([view.axis for view in self._earlier.views]), frame)
        gains = self._gains(poses, frame)
        if (gains > 0.3).sum() < 4:
            return None
        self._wanted_at_route, near = wanted, shorter_side(frame) / 6
        poses = poses[gains > _WORTH_A_STOP]
        first, last = self._head.distance(frame.head_pose, poses[[0, -1]].T)
        return route_past(
            self._head, beginning, poses[:: 1 if first <= last else -1], near, steps_left
        )

    def findings(self) -> Sequence[Finding]:
        return self._tally.findings(self._matters, self._is_over)

    def coverage(self, memory: Memory) -> float:
        """Of what the earlier look saw."""
        if self._coverage is None:
            return 0.0
        seen_before = 1 - self._coverage.share(Part.NOT_SEEN_BEFORE)
        return min(1.0, self._coverage.share(Part.COMPARED) / max(seen_before, 1e-6))

    def facts(self) -> dict[str, Any]:
        if (coverage := self._coverage) is None:
            return {}
        return {
            "since": str(self._folder),
            "compared": round(coverage.share(Part.COMPARED), 4),
            "not_compared": coverage.regions(),
            "turn_since_deg": round(math.degrees(self._turn), 1),
        }

    def files(self) -> dict[str, bytes]:
        if self._coverage is None:
            return {}
        return {COMPARED: cv2.imencode(".png", self._coverage.picture())[1].tobytes()}

    def notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def ending(self, reason: str) -> str:
        self.close()
        assert self._coverage
        count, compared = len(self.findings()), self._coverage.share(Part.COMPARED)
        where = f"the {compared:.0%} of the {'focus' if self.focus else 'sphere'} that was compared"
        outcome = f"{count or 'no'} change{'s' * (count > 1)} in {where}"
        if not compared:
            outcome = "nothing could be compared"
        is_complete = reason.startswith("nothing new") and not self._is_out_of_time
        return outcome if is_complete else f"{reason}: {outcome}"

    def close(self) -> None:
        if self._tally.is_lost and self._coverage and not self._is_over:
            self._coverage.distrust()
            self._notices.append(
                f"this does not look like the place in {self._folder}, whichever way the base has "
                "turned, so nothing is reported: the robot has moved, or the views share too little"
            )
        self._is_over = True

    def _examine(self, view: View, is_stop: bool) -> None:
        assert self._earlier and self._coverage
        comparisons = (
            self._earlier.compare(view, 4) if is_stop else self._earlier.compare(view, 2, 0.15)
        )
        self._coverage.add(view, comparisons, is_stop)
        self._tally.add(comparisons)

    def _search_turn(self) -> None:
        """The pictures differ, as they would if the base had turned without odometry."""
        assert self._earlier
        self._searched_at, views = len(self._examined), [view for view, _ in self._examined]
        angle = self._earlier.find_turn(views[:: len(views) // 40 + 1])
        if angle is None:
            return
        self._earlier.turn(angle)
        self._turn = math.remainder(self._turn + angle, math.tau)
        self._tally, self._coverage = Tally(), self._new_coverage(views[0])
        self._visited, self._wanted_at_route, self._must_brake = [], math.inf, True
        for view, is_stop in self._examined:
            self._examine(view, is_stop)
        self._notices.append(
            f"the scene has turned by {math.degrees(self._turn):+.0f} degrees of pan since the "
            "earlier look, which is compared where it now lies"
        )

    def _new_coverage(self, view: View) -> Coverage:
        assert self._earlier
        return Coverage(self._earlier.views, map_height(view.lens), self.focus)

    def _matters(self, direction: Array) -> bool:
        return bool(in_focus(direction, self.focus))

    def _towards(self, directions: Array, frame: Frame) -> Array:
        return poses_towards(
            directions @ about_vertical(self._slip), frame, self._head, self._stops
        )

    def _prospects(self, frame: Frame) -> tuple[Array, Array]:
        """Poses and their gains. The earlier look's own come first, as they have no parallax."""
        assert self._earlier and self._coverage
        own = np.array([view.axis for view in self._earlier.views])
        wanted = self._coverage.directions[self._coverage.wanted]
        own, others = own[:: len(own) // _MOST_AIMS + 1], wanted[:: len(wanted) // 61 + 1]
        poses = self._towards(np.concatenate([own, others]), frame)
        gains = self._gains(poses, frame)
        gains[len(own) :] *= 1.0 if self._was_moving else 0.5 * (gains[: len(own)].max() < 0.3)
        return poses, gains

    def _gains(self, poses: Array, frame: Frame) -> Array:
        """[N] the share of the view from each that is still to be compared, or of a small focus."""
        assert self._coverage
        wanted = self._coverage.directions[self._coverage.wanted]
        stride, lens = len(wanted) // _MOST_POINTS + 1, frame.lens
        points = torch.from_numpy(wanted[::stride] @ about_vertical(self._slip)).float()
        areas = points[:, :2].norm(dim=1) * stride * (math.pi / len(self._coverage.parts)) ** 2
        edges = Sight(lens, frame.neck).scaled(0.95).edges(torch.from_numpy(poses).float())
        held = torch.cat(
            [((some @ points.T).amin(1) > 0).float() @ areas for some in edges.split(32)]
        )
        return held.numpy() / min(np.radians(lens.fov_deg).prod(), self._coverage.area)

    def _ring(self, frame: Frame) -> Array:
        """All round, at the tilt of the earlier look, to find where that lies."""
        assert self._earlier
        axes = sorted((view.axis for view in self._earlier.views), key=lambda axis: axis[2])
        turns = np.linspace(0, math.tau, min(24, math.ceil(400 / frame.lens.fov_deg[0])), False)
        return self._towards(
            np.array([about_vertical(t) @ axes[len(axes) // 2] for t in turns]), frame
        )
