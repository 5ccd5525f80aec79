"""How a node tells an episode that was started just now from a recording of one."""

import secrets

from look_around_ros.rig.protocol import RUNNING, EpisodeState


class Ticket:
    """A random word in the node's heartbeat, which `start` copies into its announcement.

    It is good for one episode, so no bag, latched message or clock can start one again.
    """

    def __init__(self) -> None:
        self.word = secrets.token_hex(4)

    def admits(self, state: EpisodeState) -> bool:
        """Whether to take part. Any announcement that holds the word uses it up."""
        if self.word not in state.tickets:
            return False
        self.word = secrets.token_hex(4)
        return state.status == RUNNING
