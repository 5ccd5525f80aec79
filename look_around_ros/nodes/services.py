"""The policy node's services. They have standard types, so they need no package of ours."""

from collections.abc import Awaitable, Callable
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import parameter_value_to_python
from std_srvs.srv import Trigger

from look_around_ros.errors import InputError
from look_around_ros.nodes.base import GraphNode
from look_around_ros.nodes.looks import Caller, Looks
from look_around_ros.settings.request import Request

Answer = tuple[bool, str]


class Services:
    def __init__(self, node: GraphNode, looks: Looks) -> None:
        self._looks, group = looks, ReentrantCallbackGroup()
        for name, kind, callback in (
            ("start", Trigger, _triggered(lambda: self._start({}))),
            ("look", Trigger, _triggered(lambda: self._start({}, wait=True))),
            ("stop", Trigger, _triggered(looks.stop)),
            ("start_with", SetParametersAtomically, self._on_start_with),
        ):
            topic = node.topic(f"look_around/{name}")
            node.create_service(kind, topic, callback, callback_group=group)

    async def _start(self, values: dict[str, Any], wait: bool = False) -> Answer:
        try:
            example = values.pop("example", None)
            request, caller = Request.build(values, example), Caller()
            if not wait:
                return True, await self._looks.start(request)
            self._looks.begin(request, caller)
        except InputError as refusal:
            return False, str(refusal)
        outcome = await self._looks.outcome(caller)
        return outcome.success, outcome.message

    async def _on_start_with(self, request: Any, response: Any) -> Any:
        """The parameters are those of one look, and change none of the node's."""
        try:
            values = _values(request.parameters)
        except InputError as refusal:
            response.result.reason = str(refusal)
        else:
            wait = values.pop("wait", False)
            response.result.successful, response.result.reason = await self._start(values, wait)
        return response


def _triggered(answer: Callable[[], Awaitable[Answer]]) -> Any:
    async def callback(request: Any, response: Any) -> Any:
        response.success, response.message = await answer()
        return response

    return callback


def _values(parameters: list[Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for parameter in parameters:
        name = parameter.name
        if name in values:
            raise InputError(f"{name[:40]} is given twice")
        try:
            values[name] = parameter_value_to_python(parameter.value)
        except RuntimeError as error:
            raise InputError(f"{name[:40]} has an unknown type") from error
        if values[name] is None:
            raise InputError(f"{name[:40]} has no type: set the type of its value")
    if not isinstance(values.get("wait", False), bool):
        raise InputError("wait must be a bool")
    if not isinstance(values.get("example", ""), str):
        raise InputError("example must be a string")
    return values
