"""The settings of the ROS graph: launch arguments, node parameters and the flags of `run`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from look_around_ros.errors import InputError, unknown
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.choices import AgentChoice, refuse_peeking
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.file_kinds import subject_of_file
from look_around_ros.settings.purpose import Purpose
from look_around_ros.settings.rig import BLACK, Rig, load_rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.settings.subjects import rig_subject_named
from look_around_ros.settings.world import WorldSettings

_REAL_VIEWS = 8
"""Real masks have flaws, and to outvote them takes more views than a rendered object needs."""


@dataclass(frozen=True)
class GraphOptions(Settings):
    rig: str | None = setting(None, "a shipped rig's name or a rig file", metavar="NAME|FILE")
    sim: bool | None = setting(None, "simulate the rig, under /sim; true unless a rig is named")
    autostart: bool | None = setting(None, "start one episode at once; true only in simulation")
    once: bool = setting(False, "exit after one episode")
    return_to_start: bool = setting(
        False, "after the last glimpse, go back to where the head began"
    )
    out: str = setting("out", "each episode gets a new folder in here", metavar="DIR")
    record: bool = setting(False, "record each episode as a bag beside its folder")
    recogniser: str | None = setting(
        None, "a checkpoint from `look-around transfer`, to publish a label too", metavar="FILE"
    )
    bag: str | None = setting(None, "the bag that replay.launch.py shows", metavar="DIR")
    driver: bool = setting(True, "false if a node of your own answers `move` with `arrived`")


GROUPS: tuple[type[Settings], ...] = (
    GraphOptions,
    AgentChoice,
    Purpose,
    Budget,
    Rig,
    SimSettings,
    WorldSettings,
)
FIELDS = {f.name: f for group in GROUPS for f in dataclasses.fields(group) if f.name != "format"}


@dataclass(frozen=True)
class Graph:
    options: GraphOptions
    choice: AgentChoice
    budget: Budget
    rig: Rig
    simulation: SimSettings | None
    """None on a real rig."""
    given_budget: Budget = Budget()
    """Without the default rule, which depends on `capture`."""
    world: WorldSettings | None = None
    """None unless the simulation is in 3D."""
    purpose: Purpose = Purpose()

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> "Graph":
        """From one flat mapping. Its rig settings override the rig's file."""
        for key in values:
            if key not in FIELDS:
                raise unknown("setting", key, FIELDS)
        options = GraphOptions(**GraphOptions.own(values))
        world = WorldSettings.chosen(values)
        sim = (options.rig is None or bool(world)) if options.sim is None else options.sim
        if not sim and (simulated := SimSettings.own(values) | WorldSettings.own(values)):
            raise InputError(f"{', '.join(simulated)} needs sim to be true")
        simulation = SimSettings(**SimSettings.own(values)) if sim else None
        autostart = sim if options.autostart is None else options.autostart
        shown = subject_of_file(str(values.get("scene", "")))
        default = rig_subject_named(str(values.get("subject", shown))).default_rig
        rig = load_rig(options.rig or (world.rig if world else default), Rig.own(values))
        if sim and rig.is_arm and not (world and rig.viewpoints):
            raise InputError("a simulated arm needs a world and viewpoints: it has no planner")
        if world and rig.looks_at.has_mask:
            world, rig = world.sharing_depth(rig)
        if world and simulation:
            world.refuse_misfits(rig, simulation)
        if sim and rig.looks_at.has_mask:
            # The file holds the real rig's picture, so a simulation keeps its own in memory.
            black = rig.background == BLACK or not (values.get("sim_backdrop") or world)
            rig = dataclasses.replace(rig, background=BLACK if black else None)
        if sim and not rig.feedback:
            rig = dataclasses.replace(rig, home=True)
        agent = {"agent": rig.looks_at.default_agent}
        choice = AgentChoice(**agent | AgentChoice.own(values))
        refuse_peeking(choice.policy)
        if not options.driver:
            if choice.capture == "moving":
                raise InputError("capture moving needs driver_node, and driver is false")
            choice = dataclasses.replace(choice, capture="still")
        budget, purpose = Budget(**Budget.own(values)), Purpose(**Purpose.own(values))
        if budget == Budget() and choice.agent == "volume" and (world or not sim):
            budget = Budget(glimpses=_REAL_VIEWS)
        purpose.refuse_misfits(choice, rig.looks_at)
        return cls(
            dataclasses.replace(options, sim=sim, autostart=autostart),
            choice,
            purpose.budget(choice, budget, rig.looks_at),
            rig,
            simulation,
            given_budget=budget,
            world=world,
            purpose=purpose,
        )

    @property
    def captures_moving(self) -> bool:
        return self.purpose.captures_moving(self.choice, self.given_budget, self.rig.looks_at)

    def values(self) -> dict[str, Any]:
        """Every setting that has a value."""
        look = self.options, self.choice, self.purpose, self.budget
        groups = (*look, self.rig, self.simulation, self.world)
        merged = {k: v for group in groups if group for k, v in dataclasses.asdict(group).items()}
        return {k: v for k, v in merged.items() if k in FIELDS and v not in (None, ())}

    @property
    def nodes(self) -> list[str]:
        """The nodes without which no episode runs."""
        wanted = {
            "sim": bool(self.simulation),
            "reconstruction": True,
            "camera": True,
            "driver": self.options.driver,
            "recorder": self.options.record,
            "policy": True,
        }
        return [name for name, needed in wanted.items() if needed]

    @property
    def helpers(self) -> list[str]:
        """The nodes that are launched besides."""
        return ["start"] if self.options.autostart or self.options.once else []

    def namespace(self, within: str) -> str:
        """Where the graph lives when it is asked to be `within` a namespace."""
        parts = [part for part in within.split("/") if part]
        if self.simulation and parts[:1] != ["sim"]:
            parts.insert(0, "sim")
        return "/" + "/".join(parts)
