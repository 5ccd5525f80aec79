"""Measures how far a camera's pictures are behind the head, from the moves that they show.

A picture cannot begin to move before the head does. So the time from the start of a move to the
first picture that shows it bounds the lag, and pictures that long after its end show its end.
Times are exposures as `FrameClock` dates them, so a lag is what `latency` and stamps leave out.
"""

import math
from dataclasses import dataclass, field

from look_around_ros.errors import Fault
from look_around_ros.rig.appearance import Appearance
from look_around_ros.rig.freezing import Repeats
from look_around_ros.rig.setups import Setup
from look_around_ros.settings.motion import Pose

LONGEST_LAG = 5.0
"""Seconds for which a picture that shows no motion is suspected of being old."""
_LONGEST_WATCH = 30.0
_MOVES_TO_TRUST = 2


@dataclass(frozen=True)
class View:
    appearance: Appearance
    pose: Pose
    time: float


@dataclass
class History:
    """What the glimpses so far have shown about a camera. It outlasts an episode."""

    latest: View | None = None
    lag: float | None = None
    dated: bool = False
    """Whether frames on the way measure the latency just now, so that no lag is left out."""
    noisy: bool | None = None
    """Whether its frames always differ, even when nothing moves."""
    repeats: Repeats = field(default_factory=Repeats)


class Lag:
    """For one episode: which frames show the end of the latest move."""

    def __init__(self, setup: Setup, history: History, live: bool) -> None:
        self._setup, self._history, self._live = setup, history, live
        self._unseen_since: float | None = None
        """The start of the first move that the pictures have still not shown."""
        self._first_unseen_stop = math.inf
        self._moves_to_trust = _MOVES_TO_TRUST if live and history.lag is None else 0
        """Until these have shown in step, the first glimpse may be from before the episode."""
        self._forget_move()

    def _forget_move(self) -> None:
        self.start = -math.inf
        """The head was still where the latest glimpse was taken."""
        self.paused_at_start = 0.0
        self._onset: tuple[float, float] | None = None
        """The first exposure that showed the move, and the seconds of pause since its start."""
        self._last_motion: tuple[float, Appearance] | None = None
        self._watch = -math.inf
        self._watched: Appearance | None = None

    @property
    def needs_frames(self) -> bool:
        """Whether frames from the middle of the move would tell it anything."""
        if self._history.dated:
            return False
        return self._onset is None or (self._moves_to_trust > 0 and self._setup.shows_all_motion)

    def not_moved_by(self, time: float, paused: float) -> None:
        if time > self.start:
            self.start, self.paused_at_start = time, paused

    def see(self, appearance: Appearance, exposed: float, paused: float) -> None:
        """Take in a frame from after the start. `exposed` must not allow for our own pauses."""
        if self._history.latest is None:
            return
        if not self._setup.moved(appearance, self._history.latest.appearance):
            self._onset = None  # It was a passer-by, if anything.
        elif self._onset is None:
            self._onset = exposed, paused - self.paused_at_start
        if self._moves_to_trust and (
            self._last_motion is None or self._setup.moved(appearance, self._last_motion[1])
        ):
            self._last_motion = exposed, appearance

    def shown_from(self, stop: float, appearance: Appearance, hinted: float) -> float:
        """The exposure from which frames show the end of a move that ended at `stop`.

        `hinted` is a lag that the stamps suggest.
        """
        known = self._history.lag
        if self._history.dated:
            return stop
        if self._onset is not None:
            onset, paused = self._onset
            lag = onset - self.start - max(0.0, paused - LONGEST_LAG)
            # A recording does not wait, so there a slow start must not cost the glimpse.
            punctual = min(lag, math.inf if known is None else known) < self._setup.in_step
            return stop if punctual and not self._live else stop + lag
        if self._setup.shows_all_motion and (known is not None or appearance.flat):
            return stop + (known or 0.0)
        if not self._live:  # A recording does not wait, so one long wait stands for all.
            stop = self._first_unseen_stop = min(self._first_unseen_stop, stop)
        return stop + max(LONGEST_LAG, hinted if hinted < _LONGEST_WATCH else 0)

    def confirmed_from(self, stop: float, appearance: Appearance, paused: float) -> float:
        """Given a frame that is fit to take: the exposure until which it must stay the same.

        Motion out of step with the head may be that of an earlier move. Then this move is still
        to come, an earlier glimpse was wrong, and a Fault says so.
        """
        if self._history.dated:
            return stop
        if self._watched is None:
            self._watched, self._watch = appearance, self._seconds_to_watch(stop, paused)
        elif self._watch > 0 and self._setup.moved(appearance, self._watched):
            raise Fault(
                "the picture moved again while the head was still: the camera is seconds behind, "
                "and an earlier glimpse shows another pose. Raise latency"
            )
        return stop + self._watch

    def taken(self, after_move: bool) -> None:
        """A glimpse was taken, and the next move begins here."""
        if self._history.dated:
            self._moves_to_trust, self._unseen_since, self._first_unseen_stop = 0, None, math.inf
        elif after_move and self._onset is not None:
            lag, known = self._onset[0] - self._onset[1] - self.start, self._history.lag
            slow_to_show = not self._setup.shows_all_motion and known is not None
            self._history.lag = min(lag, known or 0.0) if slow_to_show else lag
            self._moves_to_trust = 0 if self._watch > 0 else max(0, self._moves_to_trust - 1)
            self._unseen_since, self._first_unseen_stop = None, math.inf
        elif after_move and self._unseen_since is None:
            self._unseen_since = self.start
        self._forget_move()

    def _seconds_to_watch(self, stop: float, paused: float) -> float:
        if self._onset is None or not self._live:
            return -math.inf
        onset, paused_before_onset = self._onset
        if self._unseen_since is not None and self._history.lag is None:
            return min(onset - self._unseen_since, _LONGEST_WATCH)
        slack = self._setup.in_step
        out_of_step = onset - paused_before_onset - self.start > slack
        if self._setup.shows_all_motion and self._last_motion:
            out_of_step |= abs(self._last_motion[0] - stop) > slack + paused - self.paused_at_start
        return LONGEST_LAG if out_of_step and self._moves_to_trust else -math.inf
