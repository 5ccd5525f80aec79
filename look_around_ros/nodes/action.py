"""The action `look_around/look`, which is served wherever look_around_msgs is installed."""

import functools
import math
from typing import Any

from look_around_msgs.action import Look
from look_around_msgs.msg import Finding
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from look_around_ros.errors import InputError
from look_around_ros.nodes import messages
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.looks import Caller, Looks
from look_around_ros.sequencer.outcome import Feedback, Outcome
from look_around_ros.settings.request import Request

_PLAIN_FIELDS = (
    *("glimpses", "seconds", "target_error", "capture"),
    *("find", "since", "patrol", "return_to_start"),
)


def read_goal(goal: Any) -> Request:
    """Raises InputError for one that is not valid."""
    values = {name: getattr(goal, name) for name in _PLAIN_FIELDS if getattr(goal, name)}
    values["focus"] = [
        angle
        for region in goal.focus
        for angle in (
            region.pan_from_deg,
            region.pan_to_deg,
            region.tilt_from_deg,
            region.tilt_to_deg,
        )
    ]
    example = goal.example
    return Request.build(
        values, example if example.data or example.height or example.width else None
    )


class LookAction:
    """A goal that is not valid, or comes while another look runs, is rejected.

    A rejection has no text, so any other that cannot begin is aborted at once, with the reason.
    """

    def __init__(self, node: GraphNode, looks: Looks) -> None:
        self._node, self._looks = node, looks
        self._callers: dict[bytes, Caller] = {}
        ActionServer(
            node,
            Look,
            node.topic("look_around/look"),
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=self._on_cancel,
        )

    def _on_goal(self, goal: Any) -> GoalResponse:
        try:
            if busy := self._looks.busy_reason():
                raise InputError(busy)
            read_goal(goal)
        except InputError as refusal:
            self._looks.refuse(str(refusal))
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: Any) -> None:
        """It begins here, before the executor can take another goal or a cancel."""
        caller = self._callers[_key(handle)] = Caller(functools.partial(_send_feedback, handle))
        try:
            self._looks.begin(read_goal(handle.request), caller)
        except InputError as refusal:
            self._looks.refuse(str(refusal))
            caller.outcome = Outcome(False, str(refusal))
        handle.execute()

    def _on_cancel(self, handle: Any) -> CancelResponse:
        if caller := self._callers.get(_key(handle)):
            self._looks.cancel(caller)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        outcome = await self._looks.outcome(self._callers[_key(handle)])
        del self._callers[_key(handle)]
        if outcome.success:
            handle.succeed()
        elif outcome.held and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Look.Result(
            success=outcome.success,
            reason=outcome.reason,
            episode=outcome.episode,
            folder=outcome.folder,
            header=messages.header(self._node.now_ns(), outcome.frame),
            findings=_findings(outcome),
        )


def _key(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)


def _findings(report: Outcome | Feedback) -> list[Any]:
    return [Finding(kind=finding.kind, **finding.numbers()) for finding in report.findings]


def _send_feedback(handle: Any, feedback: Feedback) -> None:
    error = math.nan if feedback.expected_error is None else feedback.expected_error
    handle.publish_feedback(
        Look.Feedback(
            seen=float(feedback.seen),
            expected_error=float(error),
            glimpses=feedback.glimpses,
            seconds=feedback.seconds,
            findings=_findings(feedback),
        )
    )
