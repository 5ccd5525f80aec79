"""Whether a rig for objects is built as its settings say, going by the axes in its URDF."""

import math

from look_around_ros.errors import InputError
from look_around_ros.rig.chains import JointStep
from look_around_ros.rig.transforms import Transforms
from look_around_ros.rig.urdf import Urdf, axis, link
from look_around_ros.settings.rig import Rig


def check_turntable(rig: Rig, urdf: Urdf) -> None:
    """A tilt, if there is one, has to carry the pan. Raises InputError, with any remedy."""
    joints = [urdf.joints[axis.joint] for axis in rig.axes if axis.joint in urdf.joints]
    if len(joints) < len(rig.axes) or not all(link(joint, "child") for joint in joints):
        return
    pan = joints[0]
    if pan in urdf.chain(link(joints[-1], "parent")):
        raise InputError(
            f"in the URDF, joint {rig.pan_joint} carries joint {rig.tilt_joint}. Frames can be "
            f"placed only if {rig.tilt_joint} carries {rig.pan_joint}"
        )
    tree = Transforms()
    tree.describe(urdf)
    plate = link(pan, "child")
    chain = tree.chain(plate, rig.base_frame) or tree.chain(plate, tree.lineage(plate)[0].parent)
    if not (chain and chain.down) or rig.states("pan_sign"):
        return
    if any(isinstance(step, JointStep) and not step.slides for step in chain.down[:-1]):
        return
    if (chain.as_last_heard({})[-1][:3, :3] @ axis(pan))[2] < -math.sqrt(0.5):
        raise InputError(
            f"going by the URDF's axis of {rig.pan_joint}, frames would be misplaced: set pan_sign "
            "to -1, and mind that limits are given after sign and offset"
        )
