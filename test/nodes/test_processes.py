"""The graph as users start it: as processes."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState

from look_around_ros.settings.rig import load_rig

from graphs import NODE, QUICK, QUICK_SIM, Probe, Processes, flags
from helpers import ROOT, index, look_around, pixels, placement_psnr, poses, psnr

SIM_TOPICS = {
    f"{name}_topic": f"/sim/{topic}"
    for name, topic in (
        ("image", "image_raw"),
        ("camera_info", "camera_info"),
        ("joint_states", "joint_states"),
        ("command", "joint_trajectory"),
    )
}


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def test_separate_nodes_give_the_belief_that_explore_gives(tmp_path):
    settings = QUICK | {
        "glimpses": 4,
        "latency": 0.3,
        "scene": "interior",
        "sim_width": 320,
        "speed": 200,
    }
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        nodes = [
            processes.node(r, **settings)
            for r in ("sim", "camera", "driver", "reconstruction", "policy")
        ]
        folder = probe.episode()
        for node in nodes:
            node.send_signal(signal.SIGINT)
        assert [node.wait(30) for node in nodes] == [0] * 5
        assert not any("Traceback" in processes.log(name) for name in processes.running)
    assert look_around("explore", "interior", "--follow", folder, "--out", "offline") == 0
    offline = tmp_path / "offline" / "interior"
    assert poses(offline) == pytest.approx(poses(folder), abs=1e-3)
    for name, least in (("belief.png", 38), ("uncertainty.png", 27), ("seen.png", 25)):
        assert psnr(*(pixels(f / name, (256, 128)) for f in (folder, offline))) > least


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_holds_the_rig_saves_and_exits_quietly(tmp_path, number):
    limits = {
        "pan_limits": (-170, 170),
        "tilt_limits": (-80, 80),
        "speed": 20,
        "policy": "large-action",
    }
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        processes.node("sim", sim_width=160)
        joints = probe.watch("joint_states", JointState)
        probe.until(lambda: joints, 90)
        run = processes.command(
            "run", "--rig", "generic", "--autostart", *flags(limits | SIM_TOPICS)
        )
        probe.until(lambda: joints[-1].position[0] > 0.2, 90)
        run.send_signal(number)
        probe.until(lambda: run.poll() is not None)
        probe.wait(1)
        assert run.returncode == 0 and "Traceback" not in processes.log("command")
        held, heard = joints[-1].position[0], len(joints)
        probe.until(lambda: len(joints) > heard + 20)
        assert joints[-1].position[0] == held < 0.8  # The move was to 1.57.
    (folder,) = tmp_path.glob("out/*")
    assert index(folder)["ended"] == "stopped by shutdown" and (folder / "belief.png").exists()


@pytest.mark.parametrize("killed", ["parent", "child"])
def test_a_run_ends_with_any_of_its_processes(killed):
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        run = processes.command("run", "--no-autostart", *flags(QUICK | QUICK_SIM))
        probe.ready()
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        assert len(children) == 3
        os.kill(run.pid if killed == "parent" else int(children[0]), signal.SIGKILL)
        probe.until(lambda: run.poll() is not None and not any(map(is_alive, children)))
        assert run.returncode and "Traceback" not in processes.log("command")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (("run", "--once", *flags(QUICK | QUICK_SIM)), 0, "glimpse 3"),
        (("run", "--once", "--scene", "gone.jpg"), 2, "gone.jpg does not exist"),
    ],
)
def test_a_command_ends_as_usual_if_dds_hangs_as_the_nodes_leave(arguments, status, said):
    script = (
        "import ctypes, rclpy, runpy; rclpy.shutdown = lambda: ctypes.PyDLL(None).sleep(200); "
        "runpy.run_module('look_around_ros')"
    )
    with Processes() as processes:
        run = processes.start("run", sys.executable, "-c", script, *arguments)
        assert run.wait(90) == status and said in processes.log("run")


def test_run_once_stays_under_sim_and_exits(tmp_path):
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        run = processes.command(
            "run",
            "--once",
            "--no-autostart",
            *flags(QUICK | QUICK_SIM),
            "--rig",
            "tiago",
            "--image-topic",
            "/camera/image",
        )
        probe.start()
        node = probe.node
        names = []
        for name, home in node.get_node_names_and_namespaces():
            if name != "probe":
                listings = (
                    node.get_publisher_names_and_types_by_node,
                    node.get_subscriber_names_and_types_by_node,
                    node.get_service_names_and_types_by_node,
                )
                names += [found for listing in listings for found, _ in listing(name, home)]
        assert "/sim/camera/image" in names and all(name.startswith("/sim/") for name in names)
        assert run.wait(60) == 0
        assert processes.log("command").count("glimpse ") == 3 + 1
    assert min(placement_psnr(next(tmp_path.glob("out/*")))) > 45


@pytest.mark.parametrize(
    ("role", "parameters", "cause"),
    [
        ("sim", {"scene": "gone.jpg"}, "gone.jpg does not exist"),
        ("reconstruction", {"agent": "gone.safetensors"}, "gone.safetensors does not exist"),
        ("driver", {"speed": 50, "sped": 50}, "did you mean 'speed'"),
        ("policy", {"policy": "peek-error"}, "peeks"),
    ],
)
def test_a_bad_parameter_gets_one_line(role, parameters, cause):
    with Processes() as processes:
        assert processes.node(role, **parameters).wait(60) == 2
        (line,) = processes.log(role).splitlines()
        assert cause in line


def test_a_whole_number_is_taken_for_a_float_and_a_lone_node_starts_nothing():
    with Processes() as processes, contextlib.closing(Probe("")) as probe:
        processes.node("policy", rig="generic", speed=50, settle=1)
        assert "waiting for" in probe.call("start").message
        assert "nothing moves until" in processes.log("policy")


def test_a_second_graph_says_that_another_runs_and_starts_nothing(live):
    graph = live(glimpses=1)
    episode = graph.episode().name
    with Processes() as processes:
        run = processes.command("run", "--once", *flags(QUICK | QUICK_SIM))
        graph.until(lambda: run.poll() is not None, 90)
        assert run.returncode == 2 and "another graph runs" in processes.log("command")
    assert graph.nodes["policy"].state.episode == episode


def test_a_simulator_that_was_started_by_hand_is_no_other_graph():
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        processes.node("sim", sim_width=160, speed=400)
        probe.until(lambda: "sim" in probe.health, 90)
        settings = QUICK | {"glimpses": 1, "rig": "generic", "namespace": "sim"}
        run = processes.command("run", "--once", "--autostart", *flags(settings))
        assert run.wait(90) == 0, processes.log("command")


def test_a_killed_test_run_leaves_no_process():
    script = (
        "import os, graphs; child = graphs.Processes().start('child', 'sleep', 60); "
        "print(child.pid, flush=True); os.kill(os.getpid(), 9)"
    )
    with Processes() as processes:
        path = f"import sys; sys.path.insert(0, {str(ROOT / 'test' / 'support')!r}); "
        processes.start("run", sys.executable, "-c", path + script).wait(60)
        child, deadline = int(processes.log("run")), time.monotonic() + 10
    while is_alive(child):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_node_without_torch_prints_the_remedy():
    script = f"import sys; sys.modules['torch'] = None; {NODE}"
    result = subprocess.run(
        [sys.executable, "-c", script, "reconstruction_node"], capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and "no module torch" in line and "python -m colcon build" in line


def test_check_names_each_problem_with_its_remedy_and_moves_nothing():
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        processes.node(
            "sim", rig="flir_d46", sim=True, sim_calibrated=False, sim_skew=37, sim_width=160
        )
        joints = probe.watch("joint_states", JointState)
        probe.until(lambda: joints, 90)
        assert processes.command("check", "--move", *flags(SIM_TOPICS)).wait(60) == 1
        report = processes.log("command")
    expected = (
        "s ahead",
        "set fov",
        "which has ptu_pan, ptu_tilt",
        "set command_topic",
        "set pan_limits",
        "not moving",
    )
    assert [text for text in expected if text not in report] == []
    assert not Path("rig.yaml").exists()


def test_check_move_writes_a_rig_file_that_fits_the_hardware():
    truth = {
        "tilt_sign": -1,
        "camera_roll": 8,
        "sim_fov": "[72,44]",
        "sim_latency": 0.3,
        "sim_backlash": 0.6,
    }
    Path("rig.yaml").write_text("mine")
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        processes.node("sim", sim_calibrated=False, sim_width=480, **truth)
        joints = probe.watch("joint_states", JointState)
        probe.until(lambda: joints, 90)
        own = SIM_TOPICS | {"pan_limits": (-90, 90), "tilt_limits": (-30, 30), "settle": 0.1}
        assert processes.command("check", "--move", *flags(own)).wait(120) == 0, processes.log(
            "command"
        )
    rig = load_rig("rig-2.yaml", {})
    assert Path("rig.yaml").read_text() == "mine"
    assert (rig.pan_sign, rig.tilt_sign) == (1, -1)
    assert rig.camera_roll == pytest.approx(8, abs=0.5)
    assert rig.fov == pytest.approx((72, 44), rel=0.02)
    assert rig.backlash == pytest.approx((0.6, 0.6), abs=0.1)
    assert 0.3 < rig.latency < 0.6


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    pytest.importorskip("launch_ros", reason="needs ROS 2's own launch_ros, which has no wheel")
    pytest.importorskip("colcon_ros", reason="needs colcon")
    root = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--paths", ROOT]
    subprocess.run(build, cwd=root, check=True, capture_output=True)
    return [
        "bash",
        "-c",
        f'source "{root}/install/setup.bash" && exec ros2 launch look_around_ros "$@"',
        "-",
    ]


@pytest.mark.parametrize(
    ("file", "glimpses"), [("pantilt.launch.py", 2), ("turntable.launch.py", 4)]
)
def test_launch_finishes_an_episode_and_ctrl_c_leaves_nothing(
    workspace, monkeypatch, file, glimpses
):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    with Processes() as processes, contextlib.closing(Probe()) as probe:
        launch = processes.start("launch", *workspace, file)
        probe.until(lambda: probe.state.episode, 120)
        assert len(poses(probe.finish())) >= glimpses
        os.killpg(launch.pid, signal.SIGINT)  # As a terminal does.
        assert launch.wait(30) == 0
        log = processes.log("launch")
    assert "Traceback" not in log and "ERROR" not in log and log.count("running on without") == 1
    with pytest.raises(ProcessLookupError):
        os.killpg(launch.pid, 0)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("scene:=gone.jpg", "does not exist"),
        ("glimpses:=0", "between 1"),
        ("glimpse:=3", "did you mean"),
    ],
)
def test_launch_fails_on_bad_input(workspace, argument, cause):
    with Processes() as processes:
        assert processes.start("launch", *workspace, "pantilt.launch.py", argument).wait(120) != 0
        assert cause in processes.log("launch") and "Traceback" not in processes.log("launch")


def test_launch_records_a_bag_and_replays_it(workspace, tmp_path):
    with Processes() as processes:
        arguments = (
            "once:=true",
            "record:=true",
            "glimpses:=2",
            "sim_width:=160",
            "namespace:=left",
            "rviz:=false",
            "launch-prefix:=env",
        )
        assert processes.start("live", *workspace, "pantilt.launch.py", *arguments).wait(120) == 0
        (bag,) = tmp_path.glob("out/*-bag")
        arguments = (f"bag:={bag}", "out:=again", "once:=true", "rviz:=false")
        assert processes.start("replay", *workspace, "replay.launch.py", *arguments).wait(120) == 0
    live = str(bag).removesuffix("-bag")
    assert (
        psnr(pixels(f"{live}/belief.png"), pixels(tmp_path / "again" / bag.name / "belief.png"))
        > 60
    )
