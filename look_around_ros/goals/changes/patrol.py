"""`patrol`: a look that does not end. docs/patrol.md tells how it behaves."""

import datetime
import math
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from look_around_ros.geometry.aiming import camera_axes
from look_around_ros.goals.base import Progress
from look_around_ros.goals.changes.aims import in_focus, is_sharp, poses_towards, shorter_side
from look_around_ros.goals.changes.schedule import Round, Schedule
from look_around_ros.goals.changes.stations import Station, lay_out
from look_around_ros.goals.changes.watch import Watch
from look_around_ros.goals.reporting import SteeringGoal
from look_around_ros.memory.base import Memory
from look_around_ros.memory.changes.network import shipped_network
from look_around_ros.memory.changes.stored import Store
from look_around_ros.memory.changes.view import View
from look_around_ros.planning.kinematics import Array, Beginning
from look_around_ros.planning.passing import route_past
from look_around_ros.rig.finding import CHANGE, Finding
from look_around_ros.rig.frame import Frame
from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import Head, Pose

MEMORY, MOST_FINDINGS = "patrol", 100
_AT_STATION, _POST_REACH, _SAME_POST = 0.09, 0.45, 0.15
"""In shorter sides of a view."""
_OLD_REFERENCE = 600.0
"""Seconds, after which one is taken anew, so that slow changes of light never add up."""
_GLANCES, _SHORTEST_WAIT, _LONGEST_WAIT = 30, 0.25, 2.0
"""A rest has so many frames, as far as these seconds between two allow."""
_SAME_BASE = math.radians(2)


