"""A node that takes part in the episodes that the policy node announces."""

from typing import Any

from std_msgs.msg import String

from look_around_ros.errors import Fault, InputError, describe
from look_around_ros.nodes.health import PERIOD, Peers, ReportingNode
from look_around_ros.rig.protocol import RUNNING, EpisodeState
from look_around_ros.settings.graph import Graph


class Follower(ReportingNode):
    """Calls `begin` and `end` once an episode. It ends on any node's fault or silence too.

    Between episodes it listens to nothing but the announcements, so it costs almost no CPU.
    """

    def __init__(self, role: str, graph: Graph | None = None, **options: Any) -> None:
        super().__init__(role, graph, **options)
        self.running = False
        self._peers = Peers([])
        self._subscriptions_of_episode: list[Any] = []
        self._timers_of_episode: list[Any] = []
        self.listen("episode", self._on_episode)

    def begin(self, state: EpisodeState) -> None:
        """Get ready for the first move. May raise Fault or InputError."""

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
        if self.running and (state.episode != self.episode or state.status != RUNNING):
            same = state.episode == self.episode
            self._end(
                state.reason if same else "policy_node was restarted", state if same else None
            )
        if state.status == RUNNING and state.episode != self.episode:
            self.episode, self.fault, self.running = state.episode, "", True
            self._peers = Peers([role for role in self.graph.nodes if role != self.role])
            self.while_running(
                self.listen("health", self._on_health), timer=self.every(PERIOD / 2, self._watch)
            )
            try:
                self.begin(state)
            except (Fault, InputError, OSError) as error:
                self.fail(describe(error))
            self.report()

    def _on_health(self, status: Any) -> None:
        self._peers.hear(status)
        self._watch()

    def _watch(self) -> None:
        if self.running and (trouble := self._peers.trouble(self.episode)):
            self.fail(trouble)
        elif self.running and self.role == "driver" and self._peers.stopped(self.episode):
            self._end("stopped", None)  # A heartbeat can overtake a delayed announcement.

    def _end(self, reason: str, state: EpisodeState | None) -> None:
        self.running = False
        self.end(reason, state)
        while self._subscriptions_of_episode:
            self.destroy_subscription(self._subscriptions_of_episode.pop())
        while self._timers_of_episode:
            self.destroy_timer(self._timers_of_episode.pop())
        self.report()
