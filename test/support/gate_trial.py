"""One random life of a rig on a made-up clock, judged by the true motion of its head."""

import collections
import copy
import math
import random

from look_around_ros.errors import Fault
from look_around_ros.rig import pace
from look_around_ros.rig.driver import Driver
from look_around_ros.rig.limits import resolve_head
from look_around_ros.rig.protocol import RUNNING, EpisodeState
from look_around_ros.rig.route import STEP
from look_around_ros.rig.ticket import Ticket
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

from controllers import Controller, SpeedController, TrajectoryController, short_way
from motion_laws import Broken, Judge, distance
from routes import some_route

CYCLE = 0.01
"""Of the controller."""
EPOCH = 1e4
EVENTS = {
    "start": 5,
    "stop": 3,
    "pause": 4,
    "kill": 1,
    "replay": 1,
    "clock jump": 1,
    "lose readings": 2,
    "delay readings": 1,
    "repeat a reading": 1,
    "false reading": 1,
    "lose a command": 1,
    "jam": 1,
    "slider": 1,
    "push": 1,
    "revise": 3,
    "cut short": 1,
}


class Node:
    """Drives a Driver as driver_node does."""

    can_be_asked_to_home = True

    def __init__(self, trial):
        self.trial, self.ticket, self.driver, self.running = trial, Ticket(), None, False
        self.period = 0.011 if trial.rig.command in ("array", "float") else 0.02

    def announce(self, state):
        trial = self.trial
        if self.ticket.admits(state):
            parked = self.driver.parked if self.driver and not trial.rig.feedback else None
            self.driver, self.running = Driver(trial.rig, trial.head, trial.send, parked), True

    def hear(self, angles, stamp_ns, age):
        if self.driver:
            self.driver.joints.update(angles, angles.values(), self.trial.now, stamp_ns, age)

    def move(self, step, displacement, route=None):
        if self.running:
            self._guarded(lambda now: self.driver.move(step, displacement, now, route))

    def cut_short(self):
        if self.running:
            self.driver.cut_short(self.trial.now)

    def tick(self):
        return self._guarded(self.driver.tick) if self.driver else None

    def stop(self):
        if self.running:
            self.running = False
            self.trial.on_hold()
            self.driver.hold(self.trial.now)

    def _guarded(self, call, *arguments):
        try:
            return call(*arguments, self.trial.now)
        except Fault as fault:
            self.trial.faults.append(str(fault))
            self.stop()
            return None


