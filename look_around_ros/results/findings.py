"""What a goal reports, in an episode's folder."""

from pathlib import Path
from typing import Any

from look_around_ros.explorer import Explorer
from look_around_ros.files import write_whole
from look_around_ros.goals.reporting import ReportingGoal
from look_around_ros.results import pictures
from look_around_ros.rig.finding import LISTS, Finding


class FindingFiles:
    """For a goal that reports nothing, it adds nothing."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer, goal = explorer, explorer.goal
        self._goal = goal if isinstance(goal, ReportingGoal) else None
        self._written: dict[str, Any] = {}
        self._stale: list[Path] = []
        self._told: set[Finding] = set()

    def news(self) -> list[str]:
        """A line for each finding since the last call."""
        findings = self._explorer.findings()
        told, self._told = self._told, set(findings)
        return [str(finding) for finding in findings if finding not in told]

    def notices(self) -> list[str]:
        return self._goal.notices() if self._goal else []

    def save(self, folder: Path) -> None:
        for name, content in self._goal.files().items() if self._goal else ():
            write_whole(folder / name, content)

    def index(self, folder: Path) -> dict[str, Any]:
        """The goal's part of episode.json. It first writes the crops that this names."""
        if (goal := self._goal) is None:
            return {}
        lists: dict[str, list[dict[str, Any]]] = {LISTS[kind]: [] for kind in goal.kinds}
        named: list[str] = []
        for finding in goal.findings():
            entries = lists.setdefault(LISTS[finding.kind], [])
            crops = self._crops(folder, finding, finding.facts.get("number", len(entries)))
            named += crops.values()
            entries.append({**finding.numbers(), **crops, **finding.facts})
        self._stale = [folder / name for name in self._written if name not in named]
        self._written = {name: self._written[name] for name in named}
        facts: dict[str, Any] = {"focus": goal.focus.regions} if goal.focus else {}
        facts |= {"coverage": self._explorer.coverage(), "fixed_frame": self._explorer.fixed_frame}
        return facts | goal.facts() | lists

    def tidy(self) -> None:
        """Once the index is written: remove the crops that it no longer names."""
        while self._stale:
            self._stale.pop().unlink(missing_ok=True)

    def _crops(self, folder: Path, finding: Finding, number: int) -> dict[str, str]:
        names = {key: f"findings/{finding.kind}-{number:03}-{key}.png" for key in finding.crops}
        for key, name in names.items():
            if self._written.get(name) is not finding.crops[key]:
                (folder / name).parent.mkdir(exist_ok=True)
                write_whole(folder / name, pictures.png(finding.crops[key]))
                self._written[name] = finding.crops[key]
        return names
