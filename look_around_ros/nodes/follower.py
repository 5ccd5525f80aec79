"""A node that takes part in the episodes that the policy node announces."""

import dataclasses
import time
from typing import Any

from std_msgs.msg import String

from look_around_ros.errors import Fault, InputError, describe
from look_around_ros.nodes.health import WATCH_PERIOD, ReportingNode, heartbeat
from look_around_ros.rig.peers import Peers
from look_around_ros.rig.protocol import FINISHED, RUNNING, SAVING, STOPPED, EpisodeState
from look_around_ros.rig.ticket import Ticket
from look_around_ros.settings.graph import Graph


class Follower(ReportingNode):
    """Calls `begin` and `end` once an episode. It ends on any node's fault or silence too.

    Between episodes it listens to nothing but the announcements, so it costs almost no CPU.
    """

    def __init__(self, role: str, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(role, graph, **options)
        self._running, self._ticket = False, Ticket()
        self.state = EpisodeState()
        """The latest announcement."""
        self.peers = Peers(role, [], time.monotonic())
        self._subscriptions_of_episode: list[Any] = []
        self._timers_of_episode: list[Any] = []
        self.listen("episode", self._on_episode)

    @property
    def running(self) -> bool:
        return self._running

    def live_facts(self) -> dict[str, str]:
        return {"ticket": self._ticket.word}

    def begin(self, state: EpisodeState) -> None:
        """Get ready for the first move. May raise Fault or InputError."""

    def update(self, state: EpisodeState) -> None:
        """The episode has entered a phase, or is still in it a second later."""

    def end(self, reason: str, state: EpisodeState | None) -> None:
        """`state` is the policy node's last word, if it had one."""

    def while_running(self, *subscriptions: Any, timer: Any = None) -> None:
        """Hand over what is to be destroyed when the episode ends."""
        self._subscriptions_of_episode += subscriptions
        self._timers_of_episode += [timer] if timer else []

    def fail(self, reason: str) -> None:
        if self.running:
            self.fault = reason
            self._end(reason, None)

    def close(self) -> None:
        if self.running:
            self._end("stopped by shutdown", None)

    def _on_episode(self, message: String) -> None:
        state = EpisodeState.decode(message.data)
        admitted = self._ticket.admits(state)
        if self.running and state.episode != self.episode:
            self.fail("policy_node was restarted, or a bag of its topics is playing")
        elif self.running and state.phase == SAVING:
            self._end(state.reason, dataclasses.replace(state, status=FINISHED))
        elif self.running and state.status != RUNNING:
            self._end(state.reason, state)
        self.state = state
        if admitted:
            self._begin(state)
        if self.running:
            self.update(state)

    def _begin(self, state: EpisodeState) -> None:
        self.episode, self.fault, self._running = state.episode, "", True
        self.peers = Peers(self.role, self.graph.nodes, time.monotonic())
        self.while_running(
            self.listen("health", self._on_health), timer=self.every(WATCH_PERIOD, self._watch)
        )
        try:
            self.begin(state)
        except (Fault, InputError, OSError) as error:
            self.fail(describe(error))
        self.beat()

    def _on_health(self, status: Any) -> None:
        self.peers.hear(heartbeat(status))
        self._watch()

    def _watch(self) -> None:
        if not self.running:
            return
        episode, status = (self.peers.value("policy", key) for key in ("episode", "status"))
        if trouble := self.peers.trouble(self.episode, time.monotonic()):
            self.fail(trouble)
        elif self.role == "driver" and episode == self.episode and status == STOPPED:
            self._end(status, None)  # A heartbeat can overtake a delayed announcement.

    def _end(self, reason: str, state: EpisodeState | None) -> None:
        self._running = False
        self.end(reason, state)
        while self._subscriptions_of_episode:
            self.destroy_subscription(self._subscriptions_of_episode.pop())
        while self._timers_of_episode:
            self.destroy_timer(self._timers_of_episode.pop())
        self.report()
