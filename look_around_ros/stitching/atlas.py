"""The keyframes of a scene and the links between them."""

import math

import numpy as np

from look_around_ros.geometry.neck import angle_between
from look_around_ros.stitching import adjustment, colours
from look_around_ros.stitching.keyframe import (
    SAMPLES,
    Keyframe,
    about_vertical,
    most_varied,
    overlaps,
)
from look_around_ros.stitching.matching import Link, Unmatched, match
from look_around_ros.stitching.optics import Floats, Optics

MOST_KEYFRAMES, MOST_BYTES, MOST_LAYERS = 1500, 768 * 2**20, 12
"""The last is how many times over the keyframes may cover the sphere."""
STALE_SECONDS = 30.0
_NEW_SHARE, _BETTER_SHARE, _BETTER = 0.07, 0.35, 0.6
_PLAIN_TURN = math.radians(6)
"""Beyond backlash and poor encoders."""
_JUMPS = [sign * size for size in (0.4, 0.8, 1.2, 1.6) for sign in (1, -1)]
"""Turns of the base to try, in half widths of a frame, when one does not show what it should."""
_MOST_ADJUSTED_ON_THE_WAY = 250


class Atlas:
    def __init__(self) -> None:
        self.keyframes: list[Keyframe] = []
        """In the order of time."""
        self.optics, self.vignetting = Optics(), colours.NO_VIGNETTING
        self.turn = 0.0
        """Radians by which the base has turned without the stated poses showing it."""
        self.base_turns = False
        self._doubt = adjustment.USUAL_DOUBT
        self._links: dict[frozenset[Keyframe], Link] = {}
        self._failed: dict[frozenset[Keyframe], Floats] = {}
        """How the two stood to each other when no link was found."""
        self._previous: Keyframe | None = None
        self._unadjusted, self._is_finished = 0, True

    def place(self, frame: Keyframe) -> Link | Unmatched:
        """Align a frame with the keyframe that holds most of it, or else leave it at its prior."""
        frame.turn = self.turn
        frame.attitude = frame.prior
        previous, self._previous = self._previous, frame
        if previous and previous.stated[:, 2] @ frame.stated[:, 2] > math.cos(
            1.5 * math.atan(frame.radius)
        ):
            frame.attitude = previous.attitude @ previous.stated.T @ frame.stated
        guess = frame.attitude
        found = self._link_from(frame, guess, 2)
        for jump in _JUMPS if found is Unmatched.DIFFERENT else ():
            further = self._link_from(
                frame, about_vertical(jump * frame.lens.half_width) @ guess, 1
            )
            if isinstance(further, Link):
                found = further
                break
        if isinstance(found, Link):
            if self.base_turns:
                self.turn = frame.turn = frame.turn + adjustment.offsets([frame])[0, 2]
            colours.match_sharpness(frame, found.first, self.optics)
        is_close = angle_between(frame.attitude, frame.prior) < 0.4 * frame.pixel
        if is_close or not isinstance(found, Link):
            frame.attitude = frame.prior
        return found

    def wants(self, frame: Keyframe) -> bool:
        """Whether a placed frame shows much that is new, better or later, or fills a hole."""
        share, unseen = self._own_share(frame)
        if share >= _NEW_SHARE or len(unseen) < 2:
            return share >= _NEW_SHARE
        beyond = 1.02 * unseen / abs(unseen).max(1, keepdims=True)
        return bool(overlaps(frame, self.keyframes, self.optics, beyond)[1].any(0).sum() >= 2)

    def keep(self, frame: Keyframe, first_link: Link | Unmatched, links: int) -> list[Keyframe]:
        """Make a placed frame a keyframe, with up to so many `links`. Returns those it ousts."""
        self.keyframes.append(frame)
        if isinstance(first_link, Link):
            self._links[frozenset((first_link.first, frame))] = first_link
        self._link_around(frame, links)
        self._unadjusted, self._is_finished = self._unadjusted + 1, False
        lens, ousted = frame.lens, []
        sphere = math.pi / math.asin(
            math.sin(math.atan(lens.half_width)) * math.sin(math.atan(lens.half_height))
        )
        while len(self.keyframes) > min(MOST_LAYERS * sphere, MOST_KEYFRAMES) or (
            sum(kept.nbytes for kept in self.keyframes) > MOST_BYTES
        ):
            ousted.append(self._oust())
        return ousted

    def adjust_if_due(self) -> bool:
        """Ever more seldom as the keyframes grow, so that the cost for each stays the same."""
        count = len(self.keyframes)
        if not self._unadjusted or count > _MOST_ADJUSTED_ON_THE_WAY:
            return False
        has_slipped = abs(adjustment.offsets(self.keyframes[-1:])[0, 2]) > _PLAIN_TURN
        if self._unadjusted < (max(3, count // 12) if has_slipped else max(4, count // 2)):
            return False
        self._adjust()
        self.vignetting = colours.match_all(self.keyframes, self.optics, is_final=False)
        return True

    def finish(self) -> bool:
        """Do all that can be done for poses and colours. Returns whether there was anything."""
        if self._is_finished:
            return False
        for _ in range(3):
            before = self.optics
            if self._unadjusted:
                self._adjust()
            if abs(np.subtract(before, self.optics)[:2]).max() > 0.02:
                self._failed.clear()
            count = len(self._links)
            for frame in self.keyframes:
                self._link_around(frame, 3)
            self._unadjusted = len(self._links) - count
            if not self._unadjusted:
                break
        if self._unadjusted:
            self._adjust()
        self.vignetting = colours.match_all(self.keyframes, self.optics, is_final=True)
        self._is_finished = True
        return True

    def _link_from(self, frame: Keyframe, guess: Floats, tries: int) -> Link | Unmatched:
        frame.attitude, outcomes = guess, set()
        near, held = overlaps(frame, self.keyframes, self.optics)
        for other in (near[i] for i in most_varied(held, tries)):
            frame.attitude = guess
            if isinstance(found := self._link(other, frame, frame.prior), Link):
                return found
            outcomes.add(found)
        return Unmatched.DIFFERENT if outcomes == {Unmatched.DIFFERENT} else Unmatched.BLANK

    def _link(self, first: Keyframe, second: Keyframe, trusted: Floats) -> Link | Unmatched:
        """Turns the second onto the first. A few points may not take it far from `trusted`."""
        found = match(first, second, self.optics, self._doubt)
        if isinstance(found, Link):
            adjustment.fit_second(found, self.optics)
            if not found.is_wide and angle_between(second.attitude, trusted) > 4.5 * self._doubt:
                return Unmatched.BLANK
        return found

    def _link_around(self, frame: Keyframe, count: int) -> None:
        near, held = overlaps(frame, self.keyframes, self.optics)
        linked = [i for i, other in enumerate(near) if frozenset((frame, other)) in self._links]
        for other in (near[i] for i in most_varied(held, count, linked)):
            pair, attitude = frozenset((frame, other)), frame.attitude
            first, second = sorted(pair, key=lambda keyframe: keyframe.number)
            between = first.attitude.T @ second.attitude
            if (
                pair in self._failed
                and angle_between(self._failed[pair], between) < 3 * frame.pixel
            ):
                continue
            found = self._link(other, frame, attitude)
            frame.attitude = attitude
            if isinstance(found, Link):
                self._links[pair] = found
            else:
                self._failed[pair] = between

    def _adjust(self) -> None:
        self._unadjusted = 0
        if not self._links:
            return
        frames, links = self.keyframes, list(self._links.values())
        self.optics, self._doubt = adjustment.adjust(frames, links, self.optics, self.base_turns)
        linked = sorted(frozenset.union(*self._links), key=lambda frame: frame.number)
        if not self.base_turns and len(linked) >= 4:
            pans, few = adjustment.offsets(linked)[:, 2], min(3, len(linked) // 2)
            if abs(np.median(pans[-few:]) - np.median(pans[:few])) > _PLAIN_TURN:
                self.base_turns = True
                for frame in frames:
                    frame.attitude = about_vertical(-pans[0]) @ frame.attitude
                self._adjust()
        elif self.base_turns:
            for frame, offset in zip(frames, adjustment.offsets(frames), strict=True):
                frame.turn += offset[2]
            self.turn = frames[-1].turn
        self._previous = frames[-1]

    def _own_share(self, frame: Keyframe) -> tuple[float, Floats]:
        """How much of it no keyframe shows, and at which points.

        What they show worse, or showed long ago, counts a little.
        """
        near, held = overlaps(frame, self.keyframes, self.optics)
        as_good = [
            other.flaws < frame.flaws + _BETTER and other.time > frame.time - STALE_SECONDS
            for other in near
        ]
        unseen, better = ~held.any(0), 1 - held[as_good].any(0).mean()
        return float(max(unseen.mean(), better * _NEW_SHARE / _BETTER_SHARE)), SAMPLES[unseen]

    def _oust(self) -> Keyframe:
        """Of the oldest keyframes and the most crowded, the one that will be missed least."""
        frames = self.keyframes[:-1]
        axes = np.array([frame.attitude[:, 2] for frame in self.keyframes], np.float32)
        crowding = np.exp((axes[:-1] @ axes.T - 1) * 8 / self.keyframes[-1].radius ** 2).sum(1)
        candidates = frames[:2] + [frames[i] for i in np.argsort(-crowding)[:6]]
        ousted = min(
            candidates, key=lambda frame: (round(self._own_share(frame)[0], 3), frame.number)
        )
        self.keyframes.remove(ousted)
        self._links = {pair: link for pair, link in self._links.items() if ousted not in pair}
        self._failed = {pair: how for pair, how in self._failed.items() if ousted not in pair}
        return ousted
