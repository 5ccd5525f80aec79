"""Which agent looks, under which policy, on which device and with which goal."""

from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.fields import Settings, setting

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
