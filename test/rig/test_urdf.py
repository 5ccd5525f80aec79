"""What a robot's description says of its joints is obeyed, or refused by name."""

import math

import pytest

from look_around_ros.errors import InputError
from look_around_ros.rig.limits import resolve_head
from look_around_ros.settings.motion import Head, Range
from look_around_ros.settings.rig import Rig, load_rig
from look_around_ros.settings.simulation import SimSettings
from look_around_ros.simulation.description import describe_rig
from look_around_ros.simulation.head import SimulatedHead

LIMIT = '<limit lower="-1" upper="1" effort="1" velocity="2"/>'
OPTICAL = (-math.pi / 2, 0, -math.pi / 2)


def joint(name, parent, child, axis="0 0 1", inside=LIMIT, kind="revolute", rpy=(0, 0, 0)):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin rpy="{" ".join(map(str, rpy))}"/><axis xyz="{axis}"/>{inside}</joint>'
    )


def robot(pan=None, tilt=None, more="", mount=(0, 0, 0), optical=True):
    parts = [
        joint("pan", "base_link", "neck", **pan or {}),
        joint("tilt", "neck", "head", **{"axis": "0 -1 0"} | (tilt or {})),
        joint("mount", "head", "camera", kind="fixed", rpy=mount),
    ]
    if optical:
        parts.append(joint("lens", "camera", "camera_optical_frame", kind="fixed", rpy=OPTICAL))
    return f"<robot>{''.join(parts)}{more}</robot>"


def soft(attributes):
    return {"inside": f'{LIMIT}<safety_controller k_velocity="9" {attributes}/>'}


def controlled(interface, **ends):
    parameters = "".join(f'<param name="{end}"> {value} </param>' for end, value in ends.items())
    return (
        f'<ros2_control><joint name="tilt"><command_interface name="{interface}">{parameters}'
        "</command_interface></joint></ros2_control>"
    )


@pytest.mark.parametrize(
    ("attributes", "travel"),
    [
        ("", (-1, 1)),
        ('soft_upper_limit="0.17"', (-1, 0.17)),
        ('soft_lower_limit="-0.3"', (-0.3, 1)),
        ('soft_lower_limit="-2" soft_upper_limit="0.5"', (-1, 0.5)),
    ],
)
def test_each_soft_limit_that_is_stated_is_obeyed(attributes, travel):
    assert resolve_head(Rig(), robot(tilt=soft(attributes))).tilt == Range(*travel)


def test_limits_in_ros2_control_are_obeyed():
    more = controlled("position", max=0.4) + controlled("velocity", min=-0.3, max=0.5)
    head = resolve_head(Rig(), robot(more=more))
    assert (head.tilt, head.pan, head.speed) == (Range(-1, 0.4), Range(-1, 1), 0.3)


def test_a_continuous_joint_keeps_the_limits_that_it_is_given():
    endless = {"kind": "continuous"}
    assert resolve_head(Rig(), robot(pan=endless)).pan.continuous
    limited = resolve_head(Rig(pan_limits=(-170, 170)), robot(pan=endless))
    assert limited.pan == Range.from_degrees(-170, 170)


def test_the_limits_of_a_joint_that_mimics_ours_are_obeyed():
    mimic = f'{LIMIT}<mimic joint="tilt" multiplier="-4" offset="0.2"/>'
    head = resolve_head(Rig(), robot(more=joint("visor", "neck", "visor", inside=mimic)))
    assert (head.tilt.low, head.tilt.high, head.speed) == pytest.approx((-0.2, 0.3, 0.5))


NECK = "<robot>{}{}</robot>".format(
    joint("tilt", "base_link", "neck", "0 -1 0"), joint("pan", "neck", "head")
)


@pytest.mark.parametrize(
    ("urdf", "cause"),
    [
        (robot(pan=soft('soft_lower_limit="0" soft_upper_limit="0"')), "pan.*safety_controller"),
        (robot(tilt={"inside": '<limit effort="1" velocity="1"/>'}), "tilt no room.*<limit>"),
        (robot(pan={"kind": "continuous"} | soft('soft_upper_limit="1"')), "pan on one side"),
        (robot(tilt=soft('soft_lower_limit="1.5"')), "tilt have no angle in common"),
        (robot(tilt=soft('soft_lower_limit="nan"')), "'nan' where a number belongs"),
        (robot(tilt={"inside": f'{LIMIT}<mimic joint="motor"/>'}), "tilt is a mimic of motor"),
        (NECK.replace('<parent link="neck"', '<parent link="base_link"'), "neither of the joints"),
        (robot(tilt={"axis": "0 0 0"}), "axis of tilt is zero"),
        (robot(mount=("${pi}", 0, 0)), "run xacro"),
    ],
)
def test_a_urdf_that_cannot_be_obeyed_is_refused_by_name(urdf, cause):
    with pytest.raises(InputError, match=cause):
        resolve_head(Rig(), urdf)


