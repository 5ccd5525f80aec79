"""Where the camera sits on the head, going by the robot's description.

A rig whose settings describe its head keeps them, if they fit it and the URDF says otherwise.
"""

import math
from dataclasses import dataclass

import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry.neck import OPTICAL, Aim, Array, Neck, angle_between
from look_around_ros.rig.chains import Chain, JointStep, Step, transform
from look_around_ros.rig.transforms import Transforms
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

ASKEW = math.radians(5)
"""A smaller angle is taken for a calibration, not for another build."""
_AGREES = math.radians(0.5)
_FORWARD, _UP = np.array([1.0, 0.0, 0.0]), np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Mount:
    link: str
    """The frame that carries the camera."""
    camera: Array
    """The camera's rotation in it."""
    neck: Neck
    """At the head's zero, in the base."""
    is_described: bool
    """False if the description ends at the head, so that the camera is taken to look ahead."""


def zero(rig: Rig) -> Pose:
    return Pose(0.0, math.radians(rig.fixed_tilt or 0))


def head_steps(rig: Rig, steps: tuple[Step, ...] | list[Step]) -> list[list[int]]:
    """For pan and any tilt, the numbers of the steps that it turns: more than one with a mimic."""
    return [
        [n for n, s in enumerate(steps) if isinstance(s, JointStep) and s.joint == axis.joint]
        for axis in rig.axes
    ]


def neck_along(rig: Rig, chain: Chain, poses: list[Array], pose: Pose, camera: Array) -> Neck:
    """At the head's `pose`, where the chain's frames are at `poses`. Its last holds the `camera`.

    If TF alone tells of the head, its axes are taken to be as the settings say.
    """
    aim, turned = Aim.of(poses[-1][:3, :3] @ camera), head_steps(rig, chain.down)
    axes = [_UP, np.array([math.sin(aim.pan), -math.cos(aim.pan), 0.0]) * (len(turned) > 1)]
    if not all(turned):
        return Neck(pose, aim, tuple(axes[0].tolist()), tuple(axes[1].tolist()))
    for which, (axis, numbers) in enumerate(zip(rig.axes, turned, strict=True)):
        step = chain.down[numbers[0]]
        assert isinstance(step, JointStep)
        sign = axis.sign * math.copysign(1, step.multiplier)
        axes[which] = sign * poses[numbers[0] + 1][:3, :3] @ step.axis
    pan_axis, tilt_axis = (tuple(axis.tolist()) for axis in axes)
    return Neck(pose, aim, pan_axis, tilt_axis, turned[-1][0] < turned[0][0])


def find_mount(
    rig: Rig, tree: Transforms, image_frame: str = "", without_joints: bool = False
) -> Mount | None:
    """None if neither the URDF nor TF tells of the head. Raises InputError if they are unclear.

    `without_joints`, whatever moves the camera is the head, be it only the base.
    """
    lineages = {frame: tree.lineage(frame) for frame in sorted(tree.frames)}
    on_head = [f for f, steps in lineages.items() if all(head_steps(rig, steps))]
    if not on_head:
        for frame in {image_frame, rig.camera_frame} & lineages.keys():
            chain = tree.chain(frame, base_of(rig, tree, frame))
            steps = chain.down if chain and not without_joints else lineages[frame]
            if any(readings for step in steps for _, readings in step.needs({})):
                on_head.append(frame)
    if not on_head:
        return None

    names = [image_frame, rig.camera_frame][:: -1 if rig.states("camera_frame") else 1]
    named = next((name for name in names if name in on_head), None)
    link = named or min(on_head, key=lambda frame: len(lineages[frame]))
    held = rig.angles(zero(rig))
    fixed_to_it = {
        frame: chain.as_last_heard(held)[-1][:3, :3]
        for frame in lineages
        if (chain := tree.chain(frame, link)) and not chain.up and not chain.needs(held)
    }
    link = _optical_frame(link, fixed_to_it)
    base = base_of(rig, tree, link)
    chain = tree.chain(link, base)
    assert chain
    poses = chain.as_last_heard(held)
    bare = neck_along(rig, chain, poses, zero(rig), np.eye(3))
    is_described = bool(named) or "optical" in link
    if "optical" in link:
        camera = OPTICAL.T
    else:
        camera = _by_convention(bare) if named else _looking_ahead(rig, bare)
    return Mount(link, camera, neck_along(rig, chain, poses, zero(rig), camera), is_described)


def base_of(rig: Rig, tree: Transforms, frame: str) -> str:
    """`base_frame` if it is joined to `frame`, else the root of the robot."""
    odometry = tree.odometry_frames
    for base in (rig.base_frame, tree.prefix + rig.base_frame):
        if base not in odometry and tree.chain(frame, base):
            return base
    steps = tree.lineage(frame)
    below = [step.child for step in steps if step.parent in odometry]
    return below[-1] if below else steps[0].parent if steps else frame


