"""Which agent looks, under which policy, on which device and with which goal."""

from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.budget import Budget
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.subjects import Subject

PEEKING_POLICIES = ("peek-saliency", "peek-error")
ATTENTION_POLICIES = ("attention-max", "attention-min", "attention-median", "attention-entropy")
POLICIES = (
    "learned",
    "one-view",
    "random",
    "large-action",
    "sweep",
    "even",
    "cover",
    "fixed",
    *ATTENTION_POLICIES,
    *PEEKING_POLICIES,
)
DEFAULT_SECONDS = 10.0


def refuse_peeking(policy: str) -> None:
    if policy in PEEKING_POLICIES:
        raise InputError(f"policy {policy} peeks at the scene, so only train and evaluate run it")


@dataclass(frozen=True)
class AgentChoice(Settings):
    agent: str = setting("sphere", "a shipped agent's name, a checkpoint's path or module:Class")
    policy: str = setting("learned", "what chooses the moves", choices=POLICIES)
    device: str = setting("auto", "cpu, cuda or cuda:N; auto takes a GPU if there is one")
    goal: str = setting(
        "everything", "what matters and when it is done: everything or module:Class"
    )
    capture: str | None = setting(
        None,
        "moving uses frames on the way, and still only those at a stop; "
        "moving under a budget of seconds, unless given",
        choices=("moving", "still"),
    )

    def budget(self, given: Budget, subject: Subject) -> Budget:
        """With the default rule, if none is `given`."""
        timed = Budget(seconds=DEFAULT_SECONDS)
        tours = self.agent == "sphere" and self.policy == "learned"
        if given == Budget() and tours and self.captures_moving(timed, subject):
            return timed
        return given.for_subject(subject)

    def captures_moving(self, budget: Budget, subject: Subject) -> bool:
        if self.capture:
            return self.capture == "moving"
        timed = budget.seconds is not None and budget.glimpses is None
        return timed and subject.camera_turns and self.goal == "everything"
