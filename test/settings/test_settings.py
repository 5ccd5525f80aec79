import subprocess
import sys

import pytest

from look_around_ros.errors import InputError
from look_around_ros.files import shipped, write_whole
from look_around_ros.rig.limits import resolve_head
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.graph import Graph
from look_around_ros.settings.motion import Range
from look_around_ros.settings.recipe import load_recipe
from look_around_ros.settings.rig import Rig, load_rig

URDF = """<robot name="r">
  <joint name="pan" type="revolute"><limit lower="-1" upper="2" velocity="0.5"/></joint>
  <joint name="tilt" type="revolute"><limit lower="-0.5" upper="1" velocity="9"/>
    <safety_controller soft_lower_limit="-0.4" soft_upper_limit="0.9"/></joint>
  <transmission><joint name="pan"/></transmission>
</robot>"""


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"glimpse": 3}, "did you mean 'glimpses'"),
        ({"glimpses": 0}, "glimpses must be between 1 and 1000"),
        ({"glimpses": 2.5}, "whole number"),
        ({"speed": "nan"}, "speed must be a number"),
        ({"fov": "60"}, "fov takes 2 values"),
        ({"pan_limits": "90 -90"}, "MIN then MAX"),
        ({"policy": "peek-error"}, "peeks"),
        ({"rig": "tiagoo"}, "did you mean 'tiago'"),
        ({"rig": "ros2_control"}, "needs the setting controller"),
        ({"rig": "generic", "scene": "forest"}, "needs sim"),
        ({"autostart": "maybe"}, "true or false"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        Graph.build(values)


def test_a_real_rig_neither_simulates_nor_starts_by_itself():
    real, simulated = Graph.build({"rig": "generic"}), Graph.build({})
    assert (real.options.sim, real.options.autostart, real.namespace("")) == (False, False, "/")
    assert (simulated.options.autostart, simulated.namespace("left")) == (True, "/sim/left")


def test_a_rig_file_as_windows_saves_it_reads_the_same(tmp_path):
    text = "speed: 50\r\nlatency: 1e-1\r\npan_limits: [-90, 90]\r\ncalibration: lens.yaml\r\n"
    (tmp_path / "rig.yaml").write_text(text, "utf-8-sig")
    expected = Rig(
        speed=50.0, latency=0.1, pan_limits=(-90.0, 90.0), calibration=str(tmp_path / "lens.yaml")
    )
    assert load_rig(str(tmp_path / "rig.yaml"), {}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sped: 5", "did you mean 'speed'"),
        ("speed: 5\nspeed: 500", "twice"),
        ("format: 2", "upgrade"),
        ("[", "rig.yaml"),
    ],
)
def test_a_bad_rig_file_is_named(tmp_path, text, message):
    (tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_rig("rig.yaml", {})


def test_every_shipped_recipe_loads():
    names = [path.stem for path in shipped("config", "recipes").iterdir()]
    assert {load_recipe(name, {}).agent for name in names} == {
        "sphere",
        "lookaround",
        "recogniser",
        "simglim",
        "volume",
    }


def test_limits_are_the_narrowest_of_settings_and_urdf():
    head = resolve_head(Rig(pan_limits=(-180, 0), tilt_sign=-1, pan_continuous=True), URDF)
    assert (head.pan, head.tilt, head.speed) == (Range(-1, 0), Range(-0.9, 0.4), 0.5)


def test_without_limits_there_is_no_head():
    with pytest.raises(InputError, match="joint tilt has no limits"):
        resolve_head(Rig(pan_continuous=True), None)


def test_only_a_joint_declared_continuous_wraps():
    assert not resolve_head(Rig(pan_limits=(-720, 720), tilt_limits=(0, 1)), None).pan.continuous
    assert resolve_head(Rig(), URDF.replace("revolute", "continuous", 1)).pan.continuous


def test_a_time_or_error_rule_lifts_the_default_number_of_glimpses():
    assert Budget().verdict(6, None, True) == "glimpse budget spent"
    assert Budget(seconds=60).verdict(6, None, True) is None
    assert Budget(target_error=5).verdict(2, 4.9, True) == "target error reached"


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_whole(tmp_path / "result", "earlier")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="result"):
        write_whole(tmp_path / "result", "later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("cli.main, cli.run, cli.train, cli.evaluate, cli.explore, cli.check", "torch numpy rclpy"),
        ("rig.driver, rig.capture, planning.choice, simulation.description", "torch rclpy"),
        ("learning.training, learning.transfer, sequencer.replay, sequencer.explore", "rclpy"),
    ],
)
def test_layers_import_no_more_than_they_need(modules, unwanted):
    imports = ", ".join(f"look_around_ros.{name}" for name in modules.split(", "))
    script = f"import sys, {imports}; print(*set({unwanted.split()}) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
