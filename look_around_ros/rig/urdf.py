"""What a robot's URDF says about its joints. Radians."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from look_around_ros.errors import InputError, describe

Bounds = tuple[float, float]
"""Low and high. Either may be infinite."""


class Urdf:
    def __init__(self, text: str | None, topic: str) -> None:
        """Without `text`, it knows no joint."""
        try:
            self._robot = ElementTree.fromstring(text.strip()) if text else Element("robot")
        except ElementTree.ParseError as error:
            raise InputError(f"{topic} is not a URDF: {describe(error)}") from error
        self.joints = {joint.get("name", ""): joint for joint in self._robot.findall("joint")}
        self._carriers = {link(joint, "child"): joint for joint in self.joints.values()}

    def chain(self, last_link: str) -> list[Element]:
        """The joints that carry a link, from the root on."""
        joints: list[Element] = []
        while last_link in self._carriers and len(joints) < len(self.joints):
            joints.append(self._carriers[last_link])
            last_link = link(joints[-1], "parent")
        return joints[::-1]

    def links(self) -> set[str]:
        """Those that joints join."""
        return {link(j, side) for j in self.joints.values() for side in ("parent", "child")} - {""}

    def link_elements(self) -> list[Element]:
        return self._robot.findall("link")

    def leader(self, name: str) -> tuple[str, float, float]:
        """The joint whose angle gives this one's, and by which multiplier and offset."""
        multiplier, offset = 1.0, 0.0
        for _ in self.joints:
            if name not in self.joints or not (mimicked := self._mimicked(name)):
                break
            name, offset = mimicked[0], offset + multiplier * mimicked[2]
            multiplier *= mimicked[1]
        return name, multiplier, offset

    def stops(self, name: str) -> Bounds | None:
        """The hard limits of a joint that has some."""
        joint = self.joints.get(name)
        if joint is None or joint.get("type") == "continuous":
            return None
        tag = joint.find("limit")
        return None if tag is None else _bounds(name, tag, "lower", "upper", (0.0, 0.0))

    def travel(self, name: str) -> list[Bounds]:
        """Every limit on a joint that we command, with those of the joints that mimic it."""
        if name not in self.joints:
            return self._own_travel(name)
        if (kind := self.joints[name].get("type")) not in ("revolute", "continuous"):
            raise InputError(f"the URDF's joint {name} is {kind}, so it cannot turn")
        if mimicked := self._mimicked(name):
            raise InputError(
                f"the URDF's joint {name} is a mimic of {mimicked[0]}, so it takes no commands: "
                f"name {mimicked[0]} instead, if the camera turns by its angle"
            )
        found = self._own_travel(name)
        for follower, multiplier, offset in self._mimics(name):
            ends = (
                sorted((e - offset) / multiplier for e in b) for b in self._own_travel(follower)
            )
            found += [(low, high) for low, high in ends]
        return found

    def speed(self, name: str) -> float:
        """The most that a joint, and each joint that mimics it, allows."""
        joints = [(name, 1.0, 0.0), *self._mimics(name)]
        return min(self._own_speed(joint) / abs(multiplier) for joint, multiplier, _ in joints)

    def _own_travel(self, name: str) -> list[Bounds]:
        found = [_bounds(name, tag, "min", "max") for tag in self._interfaces(name, "position")]
        if (joint := self.joints.get(name)) is not None:
            for tag in joint.findall("safety_controller"):
                if {"soft_lower_limit", "soft_upper_limit"} & set(tag.attrib):
                    found.append(_bounds(name, tag, "soft_lower_limit", "soft_upper_limit"))
            found += [(-math.inf, math.inf)] if joint.get("type") == "continuous" else []
        return found + ([stops] if (stops := self.stops(name)) else [])

    def _own_speed(self, name: str) -> float:
        tags = self.joints[name].findall("limit") if name in self.joints else []
        speeds = [number(tag.get("velocity", "0")) for tag in tags]
        for tag in self._interfaces(name, "velocity"):
            speeds += [abs(number(tag.get(end, "0"))) for end in ("min", "max")]
        return min((speed for speed in speeds if speed > 0), default=math.inf)

    def _controlled(self, name: str) -> list[Element]:
        return [j for j in self._robot.findall("ros2_control/joint") if j.get("name") == name]

    def _interfaces(self, name: str, kind: str) -> list[Element]:
        """A joint's command interfaces in <ros2_control>, with their parameters as attributes."""
        return [
            Element("ros2_control", _parameters(tag))
            for joint in self._controlled(name)
            for tag in joint.findall(f"command_interface[@name='{kind}']")
        ]

    def _mimicked(self, name: str) -> tuple[str, float, float] | None:
        """The joint that this one follows, and by which multiplier and offset."""
        controlled, tag = self._controlled(name), self.joints[name].find("mimic")
        if tag is None or any(joint.get("mimic") == "false" for joint in controlled):
            return None
        multiplier, offset = number(tag.get("multiplier", "1")), number(tag.get("offset", "0"))
        return tag.get("joint", ""), multiplier, offset

    def _mimics(self, name: str) -> list[tuple[str, float, float]]:
        """The joints that follow this one, however indirectly, with multiplier and offset."""
        found = [(name, 1.0, 0.0)]
        for leader, multiplier, offset in found:
            for other in self.joints.keys() - {joint for joint, _, _ in found}:
                mimicked = self._mimicked(other)
                if mimicked and mimicked[0] == leader and mimicked[1]:
                    found.append(
                        (other, mimicked[1] * multiplier, mimicked[1] * offset + mimicked[2])
                    )
        return found[1:]


def link(joint: Element, side: str) -> str:
    """The name of the joint's `parent` or `child`."""
    return next((tag.get("link", "") for tag in joint.findall(side)), "")


def axis(joint: Element) -> NDArray[np.float64]:
    """A unit vector."""
    direction = vector(joint, "axis", "xyz", "1 0 0")
    if not direction.any():
        raise InputError(f"the URDF's axis of {joint.get('name')} is zero")
    return direction / np.linalg.norm(direction)


def vector(joint: Element, tag: str, attribute: str, default: str = "0 0 0") -> NDArray[np.float64]:
    text = next((element.get(attribute, default) for element in joint.findall(tag)), default)
    parts = [number(part) for part in text.split()]
    if len(parts) != 3 or not all(map(math.isfinite, parts)):
        raise InputError(f"the URDF's {tag} of {joint.get('name')} has {attribute} {text!r}")
    return np.array(parts)


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"the URDF has {text!r} where a number belongs: run xacro on it")
    return value


def _parameters(tag: Element) -> dict[str, str]:
    return {parameter.get("name", ""): parameter.text or "" for parameter in tag.findall("param")}


def _bounds(
    joint: str, tag: Element, low: str, high: str, unstated: Bounds = (-math.inf, math.inf)
) -> Bounds:
    ends = number(tag.get(low, str(unstated[0]))), number(tag.get(high, str(unstated[1])))
    if ends[0] >= ends[1]:
        raise InputError(
            f"the URDF leaves joint {joint} no room to turn: its <{tag.tag}> has {low} "
            f"{ends[0]:g} and {high} {ends[1]:g}. Correct them, or leave them out"
        )
    return ends
