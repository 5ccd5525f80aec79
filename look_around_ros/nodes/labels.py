"""Publishing what a recogniser makes of the glimpses so far."""

from typing import Any

import torch
from std_msgs.msg import Float32, String

from look_around_ros.agents.base import Agent
from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.agents.lookaround.recogniser import Recogniser
from look_around_ros.errors import InputError
from look_around_ros.geometry.projection import Glimpse
from look_around_ros.nodes.base import GraphNode


class Labeller:
    def __init__(self, node: GraphNode, guide: Agent[Any]) -> None:
        name = node.graph.options.recogniser
        recogniser = load_agent(name or "", guide.device)
        if not isinstance(recogniser, Recogniser) or recogniser.subject != guide.subject:
            raise InputError(
                f"{name} is not a recogniser of {guide.subject}s from `look-around transfer`"
            )
        self._recogniser = recogniser
        self._state: Any = None
        self._labels, self._confidences = node.publisher("label"), node.publisher("confidence")

    @torch.no_grad()
    def label(self, glimpse: Glimpse, step: int) -> dict[str, Any]:
        """Publishes the label and its confidence, and returns them."""
        self._state = self._recogniser.observe(self._state if step else None, glimpse)
        confidence, index = self._recogniser.decode(self._state).chances[0].max(0)
        label = self._recogniser.config.classes[int(index)]
        self._labels.publish(String(data=label))
        self._confidences.publish(Float32(data=confidence.item()))
        return {"label": label, "confidence": round(confidence.item(), 4)}
