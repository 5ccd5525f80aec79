"""Episodes in a row under seeded faults, with nodes that are really suspended and killed.

The rig runs in this process, and the laws are judged on its true motion. SOAK_EPISODES=500 makes
it the long one, and SOAK_SEED another.
"""

import collections
import contextlib
import dataclasses
import math
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState

from look_around_ros.nodes import messages
from look_around_ros.nodes.topics import TOPICS
from look_around_ros.rig.peers import SILENCE
from look_around_ros.rig.protocol import read_pose, stamp_ns
from look_around_ros.settings.simulation import ENCODINGS

from graphs import QUICK, Live, Processes, as_parameters, stuttering
from helpers import placement_psnr
from motion_laws import Judge

ROLES = ["camera", "driver", "policy", "reconstruction"]
HARMLESS = ["none", "stutter", "wrapped readings", "clock jump"]
EVENTS = [
    *HARMLESS,
    *("stop", "suspend the driver", "suspend", "kill", "replay", "outside the limits"),
    *("stall", "lost feedback", "frozen camera", "flicker"),
]
EPISODES = int(os.environ.get("SOAK_EPISODES", len(EVENTS)))
SPEED = 100
LIMITS = {"pan": (-100, 70), "tilt": (-40, 50)}


class Soak:
    def __init__(self, processes, out):
        self.processes, self.out, self.graph = processes, out, None
        self.blocked = 0
        self.rng = random.Random(int(os.environ.get("SOAK_SEED", 0)))
        limits = {f"{name}_limits": ends for name, ends in LIMITS.items()}
        self.settings = as_parameters(QUICK | limits | {"speed": SPEED, "out": out})
        for role in ROLES:
            processes.node(role, **self.settings)

    def restart_rig(self):
        self.close()
        graph = self.graph = Live(self.out, ROLES, speed=SPEED, sim_width=96, scene="forest")
        self.sim = graph.nodes["sim"]
        in_radians = {name: list(map(math.radians, ends)) for name, ends in LIMITS.items()}
        self.judge = Judge(
            in_radians, math.radians(SPEED), math.radians(2), 0, graph.head.angles, delivery=0.15
        )
        self.judge.known, self.freed, self.recording, self.target = None, 0.0, [], {}
        self._advance, graph.head.advance = graph.head.advance, self.advance
        self.publishers, self.began = {}, graph.head.angles
        for name in ("episode", "move"):
            kind, qos = TOPICS[name]
            topic = f"/sim/look_around/{name}"
            graph.node.create_subscription(kind, topic, self.hear, qos)
        graph.wait(SILENCE + 0.3)
        graph.ready()

    def close(self):
        if self.graph:
            self.graph.close()

    def advance(self, seconds):
        self.freed = time.monotonic() + 1.5 if self.graph.head.jammed else self.freed
        self._advance(seconds)
        self.judge.watch(self.graph.head.angles, seconds, time.monotonic() < self.freed)

    def hear(self, message):
        if self.publishers:
            return
        self.recording.append(message)
        if isinstance(message, JointState):
            self.target[stamp_ns(message)] = read_pose(message)
            self.judge.goal = self.goal()
        elif '"running"' not in message.data:
            self.judge.stopped(False, self.goal())

    def goal(self):
        ways = zip(*self.target.values(), self.began.values(), strict=True)
        return dict(zip(self.began, map(sum, ways), strict=True))

    def put_head(self, pan):
        self._advance(0)
        self.graph.head.command({"pan": math.radians(pan)})
        self._advance(1)
        self.judge.moved_by_hand(self.graph.head.angles)
        self.judge.known = None

    def episode(self, event):
        """Returns the folder, if there is one."""
        graph, rng = self.graph, self.rng
        self.sim.settings = dataclasses.replace(
            self.sim.settings,
            sim_latency=rng.choice([0, 0.05, 0.05, 0.3]),
            sim_stamps=rng.choice(["exposure", "publication", "zero", "backwards"]),
            sim_skew=rng.choice([0, 37, -37]),
            sim_drop=rng.choice([0, 0, 0.3]),
            sim_encoding=rng.choice([e for e in ENCODINGS if "rgb" in e[:3] or "bgr" in e]),
        )
        if event == "outside the limits":
            self.put_head(rng.choice([-170, -104, 75, 150]))
        self.recording, self.target, self.began = [], {}, graph.head.angles
        with contextlib.ExitStack() as undo:
            if event == "wrapped readings":
                self.change_readings(undo, lambda m: [angle % math.tau for angle in m.position])
            self.start(event)
            if event != "outside the limits":
                graph.until(lambda: graph.state.status != "running" or len(self.target) > 1)
                graph.wait(0 if event == "frozen camera" else rng.uniform(0, 0.8))
                self.misbehave(event, undo)
            graph.until(lambda: graph.state.status != "running", 120)
            self.judge.stopped(False, self.goal())
        episode = graph.health["reconstruction"]["episode"]
        graph.until(lambda: graph.health["reconstruction"].get("closed", "") == episode)
        self.come_to_rest()
        if event == "replay":
            self.replay()
        if event == "outside the limits":
            self.put_head(0)
            graph.wait(0.4)  # The next camera may be later than this one was measured to be.
        return graph.health["reconstruction"].get("folder")

    def start(self, event):
        graph = self.graph
        self.judge.started()
        while (answer := graph.call("start")).message.startswith(
            ("waiting", "nothing", "the URDF")
        ):
            graph.wait(0.2)
        assert answer.success == (event != "outside the limits"), answer.message
        graph.until(lambda: answer.message in (graph.state.episode, graph.state.reason))
        if not answer.success:
            graph.until(lambda: graph.health["reconstruction"]["episode"] == graph.state.episode)

    def come_to_rest(self):
        graph = self.graph
        graph.until(lambda: not graph.head.jammed and graph.health["driver"]["motion"] != "braking")
        before = None
        while before != graph.head.angles:
            before = graph.head.angles
            graph.wait(0.2)
        self.judge.came_to_rest()
        self.judge.known = None

    def change_readings(self, undo, positions, shift=0):
        publisher = self.sim._joints
        publish = publisher.publish

        def changed(message):
            header = messages.header(self.sim.now_ns() + shift * 10**9, "")
            if angles := positions(message):
                publish(JointState(header=header, name=message.name, position=angles))

        publisher.publish = changed
        undo.callback(vars(publisher).pop, "publish")

    def misbehave(self, event, undo):
        graph, rng, processes = self.graph, self.rng, self.processes
        if event == "stop":
            self.judge.stopped(True, self.goal())
            assert graph.call("stop").success
        elif event == "stutter":
            undo.enter_context(stuttering(processes.running[rng.choice(ROLES)][0]))
        elif event.startswith("suspend"):
            role = "driver" if event.endswith("driver") else rng.choice(ROLES)
            self.judge.known = graph.head.angles if role == "driver" else None
            processes.signal(role, signal.SIGSTOP)
            graph.wait(seconds := rng.choice([0.6, 1.2, 1.2, 3.0]))
            self.judge.known = None
            processes.signal(role, signal.SIGCONT)
            if seconds > 2.5:
                graph.until(lambda: graph.state.status != "running")
                if graph.state.status != "finished" and f"{role}_node" not in graph.state.reason:
                    # Suspended inside DDS, a process can block another, which then names itself.
                    assert "was suspended" in graph.state.reason
                    self.blocked += 1
        elif event == "kill":
            role = rng.choice(ROLES[:3])
            self.judge.known = graph.head.angles if role == "driver" else None
            boot = graph.health[role]["boot"]
            processes.signal(role, signal.SIGKILL)
            processes.node(role, **self.settings)
            graph.wait(SILENCE + 0.3)  # Until then, a start would count on the dead one.
            graph.until(lambda: graph.health[role]["boot"] != boot)
        elif event == "clock jump":
            self.change_readings(undo, lambda m: m.position, rng.choice([-3600, -3, 3, 3600]))
        elif event == "stall":
            graph.head.jammed = 2.6
        elif event == "lost feedback":
            self.judge.known = graph.head.angles
            self.change_readings(undo, lambda m: None)
        elif event == "frozen camera":
            camera = self.sim.camera
            still = camera.expose(graph.head.pose, 0)
            camera.expose = lambda pose, seconds: still
            undo.callback(vars(camera).pop, "expose")
        elif event == "flicker":
            zeros = graph.node.create_publisher(JointState, "/sim/joint_states", 1)
            message = JointState(name=["pan", "tilt"], position=[0.0, 0.0])
            timer = graph.node.create_timer(0.08, lambda: zeros.publish(message))
            undo.callback(graph.node.destroy_publisher, zeros)
            undo.callback(graph.node.destroy_timer, timer)

    def replay(self):
        """The episode's announcements and moves once more."""
        graph = self.graph
        for name in ("episode", "move"):
            kind, qos = TOPICS[name]
            topic = f"/sim/look_around/{name}"
            self.publishers[kind] = graph.node.create_publisher(kind, topic, qos)
        graph.wait(0.3)
        for message in self.recording:
            self.publishers[type(message)].publish(message)
            graph.wait(0.15)
        while self.publishers:
            graph.node.destroy_publisher(self.publishers.popitem()[1])

    def megabytes(self):
        processes = (process for process, _ in self.processes.running.values())
        pages = (int(Path(f"/proc/{p.pid}/statm").read_text().split()[1]) for p in processes)
        return round(sum(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6)


def test_no_law_broken_no_hang_no_misplaced_frame_and_flat_memory(tmp_path):
    endings, memory, worst, glimpses = collections.Counter(), [], math.inf, 0
    with Processes() as processes, contextlib.closing(Soak(processes, tmp_path / "out")) as soak:
        soak.restart_rig()
        for number in range(EPISODES):
            event = EVENTS[number % len(EVENTS)]
            print(number, event, end=": ")
            folder = soak.episode(event)
            if "no frame on" in soak.graph.state.reason:
                # Fast DDS's shared memory can break in a suspension. The manual says to do this.
                endings["rig restarted"] += 1
                soak.restart_rig()
                folder = soak.episode(event)
            graph = soak.graph
            print(graph.state.status, graph.state.reason)
            assert event not in HARMLESS or graph.state.status == "finished"
            placements = placement_psnr(folder, "forest") if folder else []
            worst, glimpses = min([worst, *placements]), glimpses + len(placements)
            assert worst > 30, (soak.sim.settings, placements)
            endings[graph.state.status] += 1
            graph.commands[0].clear()
            if folder:
                shutil.rmtree(folder)
            memory.append(soak.megabytes())

    quarters = [max(memory[n * EPISODES // 4 : (n + 1) * EPISODES // 4]) for n in range(4)]
    print(f"{dict(endings)}, {glimpses} glimpses, worst {worst:.1f} dB, MB by quarter {quarters}")
    print(f"{soak.blocked} nodes were blocked by a suspended one")
    assert endings["rig restarted"] + soak.blocked <= 1 + EPISODES / 50
    assert {"finished", "fault"} <= set(endings)
    assert quarters[-1] - quarters[1] < 100