def settings_prevail(rig: Rig, mount: Mount) -> bool:
    """Whether the stated signs, offsets and roll fit such a head, and the URDF disagrees."""
    neck, level = mount.neck, zero(rig)
    roll = math.remainder(neck.aim.roll - math.radians(rig.camera_roll), math.tau)
    agrees = {
        "pan_sign": neck.pan_axis[2] > 0,
        "tilt_sign": rise(neck) >= 0,
        "pan_offset": abs(neck.aim.pan) < _AGREES,
        "tilt_offset": abs(neck.aim.tilt - level.tilt) < _AGREES,
        "fixed_tilt": abs(neck.aim.tilt - level.tilt) < _AGREES,
        "camera_roll": abs(roll) < _AGREES,
    }
    return any(rig.states(name) and not agrees[name] for name in agrees) and settings_fit(rig, neck)


def settings_fit(rig: Rig, neck: Neck) -> bool:
    """Whether a pan carries a level tilt, and no setting that is left at its default is wrong."""
    pan, tilt = np.array(neck.pan_axis), np.array(neck.tilt_axis)
    forward, left, _ = neck.aim.rotation().T
    if not tilt.any():
        return rig.states("pan_sign") or bool(pan[2] > -math.sqrt(0.5))
    if neck.tilt_carries_pan or max(abs(pan @ tilt), abs(forward @ tilt)) > math.sin(ASKEW):
        return False
    for right in (tilt, -tilt):  # A camera upside down is like two flipped signs.
        right_by_default = {
            "tilt_sign": right is tilt,
            "pan_sign": np.cross(right, forward) @ pan > 0,
            "tilt_offset": abs(pan @ forward) < math.sin(ASKEW),
            "camera_roll": -left @ right > math.cos(ASKEW),
        }
        if all(fits or rig.states(name) for name, fits in right_by_default.items()):
            return True
    return False


def rise(neck: Neck) -> float:
    """How fast the optical axis climbs as the head's tilt rises, from -1 to 1."""
    return float(np.cross(neck.tilt_axis, neck.aim.rotation()[:, 0])[2])


def plain_steps(rig: Rig, tree: Transforms, base: str, centre: Array) -> tuple[Step, ...]:
    """The head that the settings describe, turning about `centre` in `base`."""
    steps, origin = [], transform(np.eye(3), centre)
    for axis, direction in zip(rig.axes, (_UP, np.array([0.0, -1.0, 0.0])), strict=False):
        moves = axis.joint, direction, tree.angles[axis.joint], axis.sign, axis.to_pose(0.0)
        steps.append(JointStep(base, axis.joint, origin, *moves))
        base, origin = axis.joint, np.eye(4)
    return (*steps, Step(base, rig.camera_frame, transform(Aim(*zero(rig)).rotation())))


def _optical_frame(link: str, fixed_to_it: dict[str, Array]) -> str:
    """That of the camera at or below `link`, or `link` itself."""
    optical = [frame for frame in fixed_to_it if "optical" in frame]
    if link in optical or not optical:
        return link
    if any(angle_between(fixed_to_it[optical[0]], fixed_to_it[f]) > ASKEW for f in optical):
        raise InputError(
            f"the head carries cameras that look different ways ({', '.join(optical)}), and the "
            "images name none of them: set camera_frame"
        )
    return next((f for f in optical if "color" in f or "rgb" in f), optical[0])


def _by_convention(link: Neck) -> Array:
    """A camera's frame may be an optical one under any name, or have its x forward."""

    def likelihood(camera: Array) -> float:
        forward, _, up = (link.aim.rotation() @ camera).T
        return float(2 * up[2] + forward[0] - 3 * abs(forward @ link.tilt_axis))

    return max((OPTICAL.T, np.eye(3)), key=likelihood)


def _looking_ahead(rig: Rig, link: Neck) -> Array:
    """An upright camera that looks across the axes: along the link's x, if that is near."""
    own, pan = link.aim.rotation(), np.array(link.pan_axis)
    up = pan * np.sign(pan[2]) if abs(pan[2]) > math.sqrt(0.5) else _UP
    right = np.array(link.tilt_axis) - (link.tilt_axis @ up) * up
    if np.linalg.norm(right) < 0.5:
        right = np.cross(own[:, 0] if abs(own[:, 0] @ up) < 0.5 else _FORWARD, up)
    forward = np.cross(up, right / np.linalg.norm(right))
    hint = own[:, 0] if abs(own[:, 0] @ forward) > math.sqrt(0.5) else _FORWARD
    forward *= -1 if forward @ hint < -0.1 else 1
    level = np.column_stack([forward, np.cross(up, forward), up])
    tilt = zero(rig).tilt
    if hint is not _FORWARD and rig.fixed_tilt is None:
        tilt = math.atan2(hint @ up, hint @ forward)
    return own.T @ level @ Aim(0.0, tilt, math.radians(rig.camera_roll)).rotation()
