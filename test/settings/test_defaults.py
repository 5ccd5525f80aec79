"""The defaults that `ros2 launch --show-args` prints."""

from look_around_ros.settings.defaults import shown_default
from look_around_ros.settings.graph import FIELDS, Graph


def test_giving_a_shown_default_changes_nothing():
    graph = Graph.build({"subject": "object"})
    shown = {name: shown_default(field, graph.values()) for name, field in FIELDS.items()}
    assert shown["rig"] == "not set" and shown["agent"] == f"'{graph.choice.agent}'"
    assert shown["pan_joint"] == "'pan', unless the rig's file sets it"
    given = {name: text.split("'")[1] for name, text in shown.items() if text.startswith("'")}
    assert Graph.build(given).values() == graph.values()
