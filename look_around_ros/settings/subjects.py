"""What is looked at: a scene, an object or a photo. What differs between them is stated here."""

from look_around_ros.errors import unknown


class Subject:
    name: str
    """As settings and stored files spell it."""
    default_agent: str
    default_glimpses: int
    has_mask = False
    """Whether each frame marks which of its pixels count."""

    def __str__(self) -> str:
        return self.name


class Scene(Subject):
    """All that surrounds a camera which turns."""

    name = "scene"
    default_agent = "sphere"
    default_glimpses = 6


class Object(Subject):
    """A thing that turns before a camera."""

    name = "object"
    default_agent = "lookaround-objects"
    default_glimpses = 4
    has_mask = True


class Photo(Subject):
    """A flat picture, seen patch by patch."""

    name = "photo"
    default_agent = "simglim"
    default_glimpses = 37


SCENE, OBJECT, PHOTO = Scene(), Object(), Photo()
_BY_NAME = {subject.name: subject for subject in (SCENE, OBJECT, PHOTO)}


def subject_named(name: str) -> Subject:
    if name not in _BY_NAME:
        raise unknown("subject", name, _BY_NAME)
    return _BY_NAME[name]
