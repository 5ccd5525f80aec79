"""An episode's folder. docs/formats.md describes what is in it."""

import contextlib
import dataclasses
import functools
import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from look_around_ros.agents.base import Prediction
from look_around_ros.errors import InputError, describe
from look_around_ros.explorer import Decision, Explorer
from look_around_ros.files import check_format, fresh_folder, read_small, write_whole
from look_around_ros.memory.base import Belief
from look_around_ros.results import pictures
from look_around_ros.results.change_picture import CHANGES, change_picture
from look_around_ros.results.findings import FindingFiles
from look_around_ros.results.meanwhile import written_meanwhile
from look_around_ros.results.page import Page
from look_around_ros.results.subject_files import FILES_OF
from look_around_ros.rig.finding import CHANGE, LISTS
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.file_kinds import EPISODE_FORMAT, EPISODE_INDEX
from look_around_ros.settings.motion import Pose

_MOST_ANIMATED = 100
_ANIMATED_EVERY = 10
"""Frames on the way, at least."""
_ALL_DRAWN, _DRAWN_GROWTH = 8, 1.25
"""Unwatched, the belief is drawn after so many glimpses, and then when they have grown so much."""
_ALL_LISTED, _LISTING_SHARE = 100, 0.05
"""After so many glimpses, rewriting the lists may take only this share of the time."""