class Patrol(SteeringGoal):
    kinds = (CHANGE,)

    def __init__(self, out: Path, rest: float, revisit: float, sleeps: bool = True) -> None:
        """It `sleeps` in a rest, unless the frames' clock is simulated."""
        self._store, self._rest, self._revisit = Store(out / MEMORY), rest, revisit
        self._sleeps = sleeps
        self.rounds = self.changes = 0
        self._findings: deque[Finding] = deque(maxlen=MOST_FINDINGS)
        self._schedule: Schedule | None = None
        self._watch: Watch | None = None
        self._posts: list[Station] = []
        self._queue: list[Station] = []
        """What is left of the round."""
        self._heading_for: Station | None = None
        self._resting_since: float | None = None
        self._aim: Pose | None = None
        self._passing: list[Station] = []
        """The stations that the latest route was to pass."""
        self._missed: list[Station] = []
        self._failed_routes, self._must_brake = 0, False
        self._longest_gap = 0.0
        self._told: set[str] = set()

    @property
    def is_resting(self) -> bool:
        return self._resting_since is not None

    def latest_views(self) -> list[View]:
        """The scene as it was last seen."""
        stations = [*self._schedule.stations, *self._posts] if self._schedule else []
        return [station.latest for station in stations if station.latest]

    @property
    def wants_revision(self) -> bool:
        return self._must_brake

    def prepare(self) -> None:
        if self._watch is None:
            self._store.read()
            shipped_network()

    def begin(self, head: Head, stops: Array | None) -> None:
        self._head, self._stops = head, stops
        self._store.claim()
        views, reported = self._store.read()
        self._watch = Watch(views, reported, lambda way: bool(in_focus(way, self.focus)))
        times = [view.time + 1 for view in (*views, *(each.view for each in reported))]
        self._now = self._epoch = max([time.time(), *times])  # A robot's clock may have been reset.

    def see(self, progress: Progress) -> None:
        frame, watch, is_stop = progress.frame, self._watch, not progress.on_the_way
        assert watch
        self._now, self.waited, turns = self._epoch + progress.seconds, 0.0, watch.turns
        self._save()  # Only now, when the episode's folder holds what was reported.
        if is_stop and (self._schedule is None or self._base_has_turned(frame)):
            self._lay_out(frame)
        station = self._station_at(frame, is_stop)
        if not (station or is_stop):
            return
        confirmed = watch.examine(View.of(frame, self._now), station, is_stop)
        for spot, logit in confirmed:
            self.changes += 1
            clock = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
            facts = {"number": self.changes, "t_s": round(progress.seconds, 3), "time": clock}
            self._findings.append(spot.finding(logit, **facts))
        if station:
            self._tick_off(station)
        if watch.turns != turns:
            self._lay_out(frame)
        self._must_brake = not is_stop and bool(watch.suspects or watch.turns != turns)
        if is_stop:
            self._go_on(frame, may_wait=not (confirmed or watch.suspects))

    def next_stop(self, progress: Progress, seconds_left: float) -> Pose | None:
        assert self._watch and self._schedule
        frame, suspects = progress.frame, self._watch.suspects
        self._heading_for = None
        if self.is_resting:
            self._heading_for, pose = self._round.visits[-1], self._aim or frame.head_pose
        elif suspects:
            pose = self._second_look(frame)
        else:
            self._heading_for = self._queue[0]
            pose = Pose(*self._heading_for.pose)
        self._aim = self._head.clamp(pose)
        in_time = self._head.seconds(frame.head_pose, self._aim) <= seconds_left
        return self._aim if in_time else None

    def route(self, beginning: Beginning, steps_left: float, progress: Progress) -> Route | None:
        assert self._watch and self._schedule
        if beginning.ticks:
            must_brake, self._must_brake = self._must_brake, False
            if not must_brake:
                return None
            self._passing = []
            return beginning.route(self._head, np.zeros((0, 2)), 0)
        self._schedule.passes = self._failed_routes < 3
        stops = (n for n, s in enumerate(self._queue) if s.needs_stop or s in self._missed)
        ahead = self._queue[: next(stops, len(self._queue)) + 1]
        if self.is_resting or self._watch.suspects or len(ahead) < 2 or not self._schedule.passes:
            return None
        poses, near = np.array([s.pose for s in ahead]), _AT_STATION * shorter_side(progress.frame)
        route = route_past(self._head, beginning, poses, near / 2, steps_left)
        if route:
            last = int(self._head.distance(route.end, poses.T).argmin())
            self._passing, self._heading_for, self._aim = ahead[:last], None, None
        return route

    def findings(self) -> Sequence[Finding]:
        return self._findings

    def coverage(self, memory: Memory) -> float:
        """The share of the stations that it has seen within `revisit`."""
        stations = self._schedule.stations if self._schedule else []
        fresh = [s.latest is not None and self._now - s.seen <= self._revisit for s in stations]
        return sum(fresh) / max(len(fresh), 1)

    def facts(self) -> dict[str, Any]:
        facts = {
            "memory": str(self._store.folder),
            "stations": len(self._schedule.stations) if self._schedule else 0,
            "rounds": self.rounds,
            "changes": self.changes,
            "rest_s": self._rest,
            "revisit_s": self._revisit,
            "longest_unseen_s": round(self._longest_gap, 1),
        }
        return {"patrol": facts}

    def notices(self) -> list[str]:
        """Each only once."""
        lines = self._watch.notices if self._watch else []
        new = [line for line in dict.fromkeys(lines) if line.partition(":")[0] not in self._told]
        self._told |= {line.partition(":")[0] for line in new}
        lines.clear()
        return new

    def ending(self, reason: str) -> str:
        return "time budget spent" if reason.startswith("nothing new") else reason

    def close(self) -> None:
        try:
            self._save()
        finally:
            self._store.release()

    def _save(self) -> None:
        if self._watch and self._watch.is_unsaved:
            self._store.write(self._watch.earlier.views, self._watch.reported)
            self._watch.is_unsaved = False

    def _base_axes(self, frame: Frame) -> torch.Tensor:
        return camera_axes(frame.neck, torch.zeros(2, dtype=torch.float64))

    def _base_has_turned(self, frame: Frame) -> bool:
        if frame.neck is None and self._was_plain:
            return False
        return bool((self._base_axes(frame) - self._axes).abs().max() > _SAME_BASE)

    def _lay_out(self, frame: Frame) -> None:
        poses = lay_out(self._head, frame, self.focus, self._stops)
        stations = [Station(pose, self._now) for pose in poses]
        self._axes, self._was_plain = self._base_axes(frame), frame.neck is None
        self._schedule = Schedule(stations, self._head, self._rest, self._revisit)
        self._posts, self._passing, self._heading_for = [], [], None
        self._begin(self._schedule.whole_round())

    def _begin(self, planned: Round) -> None:
        self._round, self._queue, self._missed = planned, list(planned.visits), []
        self._began, self._resting_since = self._now, None

    def _station_at(self, frame: Frame, is_stop: bool) -> Station | None:
        if is_stop and self._heading_for:
            return self._heading_for
        if not is_stop and not is_sharp(frame):
            return None
        near = _AT_STATION * shorter_side(frame)
        for station in self._queue if is_stop else self._passing:
            if station in self._queue and self._head.distance(frame.head_pose, station.pose) < near:
                return station
        return None

    def _tick_off(self, station: Station) -> None:
        assert self._watch and self._schedule
        if station in self._queue:
            self._queue.remove(station)
        if station.latest and station in self._schedule.stations:
            self._longest_gap = max(self._longest_gap, self._now - station.seen)
        station.seen = self._now
        if self._longest_gap > self._revisit:
            self._cannot_keep(f"a place went unseen for {self._longest_gap:.0f} s")

    def _cannot_keep(self, why: str) -> None:
        assert self._watch
        self._watch.notices.append(
            f"the rig cannot keep revisit {self._revisit:g}: {why}. Raise revisit or speed, or "
            "give a shorter rest or a focus"
        )

    def _go_on(self, frame: Frame, may_wait: bool) -> None:
        """At a stop: from a round to its rest, and from that to the next round."""
        assert self._watch and self._schedule
        schedule, here = self._schedule, self._round.visits[-1]
        if self._passing:
            missed = [station for station in self._passing if station in self._queue]
            failed = 2 * len(missed) > len(self._passing)
            self._failed_routes = self._failed_routes + 1 if failed else 0
            self._missed, self._passing = self._missed + missed, []
        if self._resting_since is None:
            if self._queue or self._watch.suspects:
                return
            if self._head.distance(frame.head_pose, here.pose) > _AT_STATION * shorter_side(frame):
                self._queue.append(here)
                return
            schedule.note_pace(self._round, self._now - self._began)
            self.rounds, self._resting_since = self.rounds + 1, self._now
            self._watch.end_round(self._now, [*schedule.stations, *self._posts])
            if self.rounds > 1 and (shortest := schedule.shortest_revisit) > self._revisit:
                self._cannot_keep(f"a round and its rest take {shortest:.0f} s")
        least, planned = (self._resting_since + rest for rest in (self._rest, self._round.rest))
        left = max(least, min(planned, schedule.latest_start(here))) - self._now
        if left <= 0:
            self._plan(frame, here)
        elif may_wait:
            self.waited = min(max(self._rest / _GLANCES, _SHORTEST_WAIT), _LONGEST_WAIT, left)
            time.sleep(self.waited if self._sleeps else 0)

    def _plan(self, frame: Frame, here: Station) -> None:
        assert self._watch and self._schedule
        side, posts = shorter_side(frame), []
        directions, shares = self._watch.posts(self._now, _POST_REACH * side)
        for direction in directions:
            pose = poses_towards(direction[None], frame, self._head, self._stops)[0]
            known = (*self._posts, *self._schedule.stations)
            near = (s for s in known if self._head.distance(pose, s.pose) < _SAME_POST * side)
            posts.append(next(near, None) or Station(pose, self._now))
        for post in self._posts:
            if post not in posts and post not in self._schedule.stations:
                self._watch.retire(post)
        self._posts = posts
        self._begin(self._schedule.next_round(self._now, here, posts, shares))
        old = [
            s for s in self._queue if s.reference and s.reference.time < self._now - _OLD_REFERENCE
        ]
        for station in sorted(old, key=lambda s: s.reference.time if s.reference else 0)[
            : 1 + len(old) // 8
        ]:
            station.needs_stop = True

    def _second_look(self, frame: Frame) -> Pose:
        """Where to have it. A suspect that no stop has settled after two is let go."""
        assert self._watch
        suspect = self._watch.suspects[0]
        suspect.tries += 1
        if suspect.tries > 2:
            self._watch.suspects.remove(suspect)
        return Pose(*poses_towards(suspect.spot.direction[None], frame, self._head, self._stops)[0])
