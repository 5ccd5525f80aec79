"""What a patrol knows: each place as it was, the changes that it has reported, and its suspects."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from look_around_ros.geometry.neck import angle_between
from look_around_ros.goals.changes.stations import Station
from look_around_ros.memory.changes.comparison import (
    SURE,
    Comparison,
    Spot,
    Verdict,
    is_elsewhere,
    unlit,
)
from look_around_ros.memory.changes.earlier import Earlier
from look_around_ros.memory.changes.pair import Floats
from look_around_ros.memory.changes.stored import Reported
from look_around_ros.memory.changes.view import View
from look_around_ros.stitching.keyframe import about_vertical

MOST_REFERENCES, MOST_REPORTED = 1000, 64
HALF_LIFE = 1800.0
"""Seconds after which a change draws the head half as much."""
_SECOND_LOOK = 0.4
"""Seconds after the first, at least."""
_MOST_SUSPECTS, _MOST_DOUBTS, _MOST_POSTS = 8, 3, 3
_CHANCE = 0.8
"""So many changes at a place are put down to chance, and fewer as more come."""


@dataclass(eq=False)
class Suspect:
    spot: Spot
    station: Station
    tries: int = 0


class Watch:
    def __init__(
        self, views: Sequence[View], reported: list[Reported], matters: Callable[[Floats], bool]
    ) -> None:
        self.earlier, self.reported, self._matters = Earlier(views), reported, matters
        self.suspects: list[Suspect] = []
        self.is_unsaved = False
        self.knows_the_place = not views
        """Until it does, as after a restart, it suspects nothing and learns nothing."""
        self.turns = 0
        """How often the base was found to have turned."""
        self._lost_at = -math.inf
        """Views from before this time are of another place."""
        self.notices: list[str] = []
        self._recent: deque[tuple[Station, View, Verdict]] = deque(maxlen=6)
        """Of the latest stations that showed enough to be recognised or not."""

    def examine(
        self, view: View, station: Station | None, is_stop: bool
    ) -> list[tuple[Spot, float]]:
        """Returns the changes that this view confirms, with their logits.

        Only a view from a `station` raises new suspicions, so nothing that moves is chased.
        """
        comparisons = self.earlier.compare(view, 3)
        if station and comparisons and comparisons[0].before.time < self._lost_at:
            comparisons, station.needs_stop = [], True
        if station and comparisons and self._has_turned(station, comparisons[0]):
            comparisons = self.earlier.compare(view, 3)
        spots, is_outdated = self._spots(view, comparisons)
        confirmed = self._second_look(view, spots) if is_stop else []
        if station is None:
            return confirmed
        if (
            comparisons
            and comparisons[0].verdict is Verdict.UNLIKE
            and self._is_own(view, comparisons[0].before)
        ):
            return confirmed + self._unrecognised(view, station, comparisons[0].before, is_stop)
        spots = [s for s in spots if not any(c.touches(s.direction, s.size) for c, _ in confirmed)]
        doubts = station.doubts
        is_resigned = station.doubts >= _MOST_DOUBTS
        if is_resigned or not spots:
            spots = [
                s
                for s in spots
                if not (station.doubt and station.doubt.touches(s.direction, s.size))
            ]
            station.doubts *= is_resigned
        station.unlike = 0
        if not self.knows_the_place:
            verdicts = [verdict for _, _, verdict in self._recent]
            self.knows_the_place = verdicts.count(Verdict.ALIKE) > (len(verdicts) + 1) / 2
        if not self.knows_the_place or (self._is_lost and station.doubts < _MOST_DOUBTS):
            station.doubts = doubts + self.knows_the_place
            return confirmed
        spots = [] if self._is_lost else spots
        for spot in spots:
            known = any(s.spot.touches(spot.direction, spot.size) for s in self.suspects)
            if not known and len(self.suspects) < _MOST_SUSPECTS:
                self.suspects.append(Suspect(spot, station))
        own = comparisons[0] if comparisons and self._is_own(view, comparisons[0].before) else None
        station.reference = own.before if own else station.reference
        is_lit = unlit(view.small).mean() < 0.8
        if is_lit and not spots:
            station.latest = view
            was_dark = own is not None and own.unlit.mean() > unlit(view.small).mean() + 0.1
            station.needs_stop |= is_outdated or was_dark or bool(confirmed) or is_resigned
            if is_stop and (station.needs_stop or station.reference is None):
                self._adopt(view, station)
        return confirmed

    def posts(self, now: float, reach: float) -> tuple[list[Floats], list[float]]:
        """Directions within `reach` of which most has changed, and the share that each expects."""
        changes = [each for each in self.reported if self._matters(each.direction)]
        directions = np.array([each.direction for each in changes]).reshape(-1, 3)
        weights = np.array([0.5 ** ((now - each.view.time) / HALF_LIFE) for each in changes])
        total, shares = weights.sum() + 0.1, []
        found: list[Floats] = []
        near = directions @ directions.T > math.cos(1.5 * reach)
        while len(changes) and len(found) < _MOST_POSTS:
            middle = (near[(near @ weights).argmax()] * weights) @ directions
            middle /= max(np.linalg.norm(middle), 1e-9)
            held = directions @ middle > math.cos(reach)
            if (weight := weights[held].sum()) <= _CHANCE:
                break
            weight -= _CHANCE**2 / weight
            found.append(middle)
            shares.append(weight / total)
            weights = weights * ~held
        order = np.argsort(shares)[::-1]
        return [found[n] for n in order], [shares[n] for n in order]

    def end_round(self, now: float, stations: Sequence[Station]) -> None:
        if not self.knows_the_place and self._is_lost:
            self._learn_anew(now)
        self.knows_the_place = True
        self._forget_superseded(stations)

    def _forget_superseded(self, stations: Sequence[Station]) -> None:
        """Views from other poses, such as those of other limits, once the stations' hold them."""
        own = [station.reference for station in stations if station.reference]
        axes = np.array([view.axis for view in self.earlier.views]).reshape(-1, 3)
        held = np.any([view.holds(axes) for view in own], 0) if own else np.zeros(len(axes), bool)
        kept = [v for v, h in zip(self.earlier.views, held, strict=True) if v in own or not h]
        self.is_unsaved |= len(kept) < len(axes)
        self.earlier.views = kept

    def retire(self, station: Station) -> None:
        if station.reference in self.earlier.views:
            self.earlier.views.remove(station.reference)
            self.is_unsaved = True

    @property
    def _is_lost(self) -> bool:
        return is_elsewhere(Counter(verdict for _, _, verdict in self._recent))

    def _spots(self, view: View, comparisons: list[Comparison]) -> tuple[list[Spot], bool]:
        """And whether a change was reported there since. Its own view then counts, and no other."""

        def is_news(spot: Spot) -> bool:
            if spot.before.time < self._lost_at:
                return False
            later = (each for each in self.reported if each.view.time > spot.before.time)
            return not any(spot.touches(each.direction, each.size) for each in later)

        spots = [spot for each in comparisons for spot in each.spots]
        newer = [
            change
            for change in self.reported
            if any(
                each.before.time < change.view.time and each.vote(change.direction, 0)[1]
                for each in comparisons[:1]
            )
        ]
        for other in list(dict.fromkeys(change.view for change in newer))[-4:]:
            own = [change for change in newer if change.view is other]
            found = Comparison(view, other).spots
            spots += [s for s in found if any(s.touches(c.direction, c.size) for c in own)]
        spots = [spot for spot in spots if is_news(spot) and self._matters(spot.direction)]
        return sorted(spots, key=lambda spot: (not spot.is_whole, -spot.size)), bool(newer)

    def _second_look(self, view: View, spots: list[Spot]) -> list[tuple[Spot, float]]:
        confirmed: list[tuple[Spot, float]] = []
        for suspect in list(self.suspects):
            first, station = suspect.spot, suspect.station
            if view.time < first.now.time + _SECOND_LOOK or not view.holds(first.direction):
                continue
            self.suspects.remove(suspect)
            again = [spot for spot in spots if spot.touches(first.direction, first.size)]
            logit = (first.logit + max((spot.logit for spot in again), default=-math.inf)) / 2
            if logit < SURE:
                is_same = station.doubt and station.doubt.touches(first.direction, first.size)
                station.doubt, station.doubts = first, station.doubts + 1 if is_same else 1
            elif not any(spot.touches(first.direction, first.size) for spot, _ in confirmed):
                confirmed.append((again[0], logit))
                self._report(again[0])
        return confirmed

    def _unrecognised(
        self, view: View, station: Station, before: View, is_stop: bool
    ) -> list[tuple[Spot, float]]:
        """A whole view that stays different is one change, unless they all are."""
        station.unlike, station.needs_stop, station.reference = station.unlike + 1, True, before
        if station.unlike < 2 or not is_stop:
            return []
        others = [verdict for each, _, verdict in self._recent if each is not station]
        self._adopt(view, station)
        if 2 * others.count(Verdict.ALIKE) < len(others):
            self._learn_anew(view.time)
            return []
        size = math.radians(max(view.lens.fov_deg))
        self._report(spot := Spot(view.axis, size, SURE, False, view, before, view.axis))
        return [(spot, SURE)]

    def _has_turned(self, station: Station, comparison: Comparison) -> bool:
        """Whether the base has, without odometry. If so, all that is known is turned with it."""
        if comparison.verdict in (Verdict.BLANK, Verdict.UNLIT):
            return False
        recent = [each for each in self._recent if each[0] is not station]
        self._recent.clear()
        self._recent.extend([*recent, (station, comparison.now, comparison.verdict)])
        views = [view for _, view, verdict in self._recent if verdict is not Verdict.ALIKE]
        # One view may look like another place by chance.
        if comparison.verdict is Verdict.ALIKE or len(views) < min(2, len(self._recent)):
            return False
        angle = self.earlier.find_turn(views)
        if angle is None:
            return False
        for view in {*self.earlier.views, *(each.view for each in self.reported)}:
            view.attitude = about_vertical(angle) @ view.attitude
        self._recent.clear()
        self.suspects.clear()
        self.is_unsaved, self.turns = True, self.turns + 1
        self.notices.append("the base has turned without odometry, and the memory turns with it")
        return True

    def _learn_anew(self, now: float) -> None:
        self._lost_at = now
        self._recent.clear()
        self.reported.clear()
        self.notices.append("the scene is not the one that it remembers, so it learns it anew")

    def _report(self, spot: Spot) -> None:
        self.reported.append(Reported(spot.now, spot.now.locate(spot.direction), spot.size))
        del self.reported[:-MOST_REPORTED]
        self.is_unsaved = True

    def _adopt(self, view: View, station: Station) -> None:
        self.retire(station)
        self.earlier.views.append(view)
        del self.earlier.views[:-MOST_REFERENCES]
        station.reference = station.latest = view
        station.needs_stop, station.unlike, station.doubts, self.is_unsaved = False, 0, 0, True

    @staticmethod
    def _is_own(view: View, other: View) -> bool:
        """Whether the other was taken from the same station."""
        near = (
            angle_between(view.attitude, other.attitude) < math.radians(min(view.lens.fov_deg)) / 8
        )
        return bool(near) and 0.8 < view.lens.half_width / other.lens.half_width < 1.25
