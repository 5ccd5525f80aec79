"""The viewpoints that an arm was taught, and the straight moves that its user allows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from look_around_ros.errors import InputError, describe, unknown
from look_around_ros.files import check_format, read_small, write_whole
from look_around_ros.settings.fields import Settings, _Loader, setting
from look_around_ros.settings.motion import ENDLESS_HEAD, Pose

FORMAT = 1
MOST_VIEWPOINTS = 500
ALIKE = math.radians(3)
"""The agent tells viewpoints apart by the direction in which they look."""
_HEADING = """# Viewpoints of an arm, from `look-around teach`. Angles are in degrees.
# The arm may go either way between the two of a move, STRAIGHT IN JOINT SPACE.
# Nothing checks for collisions.
"""


@dataclass(frozen=True)
class Viewpoint(Settings):
    angles: tuple[float, ...] = setting((), "of the joints, in their order", within=(-3600, 3600))
    turn: float = setting(0.0, "from which the camera sees the object", within=(-360, 360))
    elevation: float = setting(0.0, "likewise", within=(-90, 90))

    @property
    def pose(self) -> Pose:
        return Pose(math.radians(self.turn), math.radians(self.elevation))


@dataclass(frozen=True)
class Viewpoints:
    joints: tuple[str, ...]
    taught: Mapping[str, Viewpoint]
    moves: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if len(self.taught) > MOST_VIEWPOINTS:
            raise InputError(f"the most viewpoints that an arm can have is {MOST_VIEWPOINTS}")
        for name in (name for move in self.moves for name in move if name not in self.taught):
            raise unknown("viewpoint", name, self.taught)
        earlier: dict[str, Pose] = {}
        for name, viewpoint in self.taught.items():
            if len(viewpoint.angles) != len(self.joints):
                raise InputError(f"viewpoint {name} needs {len(self.joints)} angles")
            for other, pose in earlier.items():
                if ENDLESS_HEAD.distance(pose, viewpoint.pose) < ALIKE:
                    raise InputError(f"viewpoints {other} and {name} look the same way")
            earlier[name] = viewpoint.pose

    @classmethod
    def read(cls, path: Path, joints: tuple[str, ...]) -> "Viewpoints":
        """Raises InputError unless they are for these `joints`."""
        if not path.is_file():
            raise InputError(f"there is no {path}: make it with `look-around teach`")
        try:
            content = yaml.load(read_small(path), _Loader)
            for key in content.keys() - {"format", "joints", "viewpoints", "moves"}:
                raise unknown("key", key, ("format", "joints", "viewpoints", "moves"))
            check_format("it", int(content["format"]), FORMAT)
            if sorted(content["joints"]) != sorted(joints):
                raise InputError(f"its joints are not the rig's command_joints, {' '.join(joints)}")
            taught = {str(name): _viewpoint(name, v) for name, v in content["viewpoints"].items()}
            moves = content.get("moves") or []
            if not all(isinstance(move, list) and len(move) == 2 for move in moves):
                raise InputError("a move is two names, as in [front, side]")
            if not taught:
                raise InputError("it holds no viewpoint")
            return cls(tuple(content["joints"]), taught, tuple((a, b) for a, b in moves))
        except KeyError as error:
            raise InputError(f"{path} lacks {error}") from error
        except (InputError, yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: {describe(error)}") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a file of viewpoints: {describe(error)}") from error

    def write(self, path: Path) -> None:
        taught = {name: vars(v) | {"angles": list(v.angles)} for name, v in self.taught.items()}
        content = {"format": FORMAT, "joints": list(self.joints), "viewpoints": taught}
        content["moves"] = [list(move) for move in self.moves]
        text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
        write_whole(path, _HEADING + text)

    def angles(self, name: str) -> dict[str, float]:
        """In radians."""
        return dict(zip(self.joints, map(math.radians, self.taught[name].angles), strict=True))

    def ways_from(self, start: str) -> dict[str, list[str]]:
        """To each that can be reached, the viewpoints on the way with fewest moves, and itself."""
        neighbours: dict[str, list[str]] = {name: [] for name in self.taught}
        for one, other in self.moves:
            neighbours[one].append(other)
            neighbours[other].append(one)
        ways: dict[str, list[str]] = {start: []}
        reached = [start]
        for name in reached:
            for onward in neighbours[name]:
                if onward not in ways:
                    ways[onward] = [*ways[name], onward]
                    reached.append(onward)
        return ways


def _viewpoint(name: str, values: Any) -> Viewpoint:
    viewpoint = Viewpoint.build(values)
    if missing := Viewpoint.kinds().keys() - values.keys():
        raise InputError(f"viewpoint {name} lacks {' and '.join(sorted(missing))}")
    return viewpoint
