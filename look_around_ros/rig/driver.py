"""Turns relative moves into absolute commands, within the limits, and tells of arrival."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from look_around_ros.errors import Fault
from look_around_ros.rig.joints import STILL, JointTracker
from look_around_ros.settings.motion import Head, Pose, wrap
from look_around_ros.settings.rig import Rig

_RESEND = 0.5
"""Seconds without motion after which a command is taken to be lost."""
_LONGEST_TICK = 0.05
_MOST_LEAD = 0.3
"""Seconds of travel by which streamed setpoints may run ahead of the head."""
_FIRST_FEEDBACK = 3.0
"""Seconds allowed for a new subscription to be discovered."""


@dataclass(frozen=True)
class Command:
    angles: dict[str, float]
    """Of all the rig's joints, in order."""
    seconds: float
    speed: float


class Driver:
    """One episode's motion. It boots disarmed: only step 0, which moves nothing, arms it.

    Call `tick` often. It and `move` raise Fault, after which the owner calls `hold`.
    """

    def __init__(
        self, rig: Rig, head: Head, send: Callable[[Command], None], parked: Pose | None = None
    ) -> None:
        """`parked` is where an earlier episode left a rig without feedback."""
        self.rig, self.head, self._send = rig, head, send
        self.joints = JointTracker(rig)
        self.step = -1
        self.arrival: Pose | None = None
        """The measured pose, once the head has settled at this step's target."""
        self.setpoint = parked
        """Where the head should be by now."""
        self._target: Pose | None = None
        self._origin = Pose(0.0, 0.0)
        self._held: dict[str, float] = {}
        self._streams = rig.command in ("array", "float")
        self._stopped = False
        self._began = self._due = self._ticked = self._sent = 0.0

    def move(self, step: int, displacement: Pose, now: float) -> None:
        """Apply each step once, in order. A repeat changes nothing."""
        if step <= self.step or self._stopped:
            return
        if step != self.step + 1 or (step > 0 and self.arrival is None):
            raise Fault(f"move {step} is out of turn, as after a node's restart")
        if not all(map(math.isfinite, displacement)) or (step == 0 and any(displacement)):
            raise Fault(f"move {step} is not a possible displacement: {displacement}")
        self._began = self._due = self._ticked = now
        if self._target is not None:
            self._go(Pose(*(a + b for a, b in zip(self._target, displacement, strict=True))), now)
        elif not self.rig.feedback and self.setpoint is None:
            # A stepper may have been left anywhere: send it home, and allow it a whole turn.
            self.setpoint = self.head.clamp(Pose(0.0, 0.0))
            self._command(self.setpoint, math.tau / self.head.speed, now)
            self._due = now + math.tau / self.head.speed
        self.step, self.arrival = step, None

    def tick(self, now: float) -> Pose | None:
        """Returns the measured pose on the one tick at which the head has arrived."""
        if self.step < 0 or self._stopped:
            return None
        if not self.rig.feedback and self.setpoint is not None:
            angles = self.rig.angles(self.setpoint)
            self.joints.update(angles, angles.values(), now)
        if self.joints.missing and now - self._began < _FIRST_FEEDBACK + self.rig.timeout:
            return None
        self._check_feedback(now)
        if self.arrival is not None:
            return None
        if self._target is not None:
            self._advance(self._target, now)
        if self._there() and self.joints.at_rest(self._due):
            pan, tilt = self.joints.pose
            self.arrival = Pose(wrap(pan) if self.head.pan.continuous else pan, tilt)
            if self._target is None:
                self._rebase(self.arrival)
            return self.arrival
        if now > self._due + 2 * (self._due - self._began) + self.rig.settle + 5 * self.rig.timeout:
            raise Fault("the head does not come to rest at its target")
        return None

    def hold(self, now: float) -> bool:
        """Stop a move where it is, and take no other. Returns whether one had to be stopped."""
        moving = self._target is not None and self.arrival is None and not self._stopped
        self._stopped = True
        if not moving or self.setpoint is None:
            return False
        # Doubtful readings could send the head anywhere, which the setpoint cannot.
        trusted = self.rig.feedback and not self.joints.doubted(now)
        here = self.joints.pose if trusted else self._origin
        stop = here if trusted and (not self._streams or self._idle() > _RESEND) else self.setpoint
        way = max(self.head.distance(here, end) for end in (self.setpoint, self.head.clamp(stop)))
        self.setpoint = stop
        self._command(stop, 0.2 + way / self.head.speed, now)
        return True

    def _rebase(self, pose: Pose) -> None:
        outside = self.head.distance(pose, self.head.clamp(pose))
        if self._streams and outside > math.radians(self.rig.tolerance):
            raise Fault(
                "the head is outside its limits, and this controller would jump back: "
                "move it inside first"
            )
        self._target = self.setpoint = pose
        moved = self.rig.angles(pose)
        self._held = {name: a for name, a in self.joints.angles.items() if name not in moved}

    def _go(self, target: Pose, now: float) -> None:
        if not self.head.holds(*target):
            raise Fault(
                "refused a move to pan {:.1f}, tilt {:.1f}: outside the limits".format(
                    *target.degrees()
                )
            )
        assert self._target is not None
        self._target, self._origin = self.head.clamp(target), self.joints.pose
        distances = (self.head.distance(start, target) for start in (self._origin, self.setpoint))
        self._due = now + max(distances) / self.head.speed
        if not self._streams:
            self._command(target, self._due - now, now)

    def _advance(self, target: Pose, now: float) -> None:
        """Carry the setpoint on at the rig's speed, and see that the head follows."""
        assert self.setpoint is not None
        head, pose = self.head, self.joints.pose
        reach = head.speed * (
            min(now - self._ticked, _LONGEST_TICK) if self._streams else now - self._ticked
        )
        self._ticked = now
        left, short = (head.distance(start, target) for start in (self.setpoint, pose))
        lead = head.speed * (_MOST_LEAD + now - self.joints.heard)
        if short - left < lead + math.radians(self.rig.tolerance):
            steps = zip(self.setpoint, head.move(self.setpoint, target), strict=True)
            self.setpoint = (
                target if left <= reach else Pose(*(a + d * reach / left for a, d in steps))
            )
        if self._streams:
            self._command(self.setpoint, _LONGEST_TICK, now)
        if self._near(target):
            return
        if self._idle() > 2 * self.rig.timeout + 2 * STILL / head.speed:
            raise Fault(
                f"the head stalled {math.degrees(short):.1f} degrees from its target, "
                "or its controller refuses our commands"
            )
        if not self._streams and min(self._idle(), now - self._sent) > _RESEND:
            self._command(target, short / head.speed, now)

    def _check_feedback(self, now: float) -> None:
        if complaint := self.joints.complaint(now):
            raise Fault(complaint)
        for name, angle in self._held.items():
            if abs(self.joints.angles[name] - angle) > math.radians(self.rig.tolerance):
                self._held[name] = self.joints.angles[name]
                raise Fault(f"joint {name}, which should stay still, was moved")

    def _there(self) -> bool:
        if self._target is None:
            return True
        return self._near(self._target) and (self.setpoint == self._target or not self._streams)

    def _near(self, target: Pose) -> bool:
        return bool(
            self.head.distance(self.joints.pose, target) <= math.radians(self.rig.tolerance)
        )

    def _idle(self) -> float:
        """For how long the readings have shown no motion since this move began."""
        return self.joints.heard - max(self.joints.still_since, self._began)

    def _command(self, pose: Pose, seconds: float, now: float) -> None:
        """The one way out to the rig, so the one place where limits have to hold."""
        angles = self._held | self.rig.angles(self.head.clamp(pose))
        if self.head.pan.continuous and not self.joints.missing:
            reported = self.joints.angles[self.rig.pan_joint]
            angles[self.rig.pan_joint] = reported + wrap(angles[self.rig.pan_joint] - reported)
        self._sent = now
        ordered = {name: angles[name] for name in self.rig.joints}
        self._send(Command(ordered, max(seconds, _LONGEST_TICK), self.head.speed))
