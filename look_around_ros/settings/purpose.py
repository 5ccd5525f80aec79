"""What a look is for, besides the whole scene, and which purposes go together. Needs no torch."""

import dataclasses
import re
from dataclasses import dataclass

from look_around_ros.errors import InputError
from look_around_ros.settings.budget import MOST_GLIMPSES, Budget
from look_around_ros.settings.choices import DEFAULT_SECONDS, AgentChoice
from look_around_ros.settings.fields import Settings, setting
from look_around_ros.settings.subjects import Subject

MOST_LETTERS, MOST_REGIONS = 200, 32
DEFAULT_REST, DEFAULT_REVISIT = 5.0, 120.0
_PACE = ("rest", "revisit")
EXAMPLE = "the example"
"""What `find` says of a picture that is no file."""
Region = tuple[float, float, float, float]
"""Degrees: pan from, pan to, tilt from, tilt to. The pan rises, maybe through 180."""
_PICTURE = re.compile(r"\.(jpe?g|png|webp|tiff?|bmp|gif|ppm|heic|avif)$", re.IGNORECASE)


@dataclass(frozen=True)
class Purpose(Settings):
    focus: tuple[float, ...] = setting(
        (),
        "pan from, pan to, tilt from and tilt to, in degrees, of each region that matters; "
        "it is not a limit",
        within=(-360, 360),
        metavar="DEGREES",
    )
    since: str | None = setting(
        None, "an earlier episode's folder, to report what has changed", metavar="EPISODE"
    )
    patrol: bool = setting(False, "keep looking until stopped")
    rest: float | None = setting(
        None,
        f"seconds for which a patrol stands still after each round; {DEFAULT_REST:g} unless given",
        within=(0, 86400),
    )
    revisit: float | None = setting(
        None,
        f"the most seconds that a patrol leaves a place unseen; {DEFAULT_REVISIT:g} more than "
        "rest, unless given",
        within=(1, 10**6),
    )
    find: str | None = setting(
        None, "words for a thing to find, or an example picture's file", metavar="WORDS|FILE"
    )
    detector: str | None = setting(
        None, "your own detector, to find with instead", metavar="MODULE:FUNCTION"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.focus) % 4 or len(self.focus) > 4 * MOST_REGIONS:
            raise InputError(f"focus takes four numbers for each of at most {MOST_REGIONS} regions")
        for pan_from, pan_to, tilt_from, tilt_to in self.regions:
            if not -90 <= tilt_from < tilt_to <= 90:
                raise InputError(
                    f"a focus has tilts {tilt_from:g} to {tilt_to:g}: give the lower and then the "
                    "higher, from -90 to 90"
                )
            if pan_from >= pan_to and (pan_from - pan_to) % 360 == 0:
                raise InputError(
                    f"a focus from pan {pan_from:g} to {pan_to:g} is empty: a turn is -180 to 180"
                )
        if self.find and not self.find.strip():
            raise InputError("find takes words or a picture, and this is blank")
        if self.detector and (self.finds_picture or self.find == EXAMPLE):
            raise InputError("a detector of your own finds what it finds, and takes no example")
        if self.revisit is not None and self.revisit <= (self.rest or 0):
            raise InputError(f"revisit must be longer than rest, which is {self.rest:g} seconds")
        if self.finds + bool(self.since) + self.patrol > 1:
            raise InputError(f"{' and '.join(self.questions)} cannot be asked of one look")

    @property
    def regions(self) -> list[Region]:
        return list(zip(*(self.focus[n::4] for n in range(4)), strict=True))

    @property
    def names(self) -> list[str]:
        """Of those that are given."""
        return [name for name, value in vars(self).items() if value or type(value) is float]

    @property
    def questions(self) -> list[str]:
        """The same, without the focus, which goes with any, and a patrol's pace."""
        return [name for name in self.names if name not in ("focus", *_PACE)]

    @property
    def pace(self) -> tuple[float, float]:
        """A patrol's `rest` and `revisit`."""
        rest = DEFAULT_REST if self.rest is None else self.rest
        return rest, self.revisit or rest + DEFAULT_REVISIT

    @property
    def finds(self) -> bool:
        return bool(self.find or self.detector)

    @property
    def finds_picture(self) -> bool:
        """Whether `find` names a file."""
        return bool(self.find and _PICTURE.search(self.find))

    def budget(self, choice: AgentChoice, given: Budget, subject: Subject) -> Budget:
        """With the default rule, if none is `given`."""
        return Budget(MOST_GLIMPSES) if self._is_open(given) else choice.budget(given, subject)

    def captures_moving(self, choice: AgentChoice, given: Budget, subject: Subject) -> bool:
        timed = Budget(seconds=DEFAULT_SECONDS)
        budget = timed if self._is_open(given) else choice.budget(given, subject)
        return choice.captures_moving(budget, subject)

    def refuse_misfits(self, choice: AgentChoice, subject: Subject) -> None:
        if self.names and not subject.camera_turns:
            raise InputError(f"{self.names[0]} is for scenes, not for {subject}s")
        if self.questions and choice.goal != AgentChoice.goal:
            raise InputError(f"{self.questions[0]} is a goal, and so is {choice.goal}: give one")
        if self.questions and choice.policy != AgentChoice.policy:
            name = "find" if self.finds else self.questions[0]
            raise InputError(f"{name} chooses its own moves, so it takes no policy {choice.policy}")

    def refuse_code_and_paths(self) -> None:
        """For one that comes in a message."""
        if self.detector:
            raise InputError("detector is code, so it is chosen only at launch")
        if self.finds_picture:
            raise InputError("find takes words here, and no file: send the picture as example")
        if self.since and not re.fullmatch(r"\w[\w.-]*", self.since):
            raise InputError("since takes the name of an episode in the out folder, and no path")

    def changed_by(self, asked: "Purpose") -> "Purpose":
        """A question that is `asked` replaces all of these, though it keeps the detector."""
        kept = {n: getattr(asked if n in asked.names else self, n) for n in ("focus", *_PACE)}
        if not asked.questions:
            return dataclasses.replace(self, **kept)
        detector = self.detector if asked.find else None
        return dataclasses.replace(asked, **kept, detector=detector)

    def _is_open(self, given: Budget) -> bool:
        """Whether only the goal is to end the look."""
        return given == Budget() and bool(self.questions)


NO_PURPOSE = Purpose()
