"""A robot for MuJoCo, made from the very URDF that is published."""

import math
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from look_around_ros.errors import InputError, describe, unknown
from look_around_ros.files import named_file, read_small, shipped
from look_around_ros.rig.urdf import Urdf, link, number
from look_around_ros.settings.rig import Rig
from look_around_ros.settings.world import WorldSettings
from look_around_ros.simulation.physics.library import mujoco

PREFIX = "robot/"
"""Keeps the robot's names apart from the scenery's."""
BASE_JOINTS = ("base/x", "base/y", "base/turn")
_BASE_EFFORTS = (150.0, 150.0, 30.0)
_BASE_RADIUS = 0.2
_EYE_LEVEL, _LOWEST_EYE = 1.2, 0.3
_USUAL_EFFORT = 20.0
_ROTOR_INERTIA = 0.005
"""For each newton metre of effort, as felt behind the gears."""
_COMPILER = {"fusestatic": "false", "discardvisual": "false", "balanceinertia": "true"}
_COMPILER |= {"boundmass": "0.001", "boundinertia": "1e-6"}


@dataclass(frozen=True)
class Servo:
    joint: str
    effort: float
    speed: float = math.inf
    low: float = -math.inf
    high: float = math.inf

    def clamp(self, angle: float) -> float:
        return min(max(angle, self.low), self.high)


class Robot:
    def __init__(self, rig: Rig, settings: WorldSettings) -> None:
        name = settings.sim_robot or settings.setup.robot
        self._path = named_file("robot", name, shipped("sim", "robots"), ".urdf")
        try:
            self._tree = ElementTree.fromstring(read_small(self._path, 10).strip())
        except ElementTree.ParseError as error:
            raise InputError(f"{self._path} is not a URDF: {describe(error)}") from error
        if self._path.parent == shipped("sim", "robots") and settings.setup.drives:
            self._rename(rig)
        self.description = ElementTree.tostring(self._tree, "unicode")
        urdf = Urdf(self.description, str(self._path))
        self.mounts = {
            link(joint, "child"): (link(joint, "parent"), joint.get("type") == "fixed")
            for joint in urdf.joints.values()
        }
        """Each link's parent, and whether it is fixed to it."""
        links = [tag.get("name", "") for tag in self._tree.findall("link")]
        if len(roots := [name for name in links if name not in self.mounts]) != 1:
            raise InputError(f"{self._path} is not a URDF with one root link: run xacro on it")
        self.root, self.drives, self._camera = roots[0], settings.setup.drives, rig.camera_frame
        self.servos = [
            self._servo(urdf, name)
            for name, joint in urdf.joints.items()
            if joint.get("type") != "fixed"
        ]
        wanted = [("link", name, links) for name in (rig.camera_frame, settings.setup.carrier)]
        wanted += [("joint", name, [s.joint for s in self.servos]) for name in rig.joints]
        for kind, needed, known in wanted:
            if needed is not None and needed not in known:
                raise InputError(f"{self._path.name}: {unknown(kind, needed, known)}")

    def spec(self) -> Any:
        """With a position servo on each joint and, if it drives, a base that slides and turns."""
        try:
            spec = mujoco.MjSpec.from_string(self._simplified())
            model = spec.copy().compile()
        except ValueError as error:
            raise InputError(f"MuJoCo cannot load {self._path}: {describe(error)}") from error
        for body in spec.worldbody.find_all("body"):
            body.gravcomp = 1
        for servo in self.servos:
            spec.joint(servo.joint).armature = _ROTOR_INERTIA * servo.effort
            spec.joint(servo.joint).actfrclimited = False
        servos = self.servos + (self._add_base(spec, model) if self.drives else [])
        for servo in servos:
            spec.add_actuator(
                name=servo.joint,
                target=servo.joint,
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                biastype=mujoco.mjtBias.mjBIAS_AFFINE,
                forcerange=(-servo.effort, servo.effort),
            )
        return spec

    def _rename(self, rig: Rig) -> None:
        """A shipped neck takes the rig's names."""
        joints = {"pan": rig.pan_joint, "tilt": rig.tilt_joint}
        links = {"base_link": rig.base_frame, "camera_optical_frame": rig.camera_frame}
        for tag in self._tree.iter():
            key, names = "name" if tag.get("name") else "link", links
            if tag.tag == "joint":
                names = joints
            if tag.get(key) in names:
                tag.set(key, names[tag.attrib[key]])

    def _servo(self, urdf: Urdf, name: str) -> Servo:
        joint = urdf.joints[name]
        if joint.get("type") not in ("revolute", "continuous", "prismatic"):
            raise InputError(f"{self._path}: joint {name} is {joint.get('type')}: make it fixed")
        if joint.find("mimic") is not None and joint in urdf.chain(self._camera):
            raise InputError(f"{self._path}: a mimic, {name}, cannot carry the simulated camera")
        efforts = [number(tag.get("effort", "0")) for tag in joint.findall("limit")]
        effort = max(efforts, default=0) or _USUAL_EFFORT
        return Servo(name, effort, urdf.speed(name), *urdf.stops(name) or ())

    def _simplified(self) -> str:
        """Without collision shapes, and without meshes, whose addresses only ROS can follow."""
        tree = ElementTree.fromstring(self.description)
        for parent in (tree, *tree.findall("link")):
            for tag in list(parent):
                if tag.tag in ("collision", "mujoco") or tag.find("geometry/mesh") is not None:
                    parent.remove(tag)
        for tag in tree.iter():
            for key in ("name", "link"):
                if tag.tag in ("link", "parent", "child") and key in tag.attrib:
                    tag.set(key, f"link/{tag.attrib[key]}")  # MuJoCo keeps `world` for itself.
        ElementTree.SubElement(ElementTree.SubElement(tree, "mujoco"), "compiler", _COMPILER)
        return ElementTree.tostring(tree, "unicode")

    def _add_base(self, spec: Any, model: Any) -> list[Servo]:
        """A head that comes without a body is raised to eye level."""
        data, root = mujoco.MjData(model), spec.body(f"link/{self.root}")
        mujoco.mj_kinematics(model, data)
        height = data.body(f"link/{self._camera}").xpos[2]
        root.pos = (0, 0, _EYE_LEVEL - height if height < _LOWEST_EYE else 0)
        slide, hinge = mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE
        axes = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
        for name, kind, axis in zip(BASE_JOINTS, (slide, slide, hinge), axes, strict=True):
            root.add_joint(name=name, type=kind, axis=axis, armature=1)
        root.add_geom(
            type=mujoco.mjtGeom.mjGEOM_SPHERE,
            size=(_BASE_RADIUS, 0, 0),
            pos=(0, 0, _BASE_RADIUS - root.pos[2]),
            mass=0,
            condim=1,
            conaffinity=0,
            group=3,
        )
        return list(map(Servo, BASE_JOINTS, _BASE_EFFORTS))


def body_name(link_name: str) -> str:
    return f"{PREFIX}link/{link_name}"
