"""An episode's folder. docs/formats.md describes what is in it."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from look_around_ros.agents.base import Prediction
from look_around_ros.errors import InputError, describe
from look_around_ros.explorer import Decision, Explorer
from look_around_ros.files import check_format, fresh_folder, read_small, write_whole
from look_around_ros.geometry import patches
from look_around_ros.results import pictures
from look_around_ros.results.belief import Belief, Canvas
from look_around_ros.results.object_canvas import ObjectCanvas
from look_around_ros.results.photo_canvas import PhotoCanvas
from look_around_ros.results.progress import progress_line
from look_around_ros.results.sphere_canvas import SphereCanvas
from look_around_ros.rig.frame import Frame, Pixels
from look_around_ros.settings.motion import Pose

FORMAT = 1
_MOST_ANIMATED = 100


class EpisodeFolder:
    """Each glimpse reaches the disk as it comes, and the pictures of the belief on `save`."""

    def __init__(
        self,
        wanted: Path,
        explorer: Explorer,
        about: dict[str, Any],
        height: int | None = None,
        sweep: bool = False,
        photo: Image.Image | None = None,
    ) -> None:
        self.path = wanted
        """Once there is a glimpse, the folder that was created: `wanted`, or a numbered one."""
        self.glimpses: list[dict[str, Any]] = []
        self._explorer, self._about, self._height = explorer, about, height
        self.subject = "photo" if photo else explorer.agent.subject
        self._sweep = sweep or explorer.policy == "cover"
        self._animation: list[Image.Image] = []
        self._canvas: Canvas | None = PhotoCanvas(photo) if photo else None
        self._prediction: Prediction | None = None
        """After the latest glimpse that was added. It outlives an agent that fails later."""
        self.shown: Belief | None = None
        """The latest belief, at the size for display."""
        self.caption = ""
        """A line about the latest glimpse."""

    @torch.no_grad()
    def add(self, frame: Frame, decision: Decision, decision_ms: float, **more: Any) -> None:
        """Record the frame that the explorer has just seen, with `more` facts about it."""
        self._prediction = self._explorer.predict()
        name = f"glimpses/{len(self.glimpses):03}.png"
        if not self.glimpses:
            self.path = fresh_folder(self.path)
            (self.path / "glimpses").mkdir()
        if self._canvas is None:
            self._canvas = (
                SphereCanvas(frame, self._height, self._sweep, self._explorer.agent.device)
                if self.subject == "scene"
                else ObjectCanvas(frame)
            )
        self._canvas.paste(frame, self._explorer.glimpse)
        before, self.shown = self.shown, self._canvas.belief(self._prediction)
        count, geometry = len(self.glimpses) + 1, _geometry(frame)
        self.caption = (
            "glimpse {}: row {}, column {}".format(count, *geometry["patch"])
            if "patch" in geometry
            else progress_line(count, frame.pose, decision.expected_error)
        )
        animated = pictures.animation_frame(self.shown, before, self.caption)
        self._animation[min(len(self._animation), _MOST_ANIMATED - 1) :] = [animated]

        write_whole(self.path / name, pictures.png(frame.image()))
        pan, tilt = frame.pose.degrees()
        self.glimpses.append(
            {
                "pan_deg": round(pan, 4),
                "tilt_deg": round(tilt, 4),
                "decision_ms": round(decision_ms, 2),
                "seconds": round(decision.seconds, 3),
                "expected_error": decision.expected_error,
                "image": name,
                **geometry,
                **more,
            }
        )
        self._write_index("unfinished")

    def viewgrid(self) -> Pixels:
        assert self._canvas and self.shown
        return pictures.viewgrid(*self._canvas.viewgrid(self.shown))

    @torch.no_grad()
    def save(self, ended: str) -> None:
        """Write the pictures as they stand, and why the episode `ended`."""
        assert self._canvas and self._prediction, "nothing has been seen yet"
        belief = self._canvas.belief(self._prediction, full=True)
        write_whole(self.path / "belief.png", pictures.png(belief.pixels, self.subject == "scene"))
        write_whole(self.path / "seen.png", pictures.png(belief.seen * np.uint8(255)))
        write_whole(self.path / "uncertainty.png", pictures.png(pictures.uncertainty(belief)))
        write_whole(self.path / "viewgrid.png", pictures.png(self.viewgrid()))
        write_whole(self.path / "episode.gif", pictures.gif(self._animation))
        for name, content in self._canvas.recording([g["image"] for g in self.glimpses]).items():
            write_whole(self.path / name, content)
        self._write_index(ended)

    def _write_index(self, ended: str) -> None:
        explorer = self._explorer
        index = {
            "format": FORMAT,
            "subject": self.subject,
            "policy": explorer.agent.own_policy
            if explorer.policy == "learned"
            else explorer.policy,
            **self._about,
        }
        index |= {"budget": dataclasses.asdict(explorer.budget), "ended": ended}
        write_whole(
            self.path / "episode.json", json.dumps(index | {"glimpses": self.glimpses}, indent=1)
        )


def _geometry(frame: Frame) -> dict[str, Any]:
    if frame.lens == patches.PATCH_LENS:
        return {"patch": divmod(int(patches.patch_at(torch.tensor(frame.pose))), patches.SIDE)}
    return {"camera_matrix": frame.lens.matrix(frame.size)}


def read_poses(path: Path) -> list[Pose]:
    """The poses of an episode, from its folder or its episode.json."""
    path = path / "episode.json" if path.is_dir() else path
    try:
        index = json.loads(read_small(path, 10))
        check_format(path, index["format"], FORMAT)
        degrees = np.array([(g["pan_deg"], g["tilt_deg"]) for g in index["glimpses"]], float)
        if not np.isfinite(degrees[:, :2]).all():
            raise ValueError("an angle is not a number")
        return [Pose(*pose) for pose in np.radians(degrees[:, :2]).tolist()]
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path} is not an episode's index: {describe(error)}") from error
