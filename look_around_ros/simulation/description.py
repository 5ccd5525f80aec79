"""The URDF of a simulated rig: a shipped model, with the rig's own names, signs and limits."""

import math
from xml.etree import ElementTree

from look_around_ros.files import shipped
from look_around_ros.settings.rig import Rig
from look_around_ros.simulation.head import SimulatedHead


def describe_rig(rig: Rig, head: SimulatedHead) -> str:
    model = rig.looks_at.urdf_model
    robot = ElementTree.parse(shipped("sim", model)).getroot()
    frames = {"base_link": rig.base_frame, "camera_optical_frame": rig.camera_frame}
    for element in robot.iter():
        for key in ("name", "link"):
            if element.get(key) in frames:
                element.set(key, frames[element.attrib[key]])
    joints = {joint.get("name"): joint for joint in robot.findall("joint")}
    for name, axis in zip(("pan", "tilt"), (*rig.axes, None), strict=False):
        joint = joints[name]
        origin, direction, limit = (joint.findall(tag)[0] for tag in ("origin", "axis", "limit"))
        xyz = [float(part) for part in direction.attrib["xyz"].split()]
        at_zero = axis.to_pose(0.0) if axis else math.radians(rig.fixed_tilt or 0)
        origin.set("rpy", " ".join(str(part * at_zero) for part in xyz))
        if axis is None:
            joint.set("type", "fixed")
            continue
        stops = head.stops[axis.joint]
        joint.attrib |= {
            "name": axis.joint,
            "type": "continuous" if stops.continuous else "revolute",
        }
        direction.set("xyz", " ".join(str(part * axis.sign) for part in xyz))
        limit.set("velocity", str(head.limits.speed))
        if not stops.continuous:
            limit.attrib |= {"lower": repr(stops.low), "upper": repr(stops.high)}
    return ElementTree.tostring(robot, "unicode")
