"""Which parts of the sphere were compared, and why the others were not."""

import enum
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from look_around_ros.geometry import sphere
from look_around_ros.goals.changes.aims import in_focus
from look_around_ros.goals.focus import Focus
from look_around_ros.memory.changes.comparison import Comparison, Verdict
from look_around_ros.memory.changes.earlier import map_directions, on_map, read_cells
from look_around_ros.memory.changes.pair import Floats
from look_around_ros.memory.changes.view import View
from look_around_ros.rig.frame import Pixels

_INNER = 0.92
"""Of an earlier view. Its rim may be missed by a later one from the same pose."""
_MOST_REGIONS = 24


class Part(enum.IntEnum):
    """A place keeps the highest that it has had."""

    NOT_SEEN_BEFORE = 0
    NOT_SEEN_NOW = 1
    TOO_LITTLE_OVERLAP = 2
    TOO_DARK_OR_BRIGHT = 3
    NOT_RECOGNISED = 4
    COMPARED = 5


class Coverage:
    def __init__(self, earlier: Sequence[View], height: int, focus: Focus | None) -> None:
        self.parts = np.zeros((height, 2 * height), np.uint8)
        self.directions = map_directions(height)
        self._matters = in_focus(self.directions, focus)
        self._areas = sphere.solid_angles(height).numpy() * self._matters
        self.area = max(4 * math.pi * float(self._areas.sum()), 1e-9)
        """Steradians that matter."""
        for view in earlier:
            held, places = on_map(view, height)
            self.parts[held] |= abs(places).max(1) < _INNER

    @property
    def wanted(self) -> Floats:
        """[H, 2H] what was seen before, and has not been in view since."""
        return (self.parts == Part.NOT_SEEN_NOW) & self._matters

    def wanted_share(self, view: View) -> float:
        """Of a view."""
        held = on_map(view, len(self.parts))[0]
        return float(self.wanted[held].sum() / max(held.sum(), 1))

    def add(self, view: View, comparisons: Sequence[Comparison], is_stop: bool) -> None:
        held, places = on_map(view, len(self.parts))
        parts = self.parts[held]
        if is_stop:
            parts[parts == Part.NOT_SEEN_NOW] = Part.TOO_LITTLE_OVERLAP
        for each in comparisons:
            outcome = np.where(each.unlit, Part.TOO_DARK_OR_BRIGHT, 0)
            if each.verdict is Verdict.UNLIKE:
                outcome[each.shared] = Part.NOT_RECOGNISED
            outcome[each.weights > 0] = Part.COMPARED
            parts = np.maximum(parts, read_cells(outcome, places))
        self.parts[held] = parts

    def distrust(self) -> None:
        """What seemed alike was so by chance."""
        self.parts[self.parts == Part.COMPARED] = Part.NOT_RECOGNISED

    def share(self, part: Part) -> float:
        """Of the sphere, or of the focus."""
        return float((self._areas * (self.parts == part)).sum() / max(self._areas.sum(), 1e-9))

    def regions(self) -> list[dict[str, Any]]:
        """The largest that were not compared: the bounds of each, and its share."""
        found, step = [], 180 / len(self.parts)
        for part in list(Part)[:-1]:
            marked = ((self.parts == part) & self._matters).view(np.uint8)
            _, labels, boxes, _ = cv2.connectedComponentsWithStats(marked)
            shares = np.bincount(labels.ravel(), self._areas.ravel()) / max(self._areas.sum(), 1e-9)
            found += [
                {
                    "why": part.name.lower().replace("_", " "),
                    "share": round(float(share), 5),
                    "pan_deg": [round(180 - step * x, 1) for x in (left + wide, left)],
                    "tilt_deg": [round(90 - step * y, 1) for y in (top + high, top)],
                }
                for (left, top, wide, high, area), share in zip(
                    boxes[1:].tolist(), shares[1:], strict=True
                )
                if area > 3
            ]
        return sorted(found, key=lambda region: -region["share"])[:_MOST_REGIONS]  # type: ignore[operator]

    def picture(self) -> Pixels:
        """White where it compared."""
        return (self.parts == Part.COMPARED) * np.uint8(255)
