"""The camera's pose in the object's own frame, where a URDF or TF tells it."""

import dataclasses
import math
from dataclasses import dataclass

import cv2
import numpy as np

from look_around_ros.errors import InputError
from look_around_ros.geometry.camera import Camera
from look_around_ros.geometry.lens import Lens
from look_around_ros.geometry.neck import OPTICAL, Aim, Array, Neck, Vector
from look_around_ros.rig.chains import Chain, JointStep, Step
from look_around_ros.rig.transforms import Transforms
from look_around_ros.rig.urdf import link
from look_around_ros.settings.motion import Pose
from look_around_ros.settings.rig import Rig

_AS_A_SCENE = np.array([-1.0, 1.0, -1.0])
"""Half a turn about y, after which an object's turn and elevation are a pan and a tilt."""
_NUDGE = 0.01


@dataclass(frozen=True)
class ObjectLayout:
    rig: Rig
    object_frame: str
    camera_frame: str
    chain: Chain
    """From the first to the second."""
    camera_moves: bool
    """Whether the object stays where it is."""

    def camera(self, lens: Lens, held: dict[str, float], time: float | None = None) -> Camera:
        """Of the upright picture, as last heard or at `time`. It is NaN if that is not known."""
        chain = self.chain
        pose = chain.as_last_heard(held)[-1] if time is None else chain.at(np.array([time]))[0]
        is_optical = "optical" in self.camera_frame or not self.camera_frame.endswith("link")
        rolled = cv2.Rodrigues(np.array([0, 0, -math.radians(self.rig.camera_roll)]))[0]
        axes = pose[:3, :3] @ (np.eye(3) if is_optical else OPTICAL) @ rolled
        return Camera(axes.T, pose[:3, 3], lens)

    def unheard(self, held: dict[str, float]) -> str:
        """What it depends on, and has not come."""
        return next((name for name, readings in self.chain.needs(held) if not readings), "")

    def neck(self, camera: Camera, head_pose: Pose) -> Neck:
        """How the head's own joints take this `camera` round the object."""
        rig = self.rig
        here = self.camera(camera.lens, rig.angles(head_pose)).axes

        def axis(pan: float, tilt: float) -> Vector:
            there = rig.angles(Pose(head_pose.pan + pan, head_pose.tilt + tilt))
            turn = cv2.Rodrigues(self.camera(camera.lens, there).axes.T @ here)[0][:, 0]
            x, y, z = (turn * _AS_A_SCENE / _NUDGE).tolist()
            return x, y, z

        steps = (*self.chain.up[::-1], *self.chain.down)
        own = [each.joint for each in rig.axes]
        order = [s.joint for s in steps if isinstance(s, JointStep) and s.joint in own]
        aim, axes = Aim(*camera.pose, camera.roll), (axis(_NUDGE, 0.0), axis(0.0, _NUDGE))
        if not any(axes[0]):  # TF tells where the camera is, but not which joint moves it.
            return dataclasses.replace(Neck.plain(camera.pose), pose=head_pose, aim=aim)
        return Neck(head_pose, aim, *axes, len(order) > 1 and order[0] == rig.tilt_joint)


def find_object_layout(rig: Rig, tree: Transforms, image_frame: str = "") -> ObjectLayout | None:
    """None if nothing joins the camera to the object. Raises InputError if the rig needs that."""
    needed = rig.is_arm or rig.object_frame
    camera = _camera_frame(rig, tree, image_frame.lstrip("/")) if rig.poses == "robot" else None
    if camera is None:
        if needed:
            raise InputError(
                f"no URDF or TF has the camera's frame {image_frame or rig.camera_frame}: "
                "publish it, or set camera_frame"
            )
        return None
    lineage = tree.lineage(camera)
    moved = {
        tree.prefix + link(tree.urdf.joints[j], "child")
        for j in rig.joints & tree.urdf.joints.keys()
    }
    camera_moves = any(step.child in moved for step in lineage) or (
        not moved and _is_moved(lineage)
    )
    frame = rig.object_frame
    if frame is None and camera_moves:
        above = [step.parent for step in lineage]
        frame = rig.fixed_frame or (rig.base_frame if rig.base_frame in above else above[0])
    elif frame is None and moved:
        frame = max(moved, key=lambda name: len(tree.lineage(name)))
    chain = tree.chain(camera, frame) if frame else None
    if frame and chain and (chain.needs({}) or needed):
        return ObjectLayout(rig, frame, camera, chain, camera_moves)
    if needed:
        raise InputError(
            f"no URDF or TF joins {camera} to {frame or 'the object'}: set object_frame"
        )
    return None


def looking_at(target: Array, pose: Pose, distance: float) -> Camera:
    """An upright camera that sees `target` in the middle, from this turn and elevation."""
    camera = Camera.of(pose, Lens(1.0, 1.0))
    return dataclasses.replace(camera, position=target - distance * camera.axes[2])


def snapped(camera: Camera, pose: Pose) -> tuple[Pose, float]:
    """Its pose and roll. From above any turn will do, and that of `pose` is taken."""
    turned = Pose(pose.pan, camera.pose.tilt)
    right, down, forward = Camera.of(turned, camera.lens).axes
    if forward @ camera.axes[2] < math.cos(math.radians(0.3)) or abs(forward[2]) < 0.99:
        return camera.pose, camera.roll
    return turned, math.atan2(camera.axes[0] @ down, camera.axes[0] @ right)


def _camera_frame(rig: Rig, tree: Transforms, image_frame: str) -> str | None:
    frames = tree.frames
    names = [image_frame, rig.camera_frame][:: -1 if rig.states("camera_frame") else 1]
    named = next((name for name in names if name in frames), None)
    optical = sorted(frame for frame in frames if "optical" in frame)
    if named:
        below = [f for f in optical if any(step.parent == named for step in tree.lineage(f))]
        optical = [named] if named in optical or not below else below
    elif image_frame or rig.states("camera_frame"):
        return None
    colour = [frame for frame in optical if "color" in frame or "rgb" in frame] or optical
    return colour[0] if len(colour) == 1 else None


def _is_moved(lineage: list[Step]) -> bool:
    return any(True for step in lineage for _ in step.needs({}))
