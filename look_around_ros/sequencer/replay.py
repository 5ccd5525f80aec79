"""Running an agent over the glimpses in a bag."""

import dataclasses
import itertools
import time
from collections.abc import Generator
from pathlib import Path

from look_around_ros.agents.checkpoint import load_chosen
from look_around_ros.bags.frames import RecordedGlimpse, glimpses
from look_around_ros.bags.storage import Bag
from look_around_ros.errors import InputError
from look_around_ros.explorer import Explorer
from look_around_ros.results.folder import EpisodeFolder
from look_around_ros.rig.protocol import EpisodeState
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.choices import DEFAULT_AGENTS, SHIPPED_AGENTS, AgentChoice
from look_around_ros.settings.rig import Rig


def replay(
    bag: Bag,
    rig: Rig,
    agent: str | None,
    device: str,
    out: Path,
    recapture: bool = False,
    sweep: bool = False,
) -> Generator[tuple[EpisodeFolder, RecordedGlimpse], None, None]:
    """Writes a folder for each episode, and yields after each glimpse.

    With `sweep`, or if the episode was one, what was seen is also saved as a recording.
    """
    for _, episode in itertools.groupby(glimpses(bag, rig, recapture), lambda g: g.state.episode):
        first = next(episode)
        state, budget = first.state, Budget(MOST_GLIMPSES)
        choice = AgentChoice(agent or _live_agent(state), "one-view", device)
        explorer = Explorer(
            load_chosen(choice, budget, state.subject), choice.policy, state.head, budget
        )
        about = {
            "agent": choice.agent,
            "episode": state.episode,
            "bag": str(bag.path),
            "policy": "follow" if state.agent not in ("", choice.agent) else state.policy,
        }
        name = bag.path.resolve().name.partition(".")[0] or "bag"
        folder = EpisodeFolder(out / name, explorer, about, sweep=sweep or state.policy == "cover")
        ended = "unfinished"
        try:
            for recorded in itertools.chain([first], episode):
                began = time.perf_counter()
                decision = explorer.see(dataclasses.replace(recorded.frame, time=recorded.time))
                folder.add(recorded.frame, decision, 1000 * (time.perf_counter() - began))
                print(folder.caption, flush=True)
                yield folder, recorded
            ended = "end of the recording"
        finally:
            if folder.glimpses:
                folder.save(ended)
                print(f"{ended}: saved in {folder.path}", flush=True)
    for damage in bag.damage.values():
        print(f"warning: {damage}", flush=True)


def _live_agent(state: EpisodeState) -> str:
    """A bag is data, so it may name a shipped agent but never a file or code to load."""
    if state.agent and state.agent not in (*SHIPPED_AGENTS[state.subject], "inpaint", "mae"):
        raise InputError(
            f"the episode ran agent {state.agent}, which is not shipped: name an agent"
        )
    return state.agent or DEFAULT_AGENTS[state.subject]
