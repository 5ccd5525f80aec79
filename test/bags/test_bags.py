import os
import re
import shutil
import signal
import sqlite3
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
import zstandard
from PIL import Image
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from look_around_ros.bags.storage import TYPES, Bag
from look_around_ros.settings.rig import Rig
from look_around_ros.worlds.sets import open_set

from domains import own_domain
from helpers import (
    SHARED,
    index,
    look_around,
    needs_shared,
    pixels,
    placement_psnr,
    poses,
    psnr,
    refusal,
    result_of,
    scene,
)

EMPTY = ("empty_sqlite3", "zstd_compressed_bag")
CAPTURE = ("--settle", 0.1, "--latency", 0.1)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The folder of a live episode, and its bag."""
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from graphs import Live

    with own_domain():
        graph = Live(
            tmp_path_factory.mktemp("live"), record=True, glimpses=4, sim_width=240, sim_skew=37
        )
        try:
            folder = graph.episode()
        finally:
            graph.close()
    return folder, Path(f"{folder}-bag")


def rewritten(bag, name, records=None, plugin=StoragePlugin.SQLITE3, compression=None):
    """Only the rig's own topics, as if an engineer had recorded them by hand."""
    writer, connections = Writer(name, version=8, storage_plugin=plugin), {}
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for record in records or Bag(bag).records():
            if "look_around" not in record.topic:
                if record.topic not in connections:
                    connections[record.topic] = writer.add_connection(
                        record.topic, record.kind, typestore=TYPES
                    )
                writer.write(connections[record.topic], record.time_ns, record.data)
    return Path(name)


def as_ros1(bag, name, compression=None, order=list):
    """The rig's own topics in a ROS 1 bag."""
    writer, connections, noetic = rosbag1.Writer(name), {}, get_typestore(Stores.ROS1_NOETIC)
    writer.chunk_threshold = 200_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        for topic, kind, time_ns, data, _ in order(Bag(bag).records()):
            if "look_around" not in topic:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=noetic)
                writer.write(connections[topic], time_ns, TYPES.cdr_to_ros1(data, kind))
    return Path(name)


def replayed(bag, *arguments):
    shutil.rmtree("again", ignore_errors=True)
    assert look_around("replay", bag, "--out", "again", *arguments) == 0
    (folder,) = Path("again").iterdir()
    return folder


def assert_same_belief(live, again):
    assert (poses(again) - poses(live) + 180) % 360 == pytest.approx(np.full((4, 2), 180), abs=1e-3)
    assert psnr(pixels(live / "belief.png"), pixels(again / "belief.png")) > 55


def test_a_recorded_episode_is_a_standard_bag_without_commands(recorded):
    with Reader(recorded[1]) as reader:
        topics = {connection.topic: connection.msgcount for connection in reader.connections}
    assert topics["/sim/look_around/glimpse"] >= 4 and topics["/sim/image_raw"] > 20
    assert "/sim/joint_trajectory" not in topics
    assert (
        yaml.safe_load((recorded[1] / "metadata.yaml").read_text())["rosbag2_bagfile_information"][
            "version"
        ]
        == 8
    )


def test_a_bag_offers_the_recorded_qos_but_no_latched_episode(recorded):
    with Reader(recorded[1]) as reader:
        offers = {c.topic: c.ext.offered_qos_profiles for c in reader.connections}
    kinds = {t: [(q.reliability.name, q.durability.name) for q in qos] for t, qos in offers.items()}
    assert kinds["/sim/look_around/glimpse"] == [("RELIABLE", "TRANSIENT_LOCAL")]
    for topic in ("look_around/episode", "look_around/move", "image_raw"):
        assert kinds[f"/sim/{topic}"] == [("RELIABLE", "VOLATILE")]
    assert {qos.deadline for (qos,) in offers.values()} == {(9223372036, 854775807)}
    from look_around_ros.nodes.topics import TOPICS

    assert TOPICS["episode"][1].durability.name == "TRANSIENT_LOCAL"


def test_a_killed_recorder_keeps_what_it_recorded(tmp_path, capsys):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from graphs import QUICK, QUICK_SIM, Processes, flags

    # Frames so small that all of them would fit into one chunk.
    settings = QUICK | QUICK_SIM | {"sim_width": 48, "glimpses": 200, "autostart": True}
    with Processes() as programs:
        process = programs.command("run", "--record", *flags(settings))
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("out/*/glimpses/003.png")):
            assert time.monotonic() < deadline and process.poll() is None, programs.log("command")
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    (bag,) = tmp_path.glob("out/*-bag")
    live, again = poses(str(bag).removesuffix("-bag")), poses(replayed(bag))
    assert len(again) >= 2 and again[:2] == pytest.approx(live[:2], abs=1e-3)
    assert "cut short" in capsys.readouterr().out


