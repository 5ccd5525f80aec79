"""The sequencer of a graph, whose steps other nodes carry out. Times are on a steady clock."""

import dataclasses
import json
import math
import secrets
import time
from collections.abc import Callable
from typing import Any

from look_around_ros.errors import InputError
from look_around_ros.rig import pace, protocol
from look_around_ros.rig.driver import STILL_HOMING, Motion
from look_around_ros.rig.peers import SILENCE, Heartbeat, Peers
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.rig.route import Route
from look_around_ros.sequencer.machine import Phase, Sequencer
from look_around_ros.sequencer.outcome import Outcome
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Head, Pose
from look_around_ros.settings.request import Request

WAITING_FOR_NODES = "waiting for "
_RESEND = 1.0
"""Seconds. Every node answers a repeat with its last answer, so a lost message only delays."""
_LONGEST_ANSWER = 60.0
_LONGEST_SAVE = 600.0
_TIMED_ON_PATROL = 32
"""Decisions. Every announcement carries their times."""
LONGEST_STOP = 2 * SILENCE
_NOT_STOPPED = "the head has not been seen to stop"
_HOMING = "nothing can stop the rig on its way home"
_WRITERS = ("reconstruction", "recorder")
_ENDINGS = {
    Phase.FINISHED: protocol.FINISHED,
    Phase.STOPPED: protocol.STOPPED,
    Phase.FAULT: protocol.FAULT,
}


