"""Opening RViz beside a running graph, which is asked for its frames, clock and subject."""

import contextlib
import dataclasses
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

from std_msgs.msg import String

from look_around_ros.errors import InputError
from look_around_ros.nodes.process import sim_remappings
from look_around_ros.nodes.programs import installed, rviz_obstacle
from look_around_ros.nodes.remote import Finder, finder
from look_around_ros.nodes.robot import MOTION, STATIC
from look_around_ros.nodes.rviz_config import rviz_config
from look_around_ros.nodes.topics import RESULT
from look_around_ros.nodes.view import View
from look_around_ros.signals import exit_on_signals

_ANSWER = 2.0
"""Seconds in which a node that runs is heard."""


@dataclasses.dataclass(frozen=True)
class Found:
    namespace: str
    view: View
    in_tf: set[str]
    """The frames that TF has."""
    unposed: str | None
    """The URDF of a simulated rig whose TF nobody publishes."""

    def ros_arguments(self, *more: tuple[str, str]) -> list[str]:
        view = self.view
        clock = f"use_sim_time:={str(view.use_sim_time).lower()}"
        rules = dict(sim_remappings(self.namespace) if view.simulated else [])
        rules |= {"/tf": view.tf_topic, "/tf_static": view.tf_static_topic}
        rules |= {"__ns": self.namespace, "/clock": view.clock_topic, **dict(more)}
        words = (word for old, new in rules.items() for word in ("-r", f"{old}:={new}"))
        return ["--ros-args", "-p", clock, *words]


def open_rviz(namespace: str | None, config: Path | None, wait: float) -> int:
    """Returns when RViz is closed. Nothing that it starts can command a rig."""
    if obstacle := rviz_obstacle():
        raise InputError(obstacle)
    if config and not config.is_file():
        raise InputError(f"{config} does not exist")
    with exit_on_signals(), contextlib.ExitStack() as stack:
        found = find_graph(namespace, wait)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="look_around-")))
        view, in_tf = found.view, found.in_tf
        if found.unposed and (poser := installed("robot_state_publisher")):
            in_tf = {link.attrib["name"] for link in fromstring(found.unposed).findall("link")}
            model = f"robot_description:={json.dumps(found.unposed)}"
            joints = ("joint_states", view.joint_states_topic)
            _start(stack, poser, *found.ros_arguments(joints), "-p", model)
        if config is None:
            config = scratch / "look_around.rviz"
            config.write_text(rviz_config(view, in_tf))
        print(f"showing {found.namespace} in the frame {view.fixed_frame}", flush=True)
        shown = ("-d", config, "-f", view.fixed_frame)
        return _start(stack, installed("rviz2"), *shown, *found.ros_arguments()).wait()


def find_graph(namespace: str | None, wait: float) -> Found:
    """The graph in `namespace` or in its simulation, or else the only one that there is."""
    with finder(namespace, "view") as graphs:
        remote, *others = graphs.find(lambda remote: True, wait)
        if others:
            names = ", ".join(each.namespace for each in (remote, *others))
            raise InputError(f"graphs run in {names}: choose one with --namespace")
        home = remote.namespace.rstrip("/")
        if (text := _latched(graphs, f"{home}/look_around/view", wait)) is None:
            raise InputError(f"the graph in {remote.namespace} does not say what it shows")
        view = View.decode(text)
        graphs.until(lambda: "camera" in remote.peers.latest, _ANSWER)
        fixed, camera = (remote.peers.value("camera", f"{n}_frame") for n in ("fixed", "camera"))
        if fixed and camera:
            view = dataclasses.replace(view, fixed_frame=fixed, camera_frame=camera)
        # A replay has no camera node, and the TF of a robot beside it is not its own.
        in_tf = _frames(graphs, view) if camera else set()
        needs_poser = view.simulated and not in_tf
        unposed = _latched(graphs, view.description_topic, _ANSWER) if needs_poser else None
        return Found(remote.namespace, view, in_tf, unposed)


def _frames(graphs: Finder, view: View) -> set[str]:
    frames: set[str] = set()
    topics = {view.tf_topic: MOTION, view.tf_static_topic: STATIC}
    if not any(map(graphs.node.count_publishers, topics)):
        return frames
    from tf2_msgs.msg import TFMessage  # It comes with RViz.

    def hear(message: TFMessage) -> None:
        for each in message.transforms:
            frames.update((each.header.frame_id, each.child_frame_id))

    for topic, qos in topics.items():
        graphs.node.create_subscription(TFMessage, topic, hear, qos)
    graphs.until(lambda: {view.fixed_frame, view.camera_frame} <= frames, _ANSWER)
    return frames


def _latched(graphs: Finder, topic: str, seconds: float) -> str | None:
    heard: list[String] = []
    graphs.node.create_subscription(String, topic, heard.append, RESULT)
    return heard[-1].data if graphs.until(lambda: heard, seconds) else None


def _start(stack: contextlib.ExitStack, *command: Any) -> "subprocess.Popen[bytes]":
    """It ends with the `stack`."""
    process = stack.enter_context(subprocess.Popen(command))
    stack.callback(process.terminate)
    return process
