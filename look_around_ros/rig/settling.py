"""Whether a picture's motion, exposure and focus have settled, judged from the latest frames."""

from collections import deque
from typing import NamedTuple

from look_around_ros.rig.appearance import Appearance, Comparison
from look_around_ros.rig.setups import Setup
from look_around_ros.settings.rig import Rig

REST_SPAN = 0.09
"""Least seconds between two frames that are compared for motion."""
_FOCUS_SPAN = 0.6
"""Seconds over which sharpness is compared, since a hunting lens lingers where it turns round."""
_EXPOSURE_PATIENCE, _FOCUS_PATIENCE = 2.0, 4.0


class Look(NamedTuple):
    appearance: Appearance
    exposed: float


class Settling:
    def __init__(self, rig: Rig, setup: Setup) -> None:
        self._rig, self._setup = rig, setup
        self.looks: deque[Look] = deque(maxlen=60)

    @property
    def earlier(self) -> Appearance | None:
        """The latest frame that is far enough from the newest to show motion."""
        cutoff = self.looks[-1].exposed - REST_SPAN
        return next((old.appearance for old in reversed(self.looks) if old.exposed <= cutoff), None)

    @property
    def noisy(self) -> bool:
        """Whether the newest frames, which are at rest, show a sensor's noise."""
        *others, newest = (look.appearance for look in list(self.looks)[-3:])
        return any(Comparison(newest, other).only_noise for other in others)

    def doubt(self, stop: float, waited: float) -> str:
        """Why the newest frame has not settled. Those exposed from `stop` on show no move.

        What never settles, motion of the whole picture aside, is let pass once we have `waited`
        long enough, and before the glimpse is overdue.
        """
        (newest, exposed), earlier, timeout = self.looks[-1], self.earlier, self._rig.timeout
        if earlier is None:
            return "too few frames have come to tell whether the picture is at rest"
        comparison = Comparison(newest, earlier)
        wary = max(waited, 0.0) < min(self._setup.local_motion_patience, 4 * timeout)
        if not comparison.at_rest or (wary and comparison.anything_moved):
            return "the picture does not come to rest"
        if comparison.exposure_changed and waited < min(_EXPOSURE_PATIENCE, 3 * timeout):
            return "the exposure is still changing"
        since = max(exposed - _FOCUS_SPAN, stop)
        rested = [look.appearance for look in self.looks if look.exposed >= since][:-1]
        samples = [earlier, *rested[:: len(rested) // 6 + 1]]
        if waited < min(_FOCUS_PATIENCE, 4 * timeout) and any(
            Comparison(newest, other).focus_changed for other in samples
        ):
            return "the focus is still changing"
        return ""
