"""Which frame is the fixed one, and which of the robot's sources lead from it to the camera."""

import math
from dataclasses import dataclass

import numpy as np

from look_around_ros.geometry.neck import Aim, Array
from look_around_ros.rig.chains import Chain, JointStep, MeasuredStep, Step, transform
from look_around_ros.rig.mounting import (
    Mount,
    base_of,
    find_mount,
    head_steps,
    plain_steps,
    settings_fit,
    settings_prevail,
    zero,
)
from look_around_ros.rig.transforms import Transforms
from look_around_ros.settings.rig import Rig

GEOMETRY = ("pan_sign", "tilt_sign", "pan_offset", "tilt_offset", "camera_roll")


@dataclass(frozen=True)
class Layout:
    fixed_frame: str
    camera_frame: str
    """The optical frame of the pictures, once they are upright."""
    chain: Chain
    """From the fixed frame to the link that holds the camera."""
    camera: Array
    """The upright picture's rotation in that link."""
    upright_deg: float
    carrier: Chain
    """The beginning of `chain`, as far as the head."""
    follows_base: bool = False
    """Whether the fixed frame is that of odometry, or lies beyond it."""
    by_settings: bool = False
    """Whether the head itself is as the settings say."""
    is_bare: bool = False
    """Whether nothing else is known either."""
    lack: str = ""
    """Why no frame can be placed yet."""

    def sources(self) -> str:
        """In words."""
        head = self.chain.down[len(self.carrier.down) :]
        if self.by_settings:
            words = "the joints' angles and the settings"
        elif any(isinstance(step, MeasuredStep) for step in head):
            words = "TF"
        else:
            words = "the URDF and joint states"
        base = {s.source for s in self.carrier.down if isinstance(s, MeasuredStep)}
        return words + (f", and the base's from {' and '.join(sorted(base))}" if base else "")


def find_layout(rig: Rig, tree: Transforms, image_frame: str, without_joints: bool) -> Layout:
    """Raises InputError if the robot's description is unclear."""
    if not rig.looks_at.camera_turns:
        return _by_settings(rig, Transforms(tree.angles), None)
    prefix, slash, name = image_frame.rpartition("/")
    links = tree.urdf.links()
    if not tree.prefix and name in links and image_frame in tree.frames - links:
        tree.describe(tree.urdf, prefix + slash)
    mount = find_mount(rig, tree, image_frame, without_joints) if rig.poses == "robot" else None
    if mount and all(head_steps(rig, tree.lineage(mount.link))):
        trusted = not settings_prevail(rig, mount)
    else:
        # Another `description_topic` is the way to set a wrong URDF aside, and its TF with it.
        trusted = without_joints or not any(
            map(rig.states, (*GEOMETRY, "description_topic", "feedback"))
        )
    layout = _by_description(rig, tree, mount) if mount and trusted else None
    return layout or _by_settings(rig, tree, mount)


def _by_description(rig: Rig, tree: Transforms, mount: Mount) -> Layout | None:
    base = base_of(rig, tree, mount.link)
    fixed, chain, follows, lack = _from_fixed_frame(rig, tree, base, mount.link)
    turned = head_steps(rig, chain.down)
    if all(turned):
        count = min(numbers[0] for numbers in turned)
    else:
        count = max((n + 1 for n, step in enumerate(chain.down) if step.child == base), default=0)
    if any(_never_heard(rig, step) for step in chain.down[count:]):
        if settings_fit(rig, mount.neck):  # A joint that is set by hand.
            return None
    elif not (follows or rig.fixed_frame):
        # Without the angle of a joint that carries the head, only what lies below it is known.
        silent = [n for n, step in enumerate(chain.down[:count]) if _never_heard(rig, step)]
        if silent or any(_never_heard(rig, step) for step in chain.up):
            skipped = silent[-1] + 1 if silent else 0
            fixed, chain = chain.down[skipped].parent, Chain(chain.down[skipped:])
            count -= skipped
    upright, name = rig.camera_roll, mount.link if mount.is_described else rig.camera_frame
    if mount.is_described and not rig.states("camera_roll"):
        at_zero = chain.as_last_heard(rig.angles(zero(rig)))[-1][:3, :3] @ mount.camera
        upright = 90.0 * round(math.degrees(Aim.of(at_zero).roll) / 90)
        is_optical = not np.allclose(mount.camera, np.eye(3))
        name += ("" if is_optical else "_optical") + ("_upright" if upright else "")
    camera = mount.camera @ Aim(0.0, 0.0, -math.radians(upright)).rotation()
    return Layout(fixed, name, chain, camera, upright, chain.first(count), follows, lack=lack)


def _by_settings(rig: Rig, tree: Transforms, mount: Mount | None) -> Layout:
    base, centre = rig.base_frame, np.zeros(3)
    if mount:
        base = base_of(rig, tree, mount.link)
        if to_camera := tree.chain(mount.link, base):
            centre = to_camera.as_last_heard(rig.angles(zero(rig)))[-1][:3, 3]
    elif base in tree.odometry_frames:
        base = Rig.base_frame
    fixed, carrier, follows, lack = _from_fixed_frame(rig, tree, base, base)
    if carrier.down and carrier.as_last_heard({})[-1][2, 2] < 0:
        # The settings take the pan's axis to point up, even where the base hangs upside down.
        flip = transform(np.diag([1.0, -1.0, -1.0]))
        carrier, centre = (
            Chain((*carrier.down, Step(base, base, flip)), carrier.up),
            flip[:3, :3] @ centre,
        )
    chain = Chain((*carrier.down, *plain_steps(rig, tree, base, centre)), carrier.up)
    is_bare = not (mount or carrier.down or carrier.up)
    upright, name = rig.camera_roll, rig.camera_frame
    return Layout(fixed, name, chain, np.eye(3), upright, carrier, follows, True, is_bare, lack)


def _from_fixed_frame(
    rig: Rig, tree: Transforms, base: str, link: str
) -> tuple[str, Chain, bool, str]:
    """The fixed frame, the chain from it to `link`, whether that has odometry, and any lack."""
    odometry = tree.odometry_frames
    above = [step.parent for step in tree.lineage(link) if step.parent in odometry]
    above = above or [s.parent for s in tree.lineage(base) if isinstance(s, MeasuredStep)][:1]
    wanted = rig.fixed_frame if rig.looks_at.camera_turns else None
    fixed = wanted or (above[-1] if above else base)
    if chain := tree.chain(link, fixed):
        return fixed, chain, any(step.parent in above for step in chain.down), ""
    chain = tree.chain(link, base)
    assert chain
    return fixed, chain, False, f"no TF or odometry joins {base} to the fixed_frame {fixed}"


def _never_heard(rig: Rig, step: Step) -> bool:
    own = [axis.joint for axis in rig.axes]
    return isinstance(step, JointStep) and not step.angles and step.joint not in own
