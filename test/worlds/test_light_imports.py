"""A robot's install lacks the libraries for training, meshes and rare formats."""

import subprocess
import sys

import pytest

from helpers import index, scene

HEAVY = ("trimesh", "embreex", "collada", "OpenEXR", "tensorboard", "tqdm", "matplotlib", "timm")


def run_without(libraries, code):
    hide = f"import sys; sys.modules |= dict.fromkeys({libraries})"
    subprocess.run([sys.executable, "-c", f"{hide}\n{code}"], check=True)


def test_the_list_of_verbs_loads_none_of_them():
    code = "from look_around_ros.cli.main import main; main(['--help'])"
    run_without(("look_around_ros.cli.flags", "look_around_ros.settings"), code)


def test_exploring_a_jpeg_needs_no_heavy_library():
    arguments = ["explore", str(scene()), "--glimpses", "2", "--out", "out"]
    code = f"from look_around_ros.cli.main import main; sys.exit(main({arguments}))"
    run_without((*HEAVY, "rosbags", "mcap"), code)
    assert len(index("out/courtyard")["glimpses"]) == 2


@pytest.mark.parametrize("subject", ["scene", "object"])
def test_only_the_agents_node_loads_torch(subject):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    code = f"""
from look_around_ros.exiting import run_to_end
from look_around_ros.nodes.process import node_class, prepare_process, run_nodes
from look_around_ros.settings.graph import Graph

def made(role):
    node = node_class(role)(Graph.build(dict(subject={subject!r})))
    node.exit_status = 0
    return node

roles = "sim", "camera", "driver", "policy", "start"
prepare_process()
run_to_end(lambda: run_nodes([lambda role=role: made(role) for role in roles], []))
"""
    run_without(("torch",), code)


def test_the_nodes_of_a_run_need_no_heavy_library():
    """They do need rosbags, which decodes image messages."""
    pytest.importorskip("rclpy", reason="needs ROS 2")
    code = """
from look_around_ros.agents.checkpoint import load_agent
from look_around_ros.nodes.process import node_class
from look_around_ros.settings.graph import Graph

graph = Graph.build({})
assert all(map(node_class, graph.nodes + graph.helpers))
load_agent(graph.choice.agent)
"""
    run_without((*HEAVY, "mcap"), code)
