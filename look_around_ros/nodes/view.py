"""What a graph tells `look-around rviz` about itself, on the topic `view`."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError, describe
from look_around_ros.nodes.base import GraphNode
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.subjects import RIG_SUBJECTS, Subject


@dataclass(frozen=True)
class View(Settings):
    subject: str = setting("scene", "what is looked at", choices=tuple(RIG_SUBJECTS))
    fixed_frame: str = setting("base_link", "the frame of the results")
    camera_frame: str = setting("camera_optical_frame", "the camera's optical frame")
    centre: tuple[float, float, float] | None = setting(None, "of what is shown, once it is known")
    description_topic: str = setting("robot_description", "in full")
    joint_states_topic: str = setting("joint_states", "in full")
    tf_topic: str = setting("/tf", "in full")
    tf_static_topic: str = setting("/tf_static", "in full")
    clock_topic: str = setting("/clock", "in full")
    simulated: bool = setting(False, "whether the rig is, so that all stays under /sim")
    base_frame: str = setting("base_link", "the frame of what carries the head")
    use_sim_time: bool = setting(False, "whether stamps follow a simulator's clock")

    @classmethod
    def of(cls, node: GraphNode, subject: Subject, **known: Any) -> "View":
        """As the rig's settings have it, but for what is `known` from a glimpse."""
        rig = node.rig
        topics = {
            "description_topic": rig.description_topic,
            "joint_states_topic": rig.joint_states_topic,
            "tf_topic": rig.tf_topic,
            "tf_static_topic": f"{rig.tf_topic}_static",
        }
        settings = {
            "subject": subject.name,
            "fixed_frame": rig.base_frame,
            "base_frame": rig.base_frame,
            "camera_frame": rig.camera_frame,
            **{key: node.resolve_topic_name(node.topic(name)) for key, name in topics.items()},
            "clock_topic": node.resolve_topic_name("/clock"),
            "simulated": bool(node.graph.simulation),
            "use_sim_time": node.get_clock().ros_time_is_active,
        }
        return cls.build(settings | known)

    def encode(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def decode(cls, text: str) -> "View":
        """Keys of a later release are passed over."""
        try:
            return cls(**cls.own(json.loads(text)))
        except (ValueError, AttributeError) as error:
            raise InputError(f"a view must be a JSON object: {describe(error)}") from error
