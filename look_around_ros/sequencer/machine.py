"""The order of an episode's events. It needs neither ROS nor torch, and it has no clock.

start → MOVING → LOOKING → DECIDING → (RETURNING) → SAVING → FINISHED
           ↑___________________|
`stop` and `fail` end it from any of these, as STOPPED or FAULT.
"""

import enum

from look_around_ros.rig.route import Route
from look_around_ros.settings.motion import Head, Pose


class Phase(enum.Enum):
    STARTING = "starting"
    MOVING = "moving"
    LOOKING = "looking"
    DECIDING = "deciding"
    RETURNING = "returning"
    SAVING = "saving"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAULT = "fault"


class Sequencer:
    """Each event returns whether it was due. A late, early or repeated one changes nothing."""

    def __init__(self, head: Head, return_to_start: bool = False) -> None:
        self.head, self.phase = head, Phase.STARTING
        self._return_to_start = return_to_start
        self._first_pose: Pose | None = None
        self.step = 0
        """The number of glimpses before the one that is being taken."""
        self.route: Route | None = None
        """Of this step. The first has none: it looks from wherever the head is."""
        self.pose: Pose | None = None
        """Where the head last arrived, as measured."""
        self._last_target = Pose(0.0, 0.0)
        self.reason = ""
        """Why the looking is over."""

    @property
    def looking(self) -> bool:
        """Whether the head may still be moved."""
        return self.phase not in (Phase.SAVING, Phase.FINISHED, Phase.STOPPED, Phase.FAULT)

    @property
    def over(self) -> bool:
        return not self.looking and self.phase is not Phase.SAVING

    @property
    def displacement(self) -> Pose:
        """The latest move or revision, from the previous target, so that errors do not add up.

        A continuous route may be cut short, so the move after it is from where it arrived.
        """
        return self.head.move(self._last_target, self.route.end) if self.route else Pose(0.0, 0.0)

    def start(self) -> bool:
        return self._advance(Phase.STARTING, Phase.MOVING)

    def arrive(self, pose: Pose) -> bool:
        returned = self._advance(Phase.RETURNING, Phase.SAVING)
        if due := returned or self._advance(Phase.MOVING, Phase.LOOKING):
            self.pose, self._first_pose = pose, self._first_pose or pose
        return due

    def see(self) -> bool:
        return self._advance(Phase.LOOKING, Phase.DECIDING)

    def decide(self, best: Pose | None, ended: str | None, route: Route | None = None) -> bool:
        """Go on to `best`, straight or by a continuous `route`, unless the episode has `ended`.

        Raises Fault for a pose or a route that is beyond the head.
        """
        if self.phase is not Phase.DECIDING:
            return False
        assert self.pose is not None
        straight = self.route if self.route and not self.route.continuous else None
        self._last_target = straight.end if straight else self.pose
        if ended or best is None:
            self.phase, self.reason = Phase.SAVING, ended or "nothing new within reach"
            if self._return_to_start and self.route and self._first_pose:
                home = self.head.clamp(self._first_pose)
                self.route = Route.direct(self.head, self._last_target, home)
                self.phase, self.step = Phase.RETURNING, self.step + 1
        else:
            if route:
                route.check(self.head)
            self.route = route or Route.direct(self.head, self._last_target, best)
            self.phase, self.step = Phase.MOVING, self.step + 1
        return True

    def revise(self, route: Route) -> bool:
        """Replace the continuous route that is being followed. Raises Fault as `decide` does."""
        earlier = self.route
        if self.phase is not Phase.MOVING or not (earlier and earlier.shared_seconds(route)):
            return False
        route.check(self.head)
        self._last_target, self.route = earlier.end, route
        return True

    def save(self) -> bool:
        """The files exist."""
        return self._advance(Phase.SAVING, Phase.FINISHED)

    def stop(self, reason: str) -> bool:
        """While the files are written, there is nothing left to stop."""
        if due := self.looking:
            self.phase, self.reason = Phase.STOPPED, reason
        return due

    def fail(self, reason: str) -> bool:
        if due := not self.over:
            self.phase, self.reason = Phase.FAULT, reason
        return due

    def _advance(self, expected: Phase, following: Phase) -> bool:
        if due := self.phase is expected:
            self.phase = following
        return due