@pytest.mark.parametrize(
    "urdf",
    [
        NECK,
        robot(tilt={"axis": "1 0 0"}),
        robot(tilt={"axis": "0 1 0"}, optical=False),
        robot(pan={"axis": "0 0 -1"}),
        robot(mount=(math.pi / 2, 0.3, 0)),
    ],
)
def test_any_neck_is_taken_within_its_own_limits(urdf):
    head = resolve_head(Rig(), urdf)
    assert head.pan == head.tilt == Range(-1, 1)


@pytest.mark.parametrize(
    ("build", "axis", "safe", "stated"),
    [
        ({"tilt": {"axis": "0 1 0"}}, "tilt", (-10, 10), {"tilt_sign": -1}),
        ({"tilt": {"axis": "0 1 0"}, "optical": False}, "tilt", (-10, 10), {"tilt_sign": -1}),
        ({"pan": {"axis": "0 0 -1"}}, "pan", (-10, 10), {"pan_sign": -1}),
        ({"mount": (0, math.radians(20), 0)}, "tilt", (10, 30), {"tilt_offset": 20}),
    ],
)
def test_limits_that_can_be_read_two_ways_hold_both_ways(build, axis, safe, stated):
    def limits(given, **settings):
        rig = Rig(**{f"{axis}_limits": given}, **settings)
        travel = getattr(resolve_head(rig, robot(**build)), axis)
        return math.degrees(travel.low), math.degrees(travel.high)

    assert limits((-10, 30)) == pytest.approx(safe)
    assert limits((-10, 30), **stated) == pytest.approx((-10, 30))
    with pytest.raises(InputError, match="set {} to {}".format(*next(iter(stated.items())))):
        limits((5, 15))


def test_a_turntable_that_turns_the_other_way_is_refused_with_the_right_sign():
    urdf = f"<robot>{joint('pan', 'base_link', 'plate', '0 0 -1')}</robot>"
    with pytest.raises(InputError, match="set pan_sign to -1"):
        resolve_head(Rig(subject="object", fixed_tilt=30), urdf)
    assert resolve_head(Rig(subject="object", fixed_tilt=30, pan_sign=-1), urdf).pan == Range(-1, 1)


@pytest.mark.parametrize("optical", [True, False])
def test_a_head_that_faces_backwards_or_leans_a_little_is_taken_as_it_is(optical):
    urdf = robot(pan={"rpy": (0.02, 0.1, math.pi)}, mount=(0.03, 0.03, 0), optical=optical)
    assert resolve_head(Rig(), urdf).pan == Range(-1, 1)


@pytest.mark.parametrize("subject", ["scene", "object"])
@pytest.mark.parametrize(
    "settings",
    [{"pan_sign": -1, "tilt_offset": 70}, {"tilt_sign": -1, "camera_roll": 90}, {"fixed_tilt": 60}],
)
def test_the_simulated_rig_agrees_with_its_own_description(subject, settings):
    rig = Rig(subject=subject, pan_limits=(-50, 80), **settings)
    head = resolve_head(rig, describe_rig(rig, SimulatedHead(rig, SimSettings())))
    assert (head.pan.low, head.pan.high) == pytest.approx(tuple(map(math.radians, (-50, 80))))


@pytest.mark.parametrize(
    "wrong",
    [lambda: Range(-90, 90), lambda: Range(0, 45), lambda: Head(Range(-1, 1), Range(-10, 10))],
)
def test_a_range_that_can_only_be_degrees_is_refused(wrong):
    with pytest.raises(InputError, match=r"Range\.from_degrees"):
        wrong()


def test_a_head_takes_its_limits_in_degrees():
    head = Head.from_degrees(pan=(-3600, 90), tilt=(-30, 45))
    assert head.holds(-60, 0.78) and not head.holds(1.58, 0)


@pytest.mark.parametrize("setting", [{"region": (0, 0, 1, 1)}, {"background": "black"}])
def test_a_setting_for_objects_is_named_on_a_rig_for_scenes(setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} is for objects"):
        load_rig("generic", setting)
    assert list(Rig(controller="neck", **setting).unused()) == [*setting, "controller"]
