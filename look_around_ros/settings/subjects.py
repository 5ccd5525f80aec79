"""What is looked at: a scene, an object or a photo. What differs between them is stated here.

Settings and stored files hold a subject's name, and `subject_named` turns it into the subject.
Code asks a subject for a fact, and never which one it is. Behaviour that needs a higher layer
lives there, in one class for each subject, in a table keyed by SCENE, OBJECT and PHOTO.
"""

from look_around_ros.errors import unknown


class Subject:
    name: str
    """As settings and stored files spell it."""
    default_agent: str
    shipped_agents: tuple[str, ...]
    default_glimpses: int
    camera_turns = False
    """Whether the camera turns about its own centre, so that frames lie on one sphere."""
    has_mask = False
    """Whether each frame marks which of its pixels count, against a backdrop that does not."""
    seen_in_patches = False
    """Whether glimpses are patches of one flat picture, taken without a lens or a head."""
    can_be_photo = False
    """Whether its picture can be squeezed to a square, and seen in patches instead."""

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return self.name.upper()

    def __reduce__(self) -> str:
        """Copies and pickles refer to the one instance."""
        return repr(self)


class RigSubject(Subject):
    """A subject that a rig can look at."""

    default_rig: str
    sample: str
    """The shipped file that the simulator shows unless it is given another."""
    urdf_model: str
    """The shipped model of a simulated rig."""


class Scene(RigSubject):
    """All that surrounds a camera which turns."""

    name = "scene"
    default_agent = "sphere"
    shipped_agents = ("sphere", "lookaround", "simglim")
    default_glimpses = 6
    camera_turns = True
    can_be_photo = True
    default_rig = "generic"
    sample = "courtyard"
    urdf_model = "pantilt.urdf"


class Object(RigSubject):
    """A thing that turns before a camera."""

    name = "object"
    default_agent = "volume"
    shipped_agents = ("volume", "lookaround-objects")
    default_glimpses = 4
    has_mask = True
    default_rig = "wrist"
    sample = "mug"
    urdf_model = "turntable.urdf"


class Photo(Subject):
    """A flat picture, seen patch by patch."""

    name = "photo"
    default_agent = "simglim"
    shipped_agents = ("simglim",)
    default_glimpses = 37
    seen_in_patches = True


SCENE, OBJECT, PHOTO = Scene(), Object(), Photo()
SUBJECTS = {subject.name: subject for subject in (SCENE, OBJECT, PHOTO)}
RIG_SUBJECTS = {subject.name: subject for subject in (SCENE, OBJECT)}


def subject_named(name: str) -> Subject:
    if name not in SUBJECTS:
        raise unknown("subject", name, SUBJECTS)
    return SUBJECTS[name]


def rig_subject_named(name: str) -> RigSubject:
    if name not in RIG_SUBJECTS:
        raise unknown("subject", name, RIG_SUBJECTS)
    return RIG_SUBJECTS[name]
