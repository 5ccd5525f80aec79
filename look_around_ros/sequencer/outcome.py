"""What the one who asked for a look is told, on the way and at its end."""

from dataclasses import dataclass

from look_around_ros.rig.finding import Finding


@dataclass(frozen=True)
class Feedback:
    seen: float = 0.0
    """The share of the subject, or of what matters to the goal."""
    expected_error: float | None = None
    glimpses: int = 0
    seconds: float = 0.0
    """Since the start, on the rig's clock."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Outcome:
    success: bool
    reason: str
    episode: str = ""
    folder: str = ""
    """Empty if nothing was saved."""
    frame: str = ""
    """The fixed frame, in which the results are given. Empty if nothing was seen."""
    held: bool = False
    """Whether it was stopped on request, and the head is known to be at rest."""
    findings: tuple[Finding, ...] = ()

    @property
    def message(self) -> str:
        """For a service: the folder after a success, and else the reason."""
        if self.success:
            return self.folder
        return f"{self.reason}: saved in {self.folder}" if self.folder else self.reason