class EpisodeFolder:
    """Each glimpse reaches the disk as it comes, and the pictures of the belief on `save`."""

    def __init__(self, wanted: Path, explorer: Explorer, about: dict[str, Any]) -> None:
        self.path = wanted
        """Once there is a glimpse, the folder that was created: `wanted`, or a numbered one."""
        self.glimpses: list[dict[str, Any]] = []
        self._explorer, self._about = explorer, about
        self._subject_files = FILES_OF[explorer.subject]()
        self._log = self._subject_files.log(explorer.memory)
        self.findings = FindingFiles(explorer)
        self._page = Page()
        self._notices: list[str] = []
        self._told, self._has_moved_on = 0, False
        self._animation: list[Image.Image] = []
        self._animated_at = 0
        self._prediction: Prediction | None = None
        """After the latest glimpse that was added. It outlives an agent that fails later."""
        self.shown: Belief | None = None
        """The latest belief, at the size for display."""
        self.caption = ""
        """A line about the latest glimpse."""
        self.is_watched = True
        """Whether `shown` is to follow every glimpse."""
        self._drawn_at, self._lists_due = 0, -math.inf

    @property
    def draws_next(self) -> bool:
        """Whether the next `add` needs the agent's prediction."""
        number = len(self.glimpses) + 1
        always = self.is_watched or self._subject_files.needs_every_belief
        return always or number <= _ALL_DRAWN or number >= _DRAWN_GROWTH * self._drawn_at

    @torch.no_grad()
    def add(self, frame: Frame, decision: Decision, decision_ms: float, **more: Any) -> None:
        """Record the frame that the explorer has just seen, with `more` facts about it."""
        draws, number = self.draws_next, len(self.glimpses) + 1
        if draws:
            self._prediction = self._explorer.predict()
        name, self._has_moved_on = f"glimpses/{number - 1:03}.png", not draws
        if not self.glimpses:
            self.path = fresh_folder(self.path)
            (self.path / "glimpses").mkdir()
        self.caption = self._subject_files.caption(number, frame, decision.expected_error)
        with written_meanwhile(self.path / name, lambda: pictures.png(frame.image())):
            if draws:
                before, self.shown, self._drawn_at = self.shown, self._explorer.belief(), number
                self._animate(before, self.caption)
            else:
                self._explorer.memory.paste()

        assert self.shown
        for beside, content in self._subject_files.add(frame, name, self.shown).items():
            write_whole(self.path / beside, content)
        pan, tilt = frame.pose.degrees()
        self.glimpses.append(
            {
                "pan_deg": round(pan, 4),
                "tilt_deg": round(tilt, 4),
                "decision_ms": round(decision_ms, 2),
                "seconds": round(decision.seconds, 3),
                "expected_error": decision.expected_error,
                "image": name,
                **_placement(frame),
                **self._subject_files.facts(frame),
                **more,
            }
        )
        self._log.add_stop(frame, decision.seconds, name)
        if number <= _ALL_LISTED or time.monotonic() >= self._lists_due:
            began = time.thread_time()
            self._log.write(self.path)
            self._write_index("unfinished", {})
            self._lists_due = time.monotonic() + (time.thread_time() - began) / _LISTING_SHARE

    def add_on_the_way(self, frame: Frame) -> None:
        """Record a frame from between two stops, which the memory has just taken."""
        self._log.add_on_the_way(frame, self.path)
        self._has_moved_on = True

    @torch.no_grad()
    def refresh(self) -> None:
        """Bring `shown` up to date with the frames on the way."""
        self._prediction = self._explorer.predict()
        self.shown = self._explorer.belief()
        if len(self._log) >= self._animated_at + _ANIMATED_EVERY:
            self._animate(None, f"{len(self._log)} frames")

    def notices(self) -> list[str]:
        """What there is to tell the user since the last call. The index keeps it all."""
        self._notices += self._explorer.notices() + self.findings.notices()
        new, self._told = self._notices[self._told :], len(self._notices)
        return new

    def viewgrid(self) -> Pixels:
        assert self.shown, "nothing has been seen yet"
        return pictures.viewgrid(*self._explorer.memory.viewgrid(self.shown))

    @torch.no_grad()
    def save(self, ended: str) -> None:
        """Write the pictures as they stand, and why the episode `ended`."""
        assert self._prediction, "nothing has been seen yet"
        memory = self._explorer.memory
        if self._has_moved_on:
            with contextlib.suppress(Exception):  # It may be the agent that ended the episode.
                self._prediction = self._explorer.predict()
            self.shown = memory.belief(self._prediction)
            self._animate(None, f"{len(self._log)} frames")
        is_panorama = memory.subject.camera_turns
        with written_meanwhile(self.path / "episode.gif", lambda: pictures.gif(self._animation)):
            for name, content in self._subject_files.contents(memory).items():
                write_whole(self.path / name, content)
        belief = memory.belief(self._prediction, full=True)
        encode = functools.partial(pictures.png, belief.pixels, is_panorama)
        with written_meanwhile(self.path / "belief.png", encode):
            write_whole(self.path / "seen.png", pictures.png(belief.seen * np.uint8(255)))
            write_whole(self.path / "uncertainty.png", pictures.png(pictures.uncertainty(belief)))
            write_whole(self.path / "viewgrid.png", pictures.png(self.viewgrid()))
        self._log.write(self.path)
        self.findings.save(self.path)
        assert self.shown
        (self._page.show_scene if is_panorama else self._page.show_pictures)(self.path, self.shown)
        if LISTS[CHANGE] in self._write_report(ended):
            picture = change_picture(belief, self._explorer.findings(), self.path)
            write_whole(self.path / CHANGES, pictures.png(picture))

    def _write_report(self, ended: str) -> dict[str, Any]:
        """The whole index, which it returns, and the page."""
        index = self._write_index(ended, self._log.facts())
        self._page.write(self.path, index, self._explorer.findings())
        return index

    def _animate(self, before: Belief | None, caption: str) -> None:
        assert self.shown
        self._animated_at = len(self._log)
        animated = pictures.animation_frame(self.shown, before, caption)
        self._animation[min(len(self._animation), _MOST_ANIMATED - 1) :] = [animated]

    def _write_index(self, ended: str, route: dict[str, Any]) -> dict[str, Any]:
        explorer = self._explorer
        policy = explorer.agent.own_policy if explorer.policy == "learned" else explorer.policy
        index = {"format": EPISODE_FORMAT, "subject": explorer.subject.name, "policy": policy}
        index |= self._about | self._subject_files.index()
        index |= {"budget": dataclasses.asdict(explorer.budget), "ended": ended}
        index |= self.findings.index(self.path)
        self._notices += explorer.notices() + self.findings.notices()
        index |= {"notices": self._notices, "glimpses": self.glimpses} | route
        write_whole(self.path / EPISODE_INDEX, json.dumps(index, indent=1))
        self.findings.tidy()
        return index


def _placement(frame: Frame) -> dict[str, Any]:
    """What a pan and a tilt leave out, on a rig that is not plain."""
    facts: dict[str, Any] = {}
    if frame.roll:
        facts["roll_deg"] = round(math.degrees(frame.roll), 4)
    if frame.position:
        facts["position_m"] = [round(float(metres), 5) for metres in frame.position]
    if frame.neck:
        pan, tilt = frame.head_pose.degrees()
        facts |= {"head_pan_deg": round(pan, 4), "head_tilt_deg": round(tilt, 4)}
    return facts


def read_poses(path: Path) -> list[Pose]:
    """The head's own poses in an episode, from its folder or its episode.json."""
    path = path / EPISODE_INDEX if path.is_dir() else path
    try:
        index = json.loads(read_small(path, 500))
        check_format(path, index["format"], EPISODE_FORMAT)
        names = ("pan_deg", "tilt_deg")
        degrees = np.array(
            [[g.get(f"head_{name}", g[name]) for name in names] for g in index["glimpses"]], float
        )
        if not np.isfinite(degrees[:, :2]).all():
            raise ValueError("an angle is not a number")
        return [Pose(*pose) for pose in np.radians(degrees[:, :2]).tolist()]
    except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is not an episode's index: {describe(error)}") from error
