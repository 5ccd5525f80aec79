"""The 3D worlds are what their URDF, their lens and their truth say."""

import math
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from look_around_ros.errors import InputError
from look_around_ros.files import shipped
from look_around_ros.geometry import optical

from helpers import ROOT
from physics import Filming, open_world


def camera_by_urdf(world):
    joints = ElementTree.fromstring(world.robot.description).findall("joint")
    carriers = {joint.find("child").get("link"): joint for joint in joints}
    link, pose, turns = world.rig.camera_frame, np.eye(4), trimesh.transformations
    while (joint := carriers.get(link)) is not None:
        xyz, rpy = (np.array(joint.find("origin").get(k).split(), float) for k in ("xyz", "rpy"))
        if joint.get("type") != "fixed":
            axis = np.array(joint.find("axis").get("xyz").split(), float)
            pose = turns.rotation_matrix(world.angles[joint.get("name")], axis) @ pose
        pose = turns.compose_matrix(angles=rpy, translate=xyz) @ pose
        link = joint.find("parent").get("link")
    return pose


def box_of_object(world):
    """By its depth, from the camera: the points that appear with it."""
    frame = world.frame()
    world.set_present("object", False)
    mask = world.frame().depth != frame.depth
    rays = optical.rays(optical.pixel_grid(frame.size), frame.lens, frame.size)
    points = (rays * frame.depth[..., None])[mask] @ world.camera.rotation.T + frame.position
    return points.min(0), points.max(0), frame.pixels[mask]


@pytest.mark.parametrize(
    ("name", "robot"),
    [("room", "pan_tilt"), ("room", "tilt_pan"), ("room", "odd"), ("arm", None)],
)
def test_the_camera_is_where_the_published_urdf_puts_it(name, robot):
    world = open_world(name, sim_robot=robot)
    goals = dict(zip(world.rig.joints, (0.7, -0.4, 0.3, 1.0, -0.5, 0.2), strict=False))
    world.go(goals, 1.5)
    assert world.angles == pytest.approx(goals, abs=1e-4)
    pose = camera_by_urdf(world)
    assert world.camera.rotation == pytest.approx(pose[:3, :3], abs=1e-4)
    assert world.camera.position == pytest.approx(pose[:3, 3], abs=1e-4)


def test_a_servo_lags_has_a_top_speed_and_keeps_to_its_stops():
    world = open_world("room")
    world.controller.follow([1.0, 2.0], {"pan": [1.0, 0.5], "tilt": [0, 0]}, world.angles)
    world.advance(0.5)
    assert world.angles["pan"] == pytest.approx(0.48, abs=0.005)
    world.advance(1.0)
    assert world.angles["pan"] == pytest.approx(0.76, abs=0.005)
    world.controller.go({"tilt": -3.0}, world.angles)
    world.advance(0.2)
    assert -0.6 < world.angles["tilt"] < -0.4
    world.advance(1.0)
    assert world.angles["tilt"] == pytest.approx(-1.3, abs=1e-3)


def test_the_base_obeys_until_its_timeout_and_cannot_pass_a_wall():
    world = open_world("room")
    world.drive(1.0, 0.0)
    world.advance(2.0)
    assert world.link("base_link").position == pytest.approx((0.5, 0, 0), abs=0.01)
    world.drive(0.0, math.radians(-60), 3.0)
    world.advance(4.0)
    assert abs(world.camera.aim.pan) == pytest.approx(math.pi, abs=0.01)
    world.drive(-1.0, 0.0, 5.0)
    world.advance(6.0)
    assert world.link("base_link").position[0] == pytest.approx(2.6, abs=0.03)


def test_a_thing_shows_where_the_lens_and_the_panorama_say_until_it_is_removed():
    world = open_world("room", sim_robot="odd", sim_width=160)
    world.go({"pan": 0.3, "tilt": 0.2})
    empty, ahead = world.frame(), np.array([0.3, -0.2, 1.0])
    place = world.camera.position + world.camera.rotation @ ahead
    world.add("marble", "sphere", place, (0.08,) * 3, (0, 1, 0))
    frame, panorama = world.frame(), world.panorama(90).astype(int)
    rows, columns = np.nonzero(frame.depth != empty.depth)
    expected = optical.pixels_of(ahead, frame.lens, frame.size)
    assert (columns.mean(), rows.mean()) == pytest.approx(expected, abs=0.4)
    assert frame.depth[rows, columns].min() == pytest.approx(0.96, abs=0.004)
    x, y, z = place - world.camera.position
    pan, tilt = np.degrees([math.atan2(y, x), math.atan2(z, math.hypot(x, y))])
    red, green, _ = panorama[int(45 - tilt / 2), int(90 - pan / 2)]
    assert green > red + 60
    world.set_present("marble", False)
    world.set_light("daylight", 0.5)
    assert (world.frame().depth == empty.depth).all()
    assert world.frame().pixels.mean() < 0.8 * empty.pixels.mean()


