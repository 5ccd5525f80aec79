"""What a graph tells `look-around rviz` about itself, on the topic `view`."""

import dataclasses
import json
from dataclasses import dataclass

from look_around_ros.errors import InputError, describe
from look_around_ros.nodes.base import GraphNode
from look_around_ros.rig.frame import Frame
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
    simulated: bool = setting(False, "whether the rig is, with a TF of its own under /sim")
    use_sim_time: bool = setting(False, "whether stamps follow a simulator's clock")

    @classmethod
    def of(cls, node: GraphNode, subject: Subject, frame: Frame | None = None) -> "View":
        """As the `frame` has it, or before the first one as the rig's settings do."""
        rig = node.rig
        return cls(
            subject.name,
            frame.base_frame if frame else rig.base_frame,
            rig.camera_frame,
            frame.position if frame and subject.camera_turns else None,
            node.resolve_topic_name(node.topic(rig.description_topic)),
            node.resolve_topic_name(node.topic(rig.joint_states_topic)),
            bool(node.graph.simulation),
            node.get_clock().ros_time_is_active,
        )

    def encode(self) -> str:
        return json.dumps(dataclasses.asdict(self))

    @classmethod
    def decode(cls, text: str) -> "View":
        """Keys of a later release are passed over."""
        try:
            return cls(**cls.own(json.loads(text)))
        except (ValueError, AttributeError) as error:
            raise InputError(f"a view must be a JSON object: {describe(error)}") from error
