"""Whether a head gets to its target, or stalls on the way. Times are on a steady clock."""

import math

from look_around_ros.errors import Fault
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.settings.rig import Rig

_PROGRESS = math.radians(0.05)


class Approach:
    """One move. A slow head is waited for as long as it makes progress."""

    def __init__(self, rig: Rig, speed: float, now: float) -> None:
        self._rig = rig
        self.progressed = now
        """When the head last got nearer to its target."""
        self._nearest = math.inf
        self._along = -math.inf
        self._slowness = 2 * STILL / speed
        """Seconds that even an obedient head takes to show that it moves."""

    @property
    def patience(self) -> float:
        """Seconds without progress that are a stall."""
        return 2 * self._rig.timeout + self._slowness

    def there(self, short: float, joints: JointTracker, now: float) -> bool:
        """Whether a head that is `short` of its target has got as near as it will.

        Raises Fault if it has stalled outside the tolerance.
        """
        if short < self._nearest - _PROGRESS:
            self._nearest, self.progressed = short, now
        if short <= math.radians(self._rig.tolerance):
            return short <= STILL or now - self.progressed >= self._rig.settle
        self._check_stall(f"{math.degrees(short):.1f} degrees from its target", joints, now)
        return False

    def on_route(self, seconds: float, joints: JointTracker, now: float) -> None:
        """The head is so many `seconds` along its route. Raises Fault if it has stalled."""
        if seconds > self._along:
            self._along, self.progressed = seconds, now
        self._check_stall("on its route", joints, now)

    def _check_stall(self, where: str, joints: JointTracker, now: float) -> None:
        if min(now - self.progressed, joints.heard - joints.still_since) > self.patience:
            raise Fault(
                f"the head stalled {where}, or its controller is inactive or refuses our commands"
            )

    def check(self, now: float) -> None:
        """Raises Fault once the arrival is overdue."""
        if now - self.progressed > self._rig.settle + 5 * self._rig.timeout + self._slowness:
            raise Fault("the head does not come to rest at its target")