class Trial:
    def __init__(self, seed, node=Node, events=EVENTS):
        self.random = rng = random.Random(seed)
        self.events, self.make_node = events, node
        self._build_rig(rng)
        self.now, self.node = 0.0, node(self)
        self.log, self.faults, self.arrivals = [], [], 0
        self.inbox, self.readings, self.commands = [], collections.deque(maxlen=30), []
        self.bag, self.target, self.step = [], None, -1
        self.route, self.route_began, self.routes_done = None, 0.0, 0
        self.route_share = rng.choice([0, 0.7, 1]) if self.rig.feedback else 0
        self.until = collections.defaultdict(lambda: -math.inf)
        """When each kind of trouble ends."""
        self.next_tick = self.next_reading = 0.0
        self.skew, self.lose, self.last_sent, self.delayed = (
            rng.choice([0, 0, 37, -37]),
            0,
            None,
            [],
        )

        self.asked, self.lost = False, (-math.inf, None)
        self.rested, self.goal = 0.0, self.controller.angles
        tolerance = math.radians(self.rig.tolerance)
        self.judge = Judge(self.limits, self.head.speed, tolerance, self.lag, self.goal)

    def _build_rig(self, rng):
        kind = rng.choice(["trajectory", "trajectory", "array", "joint_state", "float"])
        self.reporting = rng.choice(["signed"] * 4 + ["0 to 360", "-180 to 180", "none"])
        pan = rng.choice([(-60, 60), (-170, 170), (-180, 180), (-30, 200), (-300, 300), None])
        wraps = self.reporting not in ("signed", "none")
        if wraps and pan in ((-300, 300), None):
            pan = (-150, 150)
        signed = self.reporting == "signed"
        self.rig = rig = Rig(
            command=kind,
            command_topic="{joint}",
            pan_limits=pan,
            pan_continuous=pan is None,
            tilt_limits=(-30, 45),
            pan_sign=rng.choice([1, -1]),
            tilt_offset=rng.choice([0, 0, 90, -40]),
            speed=rng.choice([20, 60, 60, 200]),
            settle=0.1,
            feedback=self.reporting != "none",
            command_joints=("elbow", "pan", "tilt") if signed and rng.random() < 0.2 else (),
            **(
                {"home": True} if rng.random() < 0.8 and self.make_node.can_be_asked_to_home else {}
            ),
        )
        self.head = resolve_head(rig, None)
        ends = [rig.angles(Pose(*(getattr(r, e) for r in self.ranges))) for e in ("low", "high")]
        self.limits = {name: sorted(end[name] for end in ends) for name in ends[0]}
        start = self.some_pose(margin=math.radians(4))
        if rng.random() < 0.15 and pan == (-60, 60):
            start = Pose(math.radians(rng.choice([-150, 61, 63, 100, 150])), start.tilt)
        angles = dict.fromkeys(rig.joints, 0.4) | rig.angles(start)
        self.lag = rng.choice([0, 0, 0.03, 0.08]) if rig.feedback else 0
        if kind == "trajectory":
            continuous = ["pan"] if rig.feedback and rng.random() < 0.4 else []
            self.controller = TrajectoryController(angles, self.lag, rng.random() < 0.3, continuous)
        else:
            model = SpeedController if kind == "joint_state" else Controller
            self.controller = model(angles, self.lag)
        self.reading_period = rng.choice([0.01, 0.02, 0.07, 0.1])
        self.stamped = rng.random() < 0.8

    @property
    def ranges(self):
        return self.head.pan, self.head.tilt

    def some_pose(self, margin=0.0):
        def some(travel):
            low, high = (
                (-3, 3) if travel.continuous else (travel.low + margin, travel.high - margin)
            )
            return self.random.choice([low, high, *(self.random.uniform(low, high) for _ in "abc")])

        return Pose(*map(some, self.ranges))

    def run(self, count=8):
        self.happen("start")
        for _ in range(count):
            self.wait(self.random.choice([0.05, 0.3, 0.6, 1.5]) * self.random.uniform(0.5, 1.5))
            self.happen(*self.random.choices(list(self.events), list(self.events.values())))
        self.wait(2.5)
        return self

    def during(self, trouble):
        return self.now < self.until[trouble]

    def happen(self, event):
        rng, seconds = self.random, self.random.choice([0.15, 0.4, 0.8, 1.2, 3.0])
        self.log.append((round(self.now, 2), event, seconds))
        if event == "start" and self.can_start():
            state = EpisodeState(f"{self.now}", RUNNING, tickets=(self.node.ticket.word,))
            self.asked, self.target, self.step, self.bag = True, None, 0, []
            self.route = None
            self.post("announce", state)
            self.post("move", 0, Pose(0.0, 0.0))
        elif event == "stop":
            self.inbox.append(("stop",))
        elif event == "kill":
            self.node, self.inbox, self.asked = self.make_node(self), [], False
            self.judge.stopped(False, self.goal, self.commanded())
        elif event == "revise" and self.route and self.asked:
            kept = 2 + round((self.now - self.route_began + rng.choice([0, 0.3, 1.3])) / STEP)
            self.route = self.some_route(self.route.poses[:kept])
            self.post("move", self.step, Pose(0.0, 0.0), self.route)
        elif event == "cut short":
            self.inbox.append(("cut_short",))
        elif event == "replay" and not self.node.running and not self.inbox:
            self.until["replay"], self.playing = self.now + 3, list(self.bag)
        elif event == "clock jump":
            self.skew += rng.choice([-3600, -2, 2, 3600])
        elif event == "lose a command" and self.rig.feedback and self.node.period == 0.02:
            self.lose = 1
        elif event == "false reading":
            self.readings.append((dict.fromkeys(self.rig.joints, 0.0), 0, None))
            self.until["false"] = self.now + 3
        elif event == "slider" and self.rig.feedback and self.rested > 0.1:
            self.controller.scaling = rng.choice([0.1, 0.5, 1.0])
        elif event == "push":
            self.push()
        elif event in ("pause", "lose readings", "delay readings", "repeat a reading"):
            self.until[event] = self.now + seconds
        elif event == "jam" and self.rig.feedback:
            self.until["jam"] = self.now + seconds

    def can_start(self):
        """Nobody starts a rig while it is still running on from the previous episode."""
        waiting = self.node.running or self.inbox or self.during("pause") or self.during("jam")
        return not (waiting or self.during("homing")) and (self.rested > 0.1 or not self.now)

    def push(self):
        """Someone else puts the head elsewhere between two episodes."""
        if self.asked or not self.rig.feedback or self.rested < 3.5:
            return
        self.controller.lines, self.controller.goals = {}, None
        for name, angle in self.rig.angles(self.some_pose(math.radians(4))).items():
            self.controller.motors[name].angle = self.controller.motors[name].setpoint = angle
        self.judge.moved_by_hand(self.controller.angles)
        self.readings.clear()
        self.delayed, self.last_sent = [], None

    def post(self, *message):
        self.inbox.append(message)
        self.bag.append(message)

    def send(self, command):
        if self.node.running:
            self.goal = command.angles
        if self.lose and self.node.running:
            self.lose -= 1
            self.lost = self.now, command
            self.until["false"] = max(self.until["false"], self.now + 1)
            return
        if not self.rig.feedback and not self.node.driver.moves:
            if not getattr(self.rig, "home", False):
                raise Broken("unasked", "it homes without having been asked to")
            self.until["homing"] = self.now + command.seconds + 0.05
        self.commands.append(command)

    def on_hold(self):
        troubles = ("pause", "lose readings", "delay readings", "repeat a reading", "false", "jam")
        informed = all(self.now > self.until[trouble] + 0.4 for trouble in troubles)
        informed &= not -10 < self.skew < 0  # Such stamps say that the readings are old.
        self.asked = False
        self.judge.stopped(informed, self.goal, self.commanded())

    def commanded(self):
        """Along a route: every place that the head is sent through if it hears no more."""
        if self.route is None:
            return None
        twin, places = copy.deepcopy(self.controller), [self.controller.angles]
        for command in self.commands:
            twin.take(command)
        twin.scaling = 1.0
        for motor in twin.motors.values():
            motor.jammed = False
        if self.now < self.lost[0] + 3:  # A lost command was given all the same.
            places += [self.lost[1].angles, *(angles for _, angles in self.lost[1].via)]
        for _ in range(150):
            twin.advance(2 * CYCLE)
            places += [twin.angles, {name: m.setpoint for name, m in twin.motors.items()}]
        return places

    def some_route(self, kept):
        head = pace.routed(self.rig, self.head)
        return some_route(self.random, head, kept, self.random.choice([3, 15, 40]))

    def wait(self, seconds):
        for _ in range(round(seconds / CYCLE)):
            end = self.now + CYCLE
            while self.next_tick < end:
                self.now = max(self.now, self.next_tick)
                self._wake()
                late = self.random.choice([0] * 20 + [0.004, 0.03])
                self.next_tick = self.now + self.node.period + late
            self.now = end
            self._turn()
            self._report()

    def _wake(self):
        """The node's process runs, unless it is paused. What has queued up comes in any order."""
        if self.during("pause"):
            return
        jobs = [self._take_reading] * len(self.readings) + [self._take_message] * len(self.inbox)
        jobs.append(self._tick)
        if len(jobs) > 4:
            self.random.shuffle(jobs)
        for job in jobs:
            job()
        if (
            self.during("replay")
            and self.playing
            and not self.asked
            and self.random.random() < 0.05
        ):
            self.inbox.append(self.playing.pop(0))

    def _take_reading(self):
        angles, stamp, truth = self.readings.popleft()
        if truth and self.node.driver:
            self.judge.known = truth
        self.node.hear(angles, round(stamp * 1e9), self.now + EPOCH - stamp)

    def _take_message(self):
        name, *arguments = self.inbox.pop(0)
        getattr(self.node, name)(*arguments)
        if name == "announce" and self.asked:
            self.judge.started()

    def _tick(self):
        if (arrival := self.node.tick()) and self.asked:
            self.arrivals += 1
            goal = self.some_pose()
            self.step += 1
            if self.route:
                self.route, self.target, self.routes_done = None, None, self.routes_done + 1
            if self.random.random() < self.route_share:
                self.route, self.route_began = self.some_route([arrival]), self.now
                self.post("move", self.step, Pose(0.0, 0.0), self.route)
                return
            self.post("move", self.step, self.head.move(self.target or arrival, goal))
            self.target = goal

    def _report(self):
        if self.now < self.next_reading - CYCLE / 2 or not self.rig.feedback:
            return
        self.next_reading = self.now + self.reading_period
        fold = {"0 to 360": lambda a: a % math.tau, "-180 to 180": short_way}
        fold = fold.get(self.reporting, float)
        truth, stamp = self.controller.angles, self.now + EPOCH + self.skew if self.stamped else 0
        reading = {name: fold(angle) for name, angle in truth.items()}, stamp, truth
        if self.during("repeat a reading") and self.stamped and self.last_sent:
            self.delayed.append(self.last_sent)
        elif not self.during("lose readings"):
            self.delayed.append(reading)
            self.last_sent = reading
        # A full queue keeps its oldest messages, as shared memory does.
        if not self.during("delay readings"):
            self.readings.extend(self.delayed[: 30 - len(self.readings)])
            self.delayed = []

    def _turn(self):
        while self.commands:
            self.controller.take(self.commands.pop(0))
        for motor in self.controller.motors.values():
            motor.jammed = self.during("jam")
        before = self.controller.angles
        self.controller.advance(CYCLE)
        angles = self.controller.angles
        resting = distance(before, angles) < 1e-6 and not self.during("jam")
        self.rested = self.rested + CYCLE if resting else 0.0
        if self.rested > 0.3:
            self.judge.came_to_rest()
        if not self.rig.feedback:
            self.judge.known = None
        if self.during("homing"):  # Its position is unknown, so no law can be kept.
            self.judge.moved_by_hand(angles)
            if self.asked:
                self.judge.started()
        else:  # A freed motor catches up with its setpoint at a pace of its own.
            self.judge.watch(angles, CYCLE, freed=self.now < self.until["jam"] + 1.5)