@pytest.mark.parametrize("name", ["turntable", "arm", "gripper"])
def test_the_object_is_seen_whole_and_lies_in_its_true_box(name):
    world = open_world(name, sim_width=200)
    world.go({world.rig.pan_joint: math.pi / 2})
    centre, size = world.box()
    assert size == pytest.approx((0.1, 0.06, 0.17), abs=1e-4)
    low, high, _ = box_of_object(world)
    reach = np.abs(centre.rotation) @ size / 2
    assert (low > centre.position - reach - 0.002).all()
    assert (high < centre.position + reach + 0.002).all()
    assert sorted(high - low)[1:] == pytest.approx((0.1, 0.17), abs=0.006)


@pytest.mark.parametrize(("file", "unit"), [("own.glb", 1), ("own.ply", 1000)])
def test_a_users_mesh_stands_upright_in_its_own_colours(file, unit):
    mesh = trimesh.creation.box(np.array([0.05, 0.17, 0.08]) * unit)
    upper = mesh.vertices[:, 1] > 0
    if file.endswith("glb"):
        picture = Image.fromarray(np.uint8([[(255, 0, 0)] * 8] * 4 + [[(0, 0, 255)] * 8] * 4))
        uv = np.column_stack([np.full(8, 0.5), 0.1 + 0.8 * upper])
        mesh.visual = trimesh.visual.TextureVisuals(uv, image=picture)
    else:
        tops = mesh.face_normals[:, 1] > 0.5
        mesh.visual.face_colors = np.where(tops[:, None], (255, 0, 0), (0, 0, 255))
    mesh.export(file)
    world = open_world("turntable", scene=file, up="y", sim_width=120)
    assert world.box().size == pytest.approx((0.08, 0.05, 0.17), abs=1e-4)
    colours = box_of_object(world)[2]
    assert (colours[:20].mean(0).argmax(), colours[-20:].mean(0).argmax()) == (0, 2)


def test_frames_come_late_and_blurred_but_true_to_their_time():
    settings = {"sim_width": 160, "sim_rate": 5, "sim_latency": 0.12, "sim_exposure": 0.06}
    world, shots = open_world("room", sim_robot="odd", **settings), []
    filming = Filming(world, waits=True)
    filming.advance(1.0, colour=False, depth=False)
    world.controller.go({"pan": 1.0}, world.angles, 1.0)
    while len(shots) < 2:
        if not filming.overdue:
            filming.advance(0.01, colour=True, depth=True)
        shots += [(world.time, shot) for shot in filming.arrivals()]
    filming.close()
    arrival, shot = shots[1]
    assert arrival - shot.time == pytest.approx(0.125, abs=0.006)
    world.go({"pan": shot.time - 1.0 - 0.02})
    assert np.linalg.norm(optical.turn(shot.camera.rotation, world.camera.rotation)) < 0.004
    sharp = world.frame()
    assert np.median(np.abs(shot.millimetres - 1000 * sharp.depth)) < 10
    details = [cv2.Laplacian(pixels, cv2.CV_32F).std() for pixels in (shot.pixels, sharp.pixels)]
    assert details[0] < 0.6 * details[1]


def test_a_users_bare_head_is_raised_to_eye_level():
    urdf = shipped("sim", "pantilt.urdf").read_text().replace("base_link", "world")
    mesh = '<mesh filename="package://head/meshes/pan.dae"/>'
    Path("head.urdf").write_text(urdf.replace('<box size="0.05 0.14 0.02"/>', mesh))
    world = open_world("room", sim_robot="head.urdf")
    world.go({"pan": 1.0, "tilt": 0.5})
    assert world.camera.aim == pytest.approx((1.0, 0.5, 0.0), abs=1e-3)
    assert world.camera.position == pytest.approx((0, 0, 1.2), abs=1e-3)
    assert mesh[:-2] in world.robot.description


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("rooom", {}, "did you mean 'room'"),
        ("room", {"sim": False}, "world needs sim to be true"),
        (None, {"sim_depth": True}, "sim_depth needs world"),
        ("room", {"sim_backlash": 1}, "sim_backlash is only for the simple simulator"),
        ("room", {"rig": "turntable"}, "world room is not for objects"),
        ("room", {"sim_robot": "turntable"}, "unknown joint 'pan'"),
        ("arm", {"camera_frame": "eye"}, "arm.urdf: unknown link 'eye'"),
        ("room", {"sim_robot": __file__}, "is not a URDF"),
        ("room", {"scene": str(shipped("sim", "scenes", "forest.jpg"))}, "mesh format"),
    ],
)
def test_what_does_not_fit_a_world_is_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        open_world(name, **settings)


def test_the_manuals_example_runs():
    page = (ROOT / "docs" / "simulators.md").read_text()
    exec(page.partition("```python\n")[2].partition("```")[0], names := {})
    assert names["panorama"].shape == (128, 256, 3)
    assert names["frame"].pose.pan == pytest.approx(1.5, abs=0.02)
