"""What the launch files share. `ros2 launch` runs this, maybe in a Python without torch."""

import dataclasses
import re
import sys
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch import LaunchDescription, Substitution
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from look_around_ros.errors import BAD_INPUT, InputError, unknown
from look_around_ros.nodes.process import new_graph_id, sim_remappings
from look_around_ros.nodes.programs import installed, rviz_obstacle
from look_around_ros.settings.defaults import shown_default
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.graph import FIELDS, Graph
from look_around_ros.settings.rig import Rig

_LAUNCH_OWN = (
    "launch-prefix",
    "launch-prefix-filter",
    "sigterm_timeout",
    "sigkill_timeout",
    "emulate_tty",
)


@dataclasses.dataclass(frozen=True)
class LaunchOptions(Settings):
    rviz: bool = setting(True, "open RViz, if it is installed and there is a display")
    namespace: str | None = setting(None, "for the nodes and their relative topics")
    use_sim_time: bool | None = setting(None, "follow /clock, as from Gazebo; true with world")


def graph_launch(file: str, subject: str) -> LaunchDescription:
    """The graph for a `scene` or an `object`, with every setting as an argument."""
    fields = [
        *dataclasses.fields(LaunchOptions),
        *(f for f in FIELDS.values() if f.name not in ("subject", "bag")),
    ]

    def nodes(context: Any) -> list[Any]:
        values = given(context, file, [field.name for field in fields])
        options = LaunchOptions(**LaunchOptions.own(values))
        values = {k: v for k, v in values.items() if k in FIELDS}
        graph = Graph.build(values if "rig" in values else values | {"subject": subject})
        if graph.rig.subject != subject:
            raise InputError(
                f"rig {values['rig']} is for {graph.rig.subject}s: use the other launch file"
            )
        values["subject"] = subject
        namespace = graph.namespace(options.namespace or "")
        in_3d = bool(graph.world)
        clock = {"use_sim_time": in_3d if options.use_sim_time is None else options.use_sim_time}
        placed = {
            "namespace": namespace,
            "remappings": sim_remappings(namespace, in_3d) if graph.simulation else [],
            "additional_env": new_graph_id(),
        }
        actions = [
            _node(role, graph, values, clock, placed) for role in graph.nodes + graph.helpers
        ]
        actions += _model_publisher(graph, clock, placed)
        return [*actions, rviz(namespace)] if options.rviz else actions

    defaults = Graph.build({"subject": subject}).values()
    return LaunchDescription([*declared(fields, defaults), OpaqueFunction(function=nodes)])


def replay_launch(file: str) -> LaunchDescription:
    """One node, under /replay, that has no publisher of moves or commands."""
    names = ("bag", "rig", "agent", "device", "out", "once", *Rig.kinds())
    fields = [dataclasses.fields(LaunchOptions)[0], *(FIELDS[n] for n in names if n in FIELDS)]

    def nodes(context: Any) -> list[Any]:
        values = given(context, file, [field.name for field in fields])
        options = LaunchOptions(**LaunchOptions.own(values))
        values = {k: v for k, v in values.items() if k in FIELDS} | {"sim": "false"}
        node = _node("replay", Graph.build(values), values, {}, {"namespace": "/replay"})
        return [node, rviz("/replay")] if options.rviz else [node]

    defaults = Graph.build({}).values() | {"agent": None}  # The bag names its own.
    return LaunchDescription([*declared(fields, defaults), OpaqueFunction(function=nodes)])


def _node(
    role: str, graph: Graph, values: dict[str, str], clock: dict[str, bool], placed: dict[str, Any]
) -> Any:
    parameters = {name: ParameterValue(text, value_type=str) for name, text in values.items()}
    return Node(
        package="look_around_ros",
        executable=f"{role}_node",
        parameters=[parameters | clock],
        output="screen",
        on_exit=_on_exit(role, graph),
        **placed,
    )


class _LeftOut(Substitution):
    """Empty, so that a rig's file can give the value. `--show-args` prints the real default."""

    def __init__(self, shown: str) -> None:
        super().__init__()
        self._shown = shown

    def describe(self) -> str:
        return self._shown

    def perform(self, context: Any) -> str:
        return ""


def declared(fields: list[dataclasses.Field[Any]], defaults: dict[str, Any]) -> list[Any]:
    return [
        DeclareLaunchArgument(
            field.name,
            default_value=_LeftOut(shown_default(field, defaults)),
            description=field.metadata["about"],
        )
        for field in fields
    ]


def given(context: Any, file: str, names: list[str]) -> dict[str, str]:
    """The arguments that have a value. Launch itself would let a misspelt one pass."""
    if any(Path(word).name == Path(file).name for word in sys.argv):  # Not included by another.
        for name in (word.partition(":=")[0] for word in context.argv if ":=" in word):
            if name not in (*names, *_LAUNCH_OWN):
                raise unknown("argument", name, names)
    values = {name: context.launch_configurations[name] for name in names}
    # Elsewhere in ROS, text is kept from YAML by a second pair of quotes.
    return {k: text for k, v in values.items() if (text := re.sub(r"""^(["'])(.*)\1$""", r"\2", v))}


def rviz(namespace: str) -> Any:
    """Through `look-around rviz`, since only the running graph knows its fixed frame."""
    if obstacle := rviz_obstacle():
        return LogInfo(msg=f"{obstacle}: running on without RViz")
    program = Path(get_package_prefix("look_around_ros"), "bin", "look-around")
    command = [str(program), "rviz", "--namespace", namespace, "--wait", "inf"]
    return ExecuteProcess(cmd=command, name="rviz", output="screen")


def _model_publisher(graph: Graph, clock: dict[str, bool], placed: dict[str, Any]) -> list[Any]:
    """The simulated head's TF. A real robot brings its own, and so does a 3D world."""
    from look_around_ros.simulation.description import describe_rig
    from look_around_ros.simulation.head import SimulatedHead

    if graph.world or not (installed("robot_state_publisher") and graph.simulation):
        return []
    urdf = describe_rig(graph.rig, SimulatedHead(graph.rig, graph.simulation))
    joints = ("joint_states", graph.rig.joint_states_topic.lstrip("/"))
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            namespace=placed["namespace"],
            remappings=[*placed["remappings"], joints],
            parameters=[clock | {"robot_description": ParameterValue(urdf, value_type=str)}],
        )
    ]


def _on_exit(role: str, graph: Graph) -> Any:
    """Bad input ends the launch with a failure. After a crash the rest stays up to say why."""

    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        if event.returncode == BAD_INPUT or (role in ("start", "replay") and event.returncode):
            raise InputError(f"{role}_node gave up: the cause is above")
        return (
            Shutdown(reason="the episode is over")
            if role in ("start", "replay") and graph.options.once
            else None
        )

    return on_exit