class Supervisor:
    """Feeds the nodes' answers and heartbeats to a Sequencer, and announces each of its phases."""

    def __init__(
        self,
        graph: Graph,
        now: float,
        clock_ns: Callable[[], int],
        announce: Callable[[EpisodeState], None],
        send_move: Callable[[EpisodeState, Pose], None],
    ) -> None:
        self._graph, self._clock_ns = graph, clock_ns
        self._announce, self._send_move = announce, send_move
        self.peers = Peers("policy", graph.nodes, now)
        self.peers.rest()
        self.state = EpisodeState()
        self._sequencer: Sequencer | None = None
        self._sent, self._deadline = now, math.inf
        self._ended = math.inf
        self._commanded = False
        """Whether this episode has sent a move."""
        self.is_patrol = False

    @property
    def running(self) -> bool:
        return self.state.status == protocol.RUNNING

    @property
    def motion(self) -> Motion | None:
        """What the driver says of the head, once it has joined the latest episode."""
        reported = self.peers.value("driver", "motion")
        return Motion(reported) if reported and self._joined("driver") else None

    @property
    def stopping(self) -> bool:
        """Whether, after an episode's end, the driver may yet report that the head has stopped."""
        return bool(self.not_stopped_reason) and self.motion not in (Motion.HOMING, Motion.LOST)

    @property
    def not_stopped_reason(self) -> str:
        """Why the head may be moving. A user's own driver is taken at its word."""
        if self.motion is Motion.STOPPED or not (self._commanded and self._graph.options.driver):
            return ""
        return _HOMING if self.motion is Motion.HOMING else _NOT_STOPPED

    def outcome(self, now: float) -> Outcome | None:
        """Of the latest episode, once the head has stopped and what was seen is saved."""
        if self.running:
            return None
        if self.state.status != protocol.FINISHED:
            silent, waited = self.peers.silent(now), now - self._ended
            if self.stopping and waited < LONGEST_STOP:
                return None
            if set(self._writing()) - set(silent) and waited < _LONGEST_SAVE:
                return None
        return self.outcome_so_far()

    def outcome_so_far(self) -> Outcome:
        state = self.state
        frame = self.peers.value("reconstruction", "frame") if state.folder else ""
        rows = self.peers.value("reconstruction", "findings") if state.folder else ""
        findings = protocol.read_findings(json.loads(rows or "[]"))
        if state.status == protocol.FINISHED:
            return Outcome(True, state.reason, state.episode, state.folder, frame, False, findings)
        beats = (self.peers.latest[role] for role in _WRITERS if self._joined(role))
        troubles = [self.not_stopped_reason, *(beat.message for beat in beats if beat.failed)]
        reason = "; ".join(dict.fromkeys(filter(None, [state.reason, *troubles])))
        held = state.status == protocol.STOPPED and not self.not_stopped_reason
        return Outcome(False, reason, state.episode, state.folder, frame, held, findings)

    def not_ready_reason(self, now: float) -> str:
        peers, spent = self.peers, () if self.running else self.state.tickets
        behind = [role for role in peers.roles if peers.value(role, "ticket") in spent]
        if absent := dict.fromkeys(peers.unheard() + peers.silent(now) + behind):
            return WAITING_FOR_NODES + ", ".join(f"{role}_node" for role in absent)
        if not self.running and self.motion is Motion.HOMING:  # Its own word may be under way.
            return STILL_HOMING
        return next(filter(None, (peers.value(role, "obstacle") for role in peers.roles)), "")

    def start(self, head: Head, now: float, request: Request) -> None:
        """Raises InputError for a request that this graph cannot carry out."""
        if request.options.capture == protocol.MOVING and not self._graph.options.driver:
            raise InputError("capture moving needs driver_node, and this graph has driver false")
        graph, peers = request.applied_to(self._graph), self.peers
        wanted, example = graph.captures_moving, _packed(request.example)
        unable = "" if graph.rig.feedback else "the rig reports no angles"
        moving = wanted and not unable
        head = pace.routed(graph.rig, head) if moving else head
        self._sequencer = Sequencer(head, graph.options.return_to_start)
        self._commanded, self._ended = False, math.inf
        self.is_patrol = graph.purpose.patrol
        peers.begin_episode(now)
        self._deadline = now + _LONGEST_ANSWER
        self.state = EpisodeState(
            time.strftime("%Y%m%d-%H%M%S-") + secrets.token_hex(2),
            head=head,
            budget=graph.budget,
            subject=self._graph.rig.subject,
            agent=peers.value("reconstruction", "agent"),
            policy=peers.value("reconstruction", "policy"),
            tickets=tuple(peers.value(role, "ticket") for role in peers.roles),
            move_stamp_ns=self.state.move_stamp_ns,
            capture=protocol.MOVING if moving else protocol.STILL,
            still_because=unable if wanted else "",
            purpose=request.purpose,
            example=example,
        )
        self._publish(now)

    def stop(self, reason: str, now: float) -> None:
        """Before any episode, it calls off an autostart."""
        if self._sequencer is None:
            self.state = EpisodeState(status=protocol.STOPPED, reason=reason)
            self._announce(self.state)
        elif self._sequencer.stop(reason):
            self._publish(now)

    def fail(self, reason: str, now: float) -> None:
        if self._sequencer and self._sequencer.fail(reason):
            self._publish(now)

    def arrive(self, pose: Pose, now: float) -> None:
        """The answer to the latest move."""
        if self._sequencer and self._sequencer.arrive(pose):
            if self._sequencer.phase is Phase.SAVING:
                self._deadline = now + _LONGEST_SAVE
            self._publish(now)

    def decide(
        self,
        best: Pose | None,
        ended: str | None,
        taken_ms: float,
        now: float,
        route: Route | None = None,
    ) -> bool:
        """The agent's answer to the latest glimpse. Returns whether it was due."""
        sequencer = self._sequencer
        if not (sequencer and sequencer.see() and sequencer.decide(best, ended, route)):
            return False
        decision_ms = (*self.state.decision_ms, round(taken_ms, 2))
        if self.is_patrol:
            decision_ms = decision_ms[:_TIMED_ON_PATROL]
        if sequencer.looking:
            self._move(sequencer, now, decision_ms=decision_ms)
        else:
            self._deadline = now + _LONGEST_SAVE
            self._publish(now, decision_ms=decision_ms)
        return True

    def revise(self, route: Route, now: float) -> None:
        """The agent's change to the route that the head is following."""
        if self._sequencer and self._sequencer.revise(route):
            self._move(self._sequencer, now)

    def hear(self, beat: Heartbeat) -> None:
        self.peers.hear(beat)
        self._fall_back(beat.heard)
        self.tick(beat.heard)
        if not self.running and self._folder() not in ("", self.state.folder):
            self._publish(beat.heard)

    def tick(self, now: float) -> None:
        """Call it five times a second in an episode."""
        peers, sequencer = self.peers, self._sequencer
        peers.tick(now)
        if sequencer is None or sequencer.over:
            return
        if self.motion in (Motion.MOVING, Motion.HOMING):  # However slowly, it makes progress.
            self._deadline = max(self._deadline, now + _LONGEST_ANSWER)
        if trouble := peers.trouble(self.state.episode, now) or self._overdue(sequencer, now):
            sequencer.fail(trouble)
            self._publish(now)
        elif sequencer.phase is Phase.SAVING:
            if all(self._closed(role) for role in _WRITERS if role in peers.roles):
                sequencer.save()
                self._publish(now)
        elif sequencer.phase is Phase.STARTING:
            if all(map(self._joined, peers.roles)):
                sequencer.start()
                self._move(sequencer, now, example="")
        elif now - self._sent > _RESEND:
            self._publish(now)

    def _fall_back(self, now: float) -> None:
        """To stops, once the camera says that it cannot place frames on the way."""
        reason = self.peers.value("camera", "still") if self._joined("camera") else ""
        if reason and self.running and self.state.capture == protocol.MOVING:
            self._publish(now, capture=protocol.STILL, still_because=reason)

    def _move(self, sequencer: Sequencer, now: float, **changes: Any) -> None:
        travel = sequencer.route.seconds if sequencer.route else 0.0
        patience = travel + sequencer.head.pause + 10 * self._graph.rig.timeout
        self._deadline = now + 4 * patience + _LONGEST_ANSWER
        stamp = protocol.next_stamp(self._clock_ns(), self.state.move_stamp_ns)
        self._publish(now, move_stamp_ns=stamp, **changes)

    def _publish(self, now: float, **changes: Any) -> None:
        """The sequencer's state, with `changes` to the rest."""
        sequencer = self._sequencer
        assert sequencer is not None
        self._sent, route = now, sequencer.route
        self.state = dataclasses.replace(
            self.state,
            status=_ENDINGS.get(sequencer.phase, protocol.RUNNING),
            reason=sequencer.reason,
            phase=sequencer.phase.value,
            step=sequencer.step,
            pose=sequencer.pose,
            route=route if route and route.continuous and sequencer.phase is Phase.MOVING else None,
            folder=self._folder() if sequencer.over else "",
            **changes,
        )
        if sequencer.over:
            self._ended = min(self._ended, now)
            self.peers.rest()
        self._announce(self.state)
        if sequencer.phase in (Phase.MOVING, Phase.RETURNING):
            self._commanded = True
            self._send_move(self.state, sequencer.displacement)

    def _overdue(self, sequencer: Sequencer, now: float) -> str | None:
        if now <= self._deadline:
            return None
        return f"no answer to move {sequencer.step}" if sequencer.looking else "saving does not end"

    def _joined(self, role: str) -> bool:
        episode = self.state.episode
        return bool(episode) and self.peers.value(role, "episode") == episode

    def _closed(self, role: str) -> bool:
        return self._joined(role) and self.peers.value(role, "closed") == self.state.episode

    def _writing(self) -> list[str]:
        """Those that have files of this episode to finish. Before a move, nothing was seen."""
        joined = filter(self._joined, _WRITERS) if self._commanded else ()
        return [role for role in joined if not self._closed(role)]

    def _folder(self) -> str:
        saved = self._closed("reconstruction")
        return self.peers.value("reconstruction", "folder") if saved else ""


def _packed(example: Any) -> str:
    if example is None:
        return ""
    from look_around_ros.rig.example import packed  # OpenCV is slow to import.

    return packed(example)