@pytest.mark.parametrize(("compression", "order"), [(None, sorted), ("LZ4", list)])
def test_a_ros_1_bag_gives_the_live_belief_even_if_written_topic_by_topic(
    recorded, compression, order
):
    bag = as_ros1(recorded[1], "old.bag", compression, order)
    assert_same_belief(recorded[0], replayed(bag, *CAPTURE))


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_cut_ros_1_bag_is_read_up_to_the_damage(recorded, compression):
    whole = as_ros1(recorded[1], "old.bag", compression, lambda all: list(all)[:60])
    content, expected = whole.read_bytes(), list(Bag(whole).records())
    for size, least in ((len(content) - 9, len(expected)), (len(content) * 2 // 3, 9), (7, 0)):
        Path("cut.bag").write_bytes(content[:size])
        found = list((bag := Bag(Path("cut.bag"))).records())
        assert len(found) >= least and found == expected[: len(found)]
        assert f"read its first {len(found)} messages" in bag.damage[Path("cut.bag")]


def test_what_a_killed_ros_1_recorder_left_is_read(recorded):
    whole = as_ros1(recorded[1], "old.bag", None, lambda all: list(all)[:30])
    content = bytearray(whole.read_bytes())
    # It never went back to say where the index is, or how long its last chunk is.
    field = content.index(b"index_pos=") + 10
    del content[struct.unpack_from("<Q", content, field)[0] :]
    struct.pack_into("<Q", content, field, 0)
    struct.pack_into("<II", content, content.rindex(b"\x09\0\0\0size=") + 9, 0, 0)
    Path("old.bag.active").write_bytes(content)
    assert list(Bag(Path("old.bag.active")).records()) == list(Bag(whole).records()) != []


def test_a_ros_1_bag_in_a_folder_of_data_is_a_scene(recorded, monkeypatch):
    quick = Rig(settle=0.1, latency=0.1)
    monkeypatch.setattr("look_around_ros.worlds.recordings.Rig", lambda: quick)
    # OpenCV's IPP routines do not round alike in every call, and each thread has its own switch.
    without_ipp = partial(ThreadPoolExecutor, initializer=cv2.ipp.setUseIPP, initargs=(False,))
    monkeypatch.setattr("look_around_ros.worlds.reading.ThreadPoolExecutor", without_ipp)
    Path("data").mkdir()
    as_ros1(recorded[1], "data/hall.bag")
    rewritten(recorded[1], "data/porch")
    as_ros1(recorded[1], "data/porch.bag", None, lambda all: list(all)[:9])
    scenes = open_set(Path("data"))
    assert [entry.name for entry in scenes.entries] == ["hall.bag", "porch"]
    hall, porch = scenes.read([0, 1])
    assert hall[..., 3].any() and np.array_equal(hall, porch)


def test_a_file_that_is_only_named_as_a_ros_1_bag_is_refused(capsys):
    Path("notes.bag").write_text("#ROSRECORD V1.2\n")
    assert "not a ROS 1 bag of format 2.0" in refusal(capsys, "replay", "notes.bag")


@pytest.mark.parametrize("arguments", [(), ("--recapture", *CAPTURE)])
def test_replay_gives_the_live_belief(recorded, arguments):
    assert_same_belief(recorded[0], replayed(recorded[1], *arguments))


@pytest.mark.parametrize(
    ("plugin", "compression"),
    [
        (StoragePlugin.SQLITE3, CompressionMode.FILE),
        (StoragePlugin.SQLITE3, CompressionMode.MESSAGE),
        (StoragePlugin.MCAP, CompressionMode.FILE),
    ],
)
def test_any_bag_of_frames_and_joint_states_gives_it_too(recorded, plugin, compression):
    assert_same_belief(
        recorded[0], replayed(rewritten(recorded[1], "raw", None, plugin, compression), *CAPTURE)
    )


def test_a_split_bag_is_read_in_the_order_of_its_numbers(recorded):
    records = list(Bag(recorded[1]).records())
    Path("what? #1").mkdir()
    for number, part in enumerate(np.array_split(np.arange(len(records)), 12)):
        (file,) = rewritten(None, f"part_{number}", [records[i] for i in part]).glob("*.db3")
        file.rename(Path("what? #1", file.name))
    assert_same_belief(recorded[0], replayed("what? #1", *CAPTURE))


def test_a_bag_that_loops_misplaces_nothing(recorded):
    records = list(Bag(recorded[1]).records())
    folder = replayed(rewritten(None, "loop", records * 2, StoragePlugin.MCAP), *CAPTURE)
    assert len(poses(folder)) == 8 and min(placement_psnr(folder)) > 45


def test_a_cut_mcap_is_read_up_to_the_damage(recorded, capsys):
    whole = next(recorded[1].glob("*.mcap")).read_bytes()
    Path("cut").mkdir()
    Path("cut/cut_0.mcap").write_bytes(whole[: len(whole) * 2 // 3])
    assert 1 <= len(poses(replayed("cut"))) < 4
    assert "cut short or damaged: read its first" in capsys.readouterr().out


def test_a_cut_sqlite_file_is_named(recorded, capsys):
    (file,) = rewritten(recorded[1], "raw").glob("*.db3")
    file.write_bytes(file.read_bytes()[:200_000])
    assert "cut or damaged SQLite file" in refusal(capsys, "replay", "raw")


def test_wrong_joint_names_are_answered_with_the_right_ones(recorded, capsys):
    line = refusal(capsys, "replay", recorded[1], "--recapture", "--pan-joint", "yaw")
    assert "no angle for joint yaw" in line and "which has pan" in line


@needs_shared
def test_bags_from_other_tools_name_what_they_lack_and_have(capsys):
    for path in sorted((SHARED / "formats" / "bags").iterdir()):
        line = refusal(capsys, "replay", path)
        listed = sum(map(int, re.findall(r", (\d+)\)", line)))
        assert "it lacks" in line and (listed == 0) == (path.name in EMPTY), line
        files = [file for file in path.iterdir() if ".db3" in file.suffixes]
        count = 0
        for file in files:
            Path("copy.db3").write_bytes(
                (zstandard.open(file) if file.suffix == ".zstd" else file.open("rb")).read()
            )
            count += (
                sqlite3.connect("copy.db3").execute("SELECT count(*) FROM messages").fetchone()[0]
            )
        assert not files or listed == count


def test_a_sweep_records_all_in_reach_and_serves_as_a_world(live, tmp_path, capsys):
    limits = {"pan_limits": (-70, 70), "tilt_limits": (-30, 30)}
    folder = live(
        policy="cover", glimpses=1000, record=True, sim_fov=(90, 70), sim_width=240, **limits
    ).episode()
    assert index(folder)["ended"] == "nothing new within reach" and len(poses(folder)) < 16
    layers = pixels(folder / "panorama.png", (512, 256))
    known = layers[..., 3] == 255
    assert known[128 - 75 : 128 + 75, 256 - 145 : 256 + 145].all() and not known[:, :30].any()
    assert psnr(layers[known, :3], pixels(scene(), (512, 256))[known]) > 30
    for name in ("panorama.jpg", "panorama.png", "belief.png"):
        assert b'GPano:ProjectionType="equirectangular"' in Image.open(folder / name).info["xmp"]

    assert [entry.name for entry in open_set(tmp_path / "out").entries] == [
        f"{folder.name}/panorama.png"
    ]
    shutil.copytree(f"{folder}-bag", "bags/hall")
    from_folder, from_bag = (
        result_of(capsys, "evaluate", data, "--no-rivals")["error"] for data in ("out", "bags")
    )
    assert from_bag[0] == pytest.approx(from_folder[0], rel=0.05) and from_bag[-1] < from_bag[0] / 2
    shutil.copytree(folder, "bags/porch")
    assert (
        look_around("train", "bags", "--init", "sphere", "--steps", 1, "--batch", 2, "--out", "run")
        == 0
    )


def test_a_sweep_of_an_object_is_a_world_too(live, tmp_path):
    live(rig="turntable", policy="cover", glimpses=1000, record=True).episode()
    shutil.move(next(tmp_path.glob("out/*-bag")), "bag")
    from_folder, from_bag = (open_set(tmp_path / name).read([0]) for name in ("out", "bag"))
    assert (from_folder[0, :, -1] == 255).sum() == 12 and np.array_equal(from_folder, from_bag)
