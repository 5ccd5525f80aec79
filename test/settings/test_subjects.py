import ast
import copy
import pickle

import pytest

from look_around_ros.errors import InputError
from look_around_ros.files import PACKAGE
from look_around_ros.learning.curricula import CURRICULA
from look_around_ros.settings.subjects import SUBJECTS, rig_subject_named, subject_named
from look_around_ros.worlds.reading import READERS

CONSTANTS = {name.upper() for name in SUBJECTS}
CLASSES = {type(subject).__name__ for subject in SUBJECTS.values()}


def is_a_name(node):
    return isinstance(node, ast.Constant) and node.value in SUBJECTS


def mentions(node, identifiers):
    """Whether `node` is one of `identifiers`, its `.name`, or a collection that holds one."""
    match node:
        case ast.Name(id=name):
            return name in identifiers
        case ast.Attribute(value=value, attr=name):
            return mentions(value, identifiers) if name == "name" else name in identifiers
        case ast.BinOp(left=left, right=right):
            return mentions(left, identifiers) or mentions(right, identifiers)
    return any(mentions(item, identifiers) for item in getattr(node, "elts", ()))


def names_a_subject(node):
    items = getattr(node, "elts", [node])
    return any(map(is_a_name, items)) or mentions(node, CONSTANTS)


def asks_which_subject(node):
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[collection]):
            return names_a_subject(collection)  # There is also a setting called scene.
        case ast.Compare(left=left, comparators=others):
            return any(map(names_a_subject, [left, *others]))
        case ast.MatchValue(value=value):
            return names_a_subject(value)
        case ast.MatchClass(cls=classes) | ast.Call(ast.Name("isinstance"), [_, classes]):
            return mentions(classes, CLASSES)
        case ast.Dict(keys=keys):
            return len(list(filter(is_a_name, keys))) > 1
    return False


def offending_lines(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if asks_which_subject(node)]


def test_no_code_asks_which_subject_it_has():
    found = [
        f"{path.relative_to(PACKAGE)}:{line}"
        for path in sorted(PACKAGE.rglob("*.py"))
        for line in offending_lines(path.read_text())
    ]
    assert not found, f"ask the subject for a fact, as settings/subjects.py says: {found}"


@pytest.mark.parametrize(
    "source",
    [
        'rig.subject == "scene"',
        '"object" != subject',
        'subject.name in ("scene", "photo")',
        "subject is not subjects.OBJECT",
        "name == PHOTO.name",
        "isinstance(subject, Scene | Photo)",
        '{"scene": 1, "object": 2}',
        'match subject:\n case "photo": pass',
    ],
)
def test_the_scan_finds_each_way_of_asking(source):
    assert offending_lines(source)


def test_every_subject_can_be_read_and_learned():
    assert set(READERS) == set(CURRICULA) == set(SUBJECTS.values())


@pytest.mark.parametrize("subject", SUBJECTS.values(), ids=str)
def test_a_subject_stays_one_instance(subject):
    assert subject_named(subject.name) is subject
    assert copy.deepcopy(subject) is pickle.loads(pickle.dumps(subject)) is subject


def test_no_rig_looks_at_a_photo():
    with pytest.raises(InputError, match="choose from object, scene"):
        rig_subject_named("photo")
